//! Reads values by their type: whether they fit it, which fields they set, and how two differ.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::field_set::{FieldSet, field_step, print_step};
use crate::schema::node::{Identity, List, Node, Object, Scalar};

/// How a value is taken apart.
pub(super) enum Parts<'a> {
    Fields(&'a Object),
    Items(&'a List),
    Whole,
}

pub(super) fn parts<'a>(node: &'a Node, value: &Value) -> Parts<'a> {
    match (node.granular_object(), node.granular_list(), value) {
        (Some(object), _, Value::Object(_) | Value::Null) => Parts::Fields(object),
        (_, Some(list), Value::Array(_) | Value::Null) => Parts::Items(list),
        _ => Parts::Whole,
    }
}

pub(super) fn entries(value: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    value.and_then(Value::as_object).into_iter().flatten()
}

pub(super) fn items(value: Option<&Value>) -> &[Value] {
    value.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Whether the value is an object or a list with something in it.
pub(super) fn has_parts(value: Option<&Value>) -> bool {
    entries(value).next().is_some() || !items(value).is_empty()
}

pub(super) fn child<'a>(object: &'a Object, key: &str) -> &'a Node {
    object.child(key).unwrap_or(&Node::Any)
}

/// The step that names an item of a set or keyed list, or why it has none.
fn try_item_step(list: &List, item: &Value) -> Result<String, String> {
    let Identity::Keys(keys) = &list.identity else {
        let kind = match item {
            Value::Array(_) => {
                return Err("not supported: associative list with lists as elements".into());
            }
            Value::Object(_) => "a map type",
            Value::Null => "an explicit null",
            _ => return Ok(format!("v:{item}")),
        };
        return Err(format!("associative list without keys has an element that's {kind}"));
    };
    if !item.is_object() {
        let kind = if item.is_null() { "a null element" } else { "non-map elements" };
        return Err(format!("associative list with keys may not have {kind}"));
    }
    let default = |key| list.item.object()?.field(key)?.default.as_ref();
    let found: Map<_, _> = (keys.iter())
        .filter_map(|key| Some((key.clone(), item.get(key).or_else(|| default(key))?.clone())))
        .collect();
    if found.is_empty() {
        let keys = format!("{keys:?}").replace(", ", " ");
        return Err(format!(
            "associative list with keys has an element that omits all key fields {keys} \
             (and doesn't have default values for any key fields)"
        ));
    }
    Ok(format!("k:{}", Value::Object(found)))
}

/// The step of an item of a list that has passed [`check`].
pub(super) fn item_step(list: &List, item: &Value) -> String {
    try_item_step(list, item).unwrap_or_else(|_| format!("v:{item}"))
}

/// Why `value` does not fit its type: for each violation, its path and a message.
pub(super) fn check(node: &Node, value: &Value, allow_duplicates: bool) -> Vec<(String, String)> {
    let violation = |message: String| vec![(String::new(), message)];
    let below = |step: &dyn Fn() -> String, node: &Node, value: &Value| {
        let violations = check(node, value, allow_duplicates).into_iter();
        violations.map(|(path, message)| (step() + &path, message)).collect::<Vec<_>>()
    };
    let mut violations = Vec::new();
    match (node, node.object(), value) {
        (Node::Any, ..) | (.., Value::Null) => {}
        (Node::Scalar(scalar), ..) => {
            return scalar_violation(*scalar, value).map(violation).unwrap_or_default();
        }
        (Node::List(list), _, Value::Array(items)) => {
            let mut seen = BTreeSet::new();
            for (index, item) in items.iter().enumerate() {
                if list.identity == Identity::None {
                    violations.extend(below(&|| format!("[{index}]"), &list.item, item));
                    continue;
                }
                let step = match try_item_step(list, item) {
                    Ok(step) => step,
                    Err(why) => {
                        return [violations, violation(format!("element {index}: {why}"))].concat();
                    }
                };
                if !allow_duplicates && !seen.insert(step.clone()) {
                    violations.extend(violation(format!(
                        "duplicate entries for key {}",
                        print_step(&step)
                    )));
                }
                violations.extend(below(&|| print_step(&step), &list.item, item));
            }
        }
        (_, Some(object), Value::Object(entries)) => {
            for (key, entry) in entries {
                let Some(node) = object.child(key) else {
                    violations.push((format!(".{key}"), "field not declared in schema".to_owned()));
                    break;
                };
                violations.extend(below(&|| format!(".{key}"), node, entry));
            }
        }
        (_, Some(object), _) if object.untyped => {}
        (_, Some(_), _) => return violation(format!("expected map, got &{{{}}}", go_print(value))),
        (_, None, _) => return violation(format!("expected list, got &{{{}}}", go_print(value))),
    }
    violations
}

