//! Deletes a Kubermatic Cluster's Constraints before the Cluster goes.
//!
//! The Constraints' own finalizer belongs to a syncer that dies with the Cluster's namespace, so
//! it is stripped here rather than left to hang that namespace.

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
use crate::events::{Note, Recorder};
use crate::kinds::CustomKind;
use crate::object::{Key, Meta};
use crate::queue::{self, Next, Reconciler};
use crate::{Behavior, Timers};
use decide::Cluster;

const PARENT_FINALIZER: &str = "kubermatic.k8c.io/cleanup-kubermatic-constraints";
const CHILD_FINALIZER: &str = "kubermatic.k8c.io/cleanup-gatekeeper-constraints";

const CLUSTER: CustomKind = CustomKind {
    group: "kubermatic.k8c.io",
    version: "v1",
    kind: "Cluster",
    plural: "clusters",
    namespaced: false,
    has_status: true,
};
const CONSTRAINT: CustomKind = CustomKind {
    kind: "Constraint",
    plural: "constraints",
    namespaced: true,
    has_status: false,
    ..CLUSTER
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
    /// Minimal definitions of Cluster and Constraint.
    pub fn crds(&self) -> Vec<CustomResourceDefinition> {
        vec![CLUSTER.crd(), CONSTRAINT.crd()]
    }

    /// The finalizers that the controller may remove.
    pub fn finalizers(&self) -> Vec<String> {
        vec![PARENT_FINALIZER.to_owned(), CHILD_FINALIZER.to_owned()]
    }
}

/// Runs the controller until the future is dropped.
pub async fn run(client: Client, config: Config) {
    let Config { behavior, timers } = config;
    let (clusters, constraints) = (CLUSTER.collection(&client), CONSTRAINT.collection(&client));
    let (cached_clusters, changes) = Cache::watch(&clusters, timers, any_change);
    let mut triggers = vec![changes];
    let cached_constraints = (behavior == Behavior::Original).then(|| {
        let (cache, no_keys) = Cache::watch(&constraints, timers, |_, _| None);
        triggers.push(no_keys);
        cache
    });
    let events = Recorder::new(&client, &clusters, "kkp-kubernetes-controller", timers);
    let controller =
        Controller { clusters, constraints, cached_clusters, cached_constraints, events, timers };
    queue::run(controller, triggers, behavior.workers(4), timers).await;
}

struct Controller {
    clusters: Collection,
    constraints: Collection,
    cached_clusters: Cache<Cluster>,
    /// Only the original behaviour caches Constraints.
    cached_constraints: Option<Cache<Meta>>,
    events: Recorder,
    timers: Timers,
}

impl Reconciler for Controller {
    async fn pass(&self, key: &Key) -> Result<Next, Error> {
        if let Some(constraints) = &self.cached_constraints {
            constraints.synced().await;
        }
        let Some(cluster) = self.cached_clusters.get(key) else { return Ok(Next::Idle) };
        let Some(step) = decide::step(&cluster) else { return Ok(Next::Idle) };
        let result = match &self.cached_constraints {
            Some(constraints) => original::act(self, constraints, &cluster, step).await,
            None => hardened::act(self, &cluster, step).await,
        };
        if let Err(error) = &result {
            // The hardened behaviour expects conflicts and retries them, so it emits no Event.
            if self.cached_constraints.is_some() || error.code() != Some(409) {
                let note = Note::warning("ReconcilingError", error.to_string());
                self.events.emit_once(&cluster.meta, note).await;
            }
        }
        result
    }
}

fn cleaned_up(cluster: &Cluster) -> Note {
    let message = format!("All Constraints of Cluster {} are deleted.", cluster.meta.key);
    Note::normal("ConstraintCleanup", message)
}
