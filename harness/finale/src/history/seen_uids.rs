//! Which uids each participant has been sent, for the `seen-uid` invariant.

use std::{collections::BTreeMap, sync::LazyLock};

use memchr::memmem::Finder;

use super::History;
use crate::util::digest::digest;

const UID_KEY: &[u8] = b"\"uid\":\"";
static UID: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(UID_KEY));

/// A point in one instance of a participant: after it had seen `count` uids.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SeenAt {
    instance: usize,
    count: usize,
}

#[derive(Debug, Default)]
pub(crate) struct SeenUids {
    /// For each instance, the digest of each uid and how many it had seen before that one.
    instances: Vec<BTreeMap<u64, usize>>,
    /// Each participant's latest instance.
    latest: BTreeMap<usize, usize>,
}

impl SeenUids {
    /// The point that a participant is at now, if it has been started.
    pub fn now(&self, participant: usize) -> Option<SeenAt> {
        let instance = *self.latest.get(&participant)?;
        Some(SeenAt { instance, count: self.instances[instance].len() })
    }

    pub fn had_seen(&self, at: SeenAt, uid: &str) -> bool {
        let before = self.instances[at.instance].get(&digest(uid.as_bytes()));
        before.is_some_and(|before| *before < at.count)
    }
}

impl History {
    /// Records that a participant has started again, with no memory.
    pub fn record_start(&mut self, participant: usize) {
        let SeenUids { instances, latest } = &mut self.seen_uids;
        latest.insert(participant, instances.len());
        instances.push(BTreeMap::new());
    }

    pub fn record_seen_uid(&mut self, by: SeenAt, uid: &[u8]) {
        let seen = &mut self.seen_uids.instances[by.instance];
        let count = seen.len();
        seen.entry(digest(uid)).or_insert(count);
    }

    /// Records every uid in a reply or a watch event. A search is many times faster than a parse.
    pub fn record_seen_json(&mut self, by: SeenAt, json: &[u8]) {
        for start in UID.find_iter(json) {
            let rest = &json[start + UID_KEY.len()..];
            self.record_seen_uid(by, &rest[..memchr::memchr(b'"', rest).unwrap_or(0)]);
        }
    }
}
