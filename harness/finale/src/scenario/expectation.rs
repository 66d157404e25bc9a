//! An expectation, as written.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::shapes::{TextOr, given};

pub(crate) type Expected = TextOr<Details, Existence>;

/// Whether the object exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Existence {
    /// It exists, deleting or not.
    Present,
    /// It existed and no longer does, so a misspelt name fails.
    Gone,
    /// It does not exist.
    Absent,
}

/// What must be true of an object, or of every member of a set.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("minProperties" = 1))]
pub(crate) struct Details {
    /// Whether `deletionTimestamp` is set.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub deleting: Option<bool>,
    /// The whole of `metadata.finalizers`, in any order.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub finalizers: Option<Vec<String>>,
    /// A subset of the object.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub matches: Option<Map<String, Value>>,
    /// A CEL expression that is true of `object`.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub cel: Option<String>,
    /// How many objects of the set exist.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub count: Option<usize>,
    /// Events that were recorded on the object, by reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<TextOr<EventPattern>>,
    /// Events that were not recorded on the object, by reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub no_events: Vec<TextOr<EventPattern>>,
}

/// A Kubernetes event.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct EventPattern {
    /// Its reason.
    pub reason: String,
    /// Its type.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// A part of its message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// The type of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) enum Severity {
    /// Things go as they should.
    Normal,
    /// Something is wrong.
    Warning,
}
