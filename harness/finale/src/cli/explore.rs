//! `finale explore`: explores scenarios in turn, each on every core.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Instant,
};

use indicatif::{ProgressBar, ProgressStyle};

use super::{
    args::ExploreArgs,
    console::{self, BAD, GOOD},
    fail,
    invocation::shell_command,
};
use crate::{
    check::failure::Fault,
    controller::Registry,
    explore::{self, Budget, Exploration, Finding, Shrunk},
    isolation,
    plan::{Kinds, Plan},
    report::{self, inert, plural, seconds},
    scenario::source::Problem,
};

const DEFAULT_RUNS: u64 = 1000;
/// Each of these takes seconds.
const DEFAULT_PROGRAM_RUNS: u64 = 25;

pub(super) fn explore(args: &ExploreArgs, registry: &Registry) -> Option<Fault> {
    let began = Instant::now();
    if let Some(folder) = args.save.as_ref().filter(|path| path.exists() && !path.is_dir()) {
        return fail(
            Fault::Input,
            format!("--save needs a folder, and {} is a file", folder.display()),
        );
    }
    if !isolation::IS_EXACT {
        console::warn("on this platform a run may not replay exactly, so shrinking may fail");
    }
    let (plans, invalid) = super::load(&args.scenarios, registry, Kinds::Declared);
    let (mut faults, mut runs) = (Vec::new(), 0);
    for (index, plan) in plans.iter().enumerate() {
        let left = args.time.map(|time| time.saturating_sub(began.elapsed()));
        let usual = if plan.program().is_some() { DEFAULT_PROGRAM_RUNS } else { DEFAULT_RUNS };
        let budget = Budget {
            runs: args.runs.unwrap_or(if left.is_some() { u64::MAX } else { usual }),
            deadline: left.map(|left| Instant::now() + left / (plans.len() - index) as u32),
            stops_at_failure: args.fail_fast,
            seed: args.seed,
            shard: args.shard,
            strategy: args.search,
            jobs: super::jobs(args.jobs),
        };
        let fault = one(plan, &budget, args, registry, &mut runs);
        faults.push(fault);
        if fault.is_some() && args.fail_fast {
            break;
        }
    }
    let failed = faults.iter().flatten().count();
    let mut summary = format!("\n{} passed, {} failed", faults.len() - failed, failed + invalid);
    if let skipped @ 1.. = plans.len() - faults.len() {
        summary += &format!(", {skipped} not run");
    }
    console::print(&format!("{summary}, {} in {}", plural(runs, "run"), seconds(began.elapsed())));
    faults.into_iter().chain([(invalid > 0).then_some(Fault::Input)]).max().flatten()
}

fn one(
    plan: &Plan,
    budget: &Budget,
    args: &ExploreArgs,
    registry: &Registry,
    runs: &mut u64,
) -> Option<Fault> {
    let (began, path) = (Instant::now(), plan.source.path.display().to_string());
    let is_counted = budget.runs != u64::MAX;
    let template = format!(
        "{{spinner}} {{pos}}{} runs {{elapsed}} {{wide_msg}}",
        if is_counted { "/{len}" } else { "" }
    );
    let style = ProgressStyle::with_template(&template).expect("the template is valid");
    let progress = ProgressBar::new(budget.own_runs()).with_style(style).with_message(inert(&path));
    let explored = explore::explore(plan, budget, |so_far| {
        let failures = plural(so_far.findings.len() as u64, "failure");
        progress.set_message(inert(&format!("{failures} {path}")));
        progress.set_position(so_far.runs);
    });
    progress.finish_and_clear();
    let exploration = match explored {
        Ok(exploration) => exploration,
        Err(cause) => return fail(Fault::Input, format!("cannot explore {path}: {cause}")),
    };
    *runs += exploration.runs;
    let notes = [Some(seconds(began.elapsed())), report::unchecked(plan)];
    let notes = Vec::from_iter(notes.into_iter().flatten()).join(", ");
    let title = format!("{path} ({notes})\n     {}", coverage(&exploration));
    let fixed = plan.checks.known_bugs.first().filter(|_| !exploration.shows_known_bug);
    let passes = exploration.findings.is_empty() && fixed.is_none();
    console::print_tagged(
        if passes { GOOD } else { BAD },
        if passes { "ok  " } else { "FAIL" },
        &title,
    );
    exploration.warnings.iter().for_each(|warning| console::warn(warning));
    if exploration.findings.is_empty() {
        console::print(
            &fixed?.place.annotate("no run showed this known bug; if it is fixed, remove it"),
        );
        return Some(Fault::Check);
    }
    let shown = if args.fail_fast { 1 } else { usize::MAX };
    let faults = exploration.findings.iter().take(shown).zip(1..).map(|(finding, number)| {
        console::print(&format!("\n{}", heading(number, finding)));
        if args.no_shrink || finding.fault != Fault::Check {
            console::print(&format!("\n{}", finding.story(plan)));
            return finding.fault;
        }
        tell(finding, plan, args, registry).map_or_else(
            |problem| {
                console::complain(&problem.to_string());
                Fault::Input
            },
            |()| Fault::Check,
        )
    });
    let fault = faults.max();
    console::print("");
    fault
}

