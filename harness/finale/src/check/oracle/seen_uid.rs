//! `seen-uid`: a participant that has only seen an earlier object of some name does not change the
//! object that replaced it.

use std::collections::BTreeMap;

use super::{Evidence, Oracle, Violation, violation_by_all};
use crate::{
    api::object::Key,
    error::{Check, Failure},
    history::{Call, Change, History},
};

pub(super) struct SeenUid;

impl Oracle for SeenUid {
    fn violations(&self, evidence: &Evidence<'_>) -> Result<Vec<Violation>, Failure> {
        let mut predecessors: BTreeMap<&Key, Vec<&str>> = BTreeMap::new();
        let mut violations = Vec::new();
        for (change, authors) in &evidence.changes {
            let earlier = predecessors.get(&change.object.key).map_or(&[][..], Vec::as_slice);
            violations.extend(violation_by_all(change, authors, |call| {
                unseen_successor(&evidence.run.history, change, call, earlier)
            }));
            if change.removed {
                predecessors.entry(&change.object.key).or_default().push(&change.object.meta.uid);
            }
        }
        Ok(violations)
    }
}

fn unseen_successor(
    history: &History,
    change: &Change,
    call: &Call,
    predecessors: &[&str],
) -> Option<Failure> {
    // A write to a whole collection is meant for whatever is in it.
    let seen_at = call.seen_at.filter(|_| change.before.is_some() && call.route.name.is_some())?;
    let had_seen = |uid: &str| history.seen_uids().had_seen(seen_at, uid);
    if !predecessors.iter().any(|uid| had_seen(uid)) || had_seen(&change.object.meta.uid) {
        return None;
    }
    let (name, label) = (history.name_of(call.who), change.object.label());
    let summary = format!(
        "{name} changed {label} with a {}, but had only been shown an earlier object of that name",
        call.route.verb
    );
    Some(Failure::of(Check::SeenUid, summary).about(Some(change.object.key.clone()), label, name))
}
