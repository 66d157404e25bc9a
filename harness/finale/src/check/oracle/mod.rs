//! Oracles: rules that every run must keep, checked against its history after it has ended.
//!
//! To add one, implement [`Oracle`] and list it in [`oracles`].

mod invariant;
mod own_finalizers;
mod seen_uid;

use std::collections::BTreeSet;

use self::{own_finalizers::OwnFinalizers, seen_uid::SeenUid};
use crate::{
    error::Failure,
    history::{Call, Change, Run},
    plan::Plan,
};

trait Oracle {
    /// An error means that the rule could not be checked, which is not the controller's fault.
    fn violations(&self, evidence: &Evidence<'_>) -> Result<Vec<Violation>, Failure>;
}

/// What an oracle reads.
struct Evidence<'a> {
    run: &'a Run,
    /// In the server's order, each with the calls that could have made it.
    changes: Vec<(&'a Change, Vec<&'a Call>)>,
}

struct Violation {
    /// Of the change that broke the rule.
    revision: u64,
    failure: Failure,
}

fn oracles(plan: &Plan) -> impl Iterator<Item = &dyn Oracle> {
    let built_in: [&dyn Oracle; 2] = [&OwnFinalizers, &SeenUid];
    built_in.into_iter().chain(plan.checks.invariants.iter().map(|it| it as &dyn Oracle))
}

/// The first violation of each rule by each object, oldest first.
pub(super) fn failures(plan: &Plan, run: &Run) -> Vec<Failure> {
    let history = &run.history;
    let mut changes = Vec::from_iter(history.changes().iter().zip(history.candidate_authors()));
    changes.sort_by_key(|(change, _)| change.revision);
    let evidence = Evidence { run, changes };
    let mut violations = Vec::new();
    for oracle in oracles(plan) {
        match oracle.violations(&evidence) {
            Ok(found) => violations.extend(found),
            Err(failure) => return vec![failure],
        }
    }
    violations.sort_by_key(|violation| violation.revision);
    let mut seen = BTreeSet::new();
    let failures = violations.into_iter().map(|violation| violation.failure).filter(|failure| {
        let object = failure.culprits.first().and_then(|culprit| culprit.key.clone());
        !plan.checks.waived.contains(&failure.check) && seen.insert((failure.check.clone(), object))
    });
    failures.collect()
}

/// A violation, if `change` is one whichever of `authors` made it.
fn violation_by_all(
    change: &Change,
    authors: &[&Call],
    failure: impl Fn(&Call) -> Option<Failure>,
) -> Option<Violation> {
    let (first, others) = authors.split_first()?;
    let failure = failure(first).filter(|_| others.iter().all(|call| failure(call).is_some()))?;
    Some(Violation { revision: change.revision, failure })
}
