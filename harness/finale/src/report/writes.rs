//! Lists the writes that led to a failure.

use std::{collections::BTreeSet, time::Duration};

use serde_json::Value;

use super::seconds;
use crate::{
    api::object::{Key, Object},
    history::{Call, Change, History, Who},
};

const MOST_LINES: usize = 25;

pub(super) struct Row {
    pub at: Duration,
    pub who: String,
    pub what: String,
    /// When there are too many rows, the heavier stay.
    pub weight: u8,
}

impl Row {
    pub fn of(
        history: &History,
        change: &Change,
        call: Option<&Call>,
        objects: &BTreeSet<Key>,
    ) -> Self {
        Self {
            at: change.at,
            who: history.author_name(change, call),
            what: format!("{}: {}", change.object.label(), effect(change)),
            weight: write_weight(objects.contains(&change.object.key)),
        }
    }
}

fn write_weight(is_relevant: bool) -> u8 {
    1 + u8::from(is_relevant)
}

/// The last writes of the run. When there are too many, those to `objects` are kept first.
pub(super) fn lines(
    history: &History,
    authors: &[Option<&Call>],
    objects: &BTreeSet<Key>,
) -> Vec<String> {
    let changes = telling(history, authors);
    let mut rows =
        Vec::from_iter(changes.map(|(change, call)| Row::of(history, change, call, objects)));
    rows.extend(refusals(history, objects));
    rows.sort_by_key(|row| row.at);
    table(rows, MOST_LINES)
}

/// The changes that are worth a row, with their authors.
pub(super) fn telling<'a>(
    history: &'a History,
    authors: &'a [Option<&'a Call>],
) -> impl Iterator<Item = (&'a Change, Option<&'a Call>)> {
    history.changes.iter().zip(authors.iter().copied()).filter(|(change, call)| {
        history.is_subject(&change.object)
            && call.map_or(!is_bookkeeping(change), |call| call.who != Who::Harness)
    })
}

pub(super) fn table(rows: Vec<Row>, most: usize) -> Vec<String> {
    let total = rows.len();
    let mut by_priority = Vec::from_iter(rows.into_iter().enumerate());
    by_priority.sort_by_key(|(position, row)| (row.weight, *position));
    let mut kept = by_priority.split_off(total.saturating_sub(most));
    kept.sort_by_key(|(position, _)| *position);

    let width = kept.iter().map(|(_, row)| row.who.chars().count()).max().unwrap_or(0);
    let omitted = (total > kept.len())
        .then(|| format!("({} earlier or unrelated lines are not shown)", total - kept.len()));
    let lines = kept
        .iter()
        .map(|(_, row)| format!("{:>7}  {:width$}  {}", seconds(row.at), row.who, row.what));
    omitted.into_iter().chain(lines).collect()
}

fn effect(change: &Change) -> String {
    let (added, removed) = change.finalizers();
    let meta = &change.object.meta;
    let mut parts = Vec::new();
    match &change.before {
        None => parts.push("created".to_owned()),
        Some(before) if !before.meta.deleting() && (meta.deleting() || change.removed) => {
            parts.push("deleted".to_owned())
        }
        Some(before) if !change.removed => parts.extend(changed_fields(before, &change.object)),
        Some(_) => {}
    }
    parts.extend(added.iter().map(|name| format!("added {name}")));
    parts.extend(removed.iter().map(|name| {
        let which =
            if !change.removed && meta.has_finalizer(name) { "a duplicate of " } else { "" };
        format!("removed {which}{name}")
    }));
    parts.extend(change.removed.then(|| "gone".to_owned()));
    if parts.is_empty() { "changed metadata".to_owned() } else { parts.join(", ") }
}

/// Names only, since the values may be a Secret's.
fn changed_fields(before: &Object, after: &Object) -> Option<String> {
    let (before, after) = (before.value(), after.value());
    let names =
        [&before, &after].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
    let names = names
        .map(String::as_str)
        .filter(|name| !matches!(*name, "apiVersion" | "kind" | "metadata"));
    let mut changed: BTreeSet<_> = names.filter(|name| before[name] != after[name]).collect();
    let differs = |name: &&str| before["metadata"][name] != after["metadata"][name];
    changed.extend(["annotations", "labels", "ownerReferences"].into_iter().filter(differs));
    (!changed.is_empty()).then(|| format!("changed {}", Vec::from_iter(changed).join(" and ")))
}

/// The server reports a CRD's progress in several writes that explain nothing.
fn is_bookkeeping(change: &Change) -> bool {
    change.object.key.resource.is_crds() && !change.removed
}

/// The last of each distinct refused write. Conflicts are left out: they are how locking works.
fn refusals(history: &History, objects: &BTreeSet<Key>) -> Vec<Row> {
    let mut seen = BTreeSet::new();
    let refused = history
        .calls
        .iter()
        .rev()
        .filter(|call| call.route.verb.writes() && call.who != Who::Harness);
    let rows = refused.filter_map(|Call { who, at, route, refusal, .. }| {
        let refusal = refusal.as_ref().filter(|refusal| refusal.reason != "Conflict")?;
        let name = route.name.clone().unwrap_or_default();
        let key =
            Key { resource: route.resource.clone(), namespace: route.namespace.clone(), name };
        let label = history
            .life(&key)
            .map_or_else(|| key.label(&route.resource.plural), |life| life.last.label());
        let what =
            format!("{}: {} refused with {refusal}", label.trim_end_matches('/'), route.verb);
        let who = history.name_of(*who);
        seen.insert((who.clone(), what.clone())).then(|| Row {
            at: *at,
            who,
            what,
            weight: write_weight(objects.contains(&key)),
        })
    });
    rows.collect()
}
