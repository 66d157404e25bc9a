//! `finale lint`.

use std::time::Instant;

use super::{CommandResult, args::Scenarios, console, reports::ReportArgs, suite::Suite};
use crate::{
    error::Failure,
    plan::{KindSource, Plan, registry::Registry},
    report::results::{Case, Results},
};

pub(super) fn lint(
    scenarios: &Scenarios,
    reports: &ReportArgs,
    registry: &Registry,
) -> CommandResult {
    let began = Instant::now();
    reports.prepare(None).map_err(Failure::input)?;
    let Suite { plans, invalid: mut cases, warnings } =
        Suite::load(scenarios, |source| Plan::load(source, registry, KindSource::Declared));
    console::print(&format!("{} valid, {} invalid", plans.len(), cases.len()));
    cases.extend(plans.iter().map(|plan| Case { was_tried: true, ..Case::untried(plan) }));
    let (backend, took) = ("none".to_owned(), began.elapsed());
    Ok(reports.deliver(&Results { command: "lint", backend, seed: 0, took, cases, warnings }))
}
