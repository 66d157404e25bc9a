//! The real control planes that a scenario can be played on.

mod canary;
mod cluster;
pub(crate) mod connection;
mod error;
mod k3s;
mod local;
pub(crate) mod reading;
mod wait;

use std::{collections::BTreeSet, path::PathBuf};

use kube::client::Body;
use serde_json::Value;

pub(crate) use self::error::{Refusal, StartError, chain};
use self::{cluster::Cluster, k3s::K3s, local::Local};
use crate::api::Request;

pub(crate) const DEFAULT_K3S_IMAGE: &str = "rancher/k3s:v1.34.9-k3s1";

/// Marks a reply as the ownership guard's refusal, and not the server's.
pub(crate) const REFUSED_HEADER: &str = "x-finale-refused";

/// With [`MANAGER_FLAGS`], what `local` and `k3s` share so that one snapshot serves both.
const API_SERVER_FLAGS: [&str; 1] =
    ["disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection"];

const MANAGER_FLAGS: [&str; 4] = [
    "controllers=namespace,garbagecollector",
    "leader-elect=false",
    "kube-api-qps=1000",
    "kube-api-burst=1000",
];

/// Which control plane to use.
#[derive(Clone, Debug)]
pub(crate) enum Real {
    Local,
    K3s { image: String },
    Cluster { kubeconfig: Option<PathBuf>, context: String },
}

/// An object that the scenario will apply.
#[derive(Clone, Debug)]
pub(crate) struct Planned {
    pub object: Value,
    /// Where it is written, as `file:line`.
    pub place: String,
}

/// A running control plane. Dropping it cleans up as [`Server::stop`] does.
pub(crate) struct Server(Backend);

enum Backend {
    Local(Box<Local>),
    K3s(Box<K3s>),
    Cluster(Box<Cluster>),
}

impl Server {
    /// Returns once the garbage collector and the namespace controller are at work.
    pub(crate) async fn start(real: &Real) -> Result<Self, StartError> {
        Ok(Self(match real {
            Real::Local => Backend::Local(Box::new(Local::start().await?)),
            Real::K3s { image } => Backend::K3s(Box::new(K3s::start(image).await?)),
            Real::Cluster { kubeconfig, context } => {
                Backend::Cluster(Box::new(Cluster::start(kubeconfig.as_deref(), context).await?))
            }
        }))
    }

    /// Sends a request whose URI is a path and query, with no retry and no time limit.
    pub(crate) async fn send(&self, request: Request) -> Result<http::Response<Body>, kube::Error> {
        match &self.0 {
            Backend::Local(local) => local.connection().stream(request).await,
            Backend::K3s(k3s) => k3s.connection().stream(request).await,
            Backend::Cluster(cluster) => cluster.send(request).await,
        }
    }

    /// Checks that a scenario can be played here, and names the CRDs that it must leave alone.
    pub(crate) async fn admit(
        &self,
        objects: &[Planned],
        brought_crds: &[Value],
    ) -> Result<BTreeSet<String>, Refusal> {
        match &self.0 {
            Backend::Local(_) | Backend::K3s(_) => Ok(BTreeSet::new()),
            Backend::Cluster(cluster) => cluster.admit(objects, brought_crds).await,
        }
    }

    /// Hints that CRDs have changed, which the collector otherwise takes up to 30 s to notice.
    pub(crate) async fn refresh_collector(&self) -> Result<(), StartError> {
        match &self.0 {
            Backend::Local(local) => local.restart_manager(),
            Backend::K3s(_) | Backend::Cluster(_) => Ok(()),
        }
    }

    /// Removes everything, and returns a line for each thing that it could not.
    pub(crate) async fn stop(self) -> Vec<String> {
        match self.0 {
            Backend::Local(local) => local.stop(),
            Backend::K3s(k3s) => k3s.stop(),
            Backend::Cluster(cluster) => cluster.stop().await,
        }
    }
}
