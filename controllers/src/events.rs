//! Kubernetes Events. They are best effort: a lost one never fails a pass.

use std::collections::BTreeSet;
use std::sync::Mutex;

use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::api::{ApiResource, ObjectMeta, PostParams};
use kube::{Api, Client};

use crate::Timers;
use crate::collection::Collection;
use crate::error::Error;
use crate::object::Meta;
use crate::queue::lock;

const ATTEMPTS: u32 = 3;
/// How many sent Events `emit_once` remembers. At worst, a forgotten one is emitted again.
const REMEMBERED: usize = 16_384;

/// What an Event says.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Note {
    pub warning: bool,
    pub reason: &'static str,
    pub message: String,
}

impl Note {
    pub(crate) fn normal(reason: &'static str, message: String) -> Self {
        Self { warning: false, reason, message }
    }

    pub(crate) fn warning(reason: &'static str, message: String) -> Self {
        Self { warning: true, reason, message }
    }
}

/// Emits Events about the objects of one kind.
pub(crate) struct Recorder {
    client: Client,
    about: ApiResource,
    component: &'static str,
    timers: Timers,
    sent: Mutex<BTreeSet<(String, Note)>>,
}

impl Recorder {
    pub(crate) fn new(
        client: &Client,
        about: &Collection,
        component: &'static str,
        timers: Timers,
    ) -> Self {
        let about = about.resource().clone();
        Self { client: client.clone(), about, component, timers, sent: Mutex::default() }
    }

    /// Emits the note unless it has already been emitted for this object.
    pub(crate) async fn emit_once(&self, object: &Meta, note: Note) {
        let is_new = {
            let mut sent = lock(&self.sent);
            if sent.len() >= REMEMBERED {
                sent.clear();
            }
            sent.insert((object.uid.clone(), note.clone()))
        };
        if is_new {
            self.emit(object, note).await;
        }
    }

    pub(crate) async fn emit(&self, object: &Meta, note: Note) {
        let namespace = Some(object.key.namespace.as_str()).filter(|name| !name.is_empty());
        let api = Api::<Event>::namespaced(self.client.clone(), namespace.unwrap_or("default"));
        let now = Time(Timestamp::now());
        let event = Event {
            metadata: ObjectMeta {
                generate_name: Some(format!("{}-", self.component)),
                ..Default::default()
            },
            involved_object: ObjectReference {
                api_version: Some(self.about.api_version.clone()),
                kind: Some(self.about.kind.clone()),
                namespace: namespace.map(str::to_owned),
                name: Some(object.key.name.clone()),
                uid: Some(object.uid.clone()),
                ..Default::default()
            },
            type_: Some(if note.warning { "Warning" } else { "Normal" }.to_owned()),
            reason: Some(note.reason.to_owned()),
            message: Some(note.message),
            source: Some(EventSource { component: Some(self.component.to_owned()), host: None }),
            reporting_component: Some(self.component.to_owned()),
            count: Some(1),
            first_timestamp: Some(now.clone()),
            last_timestamp: Some(now),
            ..Default::default()
        };
        for attempt in 1..=ATTEMPTS {
            let Err(error) = api.create(&PostParams::default(), &event).await else { return };
            let error = Error::request("create", format!("an Event on {}", object.key), error);
            if attempt == ATTEMPTS || !error.is_transient() {
                return tracing::warn!(%error, "event lost");
            }
            tokio::time::sleep(self.timers.write_pause).await;
        }
    }
}
