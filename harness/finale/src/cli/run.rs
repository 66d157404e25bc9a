//! `finale run`: plays scenarios side by side and reports them in order.

use std::{collections::BTreeMap, ops::ControlFlow, time::Instant};

use finale_sys::{interrupt, isolation};

use super::{
    CommandResult,
    args::RunArgs,
    console::{self, BAD, GOOD},
    fail,
    progress::Progress,
    reports,
    suite::{self, Suite},
};
use crate::{
    backend::{Backend, Real},
    check::judge::Baseline,
    error::{ErrorKind, Failure},
    input::InputError,
    plan::{Plan, registry::Registry},
    report::{
        self, Error,
        results::{Case, CaseReport, Results},
        seconds,
    },
    runner::job::{self, Job, Verdict},
    scenario::snapshot_file,
};

pub(super) fn run(args: &RunArgs, registry: &Registry) -> CommandResult {
    let began = Instant::now();
    let backend = super::open(&args.backend, &args.cluster)?;
    args.reports.prepare(args.trace.as_ref()).map_err(Failure::input)?;
    let Suite { plans, invalid: mut cases, warnings } =
        Suite::load(&args.scenarios, |source| Plan::load(source, registry, backend.kinds()));
    let jobs = Vec::from_iter(plans.iter().filter_map(|plan| {
        let reject = |error| cases.push(suite::reject(&plan.source.path, &error));
        job(plan, &backend, args).map_err(reject).ok()
    }));
    if matches!(backend, Backend::Sim) && !isolation::IS_EXACT && args.seed != 0 {
        console::warn("on this platform a seed may not replay exactly");
    }

    let tried = if args.fail_fast && !cases.is_empty() { &[] } else { &jobs[..] };
    let (played, traces): (Vec<_>, Vec<_>) = play_all(tried, &backend, args).into_iter().unzip();
    let untried = jobs[played.len()..].iter().map(|job| Case::untried(job.plan));
    cases.extend(played.into_iter().chain(untried));
    let (backend, seed, took) = (args.backend.name(), args.seed, began.elapsed());
    let results = Results { command: "run", backend, seed, took, cases, warnings };
    console::print(&format!("\n{} in {}", results.totals(), seconds(took)));
    Ok(args.reports.deliver(&results).max(write_trace(&jobs, &traces, args)))
}

fn job<'a>(plan: &'a Plan, backend: &'a Backend, args: &RunArgs) -> Result<Job<'a>, InputError> {
    let baseline = match plan.snapshot && !args.update {
        true => snapshot_file::read(&plan.source.path)?
            .map_or(Baseline::MissingSnapshot, Baseline::Snapshot),
        false => Baseline::None,
    };
    Ok(Job {
        plan,
        backend,
        seed: args.seed,
        baseline,
        verbose: args.verbose || args.reports.html.is_some(),
        traced: args.trace.is_some(),
    })
}

