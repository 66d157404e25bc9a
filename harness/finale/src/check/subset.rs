//! The `matches` expectation: is one JSON value a subset of another?

use serde_json::Value;

/// A place where the object differs from the pattern.
#[derive(Debug, PartialEq)]
pub(super) struct Difference<'a> {
    pub path: String,
    pub expected: &'a Value,
    pub actual: &'a Value,
}

pub(super) fn differences<'a>(
    pattern: &'a Value,
    actual: &'a Value,
    path: &str,
) -> Vec<Difference<'a>> {
    let agrees = match (pattern, actual) {
        (Value::Object(fields), Value::Object(_) | Value::Null) if !fields.is_empty() => {
            let dot = if path.is_empty() { "" } else { "." };
            let each = |(name, field): (&'a String, _)| {
                differences(field, &actual[name], &format!("{path}{dot}{name}"))
            };
            return fields.iter().flat_map(each).collect();
        }
        (Value::Object(_), actual) => actual.is_object(),
        // The server stores an empty list as an absent one.
        (Value::Array(wanted), Value::Null) => wanted.is_empty(),
        (Value::Array(wanted), Value::Array(items)) if wanted.is_empty() => items.is_empty(),
        (Value::Array(wanted), Value::Array(items)) => {
            let mut taken_by = vec![None; items.len()];
            (0..wanted.len()).all(|index| {
                assign(index, wanted, items, &mut taken_by, &mut vec![false; items.len()])
            })
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        _ => pattern == actual,
    };
    if agrees {
        Vec::new()
    } else {
        vec![Difference { path: path.to_owned(), expected: pattern, actual }]
    }
}

/// Finds an item for `wanted[index]`, moving earlier patterns to other items if it must.
fn assign(
    index: usize,
    wanted: &[Value],
    items: &[Value],
    taken_by: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    for (position, item) in items.iter().enumerate() {
        if tried[position] || !differences(&wanted[index], item, "").is_empty() {
            continue;
        }
        tried[position] = true;
        if taken_by[position].is_none_or(|other| assign(other, wanted, items, taken_by, tried)) {
            taken_by[position] = Some(index);
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn matches(pattern: Value, actual: Value) -> bool {
        differences(&pattern, &actual, "").is_empty()
    }

    #[test]
    fn every_differing_field_is_named() {
        let (pattern, actual) =
            (json!({"a": {"b": 1, "c": 2}, "d": "x"}), json!({"a": {"b": 1.0, "e": 3}, "d": "y"}));
        let paths: Vec<_> =
            differences(&pattern, &actual, "").into_iter().map(|each| each.path).collect();
        assert_eq!(paths, ["a.c", "d"]);
    }

    #[test]
    fn list_items_match_distinct_items_in_any_order() {
        assert!(matches(
            json!([{"a": 1}, {"a": 1, "b": 2}]),
            json!([{"a": 1, "b": 2}, {"a": 1}, 3])
        ));
        assert!(!matches(json!(["x", "x"]), json!(["x", "y"])));
    }

    #[test]
    fn emptiness_and_absence_can_be_expected() {
        assert!(matches(json!({"a": null, "b": [], "c": {"d": null}}), json!({})));
        assert!(!matches(json!({"a": null}), json!({"a": false})));
        assert!(!matches(json!({"b": []}), json!({"b": [1]})));
        assert!(!matches(json!({"c": {}}), json!({})));
        assert!(!matches(json!({"c": {"d": null}}), json!({"c": "text"})));
    }
}
