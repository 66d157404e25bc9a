//! The objects of a run, and each change to them, as the gate's own watches saw it.

use std::{sync::Arc, time::Duration};

use super::History;
use crate::api::{
    object::{Key, Object},
    route::Resource,
};

/// One change to one object.
#[derive(Debug)]
pub(crate) struct Change {
    pub at: Duration,
    pub before: Option<Arc<Object>>,
    pub object: Arc<Object>,
    pub removed: bool,
    /// The resource version. It orders changes across kinds, whose watches are independent.
    pub revision: u64,
    /// Whether a watch event showed it. A relist may show several changes as one.
    pub is_exact: bool,
}

impl Change {
    /// The finalizers that it added, and those that it removed.
    pub fn finalizers(&self) -> (Vec<&String>, Vec<&String>) {
        let before = self.before.iter().flat_map(|before| &before.meta.finalizers);
        let mut removed = Vec::from_iter(before);
        let mut added = Vec::new();
        for name in self.object.meta.finalizers.iter().filter(|_| !self.removed) {
            match removed.iter().position(|old| *old == name) {
                Some(position) => drop(removed.remove(position)),
                None => added.push(name),
            }
        }
        (added, removed)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Exists,
    Gone,
    /// Still stored, but its kind is no longer served.
    Hidden,
}

/// The last known state of the latest object with one name.
#[derive(Debug)]
pub(crate) struct ObjectRecord {
    pub last: Arc<Object>,
    pub presence: Presence,
    /// Whether an earlier object had the same name.
    pub recreated: bool,
}

impl ObjectRecord {
    pub fn current(&self) -> Option<&Arc<Object>> {
        (self.presence == Presence::Exists).then_some(&self.last)
    }
}

impl History {
    pub fn record(&self, key: &Key) -> Option<&ObjectRecord> {
        self.records.get(key)
    }

    pub fn current(&self, key: &Key) -> Option<&Arc<Object>> {
        self.record(key)?.current()
    }

    pub fn records_of<'a>(
        &'a self,
        resource: &Resource,
    ) -> impl Iterator<Item = &'a ObjectRecord> + use<'a> {
        let first = Key::cluster_scoped(resource.clone(), "");
        let resource = resource.clone();
        self.records
            .range(first..)
            .take_while(move |(key, _)| key.resource == resource)
            .map(|(_, record)| record)
    }

    pub fn existing(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.records.values().filter_map(ObjectRecord::current)
    }

    /// Records an object of a kind's first list. It was there already, so this is no change.
    pub fn record_initial(&mut self, object: Object) {
        let record =
            ObjectRecord { last: Arc::new(object), presence: Presence::Exists, recreated: false };
        self.records.entry(record.last.key.clone()).or_insert(record);
    }

    /// Records an object's state, unless that state or a later one is known.
    pub fn record_state(&mut self, at: Duration, object: Object, is_exact: bool) {
        let revision = object.meta.revision();
        match self.current(&object.key) {
            Some(known) if known.meta.uid != object.meta.uid => {
                self.record_removal(at, &object.key, Presence::Gone, revision, false)
            }
            Some(known) if known.meta.revision() >= revision => return,
            _ => {}
        }
        let previous = self.record(&object.key);
        let same = previous.filter(|record| record.last.meta.uid == object.meta.uid);
        let recreated = same.map_or(previous.is_some(), |record| record.recreated);
        let (before, object) = (same.map(|record| Arc::clone(&record.last)), Arc::new(object));
        let record =
            ObjectRecord { last: Arc::clone(&object), presence: Presence::Exists, recreated };
        self.records.insert(object.key.clone(), record);
        self.changes.push(Change { at, before, object, removed: false, revision, is_exact });
    }

    /// Records that an object can no longer be read.
    pub fn record_removal(
        &mut self,
        at: Duration,
        key: &Key,
        presence: Presence,
        revision: u64,
        is_exact: bool,
    ) {
        let Some(record) = self.records.get_mut(key) else { return };
        if std::mem::replace(&mut record.presence, presence) == Presence::Exists {
            let (before, object) = (Some(Arc::clone(&record.last)), Arc::clone(&record.last));
            self.changes.push(Change { at, before, object, removed: true, revision, is_exact });
        }
    }
}
