//! Why a run failed.

use std::fmt;

use finale_sys::isolation::{ForkError, ProcessError};
use serde::{Deserialize, Serialize};

use crate::{
    api::{object::Key, status::Status},
    input::{InputError, Place},
};

/// What is to blame for a failure, in rising order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum ErrorKind {
    /// A check failed, or a controller under test crashed.
    Check,
    Input,
    /// A program under test could not be started.
    Program,
    Backend,
    Interrupted,
}

impl ErrorKind {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Check => 1,
            Self::Input => 2,
            Self::Program | Self::Backend => 3,
            Self::Interrupted => 130,
        }
    }
}

impl From<&ProcessError> for ErrorKind {
    fn from(error: &ProcessError) -> Self {
        match error {
            ProcessError::Ended(_) | ProcessError::Wait(_) => Self::Check,
            ProcessError::Fork(ForkError::OtherThreads(_)) => Self::Input,
            ProcessError::Fork(_) => Self::Backend,
        }
    }
}

/// What a run can fail.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Check {
    Expect,
    /// A step could not be carried out.
    Refused,
    Endings,
    OwnFinalizers,
    SeenUid,
    Settles,
    KeepsRunning,
    /// One of the scenario's own.
    Invariant(String),
}

impl Check {
    pub const BUILT_IN: [Self; 7] = [
        Self::Expect,
        Self::Refused,
        Self::Endings,
        Self::OwnFinalizers,
        Self::SeenUid,
        Self::Settles,
        Self::KeepsRunning,
    ];
    pub const WAIVABLE: [Self; 4] =
        [Self::OwnFinalizers, Self::SeenUid, Self::Settles, Self::KeepsRunning];

    pub fn name(&self) -> &str {
        match self {
            Self::Expect => "expect",
            Self::Refused => "refused",
            Self::Endings => "endings",
            Self::OwnFinalizers => "own-finalizers",
            Self::SeenUid => "seen-uid",
            Self::Settles => "settles",
            Self::KeepsRunning => "keeps-running",
            Self::Invariant(name) => name,
        }
    }
}

/// An object, a set or a controller that failed a check.
#[derive(Clone, Debug)]
pub(crate) struct Culprit {
    pub key: Option<Key>,
    pub label: String,
    /// What is wrong with it, in words that do not vary from run to run.
    pub symptom: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Failure(Box<Details>);

#[derive(Clone, Debug)]
pub(crate) struct Details {
    pub error_kind: ErrorKind,
    /// Meaningful only for [`ErrorKind::Check`].
    pub check: Check,
    pub summary: String,
    /// The step that failed.
    pub place: Option<Place>,
    /// The manifest that the step was applying.
    pub manifest: Option<Place>,
    pub mismatches: Vec<Mismatch>,
    pub culprits: Vec<Culprit>,
    /// The API error, if a request is what failed.
    pub status: Option<Status>,
}

#[derive(Clone, Debug)]
pub(crate) struct Mismatch {
    pub place: Place,
    pub label: String,
    pub key: Option<Key>,
    pub expected: String,
    pub actual: String,
    /// The object's state as in a snapshot, which unlike `actual` holds no uid, time or count.
    pub state: String,
    /// An Event that was never recorded.
    pub lacks_event: bool,
}

impl Failure {
    pub fn new(error_kind: ErrorKind, summary: impl fmt::Display) -> Self {
        let summary = summary.to_string();
        Self(Box::new(Details {
            error_kind,
            check: Check::Refused,
            summary,
            place: None,
            manifest: None,
            mismatches: vec![],
            culprits: vec![],
            status: None,
        }))
    }

    pub fn input(summary: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Input, summary)
    }

    pub fn backend(summary: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Backend, summary)
    }

    pub fn of(check: Check, summary: impl fmt::Display) -> Self {
        let mut failure = Self::new(ErrorKind::Check, summary);
        failure.0.check = check;
        failure
    }

    /// Gives the failure a place, unless it has a more exact one.
    pub fn or_at(mut self, place: &Place) -> Self {
        self.0.place.get_or_insert_with(|| place.clone());
        self
    }

    pub fn caused_by(mut self, status: Option<&Status>) -> Self {
        self.0.status = status.cloned();
        self
    }

    pub fn within(mut self, manifest: &Place) -> Self {
        self.0.manifest = Some(manifest.clone());
        self
    }

    pub fn about(mut self, key: Option<Key>, label: String, symptom: impl Into<String>) -> Self {
        self.0.culprits.push(Culprit { key, label, symptom: symptom.into() });
        self
    }

    pub fn with(mut self, mismatches: Vec<Mismatch>) -> Self {
        self.0.culprits.extend(mismatches.iter().map(|mismatch| Culprit {
            key: mismatch.key.clone(),
            label: mismatch.label.clone(),
            symptom: match mismatch.state.as_str() {
                "" => format!("expected {}", mismatch.expected),
                state => format!("expected {}; it is {state}", mismatch.expected),
            },
        }));
        self.0.mismatches = mismatches;
        self
    }
}

impl From<InputError> for Failure {
    fn from(InputError { place, message }: InputError) -> Self {
        let mut failure = Self::input(message);
        failure.0.place = place;
        failure
    }
}

impl std::ops::Deref for Failure {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}
