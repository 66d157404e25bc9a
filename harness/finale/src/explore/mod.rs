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
    trial::{Played, Reference, Signature, Trial},
};
use crate::{
    check::survivors::Survivors, error::ErrorKind, plan::Plan, report::Secrets,
    scenario::fault::Effect, util::digest::digest,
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
    /// Those that were not, because a lag had kept a step from settling.
    pub discarded: u64,
    pub known_bugs: u64,
    pub orderings: usize,
    /// How many faults of each sort struck.
    pub faults: BTreeMap<Effect, u64>,
    pub findings: Vec<Finding>,
    /// Of the undisturbed run.
    pub warnings: Vec<String>,
    /// Whether any run showed one of the scenario's known bugs.
    pub shows_known_bug: bool,
}

#[derive(Debug, Serialize, Deserialize)]
enum Ruling {
    Passed,
    KnownBug,
    Discarded,
    Failed(ErrorKind, Signature),
    Differs(Survivors),
}

#[derive(Serialize, Deserialize)]
struct Outcome {
    ruling: Ruling,
    /// The added faults that struck something, by position.
    struck: Vec<usize>,
    /// Only of a run that showed a new ordering.
    points: Option<Vec<Point>>,
}

/// `progress` is told after each batch of runs.
pub(crate) fn explore(
    plan: &Plan,
    budget: &Budget,
    mut progress: impl FnMut(&Exploration),
) -> Result<Exploration, String> {
    let mut exploration = Exploration::default();
    let survey = isolation::in_process(|| {
        Trial::default().play(plan, |played| {
            let (run, reference) = (&played.run, played.reference());
            (
                rule(plan, played, &reference),
                reference,
                FaultConstraints::of(run),
                point::of(run),
                played.warnings.clone(),
            )
        })
    });
    let (ruling, reference, constraints, points, warnings) = match survey {
        Ok(survey) => survey?,
        Err(how) => (lost(how), Reference::default(), FaultConstraints::default(), vec![], vec![]),
    };
    exploration.warnings = warnings;
    exploration.note(Trial::default(), ruling, &reference);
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
        let mut outcomes = BTreeMap::new();
        let attempt = |index: usize| attempt(plan, &trials[index], &reference, &search);
        isolation::in_processes(trials.len(), budget.jobs, attempt, |index, outcome| {
            outcomes.insert(index, outcome);
            if is_late() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        for (trial, outcome) in trials.into_iter().zip(outcomes.into_values()) {
            let outcome = outcome.unwrap_or_else(|how| {
                Ok(Outcome { ruling: lost(how), struck: vec![], points: None })
            });
            let Outcome { ruling, struck, points } = outcome?;
            if matches!(ruling, Ruling::Discarded) {
                exploration.discarded += 1;
                continue;
            }
            exploration.runs += 1;
            let struck = Vec::from_iter(struck.into_iter().map(|at| trial.injections[at].clone()));
            struck.iter().for_each(|each| *exploration.faults.entry(each.effect).or_default() += 1);
            if let Some(points) = points {
                search.learn(Trial { seed: trial.seed, injections: struck }, points);
            }
            exploration.note(trial, ruling, &reference);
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
    reference: &Reference,
    search: &Search<'_>,
) -> Result<Outcome, String> {
    trial.play(plan, |played| {
        let ruling = match rule(plan, played, reference) {
            // The kind was not served at the moment that was to be replayed.
            Ruling::Failed(ErrorKind::Input, _) if trial.has(&[Effect::Replay]) => {
                Ruling::Discarded
            }
            ruling => ruling,
        };
        let is_sound = matches!(ruling, Ruling::Passed | Ruling::KnownBug);
        let points = is_sound.then(|| point::of(&played.run)).filter(|points| {
            search::orderings(points).any(|ordering| !search.orderings.contains(&ordering))
        });
        Outcome { ruling, struck: trial.struck(&played.run), points }
    })
}

fn rule(plan: &Plan, played: &Played, reference: &Reference) -> Ruling {
    if played.is_unfair(reference) {
        return Ruling::Discarded;
    }
    if let Some(failure) = played.trouble() {
        let symptom = Secrets::of(plan, &played.run.history).mask(&failure.summary);
        let check = "bad input".to_owned();
        return Ruling::Failed(
            failure.error_kind,
            Signature { check, culprit: String::new(), symptom },
        );
    }
    if let Some(signature) = played.first_signature(plan) {
        return Ruling::Failed(ErrorKind::Check, signature);
    }
    // A known bug that shows in only one of two runs is reason enough for them to differ.
    let is_comparable = played.shows_known_bug == reference.shows_known_bug;
    match played.survivors().zip(reference.survivors.as_ref()) {
        Some((these, usual)) if is_comparable && these != *usual => Ruling::Differs(these),
        _ if played.shows_known_bug => Ruling::KnownBug,
        _ => Ruling::Passed,
    }
}

fn lost(how: String) -> Ruling {
    Ruling::Failed(ErrorKind::Check, Signature::of_lost_run(how))
}

impl Exploration {
    fn note(&mut self, trial: Trial, ruling: Ruling, reference: &Reference) {
        let finding = match (ruling, &reference.survivors) {
            (Ruling::Failed(fault, signature), _) => {
                Finding::of_failure(self.runs, trial, fault, signature)
            }
            (Ruling::Differs(these), Some(usual)) => {
                Finding::of_difference(self.runs, trial, [usual, &these])
            }
            (Ruling::KnownBug, _) => {
                self.shows_known_bug = true;
                self.known_bugs += u64::from(self.runs > 0);
                return;
            }
            _ => return,
        };
        match self.findings.iter_mut().find(|known| known.is_like(&finding)) {
            Some(known) => known.recur(finding),
            None => self.findings.push(finding),
        }
    }
}
