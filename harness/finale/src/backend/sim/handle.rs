//! The simulator for a plain `#[tokio::test]`.

use std::{fmt, future::ready, sync::Arc, time::Duration};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{Api, api::PostParams};

use crate::{api::client, backend::sim::LiveSim, plan::registry::Error};

const POLL: Duration = Duration::from_millis(1);

/// An empty cluster in memory: an API server, the garbage collector and the namespace controller.
///
/// It runs on tokio's clock. With `start_paused = true`, its delays and a controller's cost no time.
///
/// ```
/// use k8s_openapi::api::core::v1::Namespace;
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() -> Result<(), finale::Error> {
/// let cluster = finale::Simulator::start();
/// let namespaces = kube::Api::<Namespace>::all(cluster.client());
/// namespaces.delete("kube-node-lease", &Default::default()).await?;
/// cluster.settle().await;
/// assert!(namespaces.get_opt("kube-node-lease").await?.is_none());
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Simulator(Arc<LiveSim>);

impl Simulator {
    /// Starts one, which lasts as long as the current runtime.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn start() -> Self {
        let sim = Arc::new(LiveSim::new(|warning| eprintln!("warning: {warning}")));
        tokio::spawn(Arc::clone(&sim).keep_time());
        Self(sim)
    }

    /// An administrator's client, whose default namespace is `default`.
    pub fn client(&self) -> kube::Client {
        let sim = Arc::clone(&self.0);
        client::over(move |request| ready(sim.handle(request)))
    }

    /// Creates a CRD, and returns once its kind is served.
    pub async fn install(&self, crd: &CustomResourceDefinition) -> Result<(), Error> {
        let crds = Api::<CustomResourceDefinition>::all(self.client());
        let name =
            crds.create(&PostParams::default(), crd).await?.metadata.name.unwrap_or_default();
        self.settle().await;
        let conditions = crds.get(&name).await?.status.and_then(|status| status.conditions);
        match conditions.into_iter().flatten().find(|condition| condition.status == "False") {
            Some(unmet) => {
                Err(format!("{name} is not served: {}", unmet.message.unwrap_or_default()).into())
            }
            None => Ok(()),
        }
    }

    /// Waits until the cluster's own controllers have nothing to do. It does not wait for yours.
    pub async fn settle(&self) {
        while !self.0.is_settled() {
            tokio::time::sleep(POLL).await;
        }
    }
}

impl fmt::Debug for Simulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulator").finish_non_exhaustive()
    }
}
