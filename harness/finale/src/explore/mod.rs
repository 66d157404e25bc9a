//! Plays a scenario many times under faults, and shrinks what fails.
//!
//! Every fault that it adds is a step that a user could write, so a failure is an ordinary scenario.

mod advice;
mod draft;
mod finding;
mod injection;
mod mutator;
mod point;
mod reduce;
mod search;
mod shrink;
mod shrinker;
mod signature;
mod stabilise;
mod trial;

use std::{collections::BTreeMap, ops::ControlFlow, time::Instant};

use finale_sys::isolation;
use serde::{Deserialize, Serialize};

pub(crate) use self::{
    finding::Finding,
    search::Strategy,
    shrink::{Shrunk, shrink},
};
use self::{
    mutator::{FaultConstraints, Mutator},
    point::Point,
    search::Search,
    signature::Signature,
    trial::{Trial, TrialError},
};
use crate::{
    check::{
        judge::{Baseline, Judgement, Outcome},
        survivors::Survivors,
    },
    error::ErrorKind,
    plan::Plan,
    report,
    scenario::fault::Effect,
    util::digest::digest,
};

/// Runs are chosen a batch at a time, so that the choice does not depend on the number of jobs.
const BATCHES: (u64, u64) = (4, 256);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shard {
    pub index: u64,
    pub count: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    /// For all shards together.
    pub runs: u64,
    pub deadline: Option<Instant>,
    pub stops_at_failure: bool,
    pub seed: u64,
    pub shard: Shard,
    pub strategy: Strategy,
    pub jobs: usize,
}

