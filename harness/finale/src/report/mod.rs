//! Explains a run. Nothing here does I/O.

mod chain;
mod participants;
mod picture;
mod rows;
mod secrets;
mod slips;
mod story;
mod timeline;
mod wording;
mod writes;

use std::collections::BTreeSet;

pub(crate) use self::{
    picture::{Frame, Picture, Standing},
    rows::Sort,
    secrets::Secrets,
    story::{Error, Section, Story},
    wording::{inert, plural, seconds},
};
use crate::{check::failure::Check, plan::Plan, play::Run};

pub(crate) const MOST_MISMATCHES: usize = 10;

/// What a user should know even of a run that passed.
pub(crate) fn warnings(plan: &Plan, run: &Run) -> Vec<String> {
    let history = &run.history;
    let guarded = history.calls.iter().filter(|call| call.guarded).filter_map(|call| {
        Some(format!(
            "a write by {} was refused: {}",
            history.name_of(call.who),
            call.refusal.as_ref()?.message
        ))
    });
    let guarded = guarded.collect::<BTreeSet<_>>().into_iter().take(MOST_MISMATCHES);
    // A run that stopped early says nothing about the parts that it did not reach.
    let idle = slips::lines(plan, run).into_iter().filter(|_| run.failure.is_none());
    let denials = participants::denials(history).into_iter().filter(|_| run.failure.is_none());
    let denials = denials.map(|denial| format!("RBAC denied {denial}"));
    let notes = run.notes.iter().take(MOST_MISMATCHES).chain(&run.remains.leftovers).cloned();
    let all = Vec::from_iter(guarded.chain(idle.take(MOST_MISMATCHES)).chain(denials).chain(notes));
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
