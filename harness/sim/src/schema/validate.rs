//! OpenAPI validation of a custom resource.

use serde_json::{Map, Value};

use super::node::Identity;
use super::path::Path;
use super::structural::{Additional, Bounds, Limits, Structural};
use super::{Violation, formats, ratchet};

type Found = Vec<Violation>;

/// Checks `value` against every keyword but the CEL rules and the list types.
pub(super) fn keywords(
    schema: &Structural,
    value: &Value,
    old: Option<&Value>,
    path: &Path,
    found: &mut Found,
) {
    if ratchet::is_unchanged(schema, value, old) {
        return;
    }
    check_type(schema, value, path, found);
    if let Some(limits) = &schema.limits {
        if !value.is_null() {
            check_alternatives(limits, value, path, found);
        }
        match value {
            Value::String(text) => check_string(limits, text, path, found),
            Value::Number(_) => check_number(limits, value, path, found),
            _ => {}
        }
    }
    match value {
        Value::String(text) if !schema.format.is_empty() => check_format(schema, text, path, found),
        Value::Array(items) => {
            if let Some(item_schema) = &schema.items {
                for (index, item) in items.iter().enumerate() {
                    let old = ratchet::old_item(schema, item, old);
                    keywords(item_schema, item, old, &Path::Index(path, index), found);
                }
            }
            if let Some(limits) = &schema.limits {
                check_count(&limits.items, items.len(), "items", path, found);
            }
        }
        _ => {}
    }
    if let Some(limits) = &schema.limits
        && !limits.choices.is_empty()
        && !limits.choices.contains(value)
    {
        let print = |choice: &Value| choice.as_str().map_or(choice.to_string(), str::to_owned);
        let choices: Vec<_> = limits.choices.iter().map(print).collect();
        found.push(Violation::unsupported(path, value, &choices));
    }
    if let Value::Object(entries) = value {
        check_object(schema, entries, old, path, found);
    }
}

