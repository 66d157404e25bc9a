//! Uninstalls the KEDA module of a Kyma cluster when its Keda object is deleted.
//!
//! The module is whatever a [`Manifest`] lists. The controller does not install it.

mod decide;
mod hardened;
mod keda;
mod manifest;
mod mapper;
mod original;
#[cfg(test)]
mod tests;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::jiff::Timestamp;
use kube::Client;

use crate::cache::Cache;
use crate::collection::Collection;
use crate::error::Error;
use crate::events::Recorder;
use crate::kinds::CustomKind;
use crate::object::Observed;
use crate::{Behavior, Timers};
use keda::{Keda, Outcome};
pub use manifest::{Manifest, ManifestError};
use mapper::Mapper;

const FINALIZER: &str = "keda-manager.kyma-project.io/deletion-hook";

const KEDA: CustomKind = CustomKind {
    group: "operator.kyma-project.io",
    version: "v1alpha1",
    kind: "Keda",
    plural: "kedas",
    namespaced: true,
    has_status: true,
};

/// What becomes of the module's CRDs, and so of the objects that users have made from them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Strategy {
    /// Delete nothing while any of the CRDs has an instance, and then delete everything.
    #[default]
    Safe,
    /// Delete everything, which destroys the instances.
    Cascade,
    /// Delete everything but the CRDs, which leaves the instances without an operator.
    Upstream,
}

/// The controller's options.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// Which behaviour runs.
    pub behavior: Behavior,
    /// How long it waits.
    pub timers: Timers,
    /// The objects that make up the module.
    pub manifest: Manifest,
    /// What becomes of the module's CRDs.
    pub strategy: Strategy,
}

impl Config {
    /// The default options for removing the module in `manifest`.
    pub fn new(manifest: Manifest) -> Self {
        Self {
            behavior: Behavior::default(),
            timers: Timers::default(),
            manifest,
            strategy: Strategy::default(),
        }
    }

    /// A minimal definition of Keda. The module's own CRDs come with the module.
    pub fn crds(&self) -> Vec<CustomResourceDefinition> {
        vec![KEDA.crd()]
    }

    /// The finalizers that the controller may remove.
    pub fn finalizers(&self) -> Vec<String> {
        vec![FINALIZER.to_owned()]
    }
}

/// Runs the controller until the future is dropped.
pub async fn run(client: Client, config: Config) {
    match config.behavior {
        Behavior::Hardened => hardened::run(client, config).await,
        Behavior::Original => original::run(client, config).await,
    }
}

/// What both behaviours work with.
struct Context {
    client: Client,
    config: Config,
    kedas: Collection,
    cache: Cache<Keda>,
    mapper: Mapper,
    events: Recorder,
}

impl Context {
    fn new(client: Client, config: Config, kedas: Collection, cache: Cache<Keda>) -> Self {
        let mapper = Mapper::new(&client, config.behavior);
        let events = Recorder::new(&client, &kedas, "keda-manager", config.timers);
        Self { client, config, kedas, cache, mapper, events }
    }

    /// Writes an outcome to the status, and emits an Event if that changed a condition.
    async fn record(&self, keda: &Keda, outcome: &Outcome) -> Result<Keda, Error> {
        let (object, note) = keda.recording(outcome, Timestamp::now());
        if self.config.behavior == Behavior::Hardened && object == keda.object {
            return Ok(keda.clone());
        }
        let written = Keda::observe(self.kedas.replace_status(&object).await?);
        if let Some(note) = note {
            self.events.emit(&keda.meta, note).await;
        }
        Ok(written)
    }
}
