//! Judges one expectation against the current objects.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{snapshot, subset};
use crate::{
    api::{
        object::{Object, SERVER_FIELDS},
        route::Resource,
    },
    error::Mismatch,
    history::{History, ObjectRecord, Presence},
    plan::Expectation,
    scenario::{
        expectation::{EventPattern, Existence},
        reference::Target,
    },
    secrets,
    util::spelling,
};

/// Expected, then actual.
type Gap = (String, String);

pub(crate) fn mismatches(
    expectation: &Expectation,
    target: &Target,
    members: Vec<&ObjectRecord>,
    history: &History,
) -> Vec<Mismatch> {
    let existing = Vec::from_iter(members.iter().filter_map(|record| record.current()));
    let mismatch = |record: Option<&ObjectRecord>, (expected, actual): Gap| Mismatch {
        place: expectation.place.clone(),
        label: record.map_or_else(|| target.label(), |record| record.last.label()),
        key: record.map(|record| record.last.key.clone()),
        state: record.map(snapshot::state).unwrap_or_default(),
        lacks_event: false,
        expected,
        actual,
    };
    let mut found = Vec::new();
    let is_met =
        |count: usize| [count, count.saturating_mul(expectation.scale)].contains(&existing.len());
    if let Some(count) = expectation.count.filter(|count| !is_met(*count)) {
        let some = Vec::from_iter(existing.iter().take(3).map(|object| object.label())).join(", ");
        let which = if some.is_empty() { some } else { format!(", such as {some}") };
        found.push(mismatch(
            None,
            (format!("count {count}"), format!("count {}{which}", existing.len())),
        ));
    }
    let about_events = !expectation.events.is_empty() || !expectation.no_events.is_empty();
    if members.is_empty()
        && (about_events
            || matches!(expectation.existence, Some(Existence::Gone | Existence::Present)))
    {
        found.push(mismatch(None, (describe(expectation), never_existed(target, history))));
    }
    let events = if about_events { events_by_uid(history) } else { BTreeMap::new() };
    for record in members {
        let gaps = match (expectation.existence, record.current()) {
            (Some(Existence::Present), Some(object)) => inspect(expectation, record, object),
            // A count says how many members may have gone.
            (Some(Existence::Present), None) if expectation.count.is_some() => Vec::new(),
            (Some(Existence::Gone), None) if record.presence == Presence::Gone => Vec::new(),
            (Some(Existence::Present | Existence::Gone), _)
            | (Some(Existence::Absent), Some(_)) => {
                vec![(describe(expectation), snapshot::state(record))]
            }
            _ => Vec::new(),
        };
        found.extend(gaps.into_iter().map(|gap| mismatch(Some(record), gap)));
        let events = events.get(&record.last.meta.uid).map_or(&[][..], Vec::as_slice);
        for (gap, lacks_event) in event_gaps(expectation, events) {
            found.push(Mismatch { lacks_event, ..mismatch(Some(record), gap) });
        }
    }
    found
}

fn describe(expectation: &Expectation) -> String {
    let state = match (expectation.existence, expectation.deleting) {
        (Some(Existence::Gone), _) => "gone",
        (Some(Existence::Absent), _) => "absent",
        (None, _) => "an object with these events",
        (_, Some(true)) => "deleting",
        (_, Some(false)) => "present, not deleting",
        (_, None) => "present",
    };
    match &expectation.finalizers {
        Some(finalizers) if finalizers.is_empty() => format!("{state}, no finalizers"),
        Some(finalizers) => format!("{state} {}", snapshot::sorted_list(finalizers)),
        None => state.to_owned(),
    }
}

fn never_existed(target: &Target, history: &History) -> String {
    let known = history.records_of(&target.kind.resource).map(|record| record.last.label());
    let hint = target.single().and_then(|_| spelling::suggestion(&target.label(), known));
    format!("no such object ever existed{}", hint.unwrap_or_default())
}

