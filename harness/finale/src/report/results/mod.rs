//! What a command found, for every scenario, and the files that say so. Nothing here does I/O.

pub(crate) mod github;
#[cfg(feature = "html")]
pub(crate) mod html;
pub(crate) mod json;
#[cfg(feature = "junit")]
pub(crate) mod junit;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{
    error::ErrorKind,
    history::History,
    input::InputError,
    plan::Plan,
    report::{Error, RunReport, seconds, secret_mask},
};

pub(crate) struct Results {
    /// `run`, `explore` or `lint`.
    pub command: &'static str,
    pub backend: String,
    pub seed: u64,
    pub took: Duration,
    pub cases: Vec<Case>,
    /// Those that belong to no scenario.
    pub warnings: Vec<String>,
}

/// One scenario.
#[derive(Default)]
pub(crate) struct Case {
    pub path: PathBuf,
    pub description: Option<String>,
    pub was_tried: bool,
    pub error_kind: Option<ErrorKind>,
    pub took: Duration,
    /// Such as `known bug`.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    /// One for a run. For an exploration, one for each distinct failure.
    pub reports: Vec<CaseReport>,
    pub end_state: Option<String>,
    /// How many disturbed runs an exploration judged.
    pub runs: Option<u64>,
}

#[derive(Default)]
pub(crate) struct CaseReport {
    pub heading: String,
    pub report: RunReport,
    /// What to do next.
    pub advice: String,
    /// The scenario that an exploration saved.
    pub saved: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CaseStatus {
    Failed,
    /// There is no verdict: the input was bad, or something could not be started.
    Error,
    Skipped,
    Passed,
}

impl CaseStatus {
    pub const ALL: [Self; 4] = [Self::Failed, Self::Error, Self::Skipped, Self::Passed];

    pub fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Error => "error",
            Self::Skipped => "skipped",
            Self::Passed => "passed",
        }
    }
}

impl Results {
    pub fn count(&self, status: CaseStatus) -> usize {
        self.cases.iter().filter(|case| case.status() == status).count()
    }

    pub fn error_kind(&self) -> Option<ErrorKind> {
        self.cases.iter().filter_map(|case| case.error_kind).max()
    }

    /// Such as `3 passed, 1 failed`. A scenario whose backend did not start was not run.
    pub fn totals(&self) -> String {
        let is_own = |error_kind: &ErrorKind| *error_kind < ErrorKind::Backend;
        let failed = self.cases.iter().filter_map(|case| case.error_kind).filter(is_own).count();
        let passed = self.count(CaseStatus::Passed);
        match self.cases.len() - passed - failed {
            0 => format!("{passed} passed, {failed} failed"),
            rest => format!("{passed} passed, {failed} failed, {rest} not run"),
        }
    }
}

impl Case {
    pub fn untried(plan: &Plan) -> Self {
        let masked = |text: &String| secret_mask(plan, &History::default()).apply(text);
        let description = plan.description.as_ref().map(masked);
        Self { path: plan.source.path.clone(), description, ..Self::default() }
    }

    pub fn invalid(path: &Path, error: &InputError) -> Self {
        Self {
            path: path.to_owned(),
            was_tried: true,
            error_kind: Some(ErrorKind::Input),
            reports: vec![RunReport::from(Error::from(error)).into()],
            ..Self::default()
        }
    }

    /// Such as `a.yaml (0.02s, known bug)`.
    pub fn title(&self) -> String {
        let notes = String::from_iter(self.notes.iter().map(|note| format!(", {note}")));
        format!("{} ({}{notes})", self.path.display(), seconds(self.took))
    }

    pub fn status(&self) -> CaseStatus {
        match self.error_kind {
            Some(ErrorKind::Check) => CaseStatus::Failed,
            Some(ErrorKind::Input | ErrorKind::Program | ErrorKind::Backend) => CaseStatus::Error,
            None if self.was_tried => CaseStatus::Passed,
            None | Some(ErrorKind::Interrupted) => CaseStatus::Skipped,
        }
    }

    pub fn failures(&self) -> &[CaseReport] {
        if self.status() < CaseStatus::Skipped { &self.reports } else { &[] }
    }
}

impl From<RunReport> for CaseReport {
    fn from(report: RunReport) -> Self {
        Self { report, ..Self::default() }
    }
}

impl CaseReport {
    pub fn text(&self) -> String {
        let parts = [self.heading.clone(), self.report.to_string(), self.advice.clone()];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n")
    }
}
