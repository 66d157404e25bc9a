//! Pairs the parts of an object with those of its old self, so that an old fault can be forgiven.

use serde_json::Value;

use super::node::Identity;
use super::structural::Structural;

/// The old self of a list item. Only a list with keys has one.
pub(super) fn old_item<'a>(
    list: &Structural,
    item: &Value,
    old_list: Option<&'a Value>,
) -> Option<&'a Value> {
    let Identity::Keys(keys) = &list.identity else { return None };
    old_list?.as_array()?.iter().find(|old| keys.iter().all(|key| old.get(key) == item.get(key)))
}

/// Whether the server sees no change. It cannot pair, and so never forgives, an undeclared field.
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
