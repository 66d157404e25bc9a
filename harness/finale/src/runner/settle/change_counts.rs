//! Counts the changes to each object while the cluster settles, to tell when it never will.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    api::object::Key,
    error::{Check, Failure},
    history::History,
};

/// One object may change this often, and ten more times for each object in the run.
const MAX_CHANGES: usize = 1000;

pub(super) struct ChangeCounts {
    /// How many of the history's changes have been looked at.
    counted: usize,
    counts: BTreeMap<Key, usize>,
}

impl ChangeCounts {
    pub fn new(history: &History) -> Self {
        Self { counted: history.changes().len(), counts: BTreeMap::new() }
    }

    /// Fails the `settles` check if an object has changed too often, or a limit has `expired`.
    pub fn failure(&mut self, history: &History, expired: Option<Duration>) -> Option<Failure> {
        let changes = &history.changes()[self.counted..];
        self.counted += changes.len();
        let mut most = 0;
        for change in changes.iter().filter(|change| history.affects_settling(&change.object)) {
            let count = self.counts.entry(change.object.key.clone()).or_default();
            *count += 1;
            most = most.max(*count);
        }
        let summary = match expired {
            Some(limit) => {
                format!("the cluster did not settle within {}", humantime::format_duration(limit))
            }
            None if most < MAX_CHANGES + 10 * history.touched().len() => return None,
            None => "the cluster never settles".to_owned(),
        };
        let busiest = self.counts.iter().max_by_key(|(_, count)| **count);
        let busiest = busiest.and_then(|(key, count)| Some((&history.record(key)?.last, count)));
        let Some((object, count)) = busiest else {
            return Some(Failure::of(Check::Settles, summary));
        };
        let summary = format!("{summary}: {} changed {count} times", object.label());
        let key = Some(object.key.clone());
        Some(Failure::of(Check::Settles, summary).about(key, object.label(), "restless"))
    }
}
