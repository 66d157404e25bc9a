//! Delete: preconditions, grace periods, propagation and finalizers.

use std::sync::Arc;

use finale_api::json::Json;
use serde_json::{Value, json};

use super::{Call, Current, Server};
use crate::admission::Attempt;
use crate::catalog::{CORE_EVENTS, CRDS, NAMESPACES, PODS, Resource};
use crate::kinds::{self, pod};
use crate::status::{Result, Status};
use crate::store::Object;
use crate::time;
use crate::validation::metadata::{FOREGROUND, ORPHAN};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Propagation {
    Background,
    Foreground,
    Orphan,
}

impl Propagation {
    /// The policy that an object's own finalizers ask for.
    pub fn of(object: &Object) -> Option<Self> {
        object.finalizers.iter().find_map(|finalizer| match &**finalizer {
            ORPHAN => Some(Self::Orphan),
            FOREGROUND => Some(Self::Foreground),
            _ => None,
        })
    }

    fn finalizer(self) -> Option<&'static str> {
        match self {
            Self::Background => None,
            Self::Foreground => Some(FOREGROUND),
            Self::Orphan => Some(ORPHAN),
        }
    }
}

#[derive(Default)]
pub struct DeleteOptions {
    pub propagation: Option<Propagation>,
    /// The older way to choose: `orphanDependents`.
    pub orphan: Option<bool>,
    pub grace_seconds: Option<i64>,
    pub uid: Option<String>,
    pub version: Option<String>,
    /// Skips admission, as the server's own deletes do.
    pub unchecked: bool,
}

impl DeleteOptions {
    pub fn with(propagation: Propagation) -> Self {
        Self { propagation: Some(propagation), ..Self::default() }
    }

    /// The options that were given, as a webhook sees them.
    pub fn to_json(&self) -> Value {
        let given = |fields: Value| -> Value {
            let set = fields.entries().filter(|(_, value)| !value.is_null());
            set.map(|(key, value)| (key, value.clone())).collect()
        };
        let preconditions = (self.uid.is_some() || self.version.is_some())
            .then(|| given(json!({"uid": self.uid, "resourceVersion": self.version})));
        given(json!({
            "propagationPolicy": self.propagation.map(|policy| format!("{policy:?}")),
            "orphanDependents": self.orphan,
            "gracePeriodSeconds": self.grace_seconds,
            "preconditions": preconditions,
        }))
    }

    fn policy(&self, resource: &Resource, object: &Object) -> Propagation {
        match self.orphan {
            _ if resource.collection == CORE_EVENTS => Propagation::Background,
            Some(true) => Propagation::Orphan,
            Some(false) if resource.collection == NAMESPACES && !object.deleting => {
                Propagation::Foreground
            }
            Some(false) => Propagation::Background,
            None => {
                self.propagation.or(Propagation::of(object)).unwrap_or(resource.traits.propagation)
            }
        }
    }

    /// The first precondition that fails: its name, the wanted value and the actual one.
    fn failed_precondition(&self, object: &Object) -> Option<(&'static str, &str, String)> {
        let checks = [
            ("UID", &self.uid, object.uid.to_string()),
            ("ResourceVersion", &self.version, object.version.to_string()),
        ];
        checks.into_iter().find_map(|(name, wanted, actual)| {
            wanted
                .as_deref()
                .filter(|wanted| *wanted != actual)
                .map(|wanted| (name, wanted, actual))
        })
    }
}

/// What a delete did.
pub struct Deletion {
    pub object: Arc<Object>,
    pub removed: bool,
    /// Whether the reply is a Status, in place of the object.
    pub as_status: bool,
}

/// Makes the collector's finalizers match `policy`, and says whether that changed them.
fn set_policy(metadata: &mut Value, policy: Propagation) -> bool {
    let is_collectors = |name: &&str| [ORPHAN, FOREGROUND].contains(name);
    if metadata["finalizers"].texts().find(is_collectors) == policy.finalizer() {
        return false;
    }
    let others = metadata["finalizers"].texts().filter(|name| !is_collectors(name));
    let finalizers = others.chain(policy.finalizer()).map(String::from).collect();
    metadata.set_list("finalizers", finalizers);
    true
}

/// Sets the deadline and the grace period. Starting a deletion raises a generation that is in use.
fn mark_deleting(metadata: &mut Value, deadline: i64, grace_seconds: i64) {
    let generation = metadata["generation"].integer();
    if metadata["deletionTimestamp"].is_null() && generation > 0 {
        metadata["generation"] = generation.saturating_add(1).into();
    }
    metadata["deletionTimestamp"] = time::format(deadline).into();
    metadata["deletionGracePeriodSeconds"] = grace_seconds.into();
}

fn check_preconditions(call: &Call, options: &DeleteOptions, object: &Object) -> Result<()> {
    let Some((name, wanted, actual)) = options.failed_precondition(object) else { return Ok(()) };
    let resource = call.resource;
    if matches!(resource.collection, NAMESPACES | CRDS) {
        let why = format!(
            "Precondition failed: {name} in precondition: {wanted}, {name} in object meta: {actual}"
        );
        return Err(Status::conflict(resource, call.name, why));
    }
    let guess = if name == "UID" { "deleted and then recreated" } else { "modified" };
    let why = format!(
        "the {name} in the precondition ({wanted}) does not match the {name} in record ({actual}). \
         The object might have been {guess}"
    );
    Err(Status::conflict_on(&resource.group, &resource.kind, call.name, why))
}

