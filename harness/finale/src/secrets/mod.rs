//! Keeps the values of Secrets out of everything that Finale prints or writes.
//!
//! [`Mask`] hides values that are known. Where they are not, as in a file that does not parse, the
//! place of a value gives it away: see [`may_hold_values`] and [`excerpt`].

pub(crate) mod excerpt;
mod mask;

use std::sync::LazyLock;

pub(crate) use mask::Mask;
use regex::Regex;

/// Where a Secret keeps values. `kubectl apply` copies them to an annotation.
const VALUE_FIELDS: [&str; 3] = ["data", "stringData", "metadata.annotations"];

/// Whether the field of a Secret at `path`, such as `data.password`, may hold or contain a value.
pub(crate) fn may_hold_values(path: &str) -> bool {
    VALUE_FIELDS.iter().any(|field| path.starts_with(field) || field.starts_with(path))
}

/// Whether a CEL expression about a Secret names a field with values, and so may quote one.
pub(crate) fn may_quote_values(expression: &str) -> bool {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        let names = VALUE_FIELDS.map(|field| field.trim_start_matches("metadata."));
        Regex::new(&format!(r"\b(?:{})\b", names.join("|"))).expect("the pattern is valid")
    });
    FIELD.is_match(expression)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finalizers_are_no_value_although_metadata_ends_in_data() {
        assert!(!may_quote_values("object.metadata.finalizers == ['a']"));
        assert!(!may_hold_values("metadata.finalizers"));
    }

    #[test]
    fn data_and_annotations_may_hold_values() {
        for path in ["data", "stringData.a", "metadata.annotations.a"] {
            assert!(may_hold_values(path), "{path}");
            assert!(may_quote_values(&format!("object.{path} == 'b'")), "{path}");
        }
        assert!(may_hold_values("metadata"));
        assert!(may_quote_values("object['data'].a == 'b'"));
    }
}