/// As [`keywords`], for a value that the server checks apart from what holds it. Its `path` starts
/// each field, and is missing from each message.
pub(super) fn on_its_own(
    schema: &Structural,
    value: &Value,
    old: Option<&Value>,
    path: &str,
) -> Found {
    let mut found = Found::new();
    keywords(schema, value, old, &Path::Root, &mut found);
    for Violation { field, .. } in &mut found {
        *field =
            if *field == Path::Root.field() { path.to_owned() } else { format!("{path}.{field}") };
    }
    found
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_i64() => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn wrong_type(path: &Path, wanted: &str, actual: &str) -> Violation {
    let detail = format!("{path} in body must be of type {wanted}: {actual:?}");
    Violation::wrong_type(path, format_args!("{actual:?}"), &detail)
}

fn check_type(schema: &Structural, value: &Value, path: &Path, found: &mut Found) {
    let wanted = if schema.int_or_string { "integer,string" } else { &schema.kind };
    let actual = type_of(value);
    let fits = wanted.is_empty()
        || wanted.split(',').any(|kind| kind == actual)
        || (wanted == "number" && actual == "integer")
        || (value.is_null() && schema.nullable);
    if !fits {
        found.push(wrong_type(path, wanted, actual));
    }
}

/// A violation with no field path, which the server reports on the whole object.
fn pathless(detail: &str) -> Violation {
    Violation::invalid(&Path::Root, "\"\"", detail)
}

fn invalid(path: &Path, value: impl std::fmt::Display, should: &str) -> Violation {
    Violation::invalid(path, value, &format!("{path} in body should {should}"))
}

fn check_format(schema: &Structural, text: &str, path: &Path, found: &mut Found) {
    match formats::matches(&schema.format, text) {
        Some(true) => {}
        Some(false) => found.push(wrong_type(path, &schema.format, text)),
        None => found.push(Violation::unmodelled(path, format!("the format {}", schema.format))),
    }
}

/// Only the first violation of a string is reported.
fn check_string(limits: &Limits, text: &str, path: &Path, found: &mut Found) {
    let length = text.chars().count() as u64;
    if let Some(max) = limits.length.max.filter(|max| length > *max) {
        let detail = format!("may not be more than {max} byte{}", if max == 1 { "" } else { "s" });
        found.push(Violation::new(path, "FieldValueTooLong", "Too long", &detail));
    } else if let Some(min) = limits.length.min.filter(|min| length < *min) {
        found.push(invalid(path, Value::from(text), &format!("be at least {min} chars long")));
    } else if let Some(pattern) = &limits.pattern {
        match pattern.regex().map(|regex| regex.is_match(text)) {
            Some(true) => {}
            Some(false) => {
                found.push(invalid(path, Value::from(text), &format!("match '{}'", pattern.text)));
            }
            None => {
                found.push(Violation::unmodelled(path, format!("the pattern {}", pattern.text)))
            }
        }
    }
}

fn check_number(limits: &Limits, value: &Value, path: &Path, found: &mut Found) {
    let number = value.as_f64().unwrap_or_default();
    if let Some(factor) = limits.multiple_of {
        let times = number / factor;
        if (times - times.round()).abs() > 1e-9 * times.abs() {
            found.push(invalid(path, value, &format!("be a multiple of {factor}")));
        }
    }
    for (limit, sign, side) in [(limits.minimum, 1.0, "greater"), (limits.maximum, -1.0, "less")] {
        let Some((limit, exclusive)) = limit else { continue };
        // An integer is compared with the whole part of its limit.
        let limit = if value.is_i64() { limit.trunc() } else { limit };
        let margin = (number - limit) * sign;
        if margin < 0.0 || (exclusive && margin == 0.0) {
            let or_equal = if exclusive { "" } else { " or equal to" };
            found.push(invalid(path, value, &format!("be {side} than{or_equal} {limit}")));
        }
    }
}

/// Returns whether the count is within its bounds.
fn check_count(bounds: &Bounds, count: usize, noun: &str, path: &Path, found: &mut Found) -> bool {
    if let Some(min) = bounds.min.filter(|min| (count as u64) < *min) {
        found.push(invalid(path, count, &format!("have at least {min} {noun}")));
    } else if let Some(max) = bounds.max.filter(|max| count as u64 > *max) {
        let detail =
            format!("{count}: must have at most {max} item{}", if max == 1 { "" } else { "s" });
        found.push(Violation::new(path, "FieldValueTooMany", "Too many", &detail));
    } else {
        return true;
    }
    false
}

fn check_object(
    schema: &Structural,
    entries: &Map<String, Value>,
    old: Option<&Value>,
    path: &Path,
    found: &mut Found,
) {
    if let Some(limits) = &schema.limits {
        check_count(&limits.properties, entries.len(), "properties", path, found);
    }
    for (key, entry) in entries {
        if let Some(child) = schema.child(key) {
            keywords(
                child,
                entry,
                old.and_then(|old| old.get(key)),
                &Path::Field(path, key),
                found,
            );
        } else if matches!(schema.additional, Additional::Allowed(false)) {
            let detail = format!("{path}.{key} in body is a forbidden property");
            found.push(Violation::invalid(path, format_args!("{key:?}"), &detail));
        }
    }
    let required = schema.limits.iter().flat_map(|limits| &limits.required);
    for name in required.filter(|name| !entries.contains_key(*name)) {
        found.push(Violation::required(&Path::Field(path, name), ""));
    }
}

fn check_alternatives(limits: &Limits, value: &Value, path: &Path, found: &mut Found) {
    let violations = |schema: &Structural| {
        let mut found = Found::new();
        keywords(schema, value, None, path, &mut found);
        found
    };
    let failed = |what: &str| pathless(&format!("\"{path}\" must {what}"));
    let passes =
        |results: &[Found]| results.iter().filter(|violations| violations.is_empty()).count();
    let first = |results: Vec<Found>| results.into_iter().next().unwrap_or_default();

    let any_of: Vec<_> = limits.any_of.iter().map(violations).collect();
    if !any_of.is_empty() && passes(&any_of) == 0 {
        found.push(failed("validate at least one schema (anyOf)"));
        found.extend(first(any_of));
    }
    let one_of: Vec<_> = limits.one_of.iter().map(violations).collect();
    if !one_of.is_empty() && passes(&one_of) != 1 {
        let count = match passes(&one_of) {
            0 => "none valid".to_owned(),
            count => format!("{count} valid alternatives"),
        };
        found.push(failed(&format!("validate one and only one schema (oneOf). Found {count}")));
        if passes(&one_of) == 0 {
            found.extend(first(one_of));
        }
    }
    let all_of: Vec<_> = limits.all_of.iter().map(violations).collect();
    if passes(&all_of) != all_of.len() {
        let none = if passes(&all_of) == 0 { ". None validated" } else { "" };
        found.extend(all_of.into_iter().flatten());
        found.push(failed(&format!("validate all the schemas (allOf){none}")));
    }
    if limits.not.as_ref().is_some_and(|schema| violations(schema).is_empty()) {
        found.push(failed("not validate the schema (not)"));
    }
}

/// Calls `visit` on `value` and on everything in it that has a schema.
fn walk(
    schema: &Structural,
    value: &Value,
    path: &Path,
    visit: &mut impl FnMut(&Structural, &Value, &Path),
) {
    visit(schema, value, path);
    match (value, &schema.items) {
        (Value::Object(entries), _) => {
            for (key, entry) in entries {
                if let Some(property) = schema.properties.get(key) {
                    walk(property, entry, &Path::Field(path, key), visit);
                } else if let Some(others) = schema.others() {
                    walk(others, entry, &Path::Key(path, key), visit);
                }
            }
        }
        (Value::Array(items), Some(item_schema)) => {
            for (index, item) in items.iter().enumerate() {
                walk(item_schema, item, &Path::Index(path, index), visit);
            }
        }
        _ => {}
    }
}

/// The repeated items of every set and keyed list, each reported where it first repeats.
pub(super) fn duplicates(schema: &Structural, value: &Value, path: &Path) -> Found {
    let mut found = Found::new();
    walk(schema, value, path, &mut |schema, value, path| {
        let Value::Array(items) = value else { return };
        if matches!(schema.identity, Identity::Keys(_))
            && let Some(index) = items.iter().position(|item| !item.is_object() && !item.is_null())
        {
            let detail = "must be an object for an array of list-type map";
            return found.push(Violation::invalid(
                &Path::Index(path, index),
                &items[index],
                detail,
            ));
        }
        let identity = |item: &Value| match &schema.identity {
            Identity::None => None,
            Identity::Value => Some(item.clone()),
            Identity::Keys(keys) => item.as_object().map(|item| {
                keys.iter().filter_map(|key| Some((key, item.get(key)?.clone()))).collect()
            }),
        };
        let mut counts = std::collections::BTreeMap::new();
        for (index, item) in items.iter().enumerate() {
            let Some(identity) = identity(item) else { continue };
            if *counts.entry(identity.to_string()).and_modify(|count| *count += 1).or_insert(1) == 2
            {
                found.push(Violation::duplicate(&Path::Index(path, index), &identity));
            }
        }
    });
    found
}

/// Checks that each embedded resource says what it is.
pub(super) fn embedded_resources(schema: &Structural, object: &Value, found: &mut Found) {
    walk(schema, object, &Path::Root, &mut |schema, value, path| {
        if !schema.is_resource || !value.is_object() || matches!(path, Path::Root) {
            return;
        }
        for name in ["apiVersion", "kind"] {
            let path = &Path::Field(path, name);
            match value.get(name) {
                None => found.push(Violation::required(path, "")),
                Some(text) if text == "" => {
                    found.push(Violation::invalid(path, text, "must not be empty"));
                }
                Some(Value::String(_)) => {}
                Some(other) => found.push(Violation::invalid(path, other, "must be a string")),
            }
        }
    });
}
