//! `finale run`: plays scenarios side by side and reports them in order.

use std::{
    collections::BTreeMap,
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};

use super::{
    args::RunArgs,
    console::{self, BAD, GOOD, NOTABLE},
};
use crate::{
    backend::Real,
    check::failure::Fault,
    controller::Registry,
    interrupt,
    plan::Plan,
    play::Backend,
    report::{inert, seconds},
    scenario::source::Problem,
    snapshot_file,
    verdict::{Baseline, Job, Verdict},
};

struct Outcome {
    verdict: Verdict,
    took: Duration,
    wrote_snapshot: bool,
}

pub(super) fn run(args: &RunArgs, registry: &Registry) -> Option<Fault> {
    let began = Instant::now();
    let backend = match args.backend.choose() {
        Ok(backend) => backend,
        Err(message) => {
            console::complain(&format!("error: {message}"));
            return Some(Fault::Input);
        }
    };
    let (plans, invalid) = super::load(&args.paths, registry, backend.kinds());
    // The simulator leaves nothing behind, so a signal can simply end the process.
    if matches!(backend, Backend::Real(_))
        && let Err(cause) = interrupt::listen()
    {
        console::complain(&format!("error: cannot handle signals: {cause}"));
        return Some(Fault::Backend);
    }
    let faults = play_all(&plans, &backend, args);

    let count =
        |wanted: fn(&Option<Fault>) -> bool| faults.iter().filter(|fault| wanted(fault)).count();
    let (passed, failed) =
        (count(Option::is_none), count(|fault| matches!(fault, Some(Fault::Check | Fault::Input))));
    let mut summary = format!("\n{passed} passed, {} failed", failed + invalid);
    if let skipped @ 1.. = plans.len() - passed - failed {
        summary += &format!(", {skipped} not run");
    }
    console::print(&format!("{summary} in {}", seconds(began.elapsed())));
    faults.into_iter().flatten().chain((invalid > 0).then_some(Fault::Input)).max()
}

fn play_all(plans: &[Plan], backend: &Backend, args: &RunArgs) -> Vec<Option<Fault>> {
    let jobs = match backend {
        // Scenarios reuse names.
        Backend::Real(Real::Cluster { .. }) => 1,
        _ => args.jobs.or(thread::available_parallelism().ok()).map_or(1, usize::from),
    };
    let progress = ProgressBar::new(plans.len() as u64);
    progress.set_style(
        ProgressStyle::with_template("{spinner} {pos}/{len} {elapsed} {wide_msg}")
            .expect("the template is valid"),
    );
    progress.enable_steady_tick(Duration::from_millis(120));

    let next = AtomicUsize::new(0);
    let (finished, outcomes) = mpsc::channel();
    let mut faults = Vec::new();
    thread::scope(|scope| {
        for finished in vec![finished; jobs.min(plans.len())] {
            let (next, progress) = (&next, &progress);
            scope.spawn(move || {
                while let index = next.fetch_add(1, Ordering::Relaxed)
                    && let Some(plan) = plans.get(index).filter(|_| !interrupt::requested())
                {
                    progress.set_message(inert(&plan.path.display().to_string()));
                    let outcome = play_one(plan, backend, args);
                    // A backend that cannot start would fail every other scenario in the same words.
                    if outcome.verdict.fault == Some(Fault::Backend) {
                        next.store(plans.len(), Ordering::Relaxed);
                    }
                    progress.inc(1);
                    let _ = finished.send((index, outcome));
                }
            });
        }
        let mut waiting = BTreeMap::new();
        for (index, outcome) in outcomes {
            waiting.insert(index, outcome);
            while let Some(outcome) = waiting.remove(&faults.len()) {
                let fault = outcome.verdict.fault;
                let is_repeat = fault == Some(Fault::Backend) && faults.contains(&fault);
                if !is_repeat && !(fault.is_some() && interrupt::requested()) {
                    progress.suspend(|| print(&plans[faults.len()], &outcome, args));
                }
                outcome.verdict.warnings.iter().for_each(|warning| {
                    progress.suspend(|| console::print_tagged(NOTABLE, "warning:", warning))
                });
                faults.push(fault);
            }
        }
    });
    progress.finish_and_clear();
    faults
}

fn play_one(plan: &Plan, backend: &Backend, args: &RunArgs) -> Outcome {
    let began = Instant::now();
    let (verdict, wrote_snapshot) = judge(plan, backend, args).unwrap_or_else(|problem| {
        let explanation = problem.to_string();
        (
            Verdict {
                fault: Some(Fault::Input),
                explanation,
                warnings: Vec::new(),
                end_state: None,
            },
            false,
        )
    });
    Outcome { verdict, took: began.elapsed(), wrote_snapshot }
}

/// Also says whether the snapshot was written.
fn judge(plan: &Plan, backend: &Backend, args: &RunArgs) -> Result<(Verdict, bool), Problem> {
    let stored = snapshot_file::read(&plan.path);
    let job = |baseline| Job { plan, backend, seed: args.seed, baseline, verbose: args.verbose };
    if plan.snapshot && !args.update {
        return Ok((job(stored?.map_or(Baseline::Missing, Baseline::Stored)).verdict(), false));
    }
    let verdict = job(Baseline::None).verdict();
    let changed = verdict
        .end_state
        .as_ref()
        .filter(|state| plan.snapshot && stored.ok().flatten().as_ref() != Some(state));
    let wrote = changed.map(|state| snapshot_file::write(&plan.path, state)).transpose()?.is_some();
    Ok((verdict, wrote))
}

fn print(plan: &Plan, outcome: &Outcome, args: &RunArgs) {
    let Verdict { fault, explanation, end_state, .. } = &outcome.verdict;
    let note = if outcome.wrote_snapshot { ", snapshot written" } else { "" };
    let title = format!("{} ({}{note})", plan.path.display(), seconds(outcome.took));
    let Some(fault) = fault else {
        return console::print_tagged(GOOD, "ok  ", &(title + explanation));
    };
    let description =
        plan.description.as_ref().map(|text| format!("{}\n", text.trim_end())).unwrap_or_default();
    let command = args.command_for(&plan.path);
    let next = match end_state {
        Some(_) => format!("If this end state is right, accept it:\n  {command} --update"),
        None => format!("To play it again:\n  {command}"),
    };
    match fault {
        Fault::Backend => console::complain(explanation),
        _ => console::print_tagged(
            BAD,
            "FAIL",
            &format!("{title}\n{description}\n{explanation}\n\n{next}\n"),
        ),
    }
}
