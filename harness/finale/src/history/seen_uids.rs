//! Which uids each participant has been shown.

use std::{collections::BTreeMap, sync::LazyLock};

use memchr::memmem::Finder;

use crate::util::digest::digest;

const UID_KEY: &[u8] = b"\"uid\":\"";
static UID: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(UID_KEY));

/// What a participant knew when it sent a request.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SeenAt {
    life: usize,
    shown: usize,
}

#[derive(Debug, Default)]
pub(crate) struct SeenUids {
    /// For each start of any participant, the digest of each uid and how many were shown before it.
    lives: Vec<BTreeMap<u64, usize>>,
    current: BTreeMap<usize, usize>,
}

impl SeenUids {
    /// A participant starts with no memory.
    pub fn begin(&mut self, participant: usize) {
        self.current.insert(participant, self.lives.len());
        self.lives.push(BTreeMap::new());
    }

    pub fn seen_at(&self, participant: usize) -> Option<SeenAt> {
        let life = *self.current.get(&participant)?;
        Some(SeenAt { life, shown: self.lives[life].len() })
    }

    /// Notes every uid in a reply or an event. A search is many times faster than a parse.
    pub fn show(&mut self, to: SeenAt, json: &[u8]) {
        for start in UID.find_iter(json) {
            let rest = &json[start + UID_KEY.len()..];
            let uid = &rest[..memchr::memchr(b'"', rest).unwrap_or(0)];
            self.note(to.life, uid);
        }
    }

    pub fn show_uid(&mut self, participant: usize, uid: &str) {
        if let Some(&life) = self.current.get(&participant) {
            self.note(life, uid.as_bytes());
        }
    }

    fn note(&mut self, life: usize, uid: &[u8]) {
        let count = self.lives[life].len();
        self.lives[life].entry(digest(uid)).or_insert(count);
    }

    pub fn includes(&self, seen_at: SeenAt, uid: &str) -> bool {
        let before = self.lives[seen_at.life].get(&digest(uid.as_bytes()));
        before.is_some_and(|before| *before < seen_at.shown)
    }
}
