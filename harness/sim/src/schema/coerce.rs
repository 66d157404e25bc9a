//! Pruning and defaulting of custom resources.

use serde_json::Value;

use super::builtin::OBJECT_META;
use super::go;
use super::path::Path;
use super::structural::{Additional, RESOURCE_FIELDS, Structural};

/// Checks the metadata of the object and of each resource embedded in it.
pub(super) fn check_metadata(schema: &Structural, value: &Value) -> Result<(), String> {
    match value {
        Value::Object(entries) => entries.iter().try_for_each(|(key, entry)| {
            if schema.is_resource && key == "metadata" {
                return go::check(&OBJECT_META, entry, go::Place { owner: "", path: &Path::Root });
            }
            schema.child(key).map_or(Ok(()), |child| check_metadata(child, entry))
        }),
        Value::Array(items) => (schema.items.iter())
            .try_for_each(|item| items.iter().try_for_each(|value| check_metadata(item, value))),
        _ => Ok(()),
    }
}

/// Drops the fields that the schema does not know, and lists them.
pub(super) fn prune(
    schema: &Structural,
    keep_unknown: bool,
    value: &mut Value,
    path: &Path,
    unknown: &mut Vec<String>,
) {
    let keep_unknown = keep_unknown || schema.keeps_unknown;
    match value {
        Value::Object(entries) => entries.retain(|key, entry| {
            let path = Path::Field(path, key);
            if schema.is_resource && RESOURCE_FIELDS.contains(&key.as_str()) {
                if key == "metadata" {
                    go::normalize(&OBJECT_META, entry, &path, unknown);
                }
            } else if let Some(child) = schema.child(key) {
                prune(child, false, entry, &path, unknown);
            } else if matches!(schema.additional, Additional::Allowed(_)) {
                prune(&Structural::default(), false, entry, &path, unknown);
            } else if keep_unknown {
                go::normalize_numbers(entry);
            } else {
                unknown.push(path.to_string());
                return false;
            }
            true
        }),
        Value::Array(items) => {
            let anything = Structural::default();
            let item_schema = schema.items.as_deref().unwrap_or(&anything);
            for (index, item) in items.iter_mut().enumerate() {
                prune(item_schema, keep_unknown, item, &Path::Index(path, index), unknown);
            }
        }
        _ => go::normalize_numbers(value),
    }
}

/// Drops each null that is neither allowed nor about to be defaulted.
pub(super) fn drop_nulls(schema: &Structural, value: &mut Value) {
    match (value, &schema.items) {
        (Value::Object(entries), _) => entries.retain(|key, entry| {
            let Some(child) = schema.child(key) else { return true };
            drop_nulls(child, entry);
            !entry.is_null() || child.nullable || child.default.is_some()
        }),
        (Value::Array(items), Some(item)) => items.iter_mut().for_each(|it| drop_nulls(item, it)),
        _ => {}
    }
}

pub(super) fn apply_defaults(schema: &Structural, value: &mut Value) {
    if let Some(default) = schema.default.as_ref().filter(|_| value.is_null() && !schema.nullable) {
        value.clone_from(default);
    }
    match (value, &schema.items) {
        (Value::Object(entries), _) => {
            for (name, property) in &schema.properties {
                if let Some(default) = &property.default {
                    entries.entry(name).or_insert_with(|| default.clone());
                }
            }
            for (key, entry) in entries {
                if let Some(child) = schema.child(key) {
                    apply_defaults(child, entry);
                }
            }
        }
        (Value::Array(items), Some(item)) => {
            items.iter_mut().for_each(|it| apply_defaults(item, it));
        }
        _ => {}
    }
}
