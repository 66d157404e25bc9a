//! A step, ready to play.

use std::time::Duration;

use serde_json::Value;

use super::{Expectation, ExpectedErrors, Fault, expected_errors::ErrorSet};
use crate::{
    input::Place,
    scenario::{manifest::Manifest, reference::Reference, step::Propagation},
};

#[derive(Debug)]
pub(crate) struct Step {
    pub place: Place,
    pub action: Action,
    pub expected_errors: ExpectedErrors,
    /// At the top level, whether the cluster settles after it. Of any `expect`, whether it must last.
    pub settles: bool,
}

impl Step {
    /// Whether it only sets or ends a fault.
    pub fn is_about_faults(&self) -> bool {
        matches!(self.action, Action::Arm(_) | Action::Release(_))
    }

    /// This step and those within it, in order.
    pub fn with_nested(&self) -> Vec<&Self> {
        let (mut all, mut pending) = (Vec::new(), vec![self]);
        while let Some(step) = pending.pop() {
            if let Action::Parallel(steps) | Action::Sequence(steps) | Action::Attempt(_, steps) =
                &step.action
            {
                pending.extend(steps.iter().rev());
            }
            all.push(step);
        }
        all
    }
}

#[derive(Debug)]
pub(crate) enum Action {
    Apply(Vec<Manifest>),
    Edit {
        object: Reference,
        edit: Edit,
    },
    Expect {
        expectations: Vec<Expectation>,
        within: Duration,
    },
    Wait(Duration),
    /// By position among the scenario's participants, as is `Start`.
    Stop(usize),
    Start(usize),
    Resync(usize),
    /// The first step, and if that is refused in one of these ways, the others.
    Attempt(ErrorSet, Vec<Step>),
    Parallel(Vec<Step>),
    Sequence(Vec<Step>),
    Arm(Box<Fault>),
    Release(String),
}

/// A write to an object that exists.
#[derive(Debug)]
pub(crate) enum Edit {
    Delete(Option<Propagation>),
    Patch { body: PatchBody, subresource: Option<String>, manager: String },
    RemoveFinalizer(String),
}

#[derive(Debug)]
pub(crate) enum PatchBody {
    Merge(Value),
    Json(json_patch::Patch),
    Apply(Value),
}