fn coverage(exploration: &Exploration) -> String {
    let Exploration { runs, discarded, known_bugs, orderings, faults, findings, .. } = exploration;
    if findings.first().is_some_and(|finding| finding.run == 0) {
        return "the undisturbed run fails, so there is nothing to compare others with".to_owned();
    }
    let mut text = format!("{}, {}", plural(*runs, "run"), plural(*orderings as u64, "ordering"));
    let faults =
        Vec::from_iter(faults.iter().map(|(effect, count)| format!("{count} {}", effect.key())));
    if !faults.is_empty() {
        text += &format!("; faults: {}", faults.join(", "));
    }
    if *known_bugs > 0 {
        text += &format!("; {known_bugs} showed the known bug");
    }
    if *discarded > 0 {
        text += &format!("; {discarded} more discarded");
    }
    text
}

fn heading(number: usize, finding: &Finding) -> String {
    let when = match finding.run {
        0 => "in the undisturbed run".to_owned(),
        run => format!("first in run {run}, seen in {}", plural(finding.occurrences, "run")),
    };
    format!("Failure {number}, {when}\n{}", finding.headline())
}

fn tell(
    finding: &Finding,
    plan: &Plan,
    args: &ExploreArgs,
    registry: &Registry,
) -> Result<(), Problem> {
    let stem = plan.source.path.file_stem().unwrap_or_default().to_string_lossy();
    if let Some(folder) = &args.save {
        fs::create_dir_all(folder).map_err(|cause| Problem::in_file(folder, cause))?;
    }
    let folder = args.save.as_deref().unwrap_or(plan.source.folder());
    let place = |text: &str| match &args.save {
        Some(_) => home(folder, &format!("{stem}-{}", finding.fingerprint()), text),
        None => folder.join(format!("{stem} (shrunk)")),
    };
    let spinner = ProgressBar::new_spinner().with_message("shrinking");
    spinner.tick();
    let shrunk = explore::shrink(finding, plan, (registry, super::jobs(args.jobs)), folder, place);
    spinner.finish_and_clear();
    let Shrunk { path, text, story, steps, faults, reliability, orders, advice } = match shrunk {
        Ok(shrunk) => shrunk,
        Err(problem) => {
            console::print(&format!("\n{}\n", finding.story(plan)));
            console::warn(&format!("it could not be shrunk or saved: {}", problem.message));
            return Ok(());
        }
    };
    let size = format!("{} and {}", plural(steps as u64, "step"), plural(faults as u64, "fault"));
    let mut parts = vec![format!("Shrunk to {size}.\n\n{story}")];
    parts.extend(advice);
    if reliability.0 < reliability.1 {
        let (fails, of) = reliability;
        parts.push(format!(
            "It fails with only {fails} of {of} timings, so a real backend may not show it."
        ));
    }
    parts.extend(orders.as_ref().map(|name| {
        format!(
            "It depends on the order of the {name}'s own steps, so it plays only on the simulator."
        )
    }));
    parts.push(match &args.save {
        None => "To save it as a scenario, add --save DIR.".to_owned(),
        Some(_) => {
            if !path.exists() {
                fs::write(&path, text).map_err(|cause| Problem::in_file(&path, cause))?;
            }
            let command = shell_command(["run".to_owned(), path.display().to_string()]);
            let real =
                format!("\nTo confirm it on a real API server:\n  {command} --backend local");
            format!("Saved. To play it:\n  {command}{}", if orders.is_none() { &real } else { "" })
        }
    });
    console::print(&parts.join("\n\n"));
    Ok(())
}

/// The file that already holds this scenario, or an unused name. A saved one may have been edited.
fn home(folder: &Path, stem: &str, text: &str) -> PathBuf {
    let numbered = (2..).map(|number| format!("{stem}-{number}.yaml"));
    let names = std::iter::once(format!("{stem}.yaml")).chain(numbered);
    let holds_it =
        |path: &Path| fs::read_to_string(path).is_ok_and(|saved| saved.starts_with(text));
    names
        .map(|name| folder.join(name))
        .find(|path| !path.exists() || holds_it(path))
        .unwrap_or_default()
}