impl Budget {
    pub fn own_runs(&self) -> u64 {
        self.runs.saturating_sub(self.shard.index).div_ceil(self.shard.count)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Exploration {
    /// The disturbed runs that were judged.
    pub runs: u64,
    /// The runs that were not judged, because a lag had kept a step from settling.
    pub discarded: u64,
    pub known_bugs: u64,
    pub orderings: usize,
    /// How many added faults of each kind matched something.
    pub faults: BTreeMap<Effect, u64>,
    pub findings: Vec<Finding>,
    /// Of the undisturbed run.
    pub warnings: Vec<String>,
    /// Whether any run showed one of the scenario's known bugs.
    pub shows_known_bug: bool,
}

/// An [`Outcome`], in a form that can leave the trial's process.
#[derive(Debug, Serialize, Deserialize)]
enum TrialOutcome {
    Passed { shows_known_bug: bool },
    Discarded,
    Failed(ErrorKind, Signature),
    SurvivorsDiffer(Survivors),
}

#[derive(Serialize, Deserialize)]
struct TrialResult {
    outcome: TrialOutcome,
    /// The added faults that matched something, by position.
    matched: Vec<usize>,
    /// Only of a run that showed a new ordering.
    points: Option<Vec<Point>>,
}

/// Calls `progress` after each batch of runs.
pub(crate) fn explore(
    plan: &Plan,
    budget: &Budget,
    mut progress: impl FnMut(&Exploration),
) -> Result<Exploration, TrialError> {
    let undisturbed = isolation::in_process(|| {
        Trial::default().play(plan, |judgement| {
            let (run, summary) = (judgement.run, judgement.summary());
            let outcome = TrialOutcome::of(judgement, &Baseline::Undisturbed(summary.clone()));
            let warnings = report::warnings(plan, run);
            (outcome, summary, FaultConstraints::of(run), point::of(run), warnings)
        })
    });
    let (outcome, summary, constraints, points, warnings) = match undisturbed {
        Ok(undisturbed) => undisturbed?,
        Err(error) => {
            let outcome = TrialOutcome::of_error(error.into())?;
            (outcome, Default::default(), FaultConstraints::default(), vec![], vec![])
        }
    };
    let mut exploration = Exploration { warnings, ..Exploration::default() };
    let (usual, baseline) = (summary.survivors.clone(), Baseline::Undisturbed(summary));
    exploration.record(Trial::default(), outcome, usual.as_ref());
    if !exploration.findings.is_empty() {
        return Ok(exploration);
    }
    let mut search = Search::new(budget.strategy, Mutator { plan, constraints }, points);
    let mut seeds = (budget.shard.index..).step_by(budget.shard.count as usize);
    let is_late = || budget.deadline.is_some_and(|deadline| Instant::now() >= deadline);
    while let left @ 1.. = budget.own_runs() - exploration.runs {
        let size = (exploration.runs / 4).clamp(BATCHES.0, BATCHES.1).min(left) as usize;
        let seeds = seeds.by_ref().take(size).map(|number| digest((budget.seed, number)));
        let trials = Vec::from_iter(seeds.map(|seed| search.propose(seed)));
        let mut results = BTreeMap::new();
        let attempt = |index: usize| attempt(plan, &trials[index], &baseline, &search);
        isolation::in_processes(trials.len(), budget.jobs, attempt, |index, result| {
            results.insert(index, result);
            if is_late() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        for (trial, result) in trials.into_iter().zip(results.into_values()) {
            let TrialResult { outcome, matched, points } = result.unwrap_or_else(|error| {
                let outcome = TrialOutcome::of_error(error.into())?;
                Ok(TrialResult { outcome, matched: vec![], points: None })
            })?;
            if matches!(outcome, TrialOutcome::Discarded) {
                exploration.discarded += 1;
                continue;
            }
            exploration.runs += 1;
            let matched =
                Vec::from_iter(matched.into_iter().map(|at| trial.injections[at].clone()));
            matched
                .iter()
                .for_each(|each| *exploration.faults.entry(each.effect).or_default() += 1);
            if let Some(points) = points {
                search.learn(Trial { seed: trial.seed, injections: matched }, points);
            }
            exploration.record(trial, outcome, usual.as_ref());
        }
        exploration.orderings = search.orderings.len();
        progress(&exploration);
        if is_late() || (budget.stops_at_failure && !exploration.findings.is_empty()) {
            break;
        }
    }
    Ok(exploration)
}

fn attempt(
    plan: &Plan,
    trial: &Trial,
    baseline: &Baseline,
    search: &Search<'_>,
) -> Result<TrialResult, TrialError> {
    trial.play(plan, |judgement| {
        let outcome = match TrialOutcome::of(judgement, baseline) {
            // The kind was not yet served at the revision that was to be replayed.
            TrialOutcome::Failed(ErrorKind::Input, _) if trial.has(&[Effect::Replay]) => {
                TrialOutcome::Discarded
            }
            outcome => outcome,
        };
        let has_passed = matches!(outcome, TrialOutcome::Passed { .. });
        let points = has_passed.then(|| point::of(judgement.run)).filter(|points| {
            search::orderings(points).any(|ordering| !search.orderings.contains(&ordering))
        });
        TrialResult { outcome, matched: trial.matched(judgement.run), points }
    })
}

impl TrialOutcome {
    fn of(judgement: &Judgement<'_>, baseline: &Baseline) -> Self {
        match (judgement.outcome(baseline), Signature::first(judgement)) {
            (Outcome::Discarded, _) => Self::Discarded,
            (Outcome::Failed(error_kind), Some(signature)) => Self::Failed(error_kind, signature),
            (Outcome::SurvivorsDiffer(these), _) => Self::SurvivorsDiffer(these),
            _ => Self::Passed { shows_known_bug: judgement.shows_known_bug() },
        }
    }

    /// A run whose process ended is a finding. A run that never started ends the exploration.
    fn of_error(error: TrialError) -> Result<Self, TrialError> {
        match error {
            TrialError::Lost(how) => {
                Ok(Self::Failed(ErrorKind::Check, Signature::of_lost_run(how)))
            }
            TrialError::NotStarted(_) => Err(error),
        }
    }
}

impl Exploration {
    fn record(&mut self, trial: Trial, outcome: TrialOutcome, usual: Option<&Survivors>) {
        let finding = match (outcome, usual) {
            (TrialOutcome::Failed(error_kind, signature), _) => {
                Finding::of_failure(self.runs, trial, error_kind, signature)
            }
            (TrialOutcome::SurvivorsDiffer(these), Some(usual)) => {
                Finding::of_difference(self.runs, trial, [usual, &these])
            }
            (TrialOutcome::Passed { shows_known_bug: true }, _) => {
                self.shows_known_bug = true;
                self.known_bugs += u64::from(self.runs > 0);
                return;
            }
            _ => return,
        };
        match self.findings.iter_mut().find(|known| known.is_like(&finding)) {
            Some(known) => known.merge(finding),
            None => self.findings.push(finding),
        }
    }
}
