//! Plays a plan and reduces the run to a verdict and its report.

use std::{
    ops::ControlFlow,
    sync::Arc,
    time::{Duration, Instant},
};

use finale_sys::isolation::{self, ProcessError};
use serde::{Deserialize, Serialize};

use super::Variation;
use crate::{
    backend::Backend,
    check::judge::{Baseline, Judgement, Outcome},
    driver::Clock,
    error::ErrorKind,
    history::Run,
    input::Source,
    plan::{KindSource, Plan, registry::Registry},
    report::{self, Error, RunReport},
};

#[derive(Clone, Debug)]
pub(crate) struct Job<'a> {
    pub plan: &'a Plan,
    pub backend: &'a Backend,
    pub seed: u64,
    pub baseline: Baseline,
    /// Whether a run that passes gets a report too.
    pub verbose: bool,
    pub traced: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub error_kind: Option<ErrorKind>,
    /// Empty for a run that passed, unless the job is `verbose`.
    pub report: RunReport,
    pub warnings: Vec<String>,
    /// The end state, if every step passed.
    pub end_state: Option<String>,
    pub trace: String,
    pub took: Duration,
}

impl Verdict {
    /// A controller can take its process down by aborting, exiting or overflowing its stack.
    pub fn lost(error: ProcessError) -> Self {
        match ErrorKind::from(&error) {
            ErrorKind::Check => {
                Self::failed(ErrorKind::Check, RunReport::of_lost_run(&error.to_string()))
            }
            kind => Self::failed(kind, Error::new(format!("the run {error}"), None)),
        }
    }

    pub fn failed(error_kind: ErrorKind, report: impl Into<RunReport>) -> Self {
        Self { error_kind: Some(error_kind), report: report.into(), ..Self::default() }
    }
}

/// Plays `jobs`, which share a backend, `at_once` at a time, until `done` breaks.
pub(crate) fn of_each(
    jobs: &[Job<'_>],
    at_once: usize,
    mut done: impl FnMut(usize, Verdict) -> ControlFlow<()>,
) {
    let work = |index: usize| jobs[index].verdict();
    let done = |index, verdict: Result<Verdict, ProcessError>| {
        done(index, verdict.unwrap_or_else(Verdict::lost))
    };
    match jobs.first().map(|job| job.backend) {
        Some(Backend::Sim) => isolation::in_processes(jobs.len(), at_once, work, done),
        _ => isolation::on_threads(jobs.len(), at_once, work, done),
    }
}

/// Plays a scenario that uses no controller on the simulator, and returns its end state.
pub(crate) fn simulate(source: &Arc<Source>) -> Result<String, Box<RunReport>> {
    let plan = Plan::load(source, &Registry::new(), KindSource::Declared)
        .map_err(|error| RunReport::from(Error::from(&error)))?;
    let verdict = Job::new(&plan, &Backend::Sim).verdict();
    verdict.end_state.ok_or(Box::new(verdict.report))
}

impl<'a> Job<'a> {
    pub fn new(plan: &'a Plan, backend: &'a Backend) -> Self {
        Self { plan, backend, seed: 0, baseline: Baseline::None, verbose: false, traced: false }
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict_and(|_| ()).0
    }

    /// Also returns what `read` takes from the run, if it began.
    pub fn verdict_and<T: Send>(
        &self,
        read: impl FnOnce(&Run) -> T + Send,
    ) -> (Verdict, Option<T>) {
        let began = Instant::now();
        let seed = if self.seed == 0 { self.plan.seed } else { self.seed };
        let variation = Variation { seed, traced: self.traced, ..Variation::default() };
        let play = || match super::play(self.plan, self.backend, &variation) {
            Ok(run) => {
                let reading = read(&run);
                (self.conclude(run), Some(reading))
            }
            Err(failure) => (Verdict::failed(failure.error_kind, Error::from(&failure)), None),
        };
        let (verdict, reading) = Clock::choose(self.backend, self.plan).enter(seed, play);
        (Verdict { took: began.elapsed(), ..verdict }, reading)
    }

    fn conclude(&self, run: Run) -> Verdict {
        let judgement = Judgement::of(self.plan, &run);
        let outcome = judgement.outcome(&self.baseline);
        let error_kind = match outcome {
            Outcome::Passed => None,
            Outcome::Failed(error_kind) => Some(error_kind),
            _ => Some(ErrorKind::Check),
        };
        let has_report = error_kind.is_some() || self.verbose;
        let steps_passed = matches!(outcome, Outcome::Passed | Outcome::SnapshotDiffers(_));
        Verdict {
            error_kind,
            report: if has_report {
                RunReport::of(&judgement, &outcome)
            } else {
                RunReport::default()
            },
            warnings: report::warnings(self.plan, &run),
            end_state: steps_passed.then(|| judgement.end_state().to_owned()),
            took: Duration::ZERO,
            trace: run.trace,
        }
    }
}
