//! Strategic merge patch, with its directives.

use serde_json::{Map, Value};

use super::Error;
use super::typed::go_print;
use crate::schema::Schema;
use crate::schema::node::{Node, Strategy};

type Entries = Map<String, Value>;

const DIRECTIVE: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";
const SET_ORDER: &str = "$setElementOrder";
const DELETE_FROM: &str = "$deleteFromPrimitiveList";

/// Applies a strategic merge patch. The result has yet to be checked, pruned and defaulted.
pub fn strategic(schema: &Schema, current: &Value, patch: &Value) -> Result<Value, Error> {
    let mut merged = current.as_object().cloned().unwrap_or_default();
    match patch {
        Value::Object(patch) => merge_map(schema.root(), &mut merged, patch)?,
        Value::Null => {}
        _ => return Err(Error::BadRequest("a strategic merge patch must be an object".to_owned())),
    }
    Ok(merged.into())
}

fn bad_format(what: &str) -> Error {
    Error::BadRequest(format!("invalid patch format of {what}"))
}

fn unknown_directive(directive: &Value, map: &Entries) -> Error {
    let (directive, map) = (go_print(directive), go_print(&map.clone().into()));
    Error::Internal(format!("unknown patch type: {directive} in map: {map}"))
}

/// The type and the strategy of the value under `key`. A list gives the type of its items.
fn lookup<'a>(node: &'a Node, key: &str) -> Result<(&'a Node, Strategy), Error> {
    let Some(object) = node.object() else { return Ok((&Node::Any, Strategy::Plain)) };
    let strategy = object.field(key).map(|field| field.go.strategy).unwrap_or_default();
    match object.child(key) {
        Some(Node::List(list)) => Ok((&list.item, strategy)),
        Some(child) => Ok((child, strategy)),
        None => {
            Err(Error::Internal(format!("unable to find api field for the json field {key:?}")))
        }
    }
}

fn merge_map(node: &Node, target: &mut Entries, patch: &Entries) -> Result<(), Error> {
    if let Some(directive) = patch.get(DIRECTIVE) {
        *target = match directive.as_str() {
            Some("replace") => patch.clone(),
            Some("delete") => Entries::new(),
            _ => return Err(unknown_directive(directive, patch)),
        };
        target.remove(DIRECTIVE);
        return Ok(());
    }
    retain_keys(target, patch)?;
    let mut ordered = Vec::new();
    for (key, order) in patch {
        if let Some(rest) = key.strip_prefix(SET_ORDER) {
            let key = rest.strip_prefix('/').ok_or_else(|| bad_format("setElementOrder list"))?;
            merge_in_order(node, target, key, patch.get(key), order)?;
            ordered.push(key);
        }
    }
    for (key, value) in patch {
        if let Some(rest) = key.strip_prefix(DELETE_FROM) {
            let key = rest.strip_prefix('/').ok_or_else(|| bad_format("primitive list"))?;
            match (target.get_mut(key), value) {
                (Some(Value::Array(items)), Value::Array(unwanted)) => {
                    require_one_type(items, unwanted)?;
                    items.retain(|item| !unwanted.contains(item));
                }
                (_, Value::Null) => drop(target.remove(key)),
                _ => {}
            }
        } else if key != RETAIN_KEYS && !key.starts_with(SET_ORDER) && !ordered.contains(&&**key) {
            merge_entry(node, target, key, value)?;
        }
    }
    Ok(())
}

fn merge_entry(node: &Node, target: &mut Entries, key: &str, value: &Value) -> Result<(), Error> {
    match (target.get_mut(key), value) {
        (Some(Value::Object(entries)), Value::Object(patch)) => match lookup(node, key)? {
            (_, Strategy::Replace) => entries.clone_from(patch),
            (child, _) => merge_map(child, entries, patch)?,
        },
        (Some(Value::Array(items)), Value::Array(patch)) => {
            *items = merge_list(lookup(node, key)?, items, patch)?;
        }
        _ => match plain(value).filter(|value| !value.is_null()) {
            Some(value) => drop(target.insert(key.to_owned(), value)),
            None => drop(target.remove(key)),
        },
    }
    Ok(())
}

/// A part of a patch that has nothing to merge with: its nulls go, as does a map with a directive.
fn plain(value: &Value) -> Option<Value> {
    match value {
        Value::Object(entries) if entries.contains_key(DIRECTIVE) => None,
        Value::Object(entries) => {
            let set = entries.iter().filter(|(_, entry)| !entry.is_null());
            Some(set.filter_map(|(key, entry)| Some((key, plain(entry)?))).collect())
        }
        Value::Array(items) => Some(items.iter().filter_map(plain).collect()),
        _ => Some(value.clone()),
    }
}

