//! Strips app-operator's finalizer from the Giant Swarm Apps of a deleting Cluster API Cluster.
//!
//! That app-operator goes with the Cluster, so nothing else would remove it. The controller
//! deletes neither the Apps nor their namespace.

mod decide;
mod hardened;
mod original;
#[cfg(test)]
mod tests;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::Client;

use crate::cache::{Cache, any_change};
use crate::collection::Collection;
use crate::error::Error;
use crate::events::Recorder;
use crate::kinds::CustomKind;
use crate::object::Key;
use crate::queue::{self, Next, Reconciler};
use crate::{Behavior, Timers};
use decide::Cluster;

const PARENT_FINALIZER: &str = "operatorkit.giantswarm.io/cluster-operator-cluster-controller";
const CHILD_FINALIZER: &str = "operatorkit.giantswarm.io/app-operator-app";

const CLUSTER: CustomKind = CustomKind {
    group: "cluster.x-k8s.io",
    version: "v1beta1",
    kind: "Cluster",
    plural: "clusters",
    namespaced: true,
    has_status: true,
};
const APP: CustomKind = CustomKind {
    group: "application.giantswarm.io",
    version: "v1alpha1",
    kind: "App",
    plural: "apps",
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
    /// Minimal definitions of Cluster and App.
    pub fn crds(&self) -> Vec<CustomResourceDefinition> {
        vec![CLUSTER.crd(), APP.crd()]
    }

    /// The finalizers that the controller may remove.
    pub fn finalizers(&self) -> Vec<String> {
        vec![PARENT_FINALIZER.to_owned(), CHILD_FINALIZER.to_owned()]
    }
}

/// Runs the controller until the future is dropped.
pub async fn run(client: Client, config: Config) {
    let Config { behavior, timers } = config;
    let (clusters, apps) = (CLUSTER.collection(&client), APP.collection(&client));
    let (cache, changes) = Cache::watch(&clusters, timers, any_change);
    let events = Recorder::new(&client, &clusters, "cluster-operator", timers);
    let controller = Controller { clusters, apps, cache, events, behavior, timers };
    queue::run(controller, vec![changes], behavior.workers(1), timers).await;
}

struct Controller {
    clusters: Collection,
    apps: Collection,
    cache: Cache<Cluster>,
    events: Recorder,
    behavior: Behavior,
    timers: Timers,
}

impl Reconciler for Controller {
    async fn pass(&self, key: &Key) -> Result<Next, Error> {
        match self.behavior {
            Behavior::Hardened => hardened::pass(self, key).await,
            Behavior::Original => original::pass(self, key).await,
        }
    }
}
