//! Counts what may have sent a controller into a backoff: faults, and writes refused.

use std::collections::BTreeMap;

use crate::api::route::{Resource, Route};

/// A backoff that doubles from a millisecond has stopped growing long before this many tries.
const STEADY: u32 = 30;

#[derive(Default)]
pub(crate) struct Setbacks {
    pub count: u64,
    /// How often each participant's write to each object was refused, since anything last changed.
    refusals: BTreeMap<(usize, Resource, Option<String>, Option<String>), u32>,
    steady: Vec<usize>,
    /// The activity count that those two belong to.
    activity: u64,
}

impl Setbacks {
    pub(super) fn note_refusal(&mut self, participant: usize, route: &Route, activity: u64) {
        if activity != self.activity {
            *self = Self { count: self.count, activity, ..Self::default() };
        }
        self.count += 1;
        let write =
            (participant, route.resource.clone(), route.namespace.clone(), route.name.clone());
        let tries = self.refusals.entry(write).or_default();
        *tries += 1;
        self.steady.extend((*tries == STEADY).then_some(participant));
    }

    /// Whether a participant has retried so often, to no effect, that it is stuck and not waiting.
    pub fn is_steady(&self, participant: usize, activity: u64) -> bool {
        activity == self.activity && self.steady.contains(&participant)
    }
}
