//! The scenario file format. The doc comments here are the descriptions in `finale schema`.

pub(crate) mod expectation;
pub(crate) mod find;
pub(crate) mod manifest;
pub(crate) mod reference;
pub(crate) mod shapes;
pub(crate) mod source;
pub(crate) mod step;
pub(crate) mod template;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use self::{
    shapes::{At, Span},
    step::{Manifests, Step},
};
use crate::Behavior;

/// A test of how Kubernetes controllers delete things.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Finale scenario")]
pub(crate) struct Scenario {
    /// The version of this format.
    #[schemars(extend("const" = 1))]
    pub version: At<u32>,
    /// What the scenario shows.
    pub description: Option<String>,
    /// Applied before any controller starts.
    pub setup: Option<Manifests>,
    /// The controllers to run. All are running before the first step.
    #[serde(default)]
    pub controllers: Vec<At<ControllerEntry>>,
    /// Played in order. The cluster settles after each.
    pub steps: At<Vec<At<Step>>>,
    /// How to tell that the cluster has settled.
    #[serde(default)]
    pub settle: Settle,
    /// Whether the end state is compared with the snapshot beside this file. Default: true.
    pub snapshot: Option<bool>,
}

/// A controller under test.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ControllerEntry {
    /// The name of a registered controller. It brings the CRDs that it needs.
    #[serde(rename = "use")]
    pub registered: At<String>,
    /// Its name in `stop`, `start` and reports. Defaults to `use`.
    pub name: Option<String>,
    /// Which of its behaviours runs. Default: hardened.
    pub behavior: Option<Behavior>,
    /// Its options.
    #[serde(default, rename = "with")]
    pub options: BTreeMap<String, Value>,
}

/// How to tell that the cluster has settled.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settle {
    /// How long nothing may change. Make it longer than any timer that could still act.
    pub quiet: Option<Span>,
    /// How long settling may take. Default: 5 minutes plus ten quiet windows.
    pub limit: Option<Span>,
    /// Objects whose changes do not count, and that stay out of the snapshot.
    #[serde(default)]
    pub ignore: Vec<At<String>>,
}

/// The JSON Schema of the format, in the draft that editors read best.
pub(crate) fn json_schema() -> Value {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    generator.into_root_schema_for::<Scenario>().to_value()
}
