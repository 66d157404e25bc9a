//! Keeps the Secrets and ConfigMaps that Gardener Shoots refer to from being deleted under them.

mod decide;
mod hardened;
mod original;
mod shoot;
#[cfg(test)]
mod tests;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::Client;
use kube::api::ApiResource;

use crate::cache::Cache;
use crate::collection::Collection;
use crate::kinds::CustomKind;
use crate::{Behavior, Timers};
use shoot::{Kind, Referent, Shoot};

const FINALIZER: &str = "gardener.cloud/reference-protection";

const SHOOT: CustomKind = CustomKind {
    group: "core.gardener.cloud",
    version: "v1beta1",
    kind: "Shoot",
    plural: "shoots",
    namespaced: true,
    has_status: true,
};

/// The controller's options.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Config {
    /// Which behaviour runs.
    pub behavior: Behavior,
    /// How long it waits.
    pub timers: Timers,
}

impl Config {
    /// A minimal definition of Shoot, which Gardener itself serves from an aggregated API.
    pub fn crds(&self) -> Vec<CustomResourceDefinition> {
        vec![SHOOT.crd()]
    }

    /// The finalizers that the controller may remove.
    pub fn finalizers(&self) -> Vec<String> {
        vec![FINALIZER.to_owned()]
    }
}

/// Runs the controller until the future is dropped.
pub async fn run(client: Client, config: Config) {
    match config.behavior {
        Behavior::Hardened => hardened::run(&client, config.timers).await,
        Behavior::Original => original::run(&client, config.timers).await,
    }
}

/// The three kinds, on the server.
struct Live {
    shoots: Collection,
    secrets: Collection,
    config_maps: Collection,
}

impl Live {
    fn new(client: &Client) -> Self {
        Self {
            shoots: SHOOT.collection(client),
            secrets: Collection::new(client, ApiResource::erase::<Secret>(&())),
            config_maps: Collection::new(client, ApiResource::erase::<ConfigMap>(&())),
        }
    }

    fn of(&self, kind: Kind) -> &Collection {
        match kind {
            Kind::Secret => &self.secrets,
            Kind::ConfigMap => &self.config_maps,
        }
    }
}

/// The three kinds, as last watched.
struct Cached {
    shoots: Cache<Shoot>,
    secrets: Cache<Referent>,
    config_maps: Cache<Referent>,
}

impl Cached {
    fn of(&self, kind: Kind) -> &Cache<Referent> {
        match kind {
            Kind::Secret => &self.secrets,
            Kind::ConfigMap => &self.config_maps,
        }
    }
}
