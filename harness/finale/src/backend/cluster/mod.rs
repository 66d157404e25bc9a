//! Someone's own cluster, behind a guard that keeps a run to the objects it created.
//!
//! `policy`, `ledger`, `cascade` and `preconditions` decide, with no I/O. `guard`, `admit` and `sweep` act.

mod admit;
mod cascade;
mod guard;
mod item;
mod ledger;
mod policy;
mod preconditions;
mod survey;
mod sweep;
#[cfg(test)]
mod tests;

use std::{mem, path::Path, sync::Arc};

use kube::{
    Config,
    client::Body,
    config::{KubeConfigOptions, Kubeconfig},
};
use serde_json::Value;
use tokio::sync::RwLock;

use self::{
    guard::{Guard, WriteError},
    item::Item,
};
use super::{
    Planned, Preexisting, StartError, UnsafeScenario,
    canary::Canary,
    connection::{CallError, Connection},
    error::chain,
    wait,
};
use crate::api::Request;

pub(super) struct Cluster {
    config: Config,
    guard: Arc<Guard>,
    /// Shared by the writes in flight.
    writing: Arc<RwLock<()>>,
}

impl Cluster {
    pub async fn start(kubeconfig: Option<&Path>, context: &str) -> Result<Self, StartError> {
        let config = load(kubeconfig, context).await.map_err(|error| StartError::LoadContext {
            context: context.to_owned(),
            cause: chain(&error),
        })?;
        let connection = Connection::open(config.clone())?;
        // Credentials that cannot see everything cannot tell what a deletion would reach.
        wait::interruptible(survey::objects(&connection, None)).await?.map_err(|error| {
            StartError::Connect { server: config.cluster_url.to_string(), cause: error.to_string() }
        })?;
        let guard = Arc::new(Guard::new(connection));
        let cluster = Self { config, guard, writing: Arc::default() };
        cluster.prove_controllers().await?;
        Ok(cluster)
    }

    async fn prove_controllers(&self) -> Result<(), StartError> {
        let connection = &self.guard.connection;
        let recorded = |canary: Canary| {
            if let Some(item) = Item::read(&canary.resource, "v1", &canary.object) {
                self.guard.ledger().record(item);
            }
            canary
        };
        let lease = recorded(Canary::for_collector(connection).await?);
        let namespace = recorded(Canary::for_namespaces(connection).await?);
        namespace.delete(connection).await?;
        lease.gone(connection).await?;
        namespace.gone(connection).await?;
        mem::take(&mut *self.guard.ledger());
        Ok(())
    }

    pub async fn send(&self, request: Request) -> Result<http::Response<Body>, kube::Error> {
        let request = crate::api::request::decoded(&request).unwrap_or(request);
        let method = request.method().clone();
        let outcome = match policy::classify(&request) {
            Ok(None) => return self.guard.connection.stream(request).await,
            Ok(Some(route)) => {
                // A task outlives a sender that is killed, so what it creates is still recorded.
                let (guard, writing) =
                    (self.guard.clone(), self.writing.clone().read_owned().await);
                let write = tokio::spawn(async move {
                    let _writing = writing;
                    guard.write(&route, &request).await
                });
                write.await.map_err(|error| kube::Error::Service(error.into()))?
            }
            Err(denial) => Err(denial.into()),
        };
        let reply = match outcome {
            Ok(reply) => reply,
            Err(WriteError::Denied(denial)) => guard::forbidden(&method, &denial),
            Err(WriteError::Call(CallError::Rejected(reply))) => *reply,
            Err(WriteError::Call(CallError::Send(error))) => return Err(error),
        };
        Ok(reply.map(Body::from))
    }

    pub async fn admit(
        &self,
        objects: &[Planned],
        brought_crds: &[Value],
    ) -> Result<Preexisting, UnsafeScenario> {
        admit::admit(&self.guard.connection, objects, brought_crds).await
    }

    pub async fn stop(self) -> Vec<String> {
        let _quiet = self.writing.write().await;
        let ledger = mem::take(&mut *self.guard.ledger());
        sweep::sweep(&self.guard.connection, ledger).await
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let ledger = mem::take(&mut *self.guard.ledger());
        if ledger.created().next().is_none() && ledger.unconfirmed().is_empty() {
            return;
        }
        // The old connection belongs to a runtime that is blocked here, or gone.
        let config = self.config.clone();
        let swept = wait::block_on_new_thread(async move || match Connection::open(config) {
            Ok(connection) => sweep::sweep(&connection, ledger).await,
            Err(error) => vec![format!("the run's objects are left: {error}")],
        });
        for line in
            swept.unwrap_or_else(|error| vec![format!("the run's objects are left: {error}")])
        {
            eprintln!("{line}");
        }
    }
}

async fn load(path: Option<&Path>, context: &str) -> Result<Config, kube::config::KubeconfigError> {
    let kubeconfig = path.map_or_else(Kubeconfig::read, Kubeconfig::read_from)?;
    let options = KubeConfigOptions { context: Some(context.to_owned()), ..Default::default() };
    Config::from_custom_kubeconfig(kubeconfig, &options).await
}
