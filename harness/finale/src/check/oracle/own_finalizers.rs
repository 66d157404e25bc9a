//! `own-finalizers`: a participant removes only the finalizers that it declares.

use super::{Evidence, Oracle, Violation, violation_by_all};
use crate::{
    api::route::Verb,
    error::{Check, Failure},
    history::{Call, Change, History, Who},
};

pub(super) struct OwnFinalizers;

impl Oracle for OwnFinalizers {
    fn violations(&self, evidence: &Evidence<'_>) -> Result<Vec<Violation>, Failure> {
        let history = &evidence.run.history;
        let violations = evidence.changes.iter().filter_map(|(change, authors)| {
            violation_by_all(change, authors, |call| foreign_finalizer(history, change, call))
        });
        Ok(violations.collect())
    }
}

fn foreign_finalizer(history: &History, change: &Change, call: &Call) -> Option<Failure> {
    let Who::Participant(index) = call.who else { return None };
    let participant = &history.participants()[index];
    let own = participant.finalizers.as_ref()?;
    // A delete's propagation policy is what sets and clears the collector's finalizers.
    if !change.is_exact || !matches!(call.route.verb, Verb::Update | Verb::Patch) {
        return None;
    }
    let is_lost = |name: &&String| change.removed || !change.object.meta.has_finalizer(name);
    let foreign = change.finalizers().1.into_iter().filter(is_lost).find(|it| !own.contains(it))?;
    let (name, label) = (&participant.name, change.object.label());
    let summary =
        format!("{name} removed the finalizer {foreign} from {label}, and does not own it");
    let symptom = format!("{name} removed {foreign}");
    Some(Failure::of(Check::OwnFinalizers, summary).about(
        Some(change.object.key.clone()),
        label,
        symptom,
    ))
}
