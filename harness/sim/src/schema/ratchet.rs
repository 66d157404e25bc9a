//! Validation ratcheting: pairs each value with its old one, so that an invalid value is accepted
//! while it is unchanged.

use serde_json::Value;

use super::node::Identity;
use super::structural::Structural;

/// The previous value of a list item. Items can be paired only in a list with keys.
pub(super) fn old_item<'a>(
    list: &Structural,
    item: &Value,
    old_list: Option<&'a Value>,
) -> Option<&'a Value> {
    let Identity::Keys(keys) = &list.identity else { return None };
    old_list?.as_array()?.iter().find(|old| keys.iter().all(|key| old.get(key) == item.get(key)))
}

/// Whether the server sees no change. A field that the schema does not declare counts as changed.
pub(super) fn is_unchanged(schema: &Structural, new: &Value, old: Option<&Value>) -> bool {
    match (new, old) {
        (Value::Object(new), Some(Value::Object(old))) => {
            new.len() == old.len()
                && new.iter().all(|(key, entry)| {
                    schema.child(key).is_some_and(|child| is_unchanged(child, entry, old.get(key)))
                })
        }
        (Value::Array(items), Some(Value::Array(old_items)))
            if matches!(schema.identity, Identity::Keys(_)) =>
        {
            let same = |item_schema: &Structural| {
                items
                    .iter()
                    .all(|item| is_unchanged(item_schema, item, old_item(schema, item, old)))
            };
            items.len() == old_items.len() && schema.items.as_deref().is_some_and(same)
        }
        _ => Some(new) == old,
    }
}
