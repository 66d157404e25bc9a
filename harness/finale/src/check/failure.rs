//! Why a run failed.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{api::object::Key, scenario::source::Place};

/// Whose fault a failure is, in rising order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Fault {
    /// A check failed, or a controller under test crashed.
    Check = 1,
    Input = 2,
    Backend = 3,
    Interrupted = 130,
}

#[derive(Debug)]
pub(crate) struct Failure(Box<Details>);

#[derive(Debug)]
pub(crate) struct Details {
    pub fault: Fault,
    pub summary: String,
    /// The step that failed.
    pub place: Option<Place>,
    /// The manifest that the step was applying.
    pub manifest: Option<Place>,
    pub mismatches: Vec<Mismatch>,
    /// The objects whose writes led here.
    pub objects: Vec<Key>,
}

#[derive(Debug)]
pub(crate) struct Mismatch {
    pub place: Place,
    pub label: String,
    pub key: Option<Key>,
    pub expected: String,
    pub actual: String,
}

impl Failure {
    pub fn new(fault: Fault, summary: impl fmt::Display) -> Self {
        let summary = summary.to_string();
        Self(Box::new(Details {
            fault,
            summary,
            place: None,
            manifest: None,
            mismatches: vec![],
            objects: vec![],
        }))
    }

    /// Gives the failure a place, unless it has a more exact one.
    pub fn or_at(mut self, place: &Place) -> Self {
        self.0.place.get_or_insert_with(|| place.clone());
        self
    }

    pub fn within(mut self, manifest: &Place) -> Self {
        self.0.manifest = Some(manifest.clone());
        self
    }

    pub fn about(mut self, objects: impl IntoIterator<Item = Key>) -> Self {
        self.0.objects.extend(objects);
        self
    }

    pub fn with(mut self, mismatches: Vec<Mismatch>) -> Self {
        self.0.objects.extend(mismatches.iter().filter_map(|mismatch| mismatch.key.clone()));
        self.0.mismatches = mismatches;
        self
    }
}

impl std::ops::Deref for Failure {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}
