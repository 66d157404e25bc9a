//! `finale bench`: plays scenarios at a larger size, one at a time, and says what each cost.

use clap::Args;
use finale_sys::{interrupt, isolation, memory};
use serde_json::{Value, json};

use super::{
    CommandResult,
    args::{BackendArgs, ClusterArgs, Scenarios},
    console::{self, BAD, GOOD},
    reports::Output,
    suite::Suite,
};
use crate::{
    backend::Backend,
    error::ErrorKind,
    plan::{Plan, registry::Registry},
    report::{bench::Figures, results::Case},
    runner::job::{Job, Verdict},
};

#[derive(Debug, Args)]
pub(super) struct BenchArgs {
    #[command(flatten)]
    scenarios: Scenarios,
    /// Multiplies the count of each outermost `repeat`
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    scale: u32,
    #[command(flatten)]
    backend: BackendArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
    /// Decides the simulator's uids, randomness and timing
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// With json, the text goes to standard error
    #[arg(long, value_enum, default_value_t)]
    output: Output,
}

pub(super) fn bench(args: &BenchArgs, registry: &Registry) -> CommandResult {
    args.output.prepare();
    let backend = super::open(&args.backend, &args.cluster)?;
    let suite = Suite::load(&args.scenarios, |source| {
        Plan::scaled(source, registry, backend.kinds(), args.scale)
    });
    let mut all = Vec::from_iter(suite.invalid.into_iter().map(|case| (case, None)));
    for plan in &suite.plans {
        if interrupt::requested()
            || all.iter().any(|(case, _)| case.error_kind == Some(ErrorKind::Backend))
        {
            all.push((Case::untried(plan), None));
        } else {
            all.push(measure(&Job { seed: args.seed, ..Job::new(plan, &backend) }));
        }
    }
    if args.output == Output::Json {
        console::emit_json(&json!({
            "version": 1,
            "command": "bench",
            "backend": args.backend.name(),
            "seed": args.seed,
            "scale": args.scale,
            "scenarios": Vec::from_iter(all.iter().map(entry)),
        }));
    }
    Ok(all.iter().filter_map(|(case, _)| case.error_kind).max())
}

/// A run that fails has no figures.
fn measure(job: &Job<'_>) -> (Case, Option<Figures>) {
    let is_simulated = matches!(job.backend, Backend::Sim);
    let play = || job.verdict_and(|run| Figures::of(run, memory::peak(std::process::id())));
    let played = if is_simulated { isolation::in_process(play) } else { Ok(play()) };
    let (Verdict { error_kind, report, warnings, .. }, figures) =
        played.unwrap_or_else(|how| (Verdict::lost(how), None));
    let (path, figures) =
        (job.plan.source.path.display(), figures.filter(|_| error_kind.is_none()));
    match &figures {
        Some(figures) => console::print_tagged(GOOD, "ok  ", &format!("{path}{figures}")),
        None => console::print_tagged(BAD, "FAIL", &format!("{path}\n\n{report}\n")),
    }
    warnings.iter().for_each(|warning| console::warn(warning));
    let reports = vec![report.into()];
    (Case { was_tried: true, error_kind, warnings, reports, ..Case::untried(job.plan) }, figures)
}

fn entry((case, figures): &(Case, Option<Figures>)) -> Value {
    json!({
        "path": case.path.to_string_lossy(),
        "status": case.status().name(),
        "warnings": case.warnings,
        "failures": crate::report::results::json::failures(case),
        "figures": figures,
    })
}
