//! `finale run`: plays scenarios side by side and reports them in order.

use std::{
    collections::BTreeMap,
    ops::ControlFlow,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};

use super::{
    args::RunArgs,
    console::{self, BAD, GOOD},
    fail,
};
use crate::{
    backend::Real,
    check::failure::Fault,
    controller::Registry,
    interrupt, isolation,
    plan::Plan,
    play::Backend,
    report::{self, inert, seconds},
    scenario::source::Problem,
    snapshot_file,
    verdict::{self, Baseline, Job, Verdict},
};

pub(super) fn run(args: &RunArgs, registry: &Registry) -> Option<Fault> {
    let began = Instant::now();
    let backend = match args.backend.choose(&args.cluster) {
        Ok(backend) => backend,
        Err(message) => return fail(Fault::Input, message),
    };
    let (plans, mut invalid) = super::load(&args.scenarios, registry, backend.kinds());
    let jobs = plans.iter().filter_map(|plan| {
        let job = job(plan, &backend, args)
            .inspect_err(|problem| console::complain(&format!("{problem}\n")));
        invalid += usize::from(job.is_err());
        job.ok()
    });
    let jobs = Vec::from_iter(jobs);
    match backend {
        // The simulator leaves nothing behind, so a signal can simply end the process.
        Backend::Sim if isolation::IS_EXACT || args.seed == 0 => {}
        Backend::Sim => console::warn("on this platform a seed may not replay exactly"),
        Backend::Real(_) => {
            if let Err(cause) = interrupt::listen() {
                return fail(Fault::Backend, format!("cannot handle signals: {cause}"));
            }
        }
    }
    let verdicts = play_all(&jobs, &backend, args);

    let count = |wanted: &[Option<Fault>]| {
        verdicts.iter().filter(|verdict| wanted.contains(&verdict.fault)).count()
    };
    let (passed, failed) =
        (count(&[None]), count(&[Fault::Check, Fault::Input, Fault::Program].map(Some)));
    let mut summary = format!("\n{passed} passed, {} failed", failed + invalid);
    if let skipped @ 1.. = jobs.len() - passed - failed {
        summary += &format!(", {skipped} not run");
    }
    console::print(&format!("{summary} in {}", seconds(began.elapsed())));
    let faults = verdicts.iter().map(|verdict| verdict.fault);
    faults
        .chain([(invalid > 0).then_some(Fault::Input), write_trace(&jobs, &verdicts, args)])
        .max()
        .flatten()
}

fn job<'a>(plan: &'a Plan, backend: &'a Backend, args: &RunArgs) -> Result<Job<'a>, Problem> {
    let baseline = match plan.snapshot && !args.update {
        true => snapshot_file::read(&plan.source.path)?.map_or(Baseline::Missing, Baseline::Stored),
        false => Baseline::None,
    };
    Ok(Job {
        plan,
        backend,
        seed: args.seed,
        baseline,
        verbose: args.verbose,
        traced: args.trace.is_some(),
    })
}

fn play_all(jobs: &[Job<'_>], backend: &Backend, args: &RunArgs) -> Vec<Verdict> {
    let at_once = match backend {
        // Scenarios reuse names.
        Backend::Real(Real::Cluster { .. }) => 1,
        _ => super::jobs(args.jobs),
    };
    let style = ProgressStyle::with_template("{spinner} {pos}/{len} {elapsed} {wide_msg}");
    let progress =
        ProgressBar::new(jobs.len() as u64).with_style(style.expect("the template is valid"));
    let await_next = |index: usize| {
        progress.set_message(
            jobs.get(index)
                .map(|job| inert(&job.plan.source.path.display().to_string()))
                .unwrap_or_default(),
        );
    };
    await_next(0);
    // That takes a thread, and the simulator forks.
    if matches!(backend, Backend::Real(_)) {
        progress.enable_steady_tick(Duration::from_millis(120));
    }
    let (mut reported, mut waiting) = (Vec::<Verdict>::new(), BTreeMap::new());
    verdict::of_each(jobs, at_once, |index, mut verdict| {
        let wrote_snapshot = args.update && update_snapshot(jobs[index].plan, &mut verdict);
        // A backend that cannot start would fail every other scenario in the same words.
        let stop = verdict.fault == Some(Fault::Backend) || interrupt::requested();
        waiting.insert(index, (verdict, wrote_snapshot));
        while let Some((verdict, wrote_snapshot)) = waiting.remove(&reported.len()) {
            let is_repeat = verdict.fault == Some(Fault::Backend)
                && reported.iter().any(|other| other.fault == verdict.fault);
            progress.suspend(|| {
                if !(is_repeat || (verdict.fault > Some(Fault::Input) && interrupt::requested())) {
                    print(jobs[reported.len()].plan, &verdict, wrote_snapshot, args);
                }
                verdict.warnings.iter().for_each(|warning| console::warn(warning));
            });
            reported.push(verdict);
        }
        progress.inc(1);
        await_next(reported.len());
        if stop { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    progress.finish_and_clear();
    reported
}

/// Returns whether the file had to be written, and was.
fn update_snapshot(plan: &Plan, verdict: &mut Verdict) -> bool {
    let Some(state) = verdict.end_state.as_ref().filter(|_| plan.snapshot) else { return false };
    if snapshot_file::read(&plan.source.path).is_ok_and(|stored| stored.as_ref() == Some(state)) {
        return false;
    }
    let written = snapshot_file::write(&plan.source.path, state);
    written.map_err(|problem| *verdict = Verdict::failed(Fault::Input, problem.to_string())).is_ok()
}

fn write_trace(jobs: &[Job<'_>], verdicts: &[Verdict], args: &RunArgs) -> Option<Fault> {
    let path = args.trace.as_ref()?;
    let sections = jobs
        .iter()
        .zip(verdicts)
        .map(|(job, verdict)| format!("== {}\n{}", job.plan.source.path.display(), verdict.trace));
    let cause = std::fs::write(path, sections.collect::<String>()).err()?;
    fail(Fault::Input, format!("cannot write {}: {cause}", path.display()))
}

fn print(plan: &Plan, verdict: &Verdict, wrote_snapshot: bool, args: &RunArgs) {
    let Verdict { fault, explanation, end_state, took, .. } = verdict;
    let is_known_bug = fault.is_none() && !plan.checks.known_bugs.is_empty();
    let notes = [
        Some(seconds(*took)),
        is_known_bug.then(|| "known bug".to_owned()),
        wrote_snapshot.then(|| "snapshot written".to_owned()),
        report::unchecked(plan),
    ];
    let notes = Vec::from_iter(notes.into_iter().flatten()).join(", ");
    let title = format!("{} ({notes})", plan.source.path.display());
    let description =
        plan.description.as_ref().map(|text| format!("{}\n", text.trim_end())).unwrap_or_default();
    let command = args.command_for(&plan.source.path);
    let next = match end_state {
        Some(_) => format!("If this end state is right, accept it:\n  {command} --update"),
        None => format!("To play it again:\n  {command}"),
    };
    match fault {
        None => console::print_tagged(GOOD, "ok  ", &(title + explanation)),
        Some(Fault::Backend) => console::complain(explanation),
        Some(_) => console::print_tagged(
            BAD,
            "FAIL",
            &format!("{title}\n{description}\n{explanation}\n\n{next}\n"),
        ),
    }
}
