//! The two edits that an apply makes: merging what is sent, and removing what no longer is.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::field_set::{FieldSet, field_step};
use super::typed::{self, Parts};
use crate::schema::node::{List, Node};

pub(super) fn merge(node: &Node, live: Option<&Value>, applied: &Value) -> Value {
    match (typed::parts(node, applied), live) {
        (Parts::Fields(object), Some(Value::Object(live))) if !live.is_empty() => {
            let mut merged = live.clone();
            for (key, entry) in typed::entries(Some(applied)) {
                merged.insert(key.clone(), merge(typed::child(object, key), live.get(key), entry));
            }
            merged.into()
        }
        (Parts::Items(list), Some(Value::Array(live))) if !live.is_empty() => {
            merge_items(list, live, typed::items(Some(applied))).into()
        }
        _ => applied.clone(),
    }
}

/// Applied items take the applied order, and the others stay as near their places as they can.
fn merge_items(list: &List, live: &[Value], applied: &[Value]) -> Vec<Value> {
    let steps = |items: &[Value]| items.iter().map(|item| typed::item_step(list, item)).collect();
    let (live_steps, applied_steps): (Vec<_>, Vec<_>) = (steps(live), steps(applied));
    let is_applied: BTreeSet<_> = applied_steps.iter().collect();
    // An item that the live list repeats is replaced, not merged.
    let mut live_by_step = BTreeMap::new();
    for (step, item) in live_steps.iter().zip(live) {
        live_by_step.entry(step).and_modify(|only| *only = None).or_insert(Some(item));
    }

    let mut merged = Vec::new();
    let mut shared = applied_steps.iter().filter(|step| live_by_step.contains_key(step)).peekable();
    let mut live = live_steps.iter().zip(live).peekable();
    let mut applied = applied_steps.iter().zip(applied).peekable();
    loop {
        if let Some(&(step, item)) = live.peek() {
            if !is_applied.contains(step) {
                merged.push(item.clone());
            }
            if shared.peek() != Some(&step)
                && (shared.peek().is_some() || !is_applied.contains(step))
            {
                live.next();
                continue;
            }
            // Either this is the next shared item, or it repeats one that is already merged.
            if shared.peek().is_none() || applied.peek().is_some_and(|(next, _)| *next == step) {
                live.next();
            }
        }
        match applied.next() {
            Some((step, item)) => {
                merged.push(merge(&list.item, live_by_step.get(step).copied().flatten(), item));
                shared.next_if_eq(&step);
            }
            None if live.peek().is_none() => return merged,
            None => {}
        }
    }
}

/// `value` without the members of `set`. A map or list that this empties becomes null.
pub(super) fn without(node: &Node, value: &Value, set: &FieldSet) -> Value {
    let keep = |step: &str, node: &Node, value: &Value| match set.child(step) {
        None => Some(value.clone()),
        Some(below) if below.member => None,
        Some(below) => Some(without(node, value, below)),
    };
    let rest: Value = match typed::parts(node, value) {
        Parts::Whole => return value.clone(),
        Parts::Fields(object) => typed::entries(Some(value))
            .filter_map(|(key, entry)| {
                Some((key.clone(), keep(&field_step(key), typed::child(object, key), entry)?))
            })
            .collect::<Map<_, _>>()
            .into(),
        Parts::Items(list) => (typed::items(Some(value)).iter())
            .filter_map(|item| keep(&typed::item_step(list, item), &list.item, item))
            .collect(),
    };
    if typed::has_parts(Some(&rest)) { rest } else { Value::Null }
}