fn inspect(expectation: &Expectation, record: &ObjectRecord, object: &Object) -> Vec<Gap> {
    let mut gaps = Vec::new();
    let sorted = |names: &Vec<String>| {
        let mut names = names.clone();
        names.sort();
        names
    };
    if expectation.deleting.is_some_and(|deleting| deleting != object.meta.deleting())
        || expectation
            .finalizers
            .as_ref()
            .is_some_and(|names| sorted(names) != sorted(&object.meta.finalizers))
    {
        gaps.push((describe(expectation), snapshot::state(record)));
    }
    if let Some(pattern) = &expectation.matches {
        let show = |path: &str, value: &Value| match value {
            Value::Null => format!("no {path}"),
            value => format!("{path}: {value}"),
        };
        let value = object.value();
        for subset::Difference { path, expected, actual } in
            subset::differences(pattern, &value, "")
        {
            let is_hidden = object.key.resource.is_secrets() && secrets::may_hold_values(&path);
            let masked = |value: &Value, stand_in: &str| match is_hidden && !value.is_null() {
                true => format!("{path}: {stand_in}"),
                false => show(&path, value),
            };
            gaps.push((masked(expected, "(a Secret's value)"), masked(actual, "(another value)")));
        }
    }
    if let Some(cel) = &expectation.cel {
        let is_secret = object.key.resource.is_secrets() && secrets::may_quote_values(&cel.text);
        let text = if is_secret { "(an expression about a Secret's values)" } else { &cel.text };
        match cel.is_true(&[("object".to_owned(), object.value())]) {
            Ok(true) => {}
            Ok(false) => gaps.push((text.to_owned(), format!("false for {}", outline(object)))),
            Err(cause) => gaps.push((text.to_owned(), cause.to_string())),
        }
    }
    gaps
}

/// The object without its bookkeeping, cut to a readable length.
fn outline(object: &Object) -> String {
    const LONGEST: usize = 1000;
    if object.key.resource.is_secrets() {
        return "this Secret".to_owned();
    }
    let mut value = object.value();
    if let Some(metadata) = value["metadata"].as_object_mut() {
        metadata.retain(|field, _| !SERVER_FIELDS.contains(&field.as_str()));
    }
    let text = value.to_string();
    if text.len() > LONGEST {
        format!("{}...", &text[..text.floor_char_boundary(LONGEST)])
    } else {
        text
    }
}

/// By uid, so that an event of an earlier object of the same name does not count.
fn events_by_uid(history: &History) -> BTreeMap<String, Vec<Value>> {
    let mut events: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for event in history.records_of(&Resource::events()).map(|record| record.last.value()) {
        let about = &event["involvedObject"];
        let uid = about["uid"].as_str().map(str::to_owned).or_else(|| {
            let named = |record: &&ObjectRecord| {
                let object = &record.last;
                about["kind"] == *object.kind
                    && about["name"] == *object.key.name
                    && about["namespace"].as_str() == object.key.namespace.as_deref()
            };
            history.tracked().find(named).map(|record| record.last.meta.uid.clone())
        });
        events.entry(uid.unwrap_or_default()).or_default().push(event);
    }
    events
}

/// Each gap, and whether it is an event that is missing.
fn event_gaps(expectation: &Expectation, events: &[Value]) -> Vec<(Gap, bool)> {
    let text = |event: &Value, field: &str| event[field].as_str().unwrap_or_default().to_owned();
    let was_recorded = |pattern: &EventPattern| {
        events.iter().any(|event| {
            event["reason"] == *pattern.reason
                && pattern.severity.is_none_or(|severity| event["type"] == format!("{severity:?}"))
                && pattern.message.as_ref().is_none_or(|part| text(event, "message").contains(part))
        })
    };
    let gap = |article: &str, pattern: &EventPattern| {
        let severity =
            pattern.severity.map(|severity| format!("{severity:?} ")).unwrap_or_default();
        let message =
            pattern.message.as_ref().map(|part| format!(" saying {part:?}")).unwrap_or_default();
        let all = events.iter().map(|event| {
            format!(
                "{} {} {:?}",
                text(event, "type"),
                text(event, "reason"),
                text(event, "message")
            )
        });
        let all = Vec::from_iter(all.collect::<std::collections::BTreeSet<_>>()).join(", ");
        let actual = if all.is_empty() { "no events".to_owned() } else { format!("events {all}") };
        (format!("{article}event {severity}{}{message}", pattern.reason), actual)
    };
    let missing = expectation
        .events
        .iter()
        .filter(|pattern| !was_recorded(pattern))
        .map(|pattern| (gap("", pattern), true));
    let unwanted = expectation
        .no_events
        .iter()
        .filter(|pattern| was_recorded(pattern))
        .map(|pattern| (gap("no ", pattern), false));
    missing.chain(unwanted).collect()
}
