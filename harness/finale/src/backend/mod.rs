//! The control planes that a scenario can be played on.

pub(crate) mod canary;
mod cluster;
pub(crate) mod connection;
mod control_plane;
mod error;
#[cfg(feature = "k3s")]
mod k3s;
mod listener;
mod local;
pub(crate) mod reading;
mod remote;
pub(crate) mod sim;
mod wait;

use std::{collections::BTreeSet, path::PathBuf};

use kube::client::Body;
use serde_json::Value;

use self::{cluster::Cluster, local::Local};
pub(crate) use self::{
    control_plane::{ControlPlane, ControlPlaneState},
    error::{StartError, UnsafeScenario, chain},
    listener::Listener,
    remote::RemotePlane,
};
use crate::{
    api::{Request, catalog::Kind},
    plan::KindSource,
};

pub(crate) const DEFAULT_K3S_IMAGE: &str = "rancher/k3s:v1.34.9-k3s1";

/// With [`MANAGER_FLAGS`], what `local` and `k3s` share so that one snapshot serves both.
const API_SERVER_FLAGS: [&str; 1] =
    ["disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection"];

const MANAGER_FLAGS: [&str; 4] = [
    "controllers=namespace,garbagecollector",
    "leader-elect=false",
    "kube-api-qps=1000",
    "kube-api-burst=1000",
];

/// Which control plane a scenario is played on.
#[derive(Clone, Debug)]
pub(crate) enum Backend {
    Sim,
    Real(Real),
}

impl Backend {
    pub fn kinds(&self) -> KindSource {
        if matches!(self, Self::Real(Real::Cluster { .. })) {
            KindSource::Discovered
        } else {
            KindSource::Declared
        }
    }
}

/// A backend with a real API server.
#[derive(Clone, Debug)]
pub(crate) enum Real {
    Local,
    #[cfg(feature = "k3s")]
    K3s {
        image: String,
    },
    Cluster {
        kubeconfig: Option<PathBuf>,
        context: String,
    },
}

/// An object that the scenario will apply.
#[derive(Clone, Debug)]
pub(crate) struct Planned {
    pub object: Value,
    /// Where it is written, as `file:line`.
    pub place: String,
}

/// What an existing cluster had before the run.
#[derive(Debug, Default)]
pub(crate) struct Preexisting {
    /// The scenario's CRDs that are installed already, and that the run must leave alone.
    pub crds: BTreeSet<String>,
    pub kinds: Vec<Kind>,
}

/// A running control plane. Dropping it cleans up as [`Server::stop`] does.
pub(crate) struct Server(Started);

enum Started {
    Local(Box<Local>),
    #[cfg(feature = "k3s")]
    K3s(Box<k3s::K3s>),
    Cluster(Box<Cluster>),
}

impl Server {
    /// Returns once the garbage collector and the namespace controller are at work.
    pub(crate) async fn start(real: &Real) -> Result<Self, StartError> {
        Ok(Self(match real {
            Real::Local => Started::Local(Box::new(Local::start().await?)),
            #[cfg(feature = "k3s")]
            Real::K3s { image } => Started::K3s(Box::new(k3s::K3s::start(image).await?)),
            Real::Cluster { kubeconfig, context } => {
                Started::Cluster(Box::new(Cluster::start(kubeconfig.as_deref(), context).await?))
            }
        }))
    }

    /// Sends a request whose URI is a path and query, with no retry and no time limit.
    pub(crate) async fn send(&self, request: Request) -> Result<http::Response<Body>, kube::Error> {
        match &self.0 {
            Started::Local(local) => local.connection().stream(request).await,
            #[cfg(feature = "k3s")]
            Started::K3s(k3s) => k3s.connection().stream(request).await,
            Started::Cluster(cluster) => cluster.send(request).await,
        }
    }

    /// Checks that a scenario can be played here.
    pub(crate) async fn admit(
        &self,
        objects: &[Planned],
        brought_crds: &[Value],
    ) -> Result<Preexisting, UnsafeScenario> {
        match &self.0 {
            Started::Cluster(cluster) => cluster.admit(objects, brought_crds).await,
            _ => Ok(Preexisting::default()),
        }
    }

    /// Hints that CRDs have changed, which the collector otherwise takes up to 30 s to notice.
    pub(crate) async fn refresh_collector(&self) -> Result<(), StartError> {
        match &self.0 {
            Started::Local(local) => local.restart_manager(),
            _ => Ok(()),
        }
    }

    /// Removes everything, and returns a line for each thing that it could not.
    pub(crate) async fn stop(self) -> Vec<String> {
        match self.0 {
            Started::Local(local) => local.stop(),
            #[cfg(feature = "k3s")]
            Started::K3s(k3s) => k3s.stop(),
            Started::Cluster(cluster) => cluster.stop().await,
        }
    }
}
