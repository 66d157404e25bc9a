//! A run as a chart: a lane for each participant, and beside them each object's state over time.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::rows::{self, Row, RowKind};
use crate::{api::object::Key, history::Who};

const MAX_ROWS: usize = 100;
const MAX_OBJECTS: usize = 6;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Picture {
    pub lanes: Vec<String>,
    pub objects: Vec<Subject>,
    pub frames: Vec<Frame>,
    pub omitted_rows: usize,
    pub omitted_objects: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Subject {
    pub label: String,
    pub is_culprit: bool,
}

/// One thing that happened, and how each object stood after it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Frame {
    pub at: Duration,
    pub lane: usize,
    /// Of the scenario's step.
    pub line: Option<usize>,
    pub what: String,
    pub kind: RowKind,
    /// It is the last change to an object that failed a check.
    pub is_last_of_culprit: bool,
    pub states: Vec<Option<ObjectState>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ObjectState {
    pub deleting: bool,
    pub finalizers: BTreeSet<String>,
}

impl Picture {
    pub(super) fn of(rows: &[Row<'_>], culprits: &BTreeSet<Key>) -> Option<Self> {
        // What is read after the last write or fault changes nothing.
        let rows = &rows[..=rows.iter().rposition(|row| row.kind != RowKind::Read)?];
        let kept = rows::kept(rows, MAX_ROWS);
        let last_of = |key: &Key| {
            rows.iter().rposition(|row| row.change.is_some_and(|it| it.object.key == *key))
        };
        let lasts = BTreeSet::from_iter(culprits.iter().take(MAX_OBJECTS).filter_map(last_of));
        let mut subjects = subjects(rows, culprits);
        let omitted_objects = subjects.len().saturating_sub(MAX_OBJECTS);
        subjects.truncate(MAX_OBJECTS);
        let (mut lanes, mut frames) = (Vec::<String>::new(), Vec::new());
        let mut states = vec![None; subjects.len()];
        for (position, row) in rows.iter().enumerate() {
            if let Some(change) = row.change
                && let Some(index) = subjects.iter().position(|it| *it.0 == change.object.key)
            {
                let meta = &change.object.meta;
                states[index] = (!change.removed).then(|| ObjectState {
                    deleting: meta.deleting(),
                    finalizers: meta.finalizers.iter().cloned().collect(),
                });
            }
            if !kept.contains(&position) {
                continue;
            }
            let (name, line) = match row.by {
                Some(Who::Step { line }) => ("the scenario", Some(line)),
                Some(Who::Setup) => ("the scenario", None),
                _ => (row.who.as_str(), None),
            };
            let lane = lanes.iter().position(|lane| lane == name).unwrap_or(lanes.len());
            lanes.extend((lane == lanes.len()).then(|| name.to_owned()));
            let (at, what, kind, states) = (row.at, row.what.clone(), row.kind, states.clone());
            let is_last_of_culprit = lasts.contains(&position);
            frames.push(Frame { at, lane, line, what, kind, is_last_of_culprit, states });
        }
        let objects = subjects.into_iter().map(|(_, subject)| subject).collect();
        let omitted_rows = rows.len() - frames.len();
        Some(Self { lanes, objects, frames, omitted_rows, omitted_objects })
    }
}

/// The culprits, then the objects that had a finalizer, then those that were deleted.
fn subjects<'a>(rows: &[Row<'a>], culprits: &BTreeSet<Key>) -> Vec<(&'a Key, Subject)> {
    let mut ranked = BTreeMap::new();
    for (position, change) in rows.iter().filter_map(|row| row.change).enumerate() {
        let object = &change.object;
        let reasons = [
            culprits.contains(&object.key),
            !object.meta.finalizers.is_empty(),
            change.removed || object.meta.deleting(),
        ];
        if let Some(rank) = reasons.iter().position(|applies| *applies) {
            let (best, ..) = ranked.entry(&object.key).or_insert((rank, position, object));
            *best = rank.min(*best);
        }
    }
    let mut ranked = Vec::from_iter(ranked.into_values());
    ranked.sort_by_key(|(rank, position, _)| (*rank, *position));
    let subjects = ranked.into_iter().map(|(rank, _, object)| {
        (&object.key, Subject { label: object.label(), is_culprit: rank == 0 })
    });
    subjects.collect()
}
