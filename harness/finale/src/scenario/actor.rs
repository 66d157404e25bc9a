//! An actor, as written.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    shapes::{At, given},
    step::Step,
};

/// A stand-in for someone else's controller.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Actor {
    /// Its name in `stop`, `start`, faults and reports.
    pub name: String,
    /// The object or set that it reacts to, such as `Constraint/cluster-a/*`.
    pub watch: String,
    /// A finalizer that it owns. It adds it to each object, and removes it from a deleting one.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub finalizer: Option<String>,
    /// It runs only while this object, such as its Deployment, exists and is not deleting.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub dies_with: Option<String>,
    /// `NAMESPACE/NAME`. It may then do only what RBAC allows that ServiceAccount.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub service_account: Option<String>,
    /// Other objects that its CEL can read. Each name is a list of the objects that exist.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub with: BTreeMap<String, String>,
    /// A CEL expression over `object`. While it is false, the actor leaves the object alone.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub when: Option<String>,
    /// A CEL expression over `object` and `oldObject`. An update triggers the actor only if it is
    /// true. After a change to a `with` object, `oldObject` equals `object`.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
    /// Played whenever an object changes; with `finalizer`, only while it is not deleting. In
    /// them, `${...}` is a CEL expression over `object`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<At<Step>>,
    /// Played for a deleting object, before `finalizer` is removed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cleanup: Vec<At<Step>>,
}
