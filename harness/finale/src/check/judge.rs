//! Decides the outcome of a run, for `run`, `bench`, `explore` and `cargo test` alike.

use std::cell::OnceCell;

use serde::{Deserialize, Serialize};

use super::{
    known_bug::KnownBugs,
    oracle, snapshot,
    survivors::{self, Survivors},
};
use crate::{
    error::{Culprit, ErrorKind, Failure},
    history::{Checkpoint, Run},
    plan::{KnownBug, Plan},
};

/// What a run's end state is compared with.
#[derive(Clone, Debug)]
pub(crate) enum Baseline {
    /// Nothing: the caller stores or compares the end state itself.
    None,
    MissingSnapshot,
    Snapshot(String),
    /// The same scenario, played without added faults.
    Undisturbed(RunSummary),
}

/// What two runs of one scenario must agree on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RunSummary {
    checkpoints: Vec<Checkpoint>,
    open_holds: usize,
    shows_known_bug: bool,
    /// `None` if the run ended early.
    pub survivors: Option<Survivors>,
}

#[derive(Debug)]
pub(crate) enum Outcome<'a> {
    /// Nothing failed, other than known bugs.
    Passed,
    /// An added fault made the run one that the scenario rules out. See [`Judgement::is_unsettled`].
    Discarded,
    /// See [`Judgement::failures`].
    Failed(ErrorKind),
    KnownBugMissing(&'a KnownBug),
    /// Has the stored snapshot, if there is one.
    SnapshotDiffers(Option<&'a str>),
    SurvivorsDiffer(Survivors),
}

/// A run, with its failures sorted into known bugs and the rest.
pub(crate) struct Judgement<'a> {
    pub plan: &'a Plan,
    pub run: &'a Run,
    /// Oldest first, and without those that a known bug accounts for.
    pub failures: Vec<Failure>,
    known_bugs: KnownBugs<'a>,
    known_failures: Vec<Failure>,
    /// Rendered on first use, since an exploration never reads it.
    end_state: OnceCell<String>,
}

impl<'a> Judgement<'a> {
    pub fn of(plan: &'a Plan, run: &'a Run) -> Self {
        // After bad input or a broken backend, the history says nothing about the controllers.
        let is_void = run.failure.as_ref().is_some_and(|it| it.error_kind != ErrorKind::Check);
        let violations = if is_void { Vec::new() } else { oracle::failures(plan, run) };
        let known_bugs = KnownBugs::new(plan, run);
        let all = violations.into_iter().chain(run.failure.clone());
        let (known_failures, failures) = all.partition(|failure| known_bugs.cover(failure));
        Self { plan, run, failures, known_bugs, known_failures, end_state: OnceCell::new() }
    }

    pub fn outcome(&self, baseline: &'a Baseline) -> Outcome<'a> {
        if matches!(baseline, Baseline::Undisturbed(usual) if self.is_unsettled(usual)) {
            return Outcome::Discarded;
        }
        if let Some(error_kind) = self.failures.iter().map(|failure| failure.error_kind).max() {
            return Outcome::Failed(error_kind);
        }
        match (baseline, self.known_bugs.missing(&self.known_failures)) {
            // A known bug may be a race, which only some runs of an exploration show.
            (Baseline::Undisturbed(usual), _) => self.compare_survivors(usual),
            (_, Some(bug)) => Outcome::KnownBugMissing(bug),
            (Baseline::MissingSnapshot, _) => Outcome::SnapshotDiffers(None),
            (Baseline::Snapshot(stored), _) if stored != self.end_state() => {
                Outcome::SnapshotDiffers(Some(stored))
            }
            (Baseline::Snapshot(_) | Baseline::None, _) => Outcome::Passed,
        }
    }

    /// As a snapshot holds it.
    pub fn end_state(&self) -> &str {
        self.end_state.get_or_init(|| snapshot::render(&self.run.history))
    }

    pub fn shows_known_bug(&self) -> bool {
        !self.known_failures.is_empty()
    }

    /// Whether the first failure is a known bug, but came before the last step.
    pub fn has_early_known_bug(&self) -> bool {
        self.failures.first().is_some_and(|failure| self.known_bugs.cover_at_last_step(failure))
    }

    /// The first culprit of `failure` that no known bug accounts for.
    pub fn unexplained_culprit<'f>(&self, failure: &'f Failure) -> Option<&'f Culprit> {
        self.known_bugs.unexplained_culprit(failure)
    }

    /// A failure that is no check's, such as a request that the simulator does not model.
    pub fn error(&self) -> Option<&Failure> {
        self.failures.iter().find(|failure| failure.error_kind != ErrorKind::Check)
    }

    /// Whether a lag outlasted a step, and kept that step from having its usual effect.
    ///
    /// The scenario says that the next step starts on a settled cluster. Here it did not, so what
    /// follows is not the controller's fault.
    pub fn is_unsettled(&self, usual: &RunSummary) -> bool {
        let mut pairs = self.run.checkpoints.iter().zip(&usual.checkpoints);
        self.run.open_holds > usual.open_holds
            || pairs.any(|(this, usual)| {
                this.open_holds > usual.open_holds && this.state != usual.state
            })
    }

    pub fn summary(&self) -> RunSummary {
        RunSummary {
            checkpoints: self.run.checkpoints.clone(),
            open_holds: self.run.open_holds,
            shows_known_bug: self.shows_known_bug(),
            survivors: self.survivors(),
        }
    }

    fn survivors(&self) -> Option<Survivors> {
        let (plan, run) = (self.plan, self.run);
        let is_complete = run.failure.is_none()
            || (plan.ends_in_known_bug() && run.reached + 1 == plan.steps.len());
        is_complete.then(|| survivors::of(&run.history, &run.catalog))
    }

    fn compare_survivors(&self, usual: &RunSummary) -> Outcome<'a> {
        // A known bug that shows in only one of two runs is reason enough for them to differ.
        let is_comparable = self.shows_known_bug() == usual.shows_known_bug;
        match self.survivors().zip(usual.survivors.as_ref()) {
            Some((these, usual)) if is_comparable && these != *usual => {
                Outcome::SurvivorsDiffer(these)
            }
            _ => Outcome::Passed,
        }
    }
}
