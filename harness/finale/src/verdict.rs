//! Plays a plan and reduces the run to what a user is told.

use std::{
    collections::BTreeSet,
    ops::ControlFlow,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use crate::{
    check::{
        failure::{Failure, Fault},
        invariants,
        known_bug::Signatures,
        snapshot::{self, Names},
    },
    isolation,
    plan::Plan,
    play::{self, Backend, Run, Variation},
    report,
};

/// What a run's end state is held against.
#[derive(Clone, Debug)]
pub(crate) enum Baseline {
    /// Nothing: the caller stores or compares the end state itself.
    None,
    Missing,
    Stored(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Job<'a> {
    pub plan: &'a Plan,
    pub backend: &'a Backend,
    pub seed: u64,
    pub baseline: Baseline,
    /// Whether to tell the story of a run that passes too.
    pub verbose: bool,
    pub traced: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub fault: Option<Fault>,
    pub explanation: String,
    pub warnings: Vec<String>,
    /// The end state, if every step passed.
    pub end_state: Option<String>,
    pub trace: String,
    pub took: Duration,
}

impl Verdict {
    pub fn failed(fault: Fault, explanation: String) -> Self {
        Self { fault: Some(fault), explanation, ..Self::default() }
    }
}

/// Plays `jobs`, which share a backend, `at_once` at a time, until `done` breaks.
pub(crate) fn of_each(
    jobs: &[Job<'_>],
    at_once: usize,
    mut done: impl FnMut(usize, Verdict) -> ControlFlow<()>,
) {
    let work = |index: usize| jobs[index].verdict();
    let done = |index, verdict: Result<Verdict, String>| {
        // A controller can take its process down by aborting, exiting or overflowing its stack.
        let lost = |how| Verdict::failed(Fault::Check, format!("error: the run {how}"));
        done(index, verdict.unwrap_or_else(lost))
    };
    match jobs.first().map(|job| job.backend) {
        Some(Backend::Sim) => isolation::in_processes(jobs.len(), at_once, work, done),
        _ => isolation::on_threads(jobs.len(), at_once, work, done),
    }
}

/// Every way in which a run failed, in order. If it was no check's fault, only that one.
pub(crate) fn failures(plan: &Plan, run: &mut Run) -> Vec<Failure> {
    if run.failure.as_ref().is_some_and(|failure| failure.fault != Fault::Check) {
        return Vec::from_iter(run.failure.take());
    }
    let mut failures = invariants::breaches(plan, &run.history, &run.catalog);
    failures.extend(run.failure.take());
    failures
}

pub(crate) fn signatures<'a>(plan: &'a Plan, run: &'a Run) -> Signatures<'a> {
    let is_at_last_step = run.reached + 1 >= plan.steps.len();
    Signatures {
        bugs: &plan.checks.known_bugs,
        history: &run.history,
        catalog: &run.catalog,
        is_at_last_step,
    }
}

impl Job<'_> {
    pub fn verdict(&self) -> Verdict {
        let began = Instant::now();
        let seed = if self.seed == 0 { self.plan.seed } else { self.seed };
        let variation = Variation { seed, traced: self.traced, ..Variation::default() };
        let judge = || match play::play(self.plan, self.backend, &variation) {
            Ok(run) => self.judge(run),
            Err(failure) => Verdict::failed(failure.fault, report::failure(&failure)),
        };
        let verdict = play::isolated(self.plan, self.backend, seed, judge);
        Verdict { took: began.elapsed(), ..verdict }
    }

    fn judge(&self, mut run: Run) -> Verdict {
        let warnings = report::warnings(self.plan, &run);
        let failures = failures(self.plan, &mut run);
        let known = signatures(self.plan, &run);
        let unknown = Vec::from_iter(failures.iter().filter(|failure| !known.cover(failure)));
        let verdict = if let Some(fault) = unknown.iter().map(|failure| failure.fault).max() {
            let is_early = Signatures { is_at_last_step: true, ..known }.cover(unknown[0]);
            let note = if is_early {
                "\n\nA known bug can fail only the last step, or it would hide the later ones."
            } else {
                ""
            };
            Verdict::failed(fault, report::failures(&unknown, &run) + note)
        } else if let Some(bug) = known.missing(&failures) {
            let error =
                bug.place.annotate("this known bug did not occur; if it is fixed, remove it");
            Verdict::failed(Fault::Check, error + &report::story(&run, BTreeSet::new()))
        } else {
            let end_state = snapshot::render(&run.history);
            let verdict = match self.objection(&end_state, &run) {
                Some(explanation) => Verdict::failed(Fault::Check, explanation),
                None if self.verbose => Verdict {
                    explanation: report::story(&run, BTreeSet::new()),
                    ..Verdict::default()
                },
                None => Verdict::default(),
            };
            Verdict { end_state: Some(end_state), ..verdict }
        };
        Verdict { warnings, trace: run.trace, ..verdict }
    }

    fn objection(&self, end_state: &str, run: &Run) -> Option<String> {
        let path = crate::scenario::find::snapshot_of(&self.plan.source.path);
        let (summary, stored) = match &self.baseline {
            Baseline::Missing => ("there is no snapshot at", String::new()),
            Baseline::Stored(stored) if stored != end_state => {
                ("the end state differs from", format!("{stored}\n"))
            }
            _ => return None,
        };
        let (history, stored_lines) = (&run.history, BTreeSet::from_iter(stored.lines()));
        let names = Names::new(history);
        let differing = history.subjects().filter(|life| {
            !stored_lines.contains(&*format!(
                "{}: {}",
                names.label(&life.last),
                snapshot::state(life)
            ))
        });
        let story = report::story(run, differing.map(|life| life.last.key.clone()).collect());
        let difference = report::snapshot_difference(&stored, &format!("{end_state}\n"));
        Some(format!("error: {summary} {}\n\n{difference}{story}", path.display()))
    }
}
