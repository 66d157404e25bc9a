//! A scenario's own invariants and known bugs, as written.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shapes::given;

/// Something that must be true after every change to an object.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Invariant {
    /// Its name in reports and in `knownBug`.
    pub name: String,
    /// The object or set whose changes are checked.
    pub object: String,
    /// Other objects that `cel` can read. Each name is a list of the objects that exist.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub with: BTreeMap<String, String>,
    /// A CEL expression over `object` (null once gone), `oldObject` (null when created) and `by`,
    /// the writer's name.
    pub cel: String,
}

/// One way in which the scenario is known to fail.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct KnownBug {
    /// `expect`, `refused`, `endings`, or the name of an invariant.
    pub check: String,
    /// The object or set that fails the check. Every check but `keeps-running` needs it.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// For `keeps-running`, the controller that ends.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub controller: Option<String>,
}