impl Server {
    pub fn delete(&mut self, call: &Call, options: &DeleteOptions) -> Result<Deletion> {
        let resource = call.resource;
        let stored = self
            .store
            .get(resource.collection, &call.key())
            .ok_or_else(|| call.not_found())?
            .clone();
        let shown = self.present(resource, &stored)?;
        check_preconditions(call, options, &stored)?;
        let policy = options.policy(resource, &stored);
        let staged = matches!(resource.collection, NAMESPACES | CRDS | PODS);
        if !staged && stored.finalizers.is_empty() && policy == Propagation::Background {
            self.admit_delete(call, options, &shown)?;
            return Ok(self.delete_now(call, &stored, shown));
        }
        let current = Current { value: shown.value(), stored };
        let untouched = Deletion { object: shown.clone(), removed: false, as_status: false };
        match resource.collection {
            NAMESPACES | CRDS if !current.stored.deleting => {
                self.admit_delete(call, options, &shown)?;
                self.begin_termination(call, current, policy)
            }
            NAMESPACES if !current.value["spec"]["finalizers"].items().is_empty() => Ok(untouched),
            _ => {
                let now = time::unix_seconds(self.now);
                let grace = match resource.collection {
                    PODS => pod::grace(&current.value, options.grace_seconds, now),
                    _ => pod::Grace::None,
                };
                if grace == pod::Grace::Running {
                    return Ok(untouched);
                }
                self.admit_delete(call, options, &shown)?;
                self.delete_or_hold(call, options, current, shown, grace)
            }
        }
    }

    fn admit_delete(&mut self, call: &Call, options: &DeleteOptions, shown: &Object) -> Result<()> {
        let protected = ["default", "kube-system", "kube-public"];
        if call.resource.collection == NAMESPACES && protected.contains(&call.name) {
            return Err(Status::forbidden(
                call.resource,
                call.name,
                "this namespace may not be deleted",
            ));
        }
        if options.unchecked || self.webhooks.is_empty() {
            return Ok(());
        }
        let old = shown.value();
        let attempt = Attempt::delete(call, &old, options);
        self.run_mutating(&attempt)?;
        self.run_validating(&attempt)
    }

    fn delete_now(&mut self, call: &Call, stored: &Object, shown: Arc<Object>) -> Deletion {
        let as_status = !call.resource.traits.returns_deleted;
        self.remove(call, stored);
        let object = if as_status || call.dry_run {
            shown
        } else {
            Arc::new(shown.at_version(self.store.version()))
        };
        Deletion { object, removed: true, as_status }
    }

    /// The first delete of a namespace or a CRD, which only hands it to its controller.
    fn begin_termination(
        &mut self,
        call: &Call,
        current: Current,
        policy: Propagation,
    ) -> Result<Deletion> {
        let Current { stored, mut value } = current;
        let now = self.timestamp();
        value["metadata"]["deletionTimestamp"] = now.as_str().into();
        if call.resource.collection == NAMESPACES {
            value["status"]["phase"] = "Terminating".into();
            set_policy(&mut value["metadata"], policy);
        } else {
            kinds::crd::begin_termination(&mut value, &now);
        }
        Ok(Deletion {
            object: self.commit(call, value, Some(&stored))?,
            removed: false,
            as_status: false,
        })
    }

    fn delete_or_hold(
        &mut self,
        call: &Call,
        options: &DeleteOptions,
        current: Current,
        shown: Arc<Object>,
        grace: pod::Grace,
    ) -> Result<Deletion> {
        let Current { stored, mut value } = current;
        let metadata = &mut value["metadata"];
        let policy_changed = set_policy(metadata, options.policy(call.resource, &stored));
        let held = !metadata["finalizers"].items().is_empty();
        let (deadline, seconds) = match grace {
            pod::Grace::Until { deadline, seconds } => (deadline, seconds),
            _ if held => {
                let now = time::unix_seconds(self.now);
                (
                    time::parse(metadata["deletionTimestamp"].text())
                        .map_or(now, |set| set.min(now)),
                    0,
                )
            }
            _ if call.dry_run && policy_changed => {
                // The server answers with the object that the abandoned update would have filled in.
                let mut blank =
                    json!({"apiVersion": call.resource.api_version, "kind": call.resource.kind});
                call.resource.schema().prune(&mut blank);
                let object = Arc::new(Object::encode(&blank, 0, call.resource.form));
                return Ok(Deletion { object, removed: true, as_status: false });
            }
            _ if policy_changed && options.version.is_some() => {
                // The server takes a new precondition from that same blank object.
                return Err(call.failed_in_storage(
                    "ResourceVersion",
                    "",
                    &stored.version.to_string(),
                ));
            }
            _ => return Ok(self.delete_now(call, &stored, shown)),
        };
        mark_deleting(metadata, deadline, seconds);
        let object = self.commit(call, value, Some(&stored))?;
        if held || seconds > 0 {
            return Ok(Deletion { object, removed: false, as_status: false });
        }
        Ok(self.delete_now(call, &stored, object))
    }
}
