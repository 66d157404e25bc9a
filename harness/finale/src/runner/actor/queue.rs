//! An actor's work queue: when each object is next reconciled.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use crate::api::object::Key;

const FIRST_RETRY: Duration = Duration::from_millis(5);
const MAX_RETRY: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(super) struct Queue {
    due: BTreeMap<Key, Duration>,
    order: BTreeSet<(Duration, Key)>,
    /// The last retry delay of each object whose reconcile failed.
    delays: BTreeMap<Key, Duration>,
}

impl Queue {
    pub fn add(&mut self, key: Key, at: Duration) {
        if let Some(earlier) = self.due.insert(key.clone(), at) {
            self.order.remove(&(earlier, key.clone()));
        }
        self.order.insert((at, key));
    }

    pub fn retry(&mut self, key: Key, now: Duration) {
        let delay = self.delays.get(&key).map_or(FIRST_RETRY, |last| MAX_RETRY.min(*last * 2));
        self.delays.insert(key.clone(), delay);
        self.add(key, now + delay);
    }

    /// Resets the object's retry delay.
    pub fn forget(&mut self, key: &Key) {
        self.delays.remove(key);
    }

    pub fn next_due(&self) -> Option<Duration> {
        self.order.first().map(|(at, _)| *at)
    }

    pub fn take_due(&mut self, now: Duration) -> Option<Key> {
        self.next_due().filter(|at| *at <= now)?;
        let (_, key) = self.order.pop_first()?;
        self.due.remove(&key);
        Some(key)
    }
}
