//! Separates a scenario's known bugs from any other failure.

use crate::{
    error::{Check, Culprit, ErrorKind, Failure},
    history::Run,
    plan::{KnownBug, Plan},
};

#[derive(Clone, Copy)]
pub(super) struct KnownBugs<'a> {
    bugs: &'a [KnownBug],
    run: &'a Run,
    /// A failed step ends the run, so before the last it would hide the checks that follow.
    is_at_last_step: bool,
}

impl<'a> KnownBugs<'a> {
    pub fn new(plan: &'a Plan, run: &'a Run) -> Self {
        let is_at_last_step = run.reached + 1 >= plan.steps.len();
        Self { bugs: &plan.checks.known_bugs, run, is_at_last_step }
    }

    /// Whether they would cover the failure if it had come at the last step.
    pub fn cover_at_last_step(self, failure: &Failure) -> bool {
        Self { is_at_last_step: true, ..self }.cover(failure)
    }

    /// Whether the known bugs account for everything that failed.
    pub fn cover(&self, failure: &Failure) -> bool {
        !failure.culprits.is_empty() && self.unexplained_culprit(failure).is_none()
    }

    /// The first culprit that no known bug accounts for.
    pub fn unexplained_culprit<'f>(&self, failure: &'f Failure) -> Option<&'f Culprit> {
        let is_known = |culprit| self.bugs.iter().any(|bug| self.describes(bug, failure, culprit));
        failure.culprits.iter().find(|culprit| !is_known(culprit))
    }

    /// The first known bug that the run did not show.
    pub fn missing(&self, failures: &[Failure]) -> Option<&'a KnownBug> {
        let shows = |failure: &Failure, bug| {
            failure.culprits.iter().any(|culprit| self.describes(bug, failure, culprit))
        };
        self.bugs.iter().find(|bug| !failures.iter().any(|failure| shows(failure, bug)))
    }

    fn describes(&self, bug: &KnownBug, failure: &Failure, culprit: &Culprit) -> bool {
        let is_early = matches!(bug.check, Check::Expect | Check::Refused) && !self.is_at_last_step;
        if failure.error_kind != ErrorKind::Check || bug.check != failure.check || is_early {
            return false;
        }
        let Some(object) = &bug.object else {
            return bug.controller == Some(culprit.label.clone());
        };
        object.resolve_in(&self.run.catalog).is_ok_and(|target| match &culprit.key {
            Some(key) => self
                .run
                .history
                .record(key)
                .map_or(target.matches_key(key), |record| target.includes(&record.last)),
            None => target.label() == culprit.label,
        })
    }
}
