//! What the reply to a write says that the write did.
//!
//! A reply cannot be trusted for an object's state: the reply to removing the last finalizer shows
//! an object that was never stored. So a receipt is only used to match the write to a change.

use serde_json::Value;

use super::{History, Presence};
use crate::api::{
    object::{Head, Key, Meta},
    route::{Resource, Route, Verb},
};

#[derive(Clone, Debug)]
pub(crate) struct Receipt {
    pub key: Key,
    pub uid: String,
    /// The revision that the write left, or 0 if the reply does not say.
    pub revision: u64,
    /// The write asked for the object's deletion.
    pub deletes: bool,
    /// The object went with this write.
    pub removes: bool,
}

impl Receipt {
    /// `resource` is the route's, under the name that the gate watches it by.
    pub fn read(route: &Route, resource: &Resource, reply: &[u8]) -> Vec<Self> {
        let Ok(head) = serde_json::from_slice::<Head>(reply) else { return Vec::new() };
        let value = || serde_json::from_slice::<Value>(reply).unwrap_or_default();
        let receipt = |meta: &Meta, revision, deletes, removes| Self {
            key: Key::of(resource, meta),
            uid: meta.uid.clone(),
            revision,
            deletes,
            removes,
        };
        let meta = head.metadata;
        let mut receipts = match route.verb {
            // The reply lists the items as they were before the delete.
            Verb::DeleteCollection => head
                .items
                .iter()
                .flatten()
                .map(|item| receipt(&item.metadata, 0, true, false))
                .collect(),
            Verb::Delete if head.kind == "Status" => {
                let uid = value()["details"]["uid"].as_str().unwrap_or_default().to_owned();
                let name = route.name.clone().unwrap_or_default();
                vec![receipt(
                    &Meta { uid, name, namespace: route.namespace.clone(), ..meta },
                    0,
                    true,
                    true,
                )]
            }
            verb => {
                let deletes = verb == Verb::Delete;
                let removes = (deletes || meta.deleting())
                    && meta.finalizers.is_empty()
                    && meta.deletion_grace_period_seconds.unwrap_or(0) == 0
                    && !(resource.is_namespaces() && value()["spec"]["finalizers"][0].is_string());
                vec![receipt(&meta, meta.revision(), deletes, removes)]
            }
        };
        receipts.retain(|receipt| !receipt.uid.is_empty());
        receipts
    }

    /// Whether the gate's watch has caught up with the write.
    pub fn is_seen(&self, history: &History) -> bool {
        let Some(record) = history.record(&self.key) else { return false };
        let seen = &record.last.meta;
        if seen.uid != self.uid {
            return seen.revision() > self.revision;
        }
        record.presence != Presence::Exists || (!self.removes && seen.revision() >= self.revision)
    }
}
