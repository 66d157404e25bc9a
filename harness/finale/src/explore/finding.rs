//! One distinct failure.

use std::collections::BTreeSet;

use finale_sys::isolation;
use serde_json::{Map, Value, json};

use super::{signature::Signature, trial::Trial};
use crate::{
    check::{
        judge::Judgement,
        snapshot::existing_state,
        survivors::{State, Survivors},
    },
    error::ErrorKind,
    plan::Plan,
    report::{Error, MAX_MISMATCHES, RunReport},
    util::digest::digest,
};

#[derive(Debug)]
pub(crate) struct Finding {
    /// The run that showed it first. The undisturbed one is 0.
    pub run: u64,
    pub occurrences: u64,
    pub error_kind: ErrorKind,
    pub(super) trial: Trial,
    pub(super) signature: Signature,
    pub(super) difference: Option<Difference>,
}

/// The objects whose end state differs from that in the undisturbed run.
#[derive(Debug)]
pub(super) struct Difference {
    /// Each object's state there, then here, as an `expect` writes them.
    pub endings: [Map<String, Value>; 2],
    /// The undisturbed run left more stuck, so it is the likelier to be wrong.
    pub blames_undisturbed: bool,
    lines: Vec<String>,
}

impl Finding {
    pub(super) fn of_failure(
        run: u64,
        trial: Trial,
        error_kind: ErrorKind,
        signature: Signature,
    ) -> Self {
        Self { run, occurrences: 1, error_kind, trial, signature, difference: None }
    }

    pub(super) fn of_difference(run: u64, trial: Trial, ends: [&Survivors; 2]) -> Self {
        let mut objects =
            Vec::from_iter(BTreeSet::from_iter(ends.into_iter().flat_map(Survivors::keys)));
        objects.retain(|object| ends[0].get(*object) != ends[1].get(*object));
        let states =
            |object: &String| ends.map(|end| end.get(object).map_or(&[][..], Vec::as_slice));
        let contrast = |object: &String| {
            let [usual, here] = states(object).map(describe);
            format!("{here}, but undisturbed {usual}")
        };
        let ending = |side: usize| {
            objects.iter().map(|it| ((*it).clone(), expected(it, states(it)[side]))).collect()
        };
        let stuck = |side: usize| {
            objects.iter().flat_map(|it| states(it)[side]).filter(|state| state.deleting).count()
        };
        let difference = Difference {
            endings: [ending(0), ending(1)],
            blames_undisturbed: stuck(0) > stuck(1),
            lines: objects.iter().map(|it| format!("{it}: {}", contrast(it))).collect(),
        };
        let signature = Signature {
            check: "end state".to_owned(),
            culprit: objects.first().copied().cloned().unwrap_or_default(),
            symptom: objects.first().map(|it| contrast(it)).unwrap_or_default(),
        };
        Self {
            difference: Some(difference),
            ..Self::of_failure(run, trial, ErrorKind::Check, signature)
        }
    }

    /// Whether the two differ at most in which object of a kind they hit.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.class() == other.class()
    }

    fn class(&self) -> (&str, Option<&str>, &str) {
        let Signature { check, culprit, symptom } = &self.signature;
        (check, culprit.split('/').next(), symptom)
    }

    /// Counts another run that failed alike, and keeps the one with fewer faults.
    pub(super) fn merge(&mut self, again: Self) {
        let (run, occurrences) = (self.run, self.occurrences + 1);
        if again.trial.injections.len() < self.trial.injections.len() {
            *self = again;
        }
        (self.run, self.occurrences) = (run, occurrences);
    }

    /// The same for the same failure, in any exploration.
    pub fn fingerprint(&self) -> String {
        format!("{:06x}", digest(self.class()) >> 40)
    }

    pub fn headline(&self) -> String {
        let Signature { check, culprit, symptom } = &self.signature;
        let parts = [check, culprit, symptom].into_iter().filter(|part| !part.is_empty());
        Vec::from_iter(parts.map(String::as_str)).join(": ")
    }

    /// The report of the run as it was found, before any shrinking.
    pub fn report(&self, plan: &Plan) -> RunReport {
        let report = |judgement: &Judgement<'_>| match &self.difference {
            None => RunReport::of_failures(judgement),
            Some(Difference { lines, .. }) => {
                let error = Error::new("the end state differs from the undisturbed run's", None);
                let lines = lines[..lines.len().min(MAX_MISMATCHES)].join("\n  ");
                let error = error.of_check(&self.signature.check).and("\n  ").and(&lines);
                RunReport::new(plan, judgement.run, error, &BTreeSet::new())
            }
        };
        let played = isolation::in_process(|| self.trial.play(plan, report));
        let played = played.unwrap_or_else(|error| Err(error.into()));
        played.unwrap_or_else(|error| RunReport::of_lost_run(&error.to_string()))
    }
}

fn describe(states: &[State]) -> String {
    let each = |State { deleting, finalizers }: &State| existing_state(*deleting, finalizers);
    match states {
        [] => "absent".to_owned(),
        [only] => each(only),
        [first, ..] => format!("{} objects, such as one {}", states.len(), each(first)),
    }
}

/// States as an `expect` writes them.
fn expected(object: &str, states: &[State]) -> Value {
    let mut details = match states {
        [] => return "absent".into(),
        [first, rest @ ..] if rest.iter().all(|state| state == first) => json!(first),
        _ => json!({}),
    };
    if object.contains('*') {
        details["count"] = states.len().into();
    }
    details
}
