//! Explains a run in text. Nothing here does I/O.

mod chain;
mod writes;

use std::{collections::BTreeSet, fmt::Write, time::Duration};

use crate::{
    api::object::Key,
    check::failure::{Failure, Mismatch},
    history::{Change, History},
    play::Run,
};

const MOST_MISMATCHES: usize = 10;

/// Where the run failed, what was expected, and how things came to be as they are.
pub(crate) fn failure(failure: &Failure, run: &Run) -> String {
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
    text + &story(run, failure.objects.iter().take(MOST_MISMATCHES).cloned().collect())
}

/// The writes around `objects` (all writes if there are none), and what holds anything deleting.
pub(crate) fn story(run: &Run, objects: BTreeSet<Key>) -> String {
    let history = &run.history;
    let authors = history.authors();
    let waited = format!("Left deleting, {} after the last change", seconds(run.quiet_for));
    let sections = [
        ("Writes that led here", writes::lines(history, &authors, &objects)),
        (&waited, chain::lines(history, &authors)),
    ];
    let filled = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
    filled.map(|(title, lines)| format!("\n\n{title}:\n  {}", lines.join("\n  "))).collect()
}

/// What a user should know even of a run that passed.
pub(crate) fn warnings(run: &Run) -> Vec<String> {
    let history = &run.history;
    let guarded = history.calls.iter().filter(|call| call.guarded).filter_map(|call| {
        Some(format!(
            "a write by {} was refused: {}",
            history.name_of(call.who),
            call.refusal.as_ref()?.message
        ))
    });
    let guarded = guarded.collect::<BTreeSet<_>>().into_iter().take(MOST_MISMATCHES);
    guarded.chain(run.leftovers.iter().cloned()).collect()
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

/// Who made a change, by the call that [`History::authors`] matched to it.
fn author_name(history: &History, change: &Change, call: Option<&crate::history::Call>) -> String {
    match call {
        Some(call) => history.name_of(call.who),
        None if change.before.is_none() => "someone else".to_owned(),
        None => "the control plane".to_owned(),
    }
}

/// The finalizers that a change added, and those that it removed.
fn finalizer_changes(change: &Change) -> (Vec<&String>, Vec<&String>) {
    let before = change.before.iter().flat_map(|before| &before.meta.finalizers);
    let mut removed = Vec::from_iter(before);
    let mut added = Vec::new();
    for name in change.object.meta.finalizers.iter().filter(|_| !change.removed) {
        match removed.iter().position(|old| *old == name) {
            Some(position) => drop(removed.remove(position)),
            None => added.push(name),
        }
    }
    (added, removed)
}
