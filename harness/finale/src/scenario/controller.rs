//! A controller under test, as written.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::shapes::{At, given};

/// A controller under test: a registered one, or any program.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(transform = require_use_or_command)]
pub(crate) struct ControllerEntry {
    /// The name of a registered controller. It brings the CRDs that it needs.
    #[serde(
        rename = "use",
        default,
        deserialize_with = "given",
        skip_serializing_if = "Option::is_none"
    )]
    pub registered: Option<At<String>>,
    /// Its name in `stop`, `start`, faults and reports. Defaults to `use`, or to the program's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Which of a registered controller's behaviours runs. Default: hardened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behavior: Option<Behavior>,
    /// A registered controller's options.
    #[serde(default, rename = "with", skip_serializing_if = "BTreeMap::is_empty")]
    pub options: BTreeMap<String, Value>,
    /// A program and its arguments, started with no shell and with KUBECONFIG set. In them,
    /// `${port.NAME}` is a free port and `${kubeconfig}` is that file.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub command: Option<At<Vec<String>>>,
    /// More environment variables for the program, with `${...}` as in `command`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// The folder that the program runs in, and is found from. Default: this file's.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub working_dir: Option<PathBuf>,
    /// The finalizers that the program may remove. Removing any other then fails the run.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub finalizers: Option<Vec<String>>,
    /// `NAMESPACE/NAME`. It may then do only what RBAC allows that ServiceAccount.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub service_account: Option<String>,
}

impl ControllerEntry {
    /// Says which key belongs to the other kind of controller, if one does.
    pub fn misplaced_key(&self) -> Option<String> {
        let keys = [
            ("behavior", self.behavior.is_some(), "use"),
            ("with", !self.options.is_empty(), "use"),
            ("env", !self.env.is_empty(), "command"),
            ("workingDir", self.working_dir.is_some(), "command"),
            ("finalizers", self.finalizers.is_some(), "command"),
        ];
        let own = if self.command.is_some() { "command" } else { "use" };
        let (key, _, owner) = keys.into_iter().find(|(_, given, owner)| *given && *owner != own)?;
        Some(format!("`{key}` belongs beside `{owner}`"))
    }
}

fn require_use_or_command(schema: &mut Schema) {
    schema.insert("oneOf".to_owned(), json!([{"required": ["use"]}, {"required": ["command"]}]));
}

/// Which of a controller's behaviours a scenario asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Behavior {
    /// With its known races closed.
    #[default]
    Hardened,
    /// As first written, races included.
    Original,
}
