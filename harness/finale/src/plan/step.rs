//! A step, ready to play.

use std::{fmt, time::Duration};

use serde_json::Value;

use crate::{
    api::status::Refusal,
    cel::Expression,
    scenario::{
        expectation::{EventPattern, Existence},
        manifest::Manifest,
        reference::Reference,
        source::Place,
        step::Propagation,
    },
};

#[derive(Debug)]
pub(crate) struct Step {
    pub place: Place,
    pub action: Action,
    pub tolerance: Tolerance,
    /// At the top level, whether the cluster settles after it. Of any `expect`, whether it must last.
    pub settles: bool,
}

impl Step {
    /// This step and those within it, in order.
    pub fn with_nested(&self) -> Vec<&Self> {
        let (mut all, mut pending) = (Vec::new(), vec![self]);
        while let Some(step) = pending.pop() {
            if let Action::Parallel(steps) | Action::Sequence(steps) = &step.action {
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
    /// By position among the scenario's controllers, as is `Start`.
    Stop(usize),
    Start(usize),
    Parallel(Vec<Step>),
    Sequence(Vec<Step>),
}

/// A write to an object that exists.
#[derive(Debug)]
pub(crate) enum Edit {
    Delete(Option<Propagation>),
    Patch { body: PatchBody, subresource: Option<String> },
    RemoveFinalizer(String),
}

#[derive(Debug)]
pub(crate) enum PatchBody {
    Merge(Value),
    Json(json_patch::Patch),
}

#[derive(Debug)]
pub(crate) struct Expectation {
    pub place: Place,
    pub object: Reference,
    /// `None` when only events are expected.
    pub existence: Option<Existence>,
    pub deleting: Option<bool>,
    pub finalizers: Option<Vec<String>>,
    pub matches: Option<Value>,
    pub cel: Option<Expression>,
    pub count: Option<usize>,
    pub events: Vec<EventPattern>,
    pub no_events: Vec<EventPattern>,
}

/// What a step says about being refused.
#[derive(Debug)]
pub(crate) enum Tolerance {
    None,
    Allows(Refusals),
    Requires(Refusals),
}

impl Tolerance {
    /// Says what is wrong with the way that a write to `object` ended, if anything.
    pub fn objection(&self, object: &str, refusal: Option<&Refusal>) -> Option<String> {
        match (self, refusal) {
            (Self::None | Self::Allows(_), None) => None,
            (Self::Allows(ways) | Self::Requires(ways), Some(refusal)) if ways.include(refusal) => {
                None
            }
            (Self::Requires(ways), None) => {
                Some(format!("{object}: expected {ways}, but the server accepted the step"))
            }
            (Self::None, Some(refusal)) => Some(format!("{object}: refused with {refusal}")),
            (Self::Allows(ways) | Self::Requires(ways), Some(refusal)) => {
                Some(format!("{object}: expected {ways}, but refused with {refusal}"))
            }
        }
    }
}

/// Reasons and HTTP codes.
#[derive(Debug)]
pub(crate) struct Refusals(pub Vec<String>);

impl Refusals {
    /// The reasons of `metav1.Status`, and `removeFinalizer`'s own.
    pub const REASONS: [&str; 19] = [
        "AlreadyExists",
        "BadRequest",
        "Conflict",
        "Expired",
        "Forbidden",
        "Gone",
        "InternalError",
        "Invalid",
        "MethodNotAllowed",
        "NoFinalizer",
        "NotAcceptable",
        "NotFound",
        "RequestEntityTooLarge",
        "ServerTimeout",
        "ServiceUnavailable",
        "Timeout",
        "TooManyRequests",
        "Unauthorized",
        "UnsupportedMediaType",
    ];

    fn include(&self, refusal: &Refusal) -> bool {
        self.0.contains(&refusal.reason) || self.0.contains(&refusal.code.to_string())
    }
}

impl fmt::Display for Refusals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(" or "))
    }
}
