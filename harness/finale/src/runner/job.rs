//! Plays a plan and reduces the run to what a user is told.

use std::{
    collections::BTreeSet,
    ops::ControlFlow,
    sync::Arc,
    time::{Duration, Instant},
};

use finale_sys::isolation;
use serde::{Deserialize, Serialize};

use crate::{
    backend::Backend,
    check::{
        invariants,
        known_bug::Signatures,
        snapshot::{self, Names},
    },
    error::{ErrorKind, Failure},
    history::Run,
    input::Source,
    plan::{KindSource, Plan, registry::Registry},
    report::{self, Error, RunReport},
    runner::{self, Variation},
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
    pub error_kind: Option<ErrorKind>,
    /// Of a run that passed, only if asked for.
    pub report: RunReport,
    pub warnings: Vec<String>,
    /// The end state, if every step passed.
    pub end_state: Option<String>,
    pub trace: String,
    pub took: Duration,
}

impl Verdict {
    /// A controller can take its process down by aborting, exiting or overflowing its stack.
    pub fn lost(how: String) -> Self {
        Self::failed(ErrorKind::Check, RunReport::of_lost_run(&how))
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
    let done = |index, verdict: Result<Verdict, String>| {
        done(index, verdict.unwrap_or_else(Verdict::lost))
    };
    match jobs.first().map(|job| job.backend) {
        Some(Backend::Sim) => isolation::in_processes(jobs.len(), at_once, work, done),
        _ => isolation::on_threads(jobs.len(), at_once, work, done),
    }
}

/// Plays a scenario that uses no controller on the simulator, and returns its end state.
pub(crate) fn rehearse(source: &Arc<Source>) -> Result<String, String> {
    let plan =
        Plan::load(source, &Registry::new(), KindSource::Declared).map_err(|it| it.to_string())?;
    let verdict = Job::new(&plan, &Backend::Sim).verdict();
    verdict.end_state.ok_or_else(|| verdict.report.to_string())
}

/// Every way in which a run failed, in order. If it was no check's fault, only that one.
pub(crate) fn failures(plan: &Plan, run: &mut Run) -> Vec<Failure> {
    if run.failure.as_ref().is_some_and(|failure| failure.error_kind != ErrorKind::Check) {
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

impl<'a> Job<'a> {
    pub fn new(plan: &'a Plan, backend: &'a Backend) -> Self {
        Self { plan, backend, seed: 0, baseline: Baseline::None, verbose: false, traced: false }
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict_and(|_| ()).0
    }

    /// With what `read` makes of the run, if it began.
    pub fn verdict_and<T: Send>(
        &self,
        read: impl FnOnce(&Run) -> T + Send,
    ) -> (Verdict, Option<T>) {
        let began = Instant::now();
        let seed = if self.seed == 0 { self.plan.seed } else { self.seed };
        let variation = Variation { seed, traced: self.traced, ..Variation::default() };
        let judge = || match runner::play(self.plan, self.backend, &variation) {
            Ok(run) => {
                let reading = read(&run);
                (self.judge(run), Some(reading))
            }
            Err(failure) => (Verdict::failed(failure.error_kind, Error::from(&failure)), None),
        };
        let (verdict, reading) = runner::isolated(self.plan, self.backend, seed, judge);
        (Verdict { took: began.elapsed(), ..verdict }, reading)
    }

    fn judge(&self, mut run: Run) -> Verdict {
        let warnings = report::warnings(self.plan, &run);
        let failures = failures(self.plan, &mut run);
        let known = signatures(self.plan, &run);
        let unknown = Vec::from_iter(failures.iter().filter(|failure| !known.cover(failure)));
        let verdict = if let Some(error_kind) =
            unknown.iter().map(|failure| failure.error_kind).max()
        {
            let is_early = Signatures { is_at_last_step: true, ..known }.cover(unknown[0]);
            let mut report = RunReport::of_failures(self.plan, &run, &unknown);
            if is_early {
                report.error.text +=
                    "\n\nA known bug can fail only the last step, or it would hide the later ones.";
            }
            Verdict::failed(error_kind, report)
        } else if let Some(bug) = known.missing(&failures) {
            let error = Error::new(
                "this known bug did not occur; if it is fixed, remove it",
                Some(&bug.place),
            );
            Verdict::failed(
                ErrorKind::Check,
                RunReport::new(self.plan, &run, error.of_check("knownBug"), &BTreeSet::new()),
            )
        } else {
            let end_state = snapshot::render(&run.history);
            let verdict = match self.objection(&end_state, &run) {
                Some(report) => Verdict::failed(ErrorKind::Check, report),
                None if self.verbose => Verdict {
                    report: RunReport::new(self.plan, &run, Error::default(), &BTreeSet::new()),
                    ..Verdict::default()
                },
                None => Verdict::default(),
            };
            Verdict { end_state: Some(end_state), ..verdict }
        };
        Verdict { warnings, trace: run.trace, ..verdict }
    }

    fn objection(&self, end_state: &str, run: &Run) -> Option<RunReport> {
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
        let differing = history.tracked().filter(|record| {
            !stored_lines.contains(&*format!(
                "{}: {}",
                names.label(&record.last),
                snapshot::state(record)
            ))
        });
        let culprits = differing.map(|record| record.last.key.clone()).collect();
        let difference = report::snapshot_difference(&stored, &format!("{end_state}\n"));
        let error = Error::new(format!("{summary} {}", path.display()), None).of_check("snapshot");
        Some(RunReport::new(self.plan, run, error.and("\n\n").and(&difference), &culprits))
    }
}
