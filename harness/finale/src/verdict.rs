//! Plays a plan and reduces the run to what a user is told.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{
    check::{
        failure::Fault,
        snapshot::{self, Names},
    },
    plan::Plan,
    play::{self, Backend, Run},
    report,
};

/// What a run's end state is held against.
#[derive(Clone, Debug)]
pub(crate) enum Baseline {
    /// Nothing: the caller stores or compares the end state itself.
    None,
    Missing,
    Stored(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Job<'a> {
    pub plan: &'a Plan,
    pub backend: &'a Backend,
    pub seed: u64,
    pub baseline: Baseline,
    /// Whether to tell the story of a run that passes too.
    pub verbose: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub fault: Option<Fault>,
    pub explanation: String,
    pub warnings: Vec<String>,
    /// The end state, if every step passed.
    pub end_state: Option<String>,
}

impl Job<'_> {
    pub fn verdict(&self) -> Verdict {
        let run = play::play(self.plan, self.backend, self.seed);
        let warnings = report::warnings(&run);
        if let Some(failure) = &run.failure {
            return Verdict {
                fault: Some(failure.fault),
                explanation: report::failure(failure, &run),
                warnings,
                end_state: None,
            };
        }
        let end_state = snapshot::render(&run.history);
        let (fault, explanation) = match self.objection(&end_state, &run) {
            Some(explanation) => (Some(Fault::Check), explanation),
            None if self.verbose => (None, report::story(&run, BTreeSet::new())),
            None => (None, String::new()),
        };
        Verdict { fault, explanation, warnings, end_state: Some(end_state) }
    }

    fn objection(&self, end_state: &str, run: &Run) -> Option<String> {
        let path = crate::scenario::find::snapshot_of(&self.plan.path);
        let (summary, stored) = match &self.baseline {
            Baseline::Missing => ("there is no snapshot at", String::new()),
            Baseline::Stored(stored) if stored != end_state => {
                ("the end state differs from", format!("{stored}\n"))
            }
            _ => return None,
        };
        let (history, stored_lines) = (&run.history, BTreeSet::from_iter(stored.lines()));
        let names = Names::new(history);
        let differing = history.subjects().filter(|life| {
            !stored_lines.contains(&*format!(
                "{}: {}",
                names.label(&life.last),
                snapshot::state(life)
            ))
        });
        let story = report::story(run, differing.map(|life| life.last.key.clone()).collect());
        let difference = report::snapshot_difference(&stored, &format!("{end_state}\n"));
        Some(format!("error: {summary} {}\n\n{difference}{story}", path.display()))
    }
}