/// Returns each scenario that was played, with its trace.
fn play_all(jobs: &[Job<'_>], backend: &Backend, args: &RunArgs) -> Vec<(Case, String)> {
    let at_once = match backend {
        // Scenarios use the same object names, so they cannot share a cluster.
        Backend::Real(Real::Cluster { .. }) => 1,
        _ => super::jobs(args.jobs),
    };
    let progress = Progress::new("{spinner} {pos}/{len} {elapsed} {wide_msg}", jobs.len() as u64);
    let show = |done: usize, awaited: usize| {
        let path = jobs.get(awaited).map(|job| job.plan.source.path.to_string_lossy());
        progress.show(done as u64, &path.unwrap_or_default());
    };
    show(0, 0);
    // Animation takes a thread, and the simulator forks.
    if matches!(backend, Backend::Real(_)) {
        progress.animate();
    }
    let (mut reported, mut waiting) = (Vec::<(Case, String)>::new(), BTreeMap::new());
    job::of_each(jobs, at_once, |index, mut verdict| {
        let trace = std::mem::take(&mut verdict.trace);
        let case = conclude(jobs[index].plan, verdict, args);
        // A backend that cannot start would fail every other scenario in the same words.
        let stop = case.error_kind == Some(ErrorKind::Backend)
            || (args.fail_fast && case.error_kind.is_some());
        waiting.insert(index, (case, trace));
        while let Some((case, trace)) = waiting.remove(&reported.len()) {
            let is_repeat = case.error_kind == Some(ErrorKind::Backend)
                && reported.iter().any(|(other, _)| other.error_kind == case.error_kind);
            progress.suspend(|| {
                if !(is_repeat
                    || (case.error_kind > Some(ErrorKind::Input) && interrupt::requested()))
                {
                    print(&case, args);
                }
                case.warnings.iter().for_each(|warning| console::warn(warning));
            });
            reported.push((case, trace));
        }
        show(reported.len() + waiting.len(), reported.len());
        if stop || interrupt::requested() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    progress.clear();
    reported
}

/// Returns whether the file had to be written, and was.
fn update_snapshot(plan: &Plan, verdict: &mut Verdict) -> bool {
    let Some(state) = verdict.end_state.as_ref().filter(|_| plan.snapshot) else { return false };
    if snapshot_file::read(&plan.source.path).is_ok_and(|stored| stored.as_ref() == Some(state)) {
        return false;
    }
    let written = snapshot_file::write(&plan.source.path, state);
    written
        .map_err(|error| *verdict = Verdict::failed(ErrorKind::Input, Error::from(&error)))
        .is_ok()
}

fn write_trace(jobs: &[Job<'_>], traces: &[String], args: &RunArgs) -> Option<ErrorKind> {
    let path = args.trace.as_ref()?;
    let sections = jobs
        .iter()
        .zip(traces)
        .map(|(job, trace)| format!("== {}\n{trace}", job.plan.source.path.display()));
    fail(ErrorKind::Input, reports::write(path, &sections.collect::<String>()).err()?)
}

fn conclude(plan: &Plan, mut verdict: Verdict, args: &RunArgs) -> Case {
    let wrote_snapshot = args.update && update_snapshot(plan, &mut verdict);
    let Verdict { error_kind, report, warnings, end_state, took, .. } = verdict;
    let is_known_bug = error_kind.is_none() && !plan.checks.known_bugs.is_empty();
    let notes = [
        is_known_bug.then(|| "known bug".to_owned()),
        wrote_snapshot.then(|| "snapshot written".to_owned()),
        report::unchecked(plan),
    ];
    let command = args.command_for(&plan.source.path);
    let advice = match (error_kind, &end_state) {
        (None | Some(ErrorKind::Backend), _) => String::new(),
        (_, Some(_)) => format!("If this end state is right, accept it:\n  {command} --update"),
        (_, None) => format!("To play it again:\n  {command}"),
    };
    let (notes, reports) =
        (notes.into_iter().flatten().collect(), vec![CaseReport { advice, ..report.into() }]);
    Case {
        was_tried: true,
        error_kind,
        took,
        notes,
        warnings,
        reports,
        end_state,
        ..Case::untried(plan)
    }
}

fn print(case: &Case, args: &RunArgs) {
    let (title, text) =
        (case.title(), String::from_iter(case.reports.iter().map(CaseReport::text)));
    let description = case.description.as_ref().map(|text| format!("{}\n", text.trim_end()));
    match case.error_kind {
        None if args.verbose => console::print_tagged(GOOD, "ok  ", &(title + &text)),
        None => console::print_tagged(GOOD, "ok  ", &title),
        Some(ErrorKind::Backend) => console::complain(&text),
        Some(_) => {
            let description = description.unwrap_or_default();
            console::print_tagged(BAD, "FAIL", &format!("{title}\n{description}\n{text}\n"));
        }
    }
}
