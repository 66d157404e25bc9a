//! Words the outcome of a run.

use std::collections::BTreeSet;

use super::{Error, MAX_MISMATCHES, RunReport};
use crate::{
    api::object::Key,
    check::{
        judge::{Judgement, Outcome},
        snapshot::{self, Names},
    },
    scenario::find,
};

const MAX_FAILURES: usize = 3;

impl RunReport {
    pub fn of(judgement: &Judgement<'_>, outcome: &Outcome<'_>) -> Self {
        let (error, culprits) = match outcome {
            Outcome::Failed(_) => {
                let mut report = Self::of_failures(judgement);
                if judgement.has_early_known_bug() {
                    report.error.text += "\n\nA known bug can fail only the last step, or it would hide the later ones.";
                }
                return report;
            }
            Outcome::KnownBugMissing(bug) => {
                let summary = "this known bug did not occur; if it is fixed, remove it";
                (Error::new(summary, Some(&bug.place)).of_check("knownBug"), BTreeSet::new())
            }
            Outcome::SnapshotDiffers(stored) => snapshot_error(judgement, *stored),
            // An exploration words these two, since it has the other run.
            Outcome::Discarded | Outcome::SurvivorsDiffer(_) | Outcome::Passed => {
                Default::default()
            }
        };
        Self::new(judgement.plan, judgement.run, error, &culprits)
    }

    /// Where the run failed, what was expected, and what led there.
    pub fn of_failures(Judgement { plan, run, failures, .. }: &Judgement<'_>) -> Self {
        let shown = failures.iter().take(MAX_FAILURES);
        let errors = shown.clone().map(Error::from);
        let error = errors.reduce(|all, next| all.and("\n\n").and(&next.text));
        let mut error = error.unwrap_or_default();
        if let Some(more @ 1..) = failures.len().checked_sub(MAX_FAILURES) {
            error.text += &format!("\n\n... and {more} more errors");
        }
        let culprits = shown.flat_map(|failure| failure.culprits.iter().take(MAX_MISMATCHES));
        Self::new(plan, run, error, &culprits.filter_map(|each| each.key.clone()).collect())
    }
}

/// A unified diff from the stored snapshot to the end state, and the objects that differ.
fn snapshot_error(judgement: &Judgement<'_>, stored: Option<&str>) -> (Error, BTreeSet<Key>) {
    let (summary, stored) = match stored {
        Some(stored) => ("the end state differs from", format!("{stored}\n")),
        None => ("there is no snapshot at", String::new()),
    };
    let (history, stored_lines) = (&judgement.run.history, BTreeSet::from_iter(stored.lines()));
    let names = Names::new(history);
    let differing = history.tracked().filter(|record| {
        let line = format!("{}: {}", names.label(&record.last), snapshot::state(record));
        !stored_lines.contains(&*line)
    });
    let actual = format!("{}\n", judgement.end_state());
    let diff = similar::TextDiff::from_lines(&stored, &actual);
    let diff =
        diff.unified_diff().missing_newline_hint(false).header("snapshot", "this run").to_string();
    let path = find::snapshot_of(&judgement.plan.source.path);
    let error = Error::new(format!("{summary} {}", path.display()), None).of_check("snapshot");
    (error.and("\n\n").and(diff.trim_end()), differing.map(|it| it.last.key.clone()).collect())
}