fn retain_keys(target: &mut Entries, patch: &Entries) -> Result<(), Error> {
    let Some(kept) = patch.get(RETAIN_KEYS) else { return Ok(()) };
    let kept = kept.as_array().ok_or_else(|| bad_format("retainKeys"))?;
    let is_kept = |key: &String| kept.iter().any(|name| name == key);
    let is_directive =
        |key: &str| [RETAIN_KEYS, SET_ORDER, DELETE_FROM].iter().any(|it| key.starts_with(it));
    if patch.iter().any(|(key, value)| !value.is_null() && !is_directive(key) && !is_kept(key)) {
        return Err(bad_format("retainKeys"));
    }
    target.retain(|key, _| is_kept(key));
    Ok(())
}

/// The field that tells a list's items apart, or empty if they are scalars.
#[derive(Clone, Copy)]
struct MergeKey(&'static str);

impl MergeKey {
    fn of(self, item: &Value) -> Option<&Value> {
        if self.0.is_empty() { Some(item) } else { item.get(self.0) }
    }

    fn require(self, item: &Value) -> Result<&Value, Error> {
        self.of(item).ok_or_else(|| {
            let (item, key) = (go_print(item), self.0);
            Error::Internal(format!("map: {item} does not contain declared merge key: {key}"))
        })
    }

    fn position(self, list: &[Value], item: &Value) -> Option<usize> {
        list.iter().position(|other| self.of(other) == self.of(item))
    }

    /// Whether the items that `patch` keeps come in `order`.
    fn follows(self, patch: &[Value], order: &[Value]) -> bool {
        let mut remaining = order.iter();
        patch.iter().all(|edit| match edit.get(DIRECTIVE) {
            Some(directive) => directive == "delete" || remaining.len() > 0,
            None => remaining.any(|next| self.of(next) == self.of(edit)),
        })
    }

    /// The old order as the server has it after a merge. It deletes in place, and the first items
    /// that it adds then fill the gaps at the end.
    fn places(self, old: &[Value], patch: &[Value]) -> Vec<Value> {
        let (deleted, edits): (Vec<_>, Vec<_>) =
            patch.iter().cloned().partition(|item| item.get(DIRECTIVE).is_some());
        let kept = old.iter().filter(|item| self.position(&deleted, item).is_none());
        let mut places: Vec<_> = kept.cloned().collect();
        for edit in edits {
            if places.len() < old.len() && self.position(&places, &edit).is_none() {
                places.push(edit);
            }
        }
        places
    }

    /// The server's insertion sort. An item missing from `old` compares as less than any other, and
    /// any other as less than it.
    fn in_old_order(self, items: Vec<Value>, old: &[Value]) -> Vec<Value> {
        let mut sorted: Vec<(Option<usize>, Value)> = Vec::new();
        for item in items {
            let place = self.position(old, &item);
            let stop = sorted.iter().rposition(|(other, _)| other.is_some() && *other <= place);
            sorted.insert(stop.map_or(0, |index| index + 1), (place, item));
        }
        sorted.into_iter().map(|(_, item)| item).collect()
    }

    /// Puts the items that `wanted` names in its order, and weaves in the others by their old
    /// places. An item that is new goes before them.
    fn arrange(self, merged: Vec<Value>, wanted: &[Value], old: &[Value]) -> Vec<Value> {
        let (mut named, others): (Vec<_>, Vec<_>) =
            merged.into_iter().partition(|item| self.position(wanted, item).is_some());
        named.sort_by_cached_key(|item| self.position(wanted, item));
        let mut others = self.in_old_order(others, old).into_iter().peekable();
        let mut arranged = Vec::new();
        for item in named {
            let place = self.position(old, &item);
            let was_earlier =
                |other: &Value| self.position(old, other).is_some_and(|at| Some(at) < place);
            arranged.extend(std::iter::from_fn(|| others.next_if(was_earlier)));
            arranged.push(item);
        }
        arranged.extend(others);
        arranged
    }
}

fn require_one_type(old: &[Value], patch: &[Value]) -> Result<(), Error> {
    let mut items = old.iter().chain(patch);
    let Some(first) = items.next() else { return Ok(()) };
    if first.is_array() {
        return Err(Error::Unprocessable("lists of lists are not supported".to_owned()));
    }
    if items.any(|item| std::mem::discriminant(item) != std::mem::discriminant(first)) {
        let lists = go_print(&Value::from(vec![old, patch]));
        return Err(Error::Internal(format!("list element types are not identical: {lists}")));
    }
    Ok(())
}

fn merge_list(
    (item_node, strategy): (&Node, Strategy),
    old: &[Value],
    patch: &[Value],
) -> Result<Vec<Value>, Error> {
    let Strategy::Merge(key) = strategy else { return Ok(patch.to_vec()) };
    require_one_type(old, patch)?;
    let key = MergeKey(key);
    if key.0.is_empty() {
        let mut merged = [old, patch].concat();
        remove_repeats(&mut merged);
        // With nothing to add the server works in place, and so forgets the old order.
        return Ok(if patch.is_empty() { merged } else { key.arrange(merged, patch, old) });
    }

    let (mut kept, mut edits, mut replace) = (old.to_vec(), Vec::new(), false);
    for item in patch {
        match item.as_object().and_then(|entries| Some((entries.get(DIRECTIVE)?, entries))) {
            None => edits.push(item.clone()),
            Some((directive, _)) if directive == "delete" => {
                let unwanted = key.require(item)?;
                kept.retain(|item| key.of(item) != Some(unwanted));
            }
            Some((directive, _)) if directive == "replace" => replace = true,
            Some((directive, _)) if directive == "merge" => {
                return Err(Error::Internal(
                    "merging lists cannot yet be specified in the patch".into(),
                ));
            }
            Some((directive, entries)) => return Err(unknown_directive(directive, entries)),
        }
    }
    edits.iter().try_for_each(|edit| key.require(edit).map(drop))?;
    if replace {
        return Ok(edits);
    }
    let mut merged = kept.clone();
    for edit in &edits {
        match (key.position(&merged, edit).map(|index| &mut merged[index]), edit) {
            (Some(Value::Object(item)), Value::Object(edit)) => merge_map(item_node, item, edit)?,
            _ => merged.push(edit.clone()),
        }
    }
    Ok(key.arrange(merged, &edits, &kept))
}

/// As on the server, a duplicate is removed by moving the last item into its place.
fn remove_repeats(items: &mut Vec<Value>) {
    let mut first = 0;
    while first < items.len() {
        match items[first + 1..].iter().position(|other| *other == items[first]) {
            Some(offset) => drop(items.swap_remove(first + 1 + offset)),
            None => first += 1,
        }
    }
}

fn merge_in_order(
    node: &Node,
    target: &mut Entries,
    name: &str,
    patch: Option<&Value>,
    order: &Value,
) -> Result<(), Error> {
    fn list(value: &Value) -> Result<&[Value], Error> {
        let go_type = match value {
            Value::Null => "%!s(<nil>)",
            Value::Bool(_) => "bool",
            Value::Number(number) if number.is_i64() => "int64",
            Value::Number(_) => "float64",
            Value::String(_) => "string",
            _ => "map[string]interface {}",
        };
        let not_a_list =
            || Error::Internal(format!("expected a []interface {{}}, but received a {go_type}"));
        value.as_array().map(Vec::as_slice).ok_or_else(not_a_list)
    }
    let order = list(order)?;
    let (old, patch) = (target.get(name).map(list).transpose()?, patch.map(list).transpose()?);
    let field = lookup(node, name)?;
    let key = MergeKey(if let Strategy::Merge(key) = field.1 { key } else { "" });
    order.iter().try_for_each(|item| key.require(item).map(drop))?;

    if !order.is_empty() && !key.follows(patch.unwrap_or_default(), order) {
        let [patch, order] = [patch.unwrap_or_default(), order].map(|it| go_print(&it.into()));
        return Err(Error::Internal(format!(
            "The order in patch list:\n{patch}\n doesn't match {SET_ORDER} list:\n{order}\n"
        )));
    }
    let merged = match (old, patch) {
        (None, None) => return Ok(()),
        (Some(old), None) => old.to_vec(),
        (None, Some(patch)) => patch.iter().filter_map(plain).collect(),
        (Some(old), Some(patch)) => merge_list(field, old, patch)?,
    };
    if old.into_iter().chain(patch).all(<[Value]>::is_empty) {
        return Err(Error::Internal("no elements in any of the given slices".to_owned()));
    }
    let places = key.places(old.unwrap_or_default(), patch.unwrap_or_default());
    let arranged = key.arrange(merged, order, &places);
    target.insert(name.to_owned(), arranged.into());
    Ok(())
}
