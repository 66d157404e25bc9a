//! The record of a run. Checks and reports are pure functions of it.
//!
//! [`History`] is append-only: its `record_*` methods add to it, and nothing takes from it.

mod authors;
mod call;
mod objects;
mod receipt;
mod run;
mod seen_uids;
mod timeline;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub(crate) use self::{
    call::{Call, CallReply, Who},
    objects::{Change, ObjectRecord, Presence},
    receipt::Receipt,
    run::{ActorState, Checkpoint, FaultRecord, ProgramRecord, Run, StepTiming, Teardown},
    seen_uids::{SeenAt, SeenUids},
    timeline::{FaultAction, FaultEvent, Message, Timeline},
};
use crate::{
    api::{
        account::Account,
        object::{Key, Object},
        route::Resource,
    },
    plan::BUILT_INS,
    scenario::reference::Target,
};

/// A controller or an actor of the scenario.
#[derive(Debug)]
pub(crate) struct Participant {
    pub name: String,
    /// The finalizers that it may remove, if it declares them.
    pub finalizers: Option<Vec<String>>,
    pub account: Option<Account>,
}

#[derive(Debug, Default)]
pub(crate) struct History {
    participants: Vec<Participant>,
    calls: Vec<Call>,
    changes: Vec<Change>,
    /// The last known state under each name.
    records: BTreeMap<Key, ObjectRecord>,
    touched: BTreeSet<Key>,
    /// The scenario's `settle.ignore`.
    ignored: Vec<Target>,
    /// The objects that the scenario's `endings` name.
    undecided: Vec<Target>,
    seen_uids: SeenUids,
    timeline: Option<Timeline>,
    notes: Vec<String>,
}

impl History {
    /// A timeline costs memory, so it is kept only where there are faults to match or to choose.
    pub fn new(participants: Vec<Participant>, keeps_timeline: bool) -> Self {
        Self { participants, timeline: keeps_timeline.then(Timeline::default), ..Self::default() }
    }

    pub fn participants(&self) -> &[Participant] {
        &self.participants
    }

    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The objects that the scenario or a participant wrote to.
    pub fn touched(&self) -> &BTreeSet<Key> {
        &self.touched
    }

    pub fn seen_uids(&self) -> &SeenUids {
        &self.seen_uids
    }

    pub fn timeline(&self) -> Option<&Timeline> {
        self.timeline.as_ref()
    }

    /// What steps did that the scenario's author may not have meant.
    pub fn notes(&self) -> &[String] {
        &self.notes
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

    /// The records of the objects that `target` names, including those that have gone.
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

    /// The members of `target` that exist now.
    pub fn existing_members(&self, target: &Target) -> impl Iterator<Item = &Arc<Object>> {
        self.members(target).into_iter().filter_map(ObjectRecord::current)
    }

    /// Whether the run wrote to the object, or it has an owner and is in a namespace that the run
    /// wrote to. The second case covers a Deployment's Pods, which the control plane creates.
    pub fn belongs_to_run(&self, object: &Object) -> bool {
        let is_touched = |name: &String| {
            self.touched.contains(&Key::cluster_scoped(Resource::namespaces(), name))
        };
        self.touched.contains(&object.key)
            || (!object.meta.owner_references.is_empty()
                && object.key.namespace.as_ref().is_some_and(is_touched))
    }

    /// The records of the objects that checks and snapshots look at.
    pub fn tracked(&self) -> impl Iterator<Item = &ObjectRecord> {
        self.records.values().filter(|record| self.is_tracked(&record.last))
    }

    /// Whether the run wrote to the object, and it is neither an Event nor ignored.
    pub fn is_tracked(&self, object: &Object) -> bool {
        !object.key.resource.is_events()
            && self.touched.contains(&object.key)
            && !self.ignored.iter().any(|target| target.includes(object))
    }

    /// Whether the object is tracked, and `endings` allows it only one end state.
    pub fn is_decided(&self, object: &Object) -> bool {
        self.is_tracked(object) && !self.undecided.iter().any(|target| target.includes(object))
    }

    /// Whether a change to the object restarts the quiet window. Leases are renewed for ever.
    pub fn affects_settling(&self, object: &Object) -> bool {
        !object.key.resource.is_leases() && self.is_tracked(object)
    }

    /// Returns whether this is the run's first write to the object.
    pub fn record_touched(&mut self, key: Key) -> bool {
        self.touched.insert(key)
    }

    pub fn record_ignored(&mut self, target: Target) {
        self.ignored.push(target);
    }

    pub fn record_undecided(&mut self, targets: Vec<Target>) {
        self.undecided.extend(targets);
    }

    pub fn record_note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