fn scalar_violation(scalar: Scalar, value: &Value) -> Option<String> {
    match scalar {
        Scalar::Bool if !value.is_boolean() => {
            Some(format!("expected boolean, got &{{{}}}", go_print(value)))
        }
        Scalar::Int32 | Scalar::Int64 | Scalar::Float if !value.is_number() => {
            let found = match value {
                Value::String(_) => "string",
                Value::Bool(_) => "bool",
                Value::Array(_) => "[]interface {}",
                _ => "map[string]interface {}",
            };
            Some(format!("expected numeric (int or float), got {found}"))
        }
        Scalar::String | Scalar::Bytes if !value.is_string() => {
            Some(format!("expected string, got &value.valueUnstructured{{Value:{value}}}"))
        }
        Scalar::Time | Scalar::MicroTime | Scalar::Quantity | Scalar::IntOrString
            if value.is_object() || value.is_array() =>
        {
            Some(format!("expected any scalar, got &{{{}}}", go_print(value)))
        }
        _ => None,
    }
}

/// A value as Go's `%v` prints it.
pub(super) fn go_print(value: &Value) -> String {
    match value {
        Value::Null => "<nil>".to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(go_print).collect::<Vec<_>>().join(" "))
        }
        Value::Object(entries) => {
            let pairs = entries.iter().map(|(key, entry)| format!("{key}:{}", go_print(entry)));
            format!("map[{}]", pairs.collect::<Vec<_>>().join(" "))
        }
        _ => value.to_string(),
    }
}

fn by_step<'a>(list: &List, value: Option<&'a Value>) -> BTreeMap<String, Vec<&'a Value>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for item in items(value) {
        groups.entry(item_step(list, item)).or_default().push(item);
    }
    groups
}

/// The fields that applying `value` claims.
pub(super) fn fields(node: &Node, value: &Value) -> FieldSet {
    let mut set = FieldSet::default();
    match parts(node, value) {
        Parts::Whole => set.member = true,
        Parts::Fields(object) => {
            for (key, entry) in entries(Some(value)) {
                let mut below = fields(child(object, key), entry);
                let is_blank = entry.is_null() || entry.as_object().is_some_and(Map::is_empty);
                below.member |= is_blank || object.field(key).is_none();
                set.attach(|| field_step(key), below);
            }
        }
        Parts::Items(list) => {
            for (step, group) in by_step(list, Some(value)) {
                let mut below = match group[..] {
                    [only] => fields(&list.item, only),
                    _ => FieldSet::default(),
                };
                below.member = true;
                set.attach(|| step, below);
            }
        }
    }
    set
}

/// How one value differs from another.
#[derive(Default)]
pub(super) struct Difference {
    /// Added or modified.
    pub changed: FieldSet,
    pub removed: FieldSet,
}

impl Difference {
    fn attach(&mut self, step: impl Fn() -> String, below: Self) {
        self.changed.attach(&step, below.changed);
        self.removed.attach(&step, below.removed);
    }
}

pub(super) fn compare(node: &Node, old: Option<&Value>, new: Option<&Value>) -> Difference {
    let mut difference = Difference::default();
    if old == new {
        return difference;
    }
    // A value that changes its JSON type loses its old parts and is also modified as a whole.
    let mut is_whole = !has_parts(old) && !has_parts(new);
    let mut container = Parts::Whole;
    for value in old.into_iter().chain(new) {
        match parts(node, value) {
            Parts::Whole => is_whole = true,
            parts => container = parts,
        }
    }
    match container {
        Parts::Whole => {}
        Parts::Fields(object) => {
            let removed =
                entries(old).filter(|(key, _)| new.and_then(|new| new.get(key)).is_none());
            for (key, _) in entries(new).chain(removed) {
                let [old, new] = [old, new].map(|side| side.and_then(|side| side.get(key)));
                difference.attach(|| field_step(key), compare(child(object, key), old, new));
            }
        }
        Parts::Items(list) => {
            let mut old_groups = by_step(list, old);
            for (step, new_group) in by_step(list, new) {
                let old_group = old_groups.remove(&step).unwrap_or_default();
                difference
                    .attach(|| step.clone(), compare_items(&list.item, &old_group, &new_group));
            }
            for (step, old_group) in old_groups {
                difference.attach(|| step.clone(), compare_items(&list.item, &old_group, &[]));
            }
        }
    }
    difference.removed.member = new.is_none();
    difference.changed.member = new.is_some() && (is_whole || old.is_none());
    difference
}

/// Compares the items that share one identity. Repeated items count as one opaque value.
fn compare_items(node: &Node, old: &[&Value], new: &[&Value]) -> Difference {
    if old == new {
        return Difference::default();
    }
    let [only_old, only_new] =
        [old, new].map(|group| group.first().copied().filter(|_| group.len() == 1));
    let mut difference = compare(node, only_old, only_new);
    difference.changed.member |= new.len() > 1;
    difference.removed.member |= old.len() > 1 && new.len() <= 1;
    difference
}
