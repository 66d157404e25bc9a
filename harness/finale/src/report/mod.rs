//! Explains a run. Nothing here does I/O.

pub(crate) mod bench;
mod blocked;
mod participants;
mod picture;
pub(crate) mod results;
mod rows;
mod run_report;
mod secrets;
mod timeline;
pub(crate) mod tree;
mod warnings;
mod wording;
mod writes;

use std::collections::BTreeSet;

pub(crate) use self::{
    picture::{Frame, Picture, Standing},
    rows::Sort,
    run_report::{Error, RunReport, Section},
    secrets::Secrets,
    wording::{inert, plural, seconds},
};
use crate::{error::Check, history::Run, plan::Plan};

pub(crate) const MAX_MISMATCHES: usize = 10;

/// What a user should know even of a run that passed.
pub(crate) fn warnings(plan: &Plan, run: &Run) -> Vec<String> {
    let history = &run.history;
    let guarded = history.calls.iter().filter(|call| call.guarded).filter_map(|call| {
        Some(format!(
            "a write by {} was refused: {}",
            history.name_of(call.who),
            call.status.as_ref()?.message
        ))
    });
    let guarded = guarded.collect::<BTreeSet<_>>().into_iter().take(MAX_MISMATCHES);
    // A run that stopped early says nothing about the parts that it did not reach.
    let idle = warnings::lines(plan, run).into_iter().filter(|_| run.failure.is_none());
    let denials = participants::denials(history).into_iter().filter(|_| run.failure.is_none());
    let denials = denials.map(|denial| format!("RBAC denied {denial}"));
    let notes = run.notes.iter().take(MAX_MISMATCHES).chain(&run.teardown.leftovers).cloned();
    let all = Vec::from_iter(guarded.chain(idle.take(MAX_MISMATCHES)).chain(denials).chain(notes));
    let secrets = if all.is_empty() { Secrets::default() } else { Secrets::of(plan, history) };
    all.iter().map(|warning| secrets.mask(warning)).collect()
}

/// Says which controllers' finalizer removals went unchecked, if any did.
pub(crate) fn unchecked(plan: &Plan) -> Option<String> {
    let silent = plan.controllers.iter().filter(|named| named.controller.finalizers.is_none());
    let names = Vec::from_iter(silent.map(|named| named.name.as_str())).join(", ");
    let applies = !names.is_empty() && !plan.checks.waived.contains(&Check::OwnFinalizers);
    applies.then(|| format!("own-finalizers not checked: none declared by {names}"))
}

/// A unified diff from the stored snapshot to the end state.
pub(crate) fn snapshot_difference(stored: &str, actual: &str) -> String {
    let diff = similar::TextDiff::from_lines(stored, actual);
    diff.unified_diff()
        .missing_newline_hint(false)
        .header("snapshot", "this run")
        .to_string()
        .trim_end()
        .to_owned()
}
