//! Lists the writes that led to a failure.

use std::collections::BTreeSet;

use serde_json::Value;

use super::rows::{Row, RowKind};
use crate::{
    api::object::{Key, Object},
    history::{Call, Change, History, Who},
};

pub(super) fn row<'a>(
    history: &History,
    change: &'a Change,
    call: Option<&Call>,
    objects: &BTreeSet<Key>,
) -> Row<'a> {
    Row {
        at: change.at,
        by: call.map(|call| call.who),
        who: history.author_name(change, call),
        what: format!("{}: {}", change.object.label(), effect(change)),
        kind: RowKind::Write,
        change: Some(change),
        weight: write_weight(objects.contains(&change.object.key)),
    }
}

fn write_weight(is_relevant: bool) -> u8 {
    1 + u8::from(is_relevant)
}

/// The writes of the run. Those to `objects` weigh more.
pub(super) fn rows<'a>(
    history: &'a History,
    authors: &'a [Option<&'a Call>],
    objects: &BTreeSet<Key>,
) -> Vec<Row<'a>> {
    let changes = notable_changes(history, authors);
    let mut rows =
        Vec::from_iter(changes.map(|(change, call)| row(history, change, call, objects)));
    rows.extend(rejected_writes(history, objects));
    rows.sort_by_key(|row| row.at);
    rows
}

/// The changes that are worth a row, with their authors.
pub(super) fn notable_changes<'a>(
    history: &'a History,
    authors: &'a [Option<&'a Call>],
) -> impl Iterator<Item = (&'a Change, Option<&'a Call>)> {
    history.changes().iter().zip(authors.iter().copied()).filter(|(change, call)| {
        history.is_tracked(&change.object)
            && call.map_or(!is_bookkeeping(change), |call| call.who != Who::Harness)
    })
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
fn rejected_writes<'a>(history: &History, objects: &BTreeSet<Key>) -> Vec<Row<'a>> {
    let mut seen = BTreeSet::new();
    let refused = history
        .calls()
        .iter()
        .rev()
        .filter(|call| call.route.verb.writes() && call.who != Who::Harness);
    let rows = refused.filter_map(|call @ Call { who, at, route, .. }| {
        let status = call.status().filter(|status| status.reason != "Conflict")?;
        let name = route.name.clone().unwrap_or_default();
        let key =
            Key { resource: route.resource.clone(), namespace: route.namespace.clone(), name };
        let label = history
            .record(&key)
            .map_or_else(|| key.label(&route.resource.plural), |record| record.last.label());
        let what = format!("{}: {} refused with {status}", label.trim_end_matches('/'), route.verb);
        let (by, who) = (Some(*who), history.name_of(*who));
        seen.insert((who.clone(), what.clone())).then(|| Row {
            at: *at,
            by,
            who,
            what,
            kind: RowKind::Refused,
            change: None,
            weight: write_weight(objects.contains(&key)),
        })
    });
    rows.collect()
}
