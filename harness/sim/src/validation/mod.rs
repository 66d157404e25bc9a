//! The causes of a 422, and the checks that apply to every kind.

pub mod metadata;

use std::fmt::Display;

use serde_json::Value;

use crate::schema::Violation;

/// Collects violations, worded as the API server's `field` package words them.
#[derive(Default)]
pub struct Report(pub Vec<Violation>);

impl Report {
    fn add(
        &mut self,
        field: impl Display,
        reason: &'static str,
        summary: impl Display,
        detail: &str,
    ) {
        let message =
            if detail.is_empty() { summary.to_string() } else { format!("{summary}: {detail}") };
        self.0.push(Violation { field: field.to_string(), reason, message });
    }

    pub fn required(&mut self, field: impl Display, detail: &str) {
        self.add(field, "FieldValueRequired", "Required value", detail);
    }

    pub fn invalid(&mut self, field: impl Display, value: impl Into<Value>, detail: &str) {
        self.invalid_as(field, value.into(), detail);
    }

    /// As [`Self::invalid`], for a value that is already printed.
    pub fn invalid_as(&mut self, field: impl Display, value: impl Display, detail: &str) {
        self.add(field, "FieldValueInvalid", format_args!("Invalid value: {value}"), detail);
    }

    /// One violation for each of `problems`.
    pub fn invalid_for(&mut self, field: impl Display, value: &str, problems: Vec<String>) {
        for problem in problems {
            self.invalid(&field, value, &problem);
        }
    }

    pub fn forbidden(&mut self, field: impl Display, detail: &str) {
        self.add(field, "FieldValueForbidden", "Forbidden", detail);
    }

    pub fn duplicate(&mut self, field: impl Display, value: &str) {
        self.add(field, "FieldValueDuplicate", format_args!("Duplicate value: {value:?}"), "");
    }

    pub fn too_long(&mut self, field: impl Display, limit: usize) {
        self.add(
            field,
            "FieldValueTooLong",
            "Too long",
            &format!("may not be more than {limit} bytes"),
        );
    }

    pub fn unsupported(
        &mut self,
        field: impl Display,
        value: impl Into<Value>,
        supported: &[&str],
    ) {
        let quoted: Vec<_> = supported.iter().map(|name| format!("{name:?}")).collect();
        let detail = format!("supported values: {}", quoted.join(", "));
        self.add(
            field,
            "FieldValueNotSupported",
            format_args!("Unsupported value: {}", value.into()),
            &detail,
        );
    }

    /// Requires a value that is one of `supported`.
    pub fn one_of(&mut self, field: impl Display, value: &Value, supported: &[&str]) {
        match value.as_str() {
            None | Some("") => self.required(field, ""),
            Some(text) if supported.contains(&text) => {}
            Some(text) => self.unsupported(field, text, supported),
        }
    }

    pub fn immutable(&mut self, field: impl Display, new: &Value, old: &Value) {
        if new != old {
            self.invalid(field, new.clone(), "field is immutable");
        }
    }
}
