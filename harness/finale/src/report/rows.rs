//! The things that happened in a run, one to a row, and which of them there is room to show.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};

use super::seconds;
use crate::history::{Change, Who};

pub(super) struct Row<'a> {
    pub at: Duration,
    /// `None` for the control plane and for clients outside the scenario.
    pub by: Option<Who>,
    pub who: String,
    pub what: String,
    pub kind: RowKind,
    pub change: Option<&'a Change>,
    /// When there are too many rows, the heavier stay.
    pub weight: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum RowKind {
    Read,
    Write,
    Refused,
    /// One that lasts ends in a `Recovery`.
    Fault {
        lasts: bool,
    },
    Recovery,
}

/// The positions of the `most` heaviest rows. Among equals, the latest.
pub(super) fn kept(rows: &[Row<'_>], most: usize) -> BTreeSet<usize> {
    let mut positions = Vec::from_iter(0..rows.len());
    positions.sort_by_key(|position| rows[*position].weight);
    positions.into_iter().rev().take(most).collect()
}

pub(super) fn table(rows: &[Row<'_>], most: usize) -> Vec<String> {
    let kept = Vec::from_iter(kept(rows, most).into_iter().map(|position| &rows[position]));
    let width = kept.iter().map(|row| row.who.chars().count()).max().unwrap_or(0);
    let omitted = (rows.len() > kept.len())
        .then(|| format!("({} earlier or unrelated lines are not shown)", rows.len() - kept.len()));
    let lines = kept.iter().map(|Row { at, who, what, kind, .. }| {
        let mark =
            if matches!(kind, RowKind::Fault { .. } | RowKind::Recovery) { ">> " } else { "" };
        format!("{:>7}  {who:width$}  {mark}{what}", seconds(*at))
    });
    omitted.into_iter().chain(lines).collect()
}
