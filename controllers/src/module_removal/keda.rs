//! The Keda object and the outcomes that its status records.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::api::DynamicObject;
use serde_json::{Value, json};

use crate::events::Note;
use crate::object::{Key, Meta, Observed};

/// The upstream CRD refuses a longer condition message.
const MESSAGE_LIMIT: usize = 32_768;

/// A Keda. The whole object is kept, because updates send it back with PUT.
#[derive(Clone, Debug)]
pub(super) struct Keda {
    pub meta: Meta,
    pub object: DynamicObject,
}

impl Observed for Keda {
    type Wire = DynamicObject;

    fn observe(object: DynamicObject) -> Self {
        Self { meta: Meta::of(&object.metadata), object }
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Served,
    Duplicate {
        served: Key,
    },
    Initialised,
    Started,
    /// Deleted objects are still held by their finalizers.
    Waiting {
        objects: Vec<String>,
    },
    InstancesRemain {
        count: usize,
        crd: String,
    },
    CheckFailed {
        error: String,
    },
    Failed {
        errors: Vec<String>,
    },
    Done,
}

/// A state, and the condition that goes with it.
struct Report {
    state: &'static str,
    condition: &'static str,
    status: &'static str,
    reason: &'static str,
    message: String,
}

impl Outcome {
    fn report(&self, keda: &Key) -> Option<Report> {
        let (state, condition, status, reason) = match self {
            Self::Served => return None,
            Self::Duplicate { .. } => ("Error", "Installed", "False", "KedaDuplicated"),
            Self::Initialised => ("Processing", "Installed", "Unknown", "Initialized"),
            Self::Started | Self::Waiting { .. } => ("Deleting", "Deleted", "Unknown", "Deletion"),
            Self::InstancesRemain { .. } | Self::CheckFailed { .. } => {
                ("Warning", "Deleted", "False", "DeletionErr")
            }
            Self::Failed { .. } => ("Error", "Deleted", "False", "DeletionErr"),
            Self::Done => ("Deleting", "Deleted", "True", "Deleted"),
        };
        let mut message = match self {
            Self::Duplicate { served } => format!("Keda {served} already serves the module"),
            Self::Served | Self::Initialised => format!("Keda {keda} serves the module"),
            Self::Started => format!("removing the module of Keda {keda}"),
            Self::Waiting { objects } => format!("waiting for {} to go", objects.join(", ")),
            Self::InstancesRemain { count: 1, crd } => format!("1 instance of {crd} remains"),
            Self::InstancesRemain { count, crd } => format!("{count} instances of {crd} remain"),
            Self::CheckFailed { error } => error.clone(),
            Self::Failed { errors } => errors.join("\n"),
            Self::Done => format!("removed the module of Keda {keda}"),
        };
        message.truncate(message.floor_char_boundary(MESSAGE_LIMIT));
        Some(Report { state, condition, status, reason, message })
    }
}

impl Keda {
    /// A text field of the status, or `""` if it is missing.
    pub(super) fn status(&self, field: &str) -> &str {
        self.object.data["status"][field].as_str().unwrap_or_default()
    }

    pub(super) fn is_served(&self) -> bool {
        self.status("served") == "True"
    }

    /// The status of the `Deleted` condition, if there is one.
    pub(super) fn deleted(&self) -> Option<&str> {
        let deleted = self.conditions().iter().find(|condition| condition["type"] == "Deleted")?;
        Some(deleted["status"].as_str().unwrap_or_default())
    }

    fn conditions(&self) -> &[Value] {
        self.object.data["status"]["conditions"].as_array().map_or(&[], Vec::as_slice)
    }

    pub(super) fn with_finalizers(&self, finalizers: Vec<String>) -> DynamicObject {
        let mut object = self.object.clone();
        object.metadata.finalizers = Some(finalizers);
        object
    }

    /// The object with the outcome in its status, and an Event if a condition changes.
    pub(super) fn recording(
        &self,
        outcome: &Outcome,
        now: Timestamp,
    ) -> (DynamicObject, Option<Note>) {
        let mut object = self.object.clone();
        let mut status = object.data["status"].as_object().cloned().unwrap_or_default();
        let served = match outcome {
            Outcome::Served => "True",
            Outcome::Duplicate { .. } => "False",
            _ => self.status("served"),
        };
        let report = outcome.report(&self.meta.key);
        let state = report.as_ref().map_or(self.status("state"), |report| report.state);
        status.insert("served".to_owned(), served.into());
        status.insert("state".to_owned(), state.into());
        let note = report.and_then(|report| {
            let conditions = self.conditions_with(&report, now)?;
            status.insert("conditions".to_owned(), conditions.into());
            let Report { status, reason, message, .. } = report;
            Some(Note { warning: status == "False", reason, message })
        });
        object.data["status"] = status.into();
        (object, note)
    }

    /// `None` if the conditions already say this.
    fn conditions_with(&self, report: &Report, now: Timestamp) -> Option<Vec<Value>> {
        let mut conditions = self.conditions().to_vec();
        let mut new = json!({
            "type": report.condition,
            "status": report.status,
            "reason": report.reason,
            "message": report.message,
            "lastTransitionTime": Time(now),
        });
        let Some(old) = conditions.iter_mut().find(|old| old["type"] == report.condition) else {
            conditions.push(new);
            return Some(conditions);
        };
        if ["status", "reason", "message"].iter().all(|field| old[field] == new[field]) {
            return None;
        }
        if old["status"] == new["status"] && old["lastTransitionTime"].is_string() {
            new["lastTransitionTime"] = old["lastTransitionTime"].take();
        }
        *old = new;
        Some(conditions)
    }
}
