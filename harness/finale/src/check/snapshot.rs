//! The end state as text that is the same on every backend.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    api::{
        blockers::{Blockers, Wait},
        catalog::qualify,
        object::{Condition, Key, Object},
    },
    history::{History, ObjectRecord, Presence},
};

/// Fewer names than this read better in full.
const SMALLEST_GROUP: usize = 4;

pub(crate) fn render(history: &History) -> String {
    let blockers = Blockers::new(history.existing().map(Arc::as_ref));
    let names = Names::new(history);
    let decided = history.tracked().filter(|record| history.is_decided(&record.last));
    let entries = decided.map(|record| {
        let mut text = format!(": {}", state(record));
        if let Some(namespace) = record.current().filter(|object| Wait::Content.blocks(object)) {
            let mut content = blockers.awaited(namespace, Wait::Content);
            content.retain(|object| history.is_decided(object));
            let mut causes =
                group(content.iter().map(|object| (names.label(object), String::new())));
            let failures =
                namespace.conditions().into_iter().filter(Condition::is_namespace_failure);
            causes.extend(failures.map(|condition| condition.name));
            text.extend(causes.iter().map(|cause| format!("\n  blocked by {cause}")));
        }
        (names.label(&record.last), text)
    });
    let lines = group(entries);
    if lines.is_empty() { "no objects".to_owned() } else { lines.join("\n") }
}

/// Such as `deleting [a, b], recreated`.
pub(crate) fn state(record: &ObjectRecord) -> String {
    let object = &record.last;
    let mut text = match record.presence {
        Presence::Gone => "gone".to_owned(),
        Presence::Hidden => with_finalizers("hidden", &object.meta.finalizers),
        Presence::Exists => existing_state(object.meta.deleting(), &object.meta.finalizers),
    };
    if record.presence == Presence::Exists && object.key.resource.is_namespaces() {
        text += &format!(", spec.finalizers {}", sorted_list(&object.spec_finalizers()));
    }
    if record.recreated {
        text += ", recreated";
    }
    text
}

/// The state of an object that exists.
pub(crate) fn existing_state(deleting: bool, finalizers: &[String]) -> String {
    with_finalizers(if deleting { "deleting" } else { "present" }, finalizers)
}

fn with_finalizers(state: &str, finalizers: &[String]) -> String {
    if finalizers.is_empty() {
        state.to_owned()
    } else {
        format!("{state} {}", sorted_list(finalizers))
    }
}

pub(crate) fn sorted_list(names: &[String]) -> String {
    let mut names = names.to_vec();
    names.sort();
    format!("[{}]", names.join(", "))
}

/// Labels objects, with a group only where two kinds of the run share a name.
pub(crate) struct Names<'a> {
    groups: BTreeMap<&'a str, BTreeSet<&'a str>>,
    /// The stable form of each generated namespace.
    namespaces: BTreeMap<&'a str, String>,
}

impl<'a> Names<'a> {
    pub fn new(history: &'a History) -> Self {
        let mut names = Self { groups: BTreeMap::new(), namespaces: BTreeMap::new() };
        for ObjectRecord { last, .. } in history.tracked() {
            names.groups.entry(&last.kind).or_default().insert(&last.key.resource.group);
            if last.key.resource.is_namespaces() {
                names.namespaces.insert(&last.key.name, stable_name(last));
            }
        }
        names
    }

    pub fn label(&self, object: &Object) -> String {
        let resource = &object.key.resource;
        let is_shared = self.groups.get(&*object.kind).is_some_and(|groups| groups.len() > 1);
        let kind = if is_shared { qualify(&object.kind, resource) } else { object.kind.clone() };
        self.stable_key(object).label(&kind)
    }

    /// The object's key, with `*` for each generated suffix.
    pub fn stable_key(&self, object: &Object) -> Key {
        let Key { resource, namespace, .. } = &object.key;
        let namespace = namespace.as_deref().map(|name| self.stable_namespace(name));
        Key { resource: resource.clone(), namespace, name: stable_name(object) }
    }

    pub fn stable_namespace(&self, name: &str) -> String {
        self.namespaces.get(name).map_or(name, String::as_str).to_owned()
    }
}

fn stable_name(object: &Object) -> String {
    const SUFFIX: usize = 5;
    let name = &object.key.name;
    let stem = name.get(..name.len().saturating_sub(SUFFIX)).unwrap_or_default();
    // The server cuts a long prefix short to make room for the suffix.
    let generated =
        |prefix: &String| prefix == stem || (name.len() == 63 && prefix.starts_with(stem));
    if object.meta.generate_name.as_ref().is_some_and(generated) {
        format!("{stem}*")
    } else {
        name.clone()
    }
}

/// Joins each label to its text, sorted, with one line for labels that differ only in a number.
fn group(entries: impl Iterator<Item = (String, String)>) -> Vec<String> {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    entries.for_each(|entry| *counts.entry(entry).or_default() += 1);
    let mut families: BTreeMap<_, Vec<u64>> = BTreeMap::new();
    let mut lines = Vec::new();
    for ((label, text), count) in &counts {
        match split_number(label) {
            Some((head, number, tail)) if *count == 1 => {
                families.entry((head, tail, text)).or_default().push(number)
            }
            _ if *count == 1 => lines.push((label.clone(), text)),
            _ => lines.push((format!("{label} ({count} objects)"), text)),
        }
    }
    for ((head, tail, text), mut numbers) in families {
        if numbers.len() < SMALLEST_GROUP {
            lines.extend(numbers.iter().map(|number| (format!("{head}{number}{tail}"), text)));
            continue;
        }
        numbers.sort_unstable();
        let ranges = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}..{last}"),
            single => single[0].to_string(),
        });
        lines.push((format!("{head}{{{}}}{tail}", Vec::from_iter(ranges).join(",")), text));
    }
    lines.sort();
    lines.into_iter().map(|(label, text)| label + text).collect()
}

/// Splits a label around its last number, unless leading zeros would be lost.
fn split_number(label: &str) -> Option<(&str, u64, &str)> {
    let end = label.rfind(|c: char| c.is_ascii_digit())? + 1;
    let head = label[..end].trim_end_matches(|c: char| c.is_ascii_digit());
    let number: u64 = label[head.len()..end].parse().ok()?;
    (number.to_string().len() == end - head.len()).then_some((head, number, &label[end..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(entries: &[(&str, &str)]) -> Vec<String> {
        group(entries.iter().map(|(label, text)| (label.to_string(), text.to_string())))
    }

    #[test]
    fn numbered_names_with_one_state_share_a_line() {
        let entries = [
            ("a-10", "!"),
            ("a-0", "!"),
            ("a-1", "!"),
            ("a-2", "!"),
            ("a-3", "?"),
            ("a-07", "!"),
            ("b", "!"),
        ];
        assert_eq!(lines(&entries), ["a-07!", "a-3?", "a-{0..2,10}!", "b!"]);
    }

    #[test]
    fn a_few_names_stay_apart_and_generated_ones_are_counted() {
        assert_eq!(
            lines(&[("a-2", ""), ("a-1", ""), ("b-*", ""), ("b-*", "")]),
            ["a-1", "a-2", "b-* (2 objects)"]
        );
    }
}
