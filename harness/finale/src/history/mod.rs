//! Everything that happened in a run. Checks and reports are pure functions of it.

mod authors;
mod receipt;
mod run;
mod seen_uids;
mod timeline;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

pub(crate) use self::{
    receipt::Receipt,
    run::{Checkpoint, ProgramRecord, Run, StepTiming, Teardown},
    seen_uids::{SeenAt, SeenUids},
    timeline::{FaultAction, FaultEvent, Message, Timeline},
};
use crate::{
    api::{
        account::Account,
        object::{Key, Object},
        route::{Resource, Route},
        status::Status,
    },
    plan::BUILT_INS,
    scenario::reference::Target,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Who {
    /// Finale's own housekeeping.
    Harness,
    Setup,
    Step {
        line: usize,
    },
    /// By position among the scenario's controllers, and then its actors.
    Participant(usize),
    /// By position in [`BUILT_INS`].
    BuiltIn(usize),
}

/// A request for objects, and what came of it.
#[derive(Debug)]
pub(crate) struct Call {
    pub who: Who,
    pub at: Duration,
    /// Until its reply. A watch has none.
    pub took: Option<Duration>,
    pub route: Route,
    /// How many changes had been seen when it was sent. It caused none of those.
    pub changes_before: usize,
    pub status: Option<Status>,
    /// Whether the refusal was the `cluster` backend's, to protect someone else's object.
    pub guarded: bool,
    pub receipts: Vec<Receipt>,
    pub seen_at: Option<SeenAt>,
    /// Its place in the timeline.
    pub message: Option<usize>,
}

/// One change to one object, as the gate's own watch saw it.
#[derive(Debug)]
pub(crate) struct Change {
    pub at: Duration,
    pub before: Option<Arc<Object>>,
    pub object: Arc<Object>,
    pub removed: bool,
    /// Orders changes across kinds, whose watches run apart.
    pub revision: u64,
    /// Whether the watch showed it. A list may show several changes as one.
    pub is_exact: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Exists,
    Gone,
    /// Still stored, but its kind is no longer served.
    Hidden,
}

/// What is known of the objects that have had one name.
#[derive(Debug)]
pub(crate) struct ObjectRecord {
    pub last: Arc<Object>,
    pub presence: Presence,
    pub recreated: bool,
}

impl ObjectRecord {
    pub fn current(&self) -> Option<&Arc<Object>> {
        (self.presence == Presence::Exists).then_some(&self.last)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Participant {
    pub name: String,
    /// The finalizers that it may remove, if it says.
    pub finalizers: Option<Vec<String>>,
    pub account: Option<Account>,
    pub is_actor: bool,
    pub is_program: bool,
    pub running: bool,
    /// An actor whose `diesWith` has gone, or has yet to come.
    pub is_dead: bool,
    pub has_lived: bool,
    /// For an actor, why its last pass over each object failed.
    pub stuck_on: BTreeMap<Key, String>,
    /// For an actor, what its last pass over each object expected in vain.
    pub waits_for: BTreeMap<Key, String>,
    /// How many `resync` steps have named it.
    pub resyncs: u32,
}

#[derive(Debug, Default)]
pub(crate) struct History {
    pub participants: Vec<Participant>,
    pub ignored: Vec<Target>,
    /// The objects that the scenario's endings name.
    pub undecided: Vec<Target>,
    pub seen_uids: SeenUids,
    /// Kept only where there are faults to match or to choose.
    pub timeline: Option<Timeline>,
    pub calls: Vec<Call>,
    pub changes: Vec<Change>,
    /// The objects that the scenario or a controller wrote to.
    pub touched: BTreeSet<Key>,
    lives: BTreeMap<Key, ObjectRecord>,
}

impl History {
    pub fn record(&self, key: &Key) -> Option<&ObjectRecord> {
        self.lives.get(key)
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
        self.lives
            .range(first..)
            .take_while(move |(key, _)| key.resource == resource)
            .map(|(_, record)| record)
    }

    /// The lives of the objects that `target` names, past ones included.
    ///
    /// A set holds only the run's objects, since backends start with different objects.
    pub fn members(&self, target: &Target) -> Vec<&ObjectRecord> {
        match target.single() {
            Some(key) => self.record(key).into_iter().collect(),
            None => self
                .records_of(&target.kind.resource)
                .filter(|record| target.includes(&record.last) && self.belongs_to_run(&record.last))
                .collect(),
        }
    }

    /// Written to by the run, or made for an owner in one of its namespaces, as a Deployment's Pods are.
    pub fn belongs_to_run(&self, object: &Object) -> bool {
        let is_touched = |name: &String| {
            self.touched.contains(&Key::cluster_scoped(Resource::namespaces(), name))
        };
        self.touched.contains(&object.key)
            || (!object.meta.owner_references.is_empty()
                && object.key.namespace.as_ref().is_some_and(is_touched))
    }

    pub fn existing(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.lives.values().filter_map(ObjectRecord::current)
    }

    /// The lives that the run is about: touched, and neither events nor ignored.
    pub fn tracked(&self) -> impl Iterator<Item = &ObjectRecord> {
        self.lives.values().filter(|record| self.is_tracked(&record.last))
    }

    pub fn is_tracked(&self, object: &Object) -> bool {
        !object.key.resource.is_events()
            && self.touched.contains(&object.key)
            && !self.ignored.iter().any(|target| target.includes(object))
    }

    /// Whether the object is a subject that has the same state in every right ending.
    pub fn is_decided(&self, object: &Object) -> bool {
        self.is_tracked(object) && !self.undecided.iter().any(|target| target.includes(object))
    }

    /// Whether a change to this object means that the cluster has not settled.
    pub fn affects_settling(&self, object: &Object) -> bool {
        !object.key.resource.is_leases() && self.is_tracked(object)
    }

    /// Records an object that was there before anyone looked.
    pub fn found(&mut self, object: Object) {
        let record =
            ObjectRecord { last: Arc::new(object), presence: Presence::Exists, recreated: false };
        self.lives.insert(record.last.key.clone(), record);
    }

    /// Records an object's new state, unless it is the known one.
    pub fn stored(&mut self, at: Duration, object: Object, is_exact: bool) {
        let revision = object.meta.revision();
        let known = self.current(&object.key).cloned();
        match &known {
            Some(known) if known.meta.uid != object.meta.uid => {
                self.lost(at, &object.key, Presence::Gone, revision, false)
            }
            Some(known) if known.meta.revision() >= object.meta.revision() => return,
            _ => {}
        }
        let previous = self.record(&object.key);
        let same = previous.filter(|record| record.last.meta.uid == object.meta.uid);
        let recreated = same.map_or(previous.is_some(), |record| record.recreated);
        let (before, object) = (same.map(|record| Arc::clone(&record.last)), Arc::new(object));
        let record =
            ObjectRecord { last: Arc::clone(&object), presence: Presence::Exists, recreated };
        self.lives.insert(object.key.clone(), record);
        self.changes.push(Change { at, before, object, removed: false, revision, is_exact });
    }

    /// Records that an object can no longer be read.
    pub fn lost(
        &mut self,
        at: Duration,
        key: &Key,
        presence: Presence,
        revision: u64,
        is_exact: bool,
    ) {
        let Some(record) = self.lives.get_mut(key) else { return };
        if std::mem::replace(&mut record.presence, presence) == Presence::Exists {
            let object = Arc::clone(&record.last);
            self.changes.push(Change {
                at,
                before: Some(Arc::clone(&object)),
                object,
                removed: true,
                revision,
                is_exact,
            });
        }
    }

    pub fn name_of(&self, who: Who) -> String {
        match who {
            Who::Harness => "finale".to_owned(),
            Who::Setup => "setup".to_owned(),
            Who::Step { line } => format!("the step at line {line}"),
            Who::Participant(index) => self.participants[index].name.clone(),
            Who::BuiltIn(index) => BUILT_INS[index].to_owned(),
        }
    }
}
