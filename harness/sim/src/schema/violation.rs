//! The causes of a 422, worded as the server words them.

use std::fmt::Display;

use serde_json::Value;

use super::path::Path;

/// One cause of a 422.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The path, such as `spec.ports[0].name`.
    pub field: String,
    /// The cause's reason, such as `FieldValueRequired`.
    pub reason: &'static str,
    /// The cause's message, such as `Required value`. It does not start with the field.
    pub message: String,
}

impl Violation {
    /// The reason given to a rule that only a real server can evaluate. The write is to be refused
    /// as unmodelled, not as invalid, and the message names the rule.
    pub const UNMODELLED: &'static str = "Unmodelled";

    pub(super) fn new(path: &Path, reason: &'static str, label: &str, detail: &str) -> Self {
        let message =
            if detail.is_empty() { label.to_owned() } else { format!("{label}: {detail}") };
        Self { field: path.field(), reason, message }
    }

    pub(super) fn unmodelled(path: &Path, what: String) -> Self {
        Self { field: path.field(), reason: Self::UNMODELLED, message: what }
    }

    pub(super) fn required(path: &Path, detail: &str) -> Self {
        Self::new(path, "FieldValueRequired", "Required value", detail)
    }

    pub(super) fn forbidden(path: &Path, detail: &str) -> Self {
        Self::new(path, "FieldValueForbidden", "Forbidden", detail)
    }

    pub(super) fn invalid(path: &Path, value: impl Display, detail: &str) -> Self {
        Self::new(path, "FieldValueInvalid", &format!("Invalid value: {value}"), detail)
    }

    pub(super) fn wrong_type(path: &Path, value: impl Display, detail: &str) -> Self {
        Self { reason: "FieldValueTypeInvalid", ..Self::invalid(path, value, detail) }
    }

    pub(super) fn duplicate(path: &Path, value: &Value) -> Self {
        Self::new(path, "FieldValueDuplicate", "Duplicate value", &value.to_string())
    }

    pub(super) fn unsupported<S: AsRef<str>>(path: &Path, value: &Value, allowed: &[S]) -> Self {
        let quoted: Vec<_> = allowed.iter().map(|text| format!("{:?}", text.as_ref())).collect();
        let detail = format!("{value}: supported values: {}", quoted.join(", "));
        Self::new(path, "FieldValueNotSupported", "Unsupported value", &detail)
    }

    /// Whether the server skips the CEL rules of an object that has this violation.
    pub(super) fn blocks_rules(&self) -> bool {
        matches!(
            self.reason.strip_prefix("FieldValue"),
            Some("NotSupported" | "Required" | "TooLong" | "TooMany" | "TypeInvalid")
        )
    }
}
