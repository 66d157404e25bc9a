//! What a step says about being refused.

use std::fmt;

use super::Action;
use crate::{
    api::status::Status,
    input::InvalidInput,
    scenario::{shapes::TextOr, step as written},
    util::spelling,
};

#[derive(Debug)]
pub(crate) enum ExpectedErrors {
    None,
    Allowed(ErrorSet),
    Required(ErrorSet),
}

impl ExpectedErrors {
    /// Says what is wrong with the way that a write to `object` ended, if anything.
    pub fn mismatch(&self, object: &str, status: Option<&Status>) -> Option<String> {
        match (self, status) {
            (Self::None | Self::Allowed(_), None) => None,
            (Self::Allowed(errors) | Self::Required(errors), Some(status))
                if errors.include(status) =>
            {
                None
            }
            (Self::Required(errors), None) => {
                Some(format!("{object}: expected {errors}, but the server accepted the step"))
            }
            (Self::None, Some(status)) => Some(format!("{object}: refused with {status}")),
            (Self::Allowed(errors) | Self::Required(errors), Some(status)) => {
                Some(format!("{object}: expected {errors}, but refused with {status}"))
            }
        }
    }
}

/// Reasons and HTTP codes.
#[derive(Debug)]
pub(crate) struct ErrorSet(pub Vec<String>);

impl ErrorSet {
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

    pub fn include(&self, status: &Status) -> bool {
        self.0.contains(&status.reason) || self.0.contains(&status.code.to_string())
    }
}

impl fmt::Display for ErrorSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(" or "))
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum InvalidErrorSet {
    #[error("a step takes either `refused` or `allow`")]
    BothKeys,
    #[error("only apply, delete, patch and removeFinalizer can be refused")]
    NotAWrite,
    #[error("give at least one reason or HTTP code")]
    Empty,
    #[error("{0} is not the HTTP code of a refusal")]
    Code(u16),
    #[error("{}", spelling::unknown("reason", .0, &ErrorSet::REASONS))]
    Reason(String),
}

impl InvalidInput for InvalidErrorSet {}

pub(super) fn read(
    step: &written::Step,
    action: &Action,
) -> Result<ExpectedErrors, InvalidErrorSet> {
    let (given, wrap): (_, fn(_) -> _) = match (&step.refused, &step.allow) {
        (None, None) => return Ok(ExpectedErrors::None),
        (Some(given), None) => (given, ExpectedErrors::Required),
        (None, Some(given)) => (given, ExpectedErrors::Allowed),
        _ => return Err(InvalidErrorSet::BothKeys),
    };
    if !matches!(action, Action::Apply(_) | Action::Edit { .. }) {
        return Err(InvalidErrorSet::NotAWrite);
    }
    if given.entries().is_empty() {
        return Err(InvalidErrorSet::Empty);
    }
    let errors = given.entries().into_iter().map(|(status, _)| match status {
        TextOr::Other(code @ 400..600) => Ok(code.to_string()),
        TextOr::Other(code) => Err(InvalidErrorSet::Code(*code)),
        TextOr::Text(text) if matches!(text.parse(), Ok(400..600)) => Ok(text.clone()),
        TextOr::Text(reason) if ErrorSet::REASONS.contains(&reason.as_str()) => Ok(reason.clone()),
        TextOr::Text(reason) => Err(InvalidErrorSet::Reason(reason.clone())),
    });
    Ok(wrap(ErrorSet(errors.collect::<Result<_, _>>()?)))
}
