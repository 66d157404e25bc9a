//! The collector's graph of owners and dependents, and which changes give it work.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::collector::{OwnerState, Work, owner_state};
use super::{FixedHasher, Item, Queue};
use crate::catalog::CORE_EVENTS;
use crate::registry::Server;
use crate::store::{Change, Object, Owner};
use crate::validation::metadata::{FOREGROUND, ORPHAN};

#[derive(Clone, Default)]
pub struct Dependents {
    pub all: BTreeSet<Item>,
    /// Those with `blockOwnerDeletion` that are not yet being deleted.
    pub live_blockers: BTreeSet<Item>,
    /// How many references have `blockOwnerDeletion`.
    pub blockers: usize,
    /// The owner's removal was observed, so it is known to be absent even after its CRD is deleted.
    pub owner_gone: bool,
}

#[derive(Clone, Default)]
pub struct Graph {
    dependents: HashMap<Arc<str>, Dependents, FixedHasher>,
    /// The objects that are being deleted in the foreground. As in the real collector, an object
    /// stays here until it is removed, even if it loses the finalizer.
    pub waiting: HashMap<Arc<str>, Item, FixedHasher>,
}

impl Graph {
    pub fn dependents(&self, owner: &str) -> Option<&Dependents> {
        self.dependents.get(owner)
    }

    pub fn all_dependents(&self, owner: &str) -> impl Iterator<Item = &Item> {
        self.dependents(owner).into_iter().flat_map(|dependents| &dependents.all)
    }

    fn relink(&mut self, item: &Item, old: &[Owner], new: &[Owner], deleting: bool) {
        for owner in old {
            if let Some(dependents) = self.dependents.get_mut(&owner.uid) {
                dependents.all.remove(item);
                dependents.live_blockers.remove(item);
                dependents.blockers -= usize::from(owner.blocking);
            }
        }
        for owner in new {
            let dependents = self.dependents.entry(owner.uid.clone()).or_default();
            dependents.all.insert(item.clone());
            dependents.blockers += usize::from(owner.blocking);
            if owner.blocking && !deleting {
                dependents.live_blockers.insert(item.clone());
            }
        }
        for owner in old {
            if self.dependents(&owner.uid).is_some_and(|dependents| dependents.all.is_empty()) {
                self.dependents.remove(&owner.uid);
            }
        }
    }
}

fn owners(state: &Option<Arc<Object>>) -> &[Owner] {
    state.as_ref().map_or(&[], |object| &object.owners)
}

fn starts_waiting_on(change: &Change, finalizer: &str) -> bool {
    let waits = |state: &Option<Arc<Object>>| {
        state.as_ref().is_some_and(|object| object.deleting && object.has_finalizer(finalizer))
    };
    waits(&change.new) && !waits(&change.old)
}

impl Graph {
    pub fn observe(
        &mut self,
        server: &Server,
        queue: &mut Queue<Work>,
        item: &Item,
        change: &Change,
    ) {
        if change.collection == CORE_EVENTS {
            return;
        }
        let (old, new, deleting) =
            (owners(&change.old), owners(&change.new), change.object().deleting);
        if old != new || change.old.as_ref().is_some_and(|old| old.deleting != deleting) {
            self.relink(item, old, new, deleting);
        }
        if change.new.is_none() {
            self.waiting.remove(&item.uid);
            if let Some(dependents) = self.dependents.get_mut(&item.uid) {
                dependents.owner_gone = true;
            }
            self.queue_dependents(server, queue, item);
        }
        let still_blocks =
            |owner: &Owner| new.iter().any(|now| now.uid == owner.uid && now.blocking);
        for owner in old
            .iter()
            .filter(|owner| change.new.is_none() || (owner.blocking && !still_blocks(owner)))
        {
            if let Some(waiting) = self.waiting.get(&owner.uid) {
                queue.push(waiting, Work::Collect);
            }
        }
        // A new reference to an owner that exists starts nothing, even if that owner is waiting.
        let mut added = new.iter().filter(|owner| old.iter().all(|known| known.uid != owner.uid));
        if added.any(|owner| {
            !matches!(
                owner_state(server, self, item, owner),
                Ok(OwnerState::Solid | OwnerState::Waiting)
            )
        }) {
            queue.push(item, Work::Collect);
        }
        if starts_waiting_on(change, ORPHAN) {
            queue.push(item, Work::BeginOrphaning);
        } else if starts_waiting_on(change, FOREGROUND) {
            self.waiting.insert(item.uid.clone(), item.clone());
            self.queue_dependents(server, queue, item);
            queue.push(item, Work::Collect);
        }
    }

    fn queue_dependents(&self, server: &Server, queue: &mut Queue<Work>, owner: &Item) {
        for dependent in self.all_dependents(&owner.uid) {
            if self.waiting.contains_key(&dependent.uid)
                || dependent.find(server).is_some_and(|object| !object.deleting)
            {
                queue.push(dependent, Work::Collect);
            }
        }
    }
}
