//! Lists a run with faults in order: who read what, who wrote what, and what the faults did.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    rows::{Row, RowKind},
    writes,
};
use crate::{
    api::{
        object::{Head, Key, Meta, WatchEvent},
        route::{Route, Verb},
    },
    check::snapshot::existing_state,
    history::{Call, FaultAction, FaultEvent, Message, Run, Timeline, Who},
    scenario::fault::Effect,
};

const MAX_ITEMS: usize = 3;

/// Within one position of the timeline, in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    ControlPlane,
    FaultEvent,
    Message,
}

pub(super) fn rows<'a>(
    run: &'a Run,
    timeline: &Timeline,
    authors: &'a [Option<&'a Call>],
    objects: &BTreeSet<Key>,
) -> Vec<Row<'a>> {
    let history = &run.history;
    let mut rows = Vec::new();
    let mut changes = Vec::from_iter(writes::notable_changes(history, authors));
    changes.sort_by_key(|(change, _)| change.revision);
    // A late reply must not put a write behind one that the server made after it.
    let mut latest = (usize::MAX, Rank::Message);
    for (change, call) in changes.into_iter().rev() {
        let by_time = || timeline.messages.partition_point(|message| message.at < change.at);
        latest = latest.min(match call.and_then(|call| call.reply.as_ref()?.position) {
            Some(position) => (position, Rank::Message),
            None => (by_time(), Rank::ControlPlane),
        });
        rows.push((latest, writes::row(history, change, call, objects)));
    }
    rows.reverse();
    // Reads matter from the first fault on, or with none, in the last step that wrote.
    let last_write = || timeline.messages.iter().rfind(|message| message.route.verb.writes());
    let from = timeline.fault_events.first().map(|event| &event.on).or_else(last_write);
    let from = from.and_then(|message| message.phase);
    let mut last_text = BTreeMap::new();
    for (position, message) in timeline.messages.iter().enumerate() {
        let Some(what) = describe(run, message).filter(|_| message.phase >= from) else { continue };
        let who = history.name_of(message.who);
        let topic = (who.clone(), message.route.verb, label(run, &message.route));
        if last_text.insert(topic, what.clone()).as_ref() != Some(&what) {
            let weight = u8::from(objects.iter().any(|key| is_about(&message.route, key)));
            let kind = if message.route.verb.writes() { RowKind::Refused } else { RowKind::Read };
            let row = Row {
                at: message.at,
                by: Some(message.who),
                who,
                what,
                kind,
                change: None,
                weight,
            };
            rows.push(((position, Rank::Message), row));
        }
    }
    let mut seen = BTreeSet::new();
    for event in &timeline.fault_events {
        let (who, what) = (history.name_of(event.on.who), describe_fault(run, event));
        if seen.insert((who.clone(), what.clone(), event.on.phase)) {
            let kind = match event.action {
                FaultAction::Injected { effect, .. } => RowKind::Fault {
                    lasts: matches!(effect, Effect::Hold | Effect::Lag | Effect::Crash),
                },
                FaultAction::Released | FaultAction::Restarted => RowKind::Recovery,
            };
            let (at, by) = (event.at, Some(event.on.who));
            let row = Row { at, by, who, what, kind, change: None, weight: u8::MAX };
            rows.push(((event.position, Rank::FaultEvent), row));
        }
    }
    rows.sort_by_key(|(place, _)| *place);
    rows.into_iter().map(|(_, row)| row).collect()
}

fn is_about(route: &Route, key: &Key) -> bool {
    route.resource == key.resource && route.name.as_ref().is_none_or(|name| *name == key.name)
}

/// A read, or a write that was refused. The other writes are listed as changes.
fn describe(run: &Run, message: &Message) -> Option<String> {
    let Message { who, route, body, code, .. } = message;
    let is_own_read = matches!(who, Who::Step { .. }) && !route.verb.writes();
    if route.resource.is_events() || *code == 0 || is_own_read {
        return None;
    }
    let head = || serde_json::from_slice::<Head>(body).unwrap_or_default();
    let label = label(run, route);
    Some(match (route.verb, code) {
        (Verb::Get, 404) => format!("reads {label}: absent"),
        (verb, 400..) => format!("{label}: {verb} refused with {code}"),
        (Verb::Get, _) => format!("reads {label}: {}", state(&head().metadata)),
        (Verb::List, _) => format!("lists {label}: {}", items(&head().items.unwrap_or_default())),
        (Verb::See, _) => {
            let event = serde_json::from_slice::<WatchEvent<Head>>(body).ok()?;
            let is_gone = event.change == "DELETED";
            let state = if is_gone { "gone".to_owned() } else { state(&event.object.metadata) };
            format!("sees {label}: {state}")
        }
        _ => return None,
    })
}

fn state(meta: &Meta) -> String {
    existing_state(meta.deleting(), &meta.finalizers)
}

fn items(items: &[Head]) -> String {
    let each = |item: &Head| format!("{} {}", item.metadata.name, state(&item.metadata));
    let mut shown = Vec::from_iter(items.iter().take(MAX_ITEMS).map(each));
    if items.len() > MAX_ITEMS {
        shown.push(format!("{} more", items.len() - MAX_ITEMS));
    }
    if shown.is_empty() { "none".to_owned() } else { shown.join("; ") }
}

fn label(run: &Run, route: &Route) -> String {
    run.catalog.address(route).unwrap_or_else(|| route.resource.to_string())
}

fn describe_fault(run: &Run, FaultEvent { action, on, .. }: &FaultEvent) -> String {
    let label = label(run, &on.route);
    let subject = match (on.who, on.route.verb) {
        (Who::BuiltIn(_), _) => format!("its step on {label}"),
        (_, Verb::See) => format!("an event of {label}"),
        (_, verb) => format!("its {verb} of {label}"),
    };
    let FaultAction::Injected { effect, after, code } = *action else {
        return match (action, on.route.verb) {
            (FaultAction::Restarted, _) => "starts again".to_owned(),
            (_, Verb::See) => format!("its watch catches up, from {subject}"),
            _ => format!("{subject} is released"),
        };
    };
    match (effect, after) {
        (Effect::Hold, false) => format!("{subject} is held"),
        (Effect::Hold, true) => format!("the reply to {subject} is held"),
        (Effect::Lag, _) => format!("its watch falls behind, at {subject}"),
        (Effect::Fail, false) => format!("{subject} fails with {code}"),
        (Effect::Fail, true) => format!("{subject} takes effect, but is answered with {code}"),
        (Effect::Crash, false) => format!("crashes before {subject}"),
        (Effect::Crash, true) => format!("crashes after {subject}"),
        (Effect::Drop, _) => format!("its watch is dropped, at {subject}"),
        (Effect::Expire, _) => format!("its watch expires, at {subject}"),
        (Effect::Replay, _) => format!("{subject} is answered from the past"),
    }
}
