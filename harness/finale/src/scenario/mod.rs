//! The scenario file format. The doc comments here are the descriptions in `finale schema`.

pub(crate) mod actor;
pub(crate) mod cel;
pub(crate) mod checks;
pub(crate) mod controller;
pub(crate) mod expectation;
pub(crate) mod export;
pub(crate) mod fault;
pub(crate) mod find;
pub(crate) mod manifest;
pub(crate) mod parse;
pub(crate) mod reference;
mod scalars;
pub(crate) mod shapes;
pub(crate) mod snapshot_file;
pub(crate) mod step;
pub(crate) mod template;
#[cfg(test)]
mod tests;
pub(crate) mod yaml;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::{
    actor::Actor,
    checks::{Invariant, KnownBug},
    controller::ControllerEntry,
    expectation::Expected,
    shapes::{At, HumanDuration, OneOrMany, given, is_default},
    step::{Manifests, Step},
};

/// A test of how Kubernetes controllers delete things.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(title = "Finale scenario")]
pub(crate) struct Scenario {
    /// The version of this format.
    #[schemars(extend("const" = 1))]
    pub version: At<u32>,
    /// What the scenario shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Applied before any controller starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<Manifests>,
    /// The controllers to run. All are running before the first step.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub controllers: Vec<At<ControllerEntry>>,
    /// Stand-ins for other people's controllers. They start with the controllers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actors: Vec<At<Actor>>,
    /// Played in order. The cluster settles after each.
    pub steps: At<Vec<At<Step>>>,
    /// What must be true after every change, beside the built-in invariants.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub invariants: Vec<At<Invariant>>,
    /// Built-in invariants that do not apply, each with the reason: `own-finalizers`, `seen-uid`,
    /// `settles` or `keeps-running`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub waive: BTreeMap<String, At<String>>,
    /// The right endings of racing steps, each written as an `expect`. One must hold at the end.
    /// The objects that they name stay out of the snapshot.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub endings: Vec<At<BTreeMap<String, At<Expected>>>>,
    /// The scenario must fail in exactly this way, or in each of these ways.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub known_bug: Option<At<OneOrMany<KnownBug>>>,
    /// How to tell that the cluster has settled.
    #[serde(default, skip_serializing_if = "is_default")]
    pub settle: Settle,
    /// The simulator's seed, unless `--seed` is given. Default: 0. A seed replays only in one build.
    #[serde(default, skip_serializing_if = "is_default")]
    pub seed: u64,
    /// Whether the end state is compared with the snapshot beside this file. Default: true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<bool>,
}

/// How to tell that the cluster has settled.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settle {
    /// How long nothing may change. Make it longer than any timer that could still act.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quiet: Option<HumanDuration>,
    /// How long settling may take. Default: 5 minutes plus ten quiet windows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<HumanDuration>,
    /// Objects whose changes do not count, and that stay out of the snapshot.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignore: Vec<At<String>>,
}

/// The JSON Schema of the format, in the draft that editors read best.
pub(crate) fn json_schema() -> Value {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    generator.into_root_schema_for::<Scenario>().to_value()
}
