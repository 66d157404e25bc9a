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
    suite::{self, Suite},
};
use crate::{
    check::failure::Fault,
    controller::Registry,
    explore::{self, Budget, Exploration, Finding, Shrunk},
    interrupt, isolation,
    plan::{Kinds, Plan},
    report::{self, Error, Story, inert, plural, seconds},
    results::{Case, Results, Telling},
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
    if let Err(why) = args.reports.prepare(None) {
        return fail(Fault::Input, why);
    }
    if !isolation::IS_EXACT {
        console::warn("on this platform a run may not replay exactly, so shrinking may fail");
    }
    let Suite { plans, invalid: mut cases, warnings } =
        Suite::load(&args.scenarios, |source| Plan::load(source, registry, Kinds::Declared));
    for (index, plan) in plans.iter().enumerate() {
        if interrupt::requested()
            || (args.fail_fast && cases.iter().any(|case| case.fault.is_some()))
        {
            cases.push(Case::untried(plan));
            continue;
        }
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
        cases.push(one(plan, &budget, args, registry));
    }
    let runs = plural(cases.iter().filter_map(|case| case.runs).sum(), "run");
    let (backend, seed, took) = ("sim".to_owned(), args.seed, began.elapsed());
    let results = Results { command: "explore", backend, seed, took, cases, warnings };
    console::print(&format!("\n{}, {runs} in {}", results.tally(), seconds(took)));
    args.reports.deliver(&results)
}

fn one(plan: &Plan, budget: &Budget, args: &ExploreArgs, registry: &Registry) -> Case {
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
        Err(cause) => {
            return suite::reject(
                &plan.source.path,
                &format!("cannot explore {path}: {cause}").into(),
            );
        }
    };
    let mut case = Case {
        was_tried: true,
        took: began.elapsed(),
        notes: Vec::from_iter(report::unchecked(plan)),
        warnings: exploration.warnings.clone(),
        runs: Some(exploration.runs),
        ..Case::untried(plan)
    };
    let fixed = plan.checks.known_bugs.first().filter(|_| !exploration.shows_known_bug);
    let (style, tag) = if exploration.findings.is_empty() && fixed.is_none() {
        (GOOD, "ok  ")
    } else {
        (BAD, "FAIL")
    };
    console::print_tagged(
        style,
        tag,
        &format!("{}\n     {}", case.title(), coverage(&exploration)),
    );
    case.notes.push(coverage(&exploration));
    case.warnings.iter().for_each(|warning| console::warn(warning));

    if let Some(bug) = fixed.filter(|_| exploration.findings.is_empty()) {
        let error =
            Error::new("no run showed this known bug; if it is fixed, remove it", Some(&bug.place));
        console::print(&error.text);
        case.tellings.push(Story::from(error.of_check("knownBug")).into());
        case.fault = Some(Fault::Check);
    }
    let shown = if args.fail_fast { 1 } else { usize::MAX };
    for (finding, number) in exploration.findings.iter().take(shown).zip(1..) {
        let heading = heading(number, finding);
        console::print(&format!("\n{heading}"));
        let (mut telling, fault) = match args.no_shrink || finding.fault != Fault::Check {
            true => (finding.story(plan).into(), finding.fault),
            false => shrunk(finding, plan, args, registry),
        };
        console::print(&format!(
            "{}{}",
            if telling.heading.is_empty() { "\n" } else { "" },
            telling.text()
        ));
        telling.heading = format!("{heading}\n{}", telling.heading).trim_end().to_owned();
        case.tellings.push(telling);
        case.fault = case.fault.max(Some(fault));
    }
    if !exploration.findings.is_empty() {
        console::print("");
    }
    Case { took: began.elapsed(), ..case }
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

/// The fault is the input's if the scenario could not be saved.
fn shrunk(
    finding: &Finding,
    plan: &Plan,
    args: &ExploreArgs,
    registry: &Registry,
) -> (Telling, Fault) {
    let stem = plan.source.path.file_stem().unwrap_or_default().to_string_lossy();
    let as_found = |advice: String| Telling { advice, ..finding.story(plan).into() };
    if let Some(folder) = &args.save
        && let Err(cause) = fs::create_dir_all(folder)
    {
        return (as_found(Problem::in_file(folder, cause).to_string()), Fault::Input);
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
    let Shrunk { path, text, mut story, steps, faults, reliability, orders, advice } = match shrunk
    {
        Ok(shrunk) => shrunk,
        Err(Problem { message, .. }) => {
            return (
                as_found(format!("warning: it could not be shrunk or saved: {message}")),
                Fault::Check,
            );
        }
    };
    let size = format!("{} and {}", plural(steps as u64, "step"), plural(faults as u64, "fault"));
    let mut parts = Vec::from_iter(advice);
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
    let written =
        args.save.as_ref().map(|_| if path.exists() { Ok(()) } else { fs::write(&path, text) });
    parts.push(match &written {
        None => "To save it as a scenario, add --save DIR.".to_owned(),
        Some(Err(cause)) => Problem::in_file(&path, cause).to_string(),
        Some(Ok(())) => {
            let command = shell_command(["run".to_owned(), path.display().to_string()]);
            let real =
                format!("\nTo confirm it on a real API server:\n  {command} --backend local");
            format!("Saved. To play it:\n  {command}{}", if orders.is_none() { &real } else { "" })
        }
    });
    let fault = if matches!(written, Some(Err(_))) { Fault::Input } else { Fault::Check };
    let saved = matches!(written, Some(Ok(()))).then_some(path);
    story.error.place.take_if(|_| saved.is_none());
    (
        Telling { heading: format!("Shrunk to {size}."), story, advice: parts.join("\n\n"), saved },
        fault,
    )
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
