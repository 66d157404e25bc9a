//! Tracks what may have sent a controller into a backoff: faults, and refused writes.

use std::{collections::BTreeMap, time::Duration};

use crate::api::route::{Resource, Route};

/// A backoff that doubles from a millisecond has stopped growing long before this many tries.
const MAX_TRIES: u32 = 30;

#[derive(Default)]
pub(super) struct Backoff {
    causes: u64,
    last_fault: Option<Duration>,
    refusals: Refusals,
}

/// The writes that have been refused since anything last changed.
#[derive(Default)]
struct Refusals {
    /// The activity count that they belong to.
    activity: u64,
    /// By participant, resource, namespace and name.
    tries: BTreeMap<(usize, Resource, Option<String>, Option<String>), u32>,
    stuck: Vec<usize>,
}

impl Backoff {
    /// How many faults and refused writes there have been.
    pub fn causes(&self) -> u64 {
        self.causes
    }

    /// When a fault last acted.
    pub fn last_fault(&self) -> Option<Duration> {
        self.last_fault
    }

    pub fn note_fault(&mut self, now: Duration) {
        self.causes += 1;
        self.last_fault = Some(now);
    }

    pub fn note_refusal(&mut self, participant: usize, route: Route, activity: u64) {
        self.causes += 1;
        if activity != self.refusals.activity {
            self.refusals = Refusals { activity, ..Refusals::default() };
        }
        let Refusals { tries, stuck, .. } = &mut self.refusals;
        let tries = tries.entry((participant, route.resource, route.namespace, route.name));
        let tries = tries.or_default();
        *tries += 1;
        stuck.extend((*tries == MAX_TRIES).then_some(participant));
    }

    /// Whether a participant has retried one write so often that waiting longer cannot help.
    pub fn is_stuck(&self, participant: usize, activity: u64) -> bool {
        activity == self.refusals.activity && self.refusals.stuck.contains(&participant)
    }
}
