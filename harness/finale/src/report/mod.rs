//! Explains a run in text. Nothing here does I/O.

mod chain;
mod participants;
mod slips;
mod timeline;
mod writes;

use std::{collections::BTreeSet, fmt::Write, time::Duration};

use crate::{
    api::object::Key,
    check::failure::{Check, Failure, Fault, Mismatch},
    plan::Plan,
    play::Run,
};

const MOST_FAILURES: usize = 3;
pub(crate) const MOST_MISMATCHES: usize = 10;

/// Where the run failed, what was expected, and how things came to be as they are.
pub(crate) fn failures(failures: &[&Failure], run: &Run) -> String {
    let shown = failures.iter().take(MOST_FAILURES);
    let mut parts = Vec::from_iter(shown.clone().map(|each| failure(each)));
    if failures.len() > MOST_FAILURES {
        parts.push(format!("... and {} more errors", failures.len() - MOST_FAILURES));
    }
    let culprits = shown.flat_map(|failure| failure.culprits.iter().take(MOST_MISMATCHES));
    parts.join("\n\n") + &story(run, culprits.filter_map(|each| each.key.clone()).collect())
}

pub(crate) fn failure(failure: &Failure) -> String {
    let mut text = match failure.place.as_ref().or(failure.manifest.as_ref()) {
        Some(place) => place.annotate(&failure.summary),
        None => format!("error: {}", failure.summary),
    };
    if let Some(manifest) = failure.manifest.as_ref().filter(|_| failure.place.is_some()) {
        let _ = write!(text, "\n  while applying the object at {manifest}");
    }
    for Mismatch { place, label, expected, actual, .. } in
        failure.mismatches.iter().take(MOST_MISMATCHES)
    {
        let _ = write!(
            text,
            "\n\n{label} (line {})\n  expected: {expected}\n  actual:   {actual}",
            place.line
        );
    }
    if let Some(more @ 1..) = failure.mismatches.len().checked_sub(MOST_MISMATCHES) {
        let _ = write!(text, "\n\n... and {more} more");
    }
    if failure.fault == Fault::Check
        && matches!(failure.check, Check::OwnFinalizers | Check::SeenUid)
    {
        let _ = write!(text, "\n  This breaks the invariant {}.", failure.check.name());
    }
    text
}

/// The writes around `objects` (all writes if there are none), and what holds anything deleting.
pub(crate) fn story(run: &Run, objects: BTreeSet<Key>) -> String {
    let history = &run.history;
    let authors = history.authors();
    let waited = format!("Left deleting, {} after the last change", seconds(run.quiet_for));
    let sections = [
        match &history.timeline {
            Some(all) => ("What happened", timeline::lines(run, all, &authors, &objects)),
            None => ("Writes that led here", writes::lines(history, &authors, &objects)),
        },
        (&waited, chain::lines(history, &authors)),
        ("Actors that keep trying", participants::retries(history)),
        ("Denied by RBAC", participants::denials(history)),
    ];
    let sections = sections.into_iter().map(|(title, lines)| (title.to_owned(), lines));
    let filled = sections.chain(participants::outputs(run)).filter(|(_, lines)| !lines.is_empty());
    filled.map(|(title, lines)| format!("\n\n{title}:\n  {}", lines.join("\n  "))).collect()
}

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
    guarded.chain(idle.take(MOST_MISMATCHES)).chain(denials).chain(notes).collect()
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

pub(crate) fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn seconds(time: Duration) -> String {
    format!("{:.2}s", time.as_secs_f64())
}

/// Keeps a name or a message from a scenario or a cluster from acting on the terminal.
pub(crate) fn inert(text: &str) -> String {
    let escaped = |c: char| {
        if c.is_control() && c != '\n' { c.escape_default().to_string() } else { c.into() }
    };
    text.chars().map(escaped).collect()
}
