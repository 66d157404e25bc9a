//! Which objects keep which others from going.

use std::collections::BTreeMap;

use crate::{api::object::Object, history::History};

pub(crate) const FOREGROUND: &str = "foregroundDeletion";
pub(crate) const CRD_CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";

pub(crate) struct Holds<'a> {
    history: &'a History,
    by_namespace: BTreeMap<&'a str, Vec<&'a Object>>,
    by_blocked_owner: BTreeMap<&'a str, Vec<&'a Object>>,
}

impl<'a> Holds<'a> {
    pub fn new(history: &'a History) -> Self {
        let mut holds =
            Self { history, by_namespace: BTreeMap::new(), by_blocked_owner: BTreeMap::new() };
        for object in history.existing().filter(|object| !object.key.resource.is_events()) {
            if let Some(namespace) = &object.key.namespace {
                holds.by_namespace.entry(namespace).or_default().push(object);
            }
            for owner in
                object.meta.owner_references.iter().filter(|owner| owner.block_owner_deletion)
            {
                holds.by_blocked_owner.entry(&owner.uid).or_default().push(object);
            }
        }
        holds
    }

    /// Whether this is a namespace or a CRD that waits for what it contains.
    pub fn awaits_content(&self, object: &Object) -> bool {
        object.meta.deleting()
            && (object.meta.has_finalizer(CRD_CLEANUP)
                || object.spec_finalizers().iter().any(|name| name == "kubernetes"))
    }

    /// The objects that a deleting namespace or CRD waits for.
    pub fn content(&self, object: &Object) -> Vec<&'a Object> {
        if !self.awaits_content(object) {
            Vec::new()
        } else if object.key.resource.is_namespaces() {
            self.by_namespace.get(&*object.key.name).cloned().unwrap_or_default()
        } else {
            let (plural, group) = object.key.name.split_once('.').unwrap_or_default();
            let instances =
                self.history.records_of(&crate::api::route::Resource::new(group, plural));
            instances.filter_map(|record| record.current()).map(|object| &**object).collect()
        }
    }

    /// The dependents that a foreground deletion of `object` waits for.
    pub fn blocking_dependents(&self, object: &Object) -> &[&'a Object] {
        let waits = object.meta.deleting() && object.meta.has_finalizer(FOREGROUND);
        self.by_blocked_owner.get(&*object.meta.uid).filter(|_| waits).map_or(&[], Vec::as_slice)
    }
}
