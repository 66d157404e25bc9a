//! `finale explore`: explores scenarios in turn, each on every core.

use std::time::Instant;

use finale_sys::{interrupt, isolation};

use super::{
    CommandResult,
    args::ExploreArgs,
    console::{self, BAD, GOOD},
    progress::Progress,
    shrink::shrunk,
    suite::{self, Suite},
};
use crate::{
    backend::Backend,
    driver::Clock,
    error::{ErrorKind, Failure},
    explore::{self, Budget, Exploration, Finding},
    plan::{KindSource, Plan, registry::Registry},
    report::{
        self, Error, RunReport, plural,
        results::{Case, Results},
        seconds,
    },
};

const DEFAULT_RUNS: u64 = 1000;
/// A run in real time takes seconds.
const DEFAULT_REAL_TIME_RUNS: u64 = 25;

pub(super) fn explore(args: &ExploreArgs, registry: &Registry) -> CommandResult {
    let began = Instant::now();
    if let Some(folder) = args.save.as_ref().filter(|path| path.exists() && !path.is_dir()) {
        let message = format!("--save needs a folder, and {} is a file", folder.display());
        return Err(Failure::input(message));
    }
    args.reports.prepare(None).map_err(Failure::input)?;
    if !isolation::IS_EXACT {
        console::warn("on this platform a run may not replay exactly, so shrinking may fail");
    }
    let Suite { plans, invalid: mut cases, warnings } =
        Suite::load(&args.scenarios, |source| Plan::load(source, registry, KindSource::Declared));
    for (index, plan) in plans.iter().enumerate() {
        if interrupt::requested()
            || (args.fail_fast && cases.iter().any(|case| case.error_kind.is_some()))
        {
            cases.push(Case::untried(plan));
            continue;
        }
        let left = args.time.map(|time| time.saturating_sub(began.elapsed()));
        let usual = match Clock::choose(&Backend::Sim, plan) {
            Clock::Virtual => DEFAULT_RUNS,
            Clock::Real => DEFAULT_REAL_TIME_RUNS,
        };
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
    console::print(&format!("\n{}, {runs} in {}", results.totals(), seconds(took)));
    Ok(args.reports.deliver(&results))
}

fn one(plan: &Plan, budget: &Budget, args: &ExploreArgs, registry: &Registry) -> Case {
    let (began, path) = (Instant::now(), plan.source.path.display().to_string());
    let is_counted = budget.runs != u64::MAX;
    let template = format!(
        "{{spinner}} {{pos}}{} runs {{elapsed}} {{wide_msg}}",
        if is_counted { "/{len}" } else { "" }
    );
    let progress = Progress::new(&template, budget.own_runs());
    progress.show(0, &path);
    let explored = explore::explore(plan, budget, |so_far| {
        let failures = plural(so_far.findings.len() as u64, "failure");
        progress.show(so_far.runs, &format!("{failures} {path}"));
    });
    progress.clear();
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
    let covered = coverage(&exploration);
    console::print_tagged(style, tag, &format!("{}\n     {covered}", case.title()));
    case.notes.push(covered);
    case.warnings.iter().for_each(|warning| console::warn(warning));

    if let Some(bug) = fixed.filter(|_| exploration.findings.is_empty()) {
        let error =
            Error::new("no run showed this known bug; if it is fixed, remove it", Some(&bug.place));
        console::print(&error.text);
        case.reports.push(RunReport::from(error.of_check("knownBug")).into());
        case.error_kind = Some(ErrorKind::Check);
    }
    let shown = if args.fail_fast { 1 } else { usize::MAX };
    for (finding, number) in exploration.findings.iter().take(shown).zip(1..) {
        let heading = heading(number, finding);
        console::print(&format!("\n{heading}"));
        let (mut report, error_kind) =
            match args.no_shrink || finding.error_kind != ErrorKind::Check {
                true => (finding.report(plan).into(), finding.error_kind),
                false => shrunk(finding, plan, args, registry),
            };
        console::print(&format!(
            "{}{}",
            if report.heading.is_empty() { "\n" } else { "" },
            report.text()
        ));
        report.heading = format!("{heading}\n{}", report.heading).trim_end().to_owned();
        case.reports.push(report);
        case.error_kind = case.error_kind.max(Some(error_kind));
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
