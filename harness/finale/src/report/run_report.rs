//! The report of one run, in parts that each output format lays out.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};

use super::{
    MAX_MISMATCHES, blocked, participants, picture::Picture, rows, seconds, secret_mask, timeline,
    writes,
};
use crate::{
    api::object::Key,
    error::{Check, ErrorKind, Failure, Mismatch},
    history::Run,
    input::{InputError, Place},
    plan::Plan,
};

const MAX_WRITES: usize = 25;
const MAX_MESSAGES: usize = 50;

/// No part of it holds a Secret's value.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct RunReport {
    /// Empty for a run that passed.
    pub error: Error,
    /// Who did what, as text. The picture shows the same.
    pub events: Section,
    pub picture: Option<Picture>,
    pub notes: Vec<Section>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Error {
    /// The first thing that is wrong, without the snippet.
    pub summary: String,
    pub check: Option<String>,
    /// The file and the line.
    pub place: Option<(String, usize)>,
    pub text: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Section {
    pub title: String,
    pub lines: Vec<String>,
}

impl Error {
    pub fn new(summary: impl fmt::Display, place: Option<&Place>) -> Self {
        let summary = summary.to_string();
        Self {
            text: place.map_or_else(|| format!("error: {summary}"), |it| it.annotate(&summary)),
            place: place.map(|it| (it.path().display().to_string(), it.line)),
            check: None,
            summary,
        }
    }

    pub fn of_check(self, check: &str) -> Self {
        Self { check: Some(check.to_owned()), ..self }
    }

    pub fn and(self, more: &str) -> Self {
        Self { text: self.text + more, ..self }
    }
}

impl From<&InputError> for Error {
    fn from(error: &InputError) -> Self {
        Self::new(&error.message, error.place.as_ref())
    }
}

impl From<&Failure> for Error {
    fn from(failure: &Failure) -> Self {
        let place = failure.place.as_ref().or(failure.manifest.as_ref());
        let mut error = Self::new(&failure.summary, place);
        if let Some(manifest) = failure.manifest.as_ref().filter(|_| failure.place.is_some()) {
            error.text += &format!("\n  while applying the object at {manifest}");
        }
        if let Some(Mismatch { label, expected, actual, .. }) = failure.mismatches.first() {
            error.summary += &format!(": {label}: expected {expected}; actual {actual}");
        }
        for Mismatch { place, label, expected, actual, .. } in
            failure.mismatches.iter().take(MAX_MISMATCHES)
        {
            let line = place.line;
            error.text +=
                &format!("\n\n{label} (line {line})\n  expected: {expected}\n  actual:   {actual}");
        }
        if let Some(more @ 1..) = failure.mismatches.len().checked_sub(MAX_MISMATCHES) {
            error.text += &format!("\n\n... and {more} more");
        }
        if failure.error_kind != ErrorKind::Check {
            return error;
        }
        if matches!(failure.check, Check::OwnFinalizers | Check::SeenUid) {
            error.text += &format!("\n  This breaks the invariant {}.", failure.check.name());
        }
        error.of_check(failure.check.name())
    }
}

/// The report of a run that never began.
impl From<Error> for RunReport {
    fn from(error: Error) -> Self {
        Self { error, ..Self::default() }
    }
}

impl RunReport {
    /// For a run whose process ended. `how` follows the words "the run".
    pub fn of_lost_run(how: &str) -> Self {
        Error::new(format!("the run {how}"), None).of_check(Check::KeepsRunning.name()).into()
    }

    /// If there are too many rows to show, those about `culprits` are kept first.
    pub fn new(plan: &Plan, run: &Run, error: Error, culprits: &BTreeSet<Key>) -> Self {
        let history = &run.history;
        let (authors, secrets) = (history.authors(), secret_mask(plan, history));
        let (title, mut rows, most) = match history.timeline() {
            Some(all) => {
                ("What happened", timeline::rows(run, all, &authors, culprits), MAX_MESSAGES)
            }
            None => ("Writes that led here", writes::rows(history, &authors, culprits), MAX_WRITES),
        };
        rows.iter_mut().for_each(|row| row.what = secrets.apply(&row.what));
        let waited = format!("Left deleting, {} after the last change", seconds(run.quiet_for));
        let notes = [
            (waited, blocked::lines(run, &authors)),
            ("Actors that keep trying".to_owned(), participants::retries(run)),
            ("Denied by RBAC".to_owned(), participants::denials(history)),
        ];
        let notes = notes.into_iter().chain(participants::outputs(run, &secrets));
        let notes = notes.filter(|(_, lines)| !lines.is_empty()).map(|(title, lines)| Section {
            title,
            lines: lines.iter().map(|line| secrets.apply(line)).collect(),
        });
        let (summary, text) = (secrets.apply(&error.summary), secrets.apply(&error.text));
        Self {
            error: Error { summary, text, ..error },
            events: Section { title: title.to_owned(), lines: rows::table(&rows, most) },
            picture: Picture::of(&rows, culprits),
            notes: notes.collect(),
        }
    }
}

impl fmt::Display for RunReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.error.text)?;
        let mut filled = [&self.events].into_iter().chain(&self.notes);
        filled.try_for_each(|Section { title, lines }| match lines.as_slice() {
            [] => Ok(()),
            lines => write!(f, "\n\n{title}:\n  {}", lines.join("\n  ")),
        })
    }
}
