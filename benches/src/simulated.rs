//! Times a load on the simulator, through the real kube client and runtime.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use finale::Simulator;
use finale_controllers::Behavior;
use http::Method;
use kube::{Client, client::Body};
use serde_json::Value;
use tokio::{runtime::Runtime, time::sleep};

use crate::{Cluster, Load, Result, Workload};

/// On a paused clock, a sleep ends only once everything that is due before its end has been done.
const UNTIL_IDLE: Duration = Duration::from_secs(120);

/// How many requests there were of each verb, watches aside.
pub type Requests = BTreeMap<&'static str, usize>;

/// An empty simulated cluster on a paused clock, so that only work takes time.
pub struct Simulated {
    cluster: Cluster,
    /// The controller's client, which counts its requests.
    client: Client,
    requests: Arc<Mutex<Requests>>,
    runtime: Runtime,
}

impl Simulated {
    /// Starts the cluster and its runtime.
    pub fn new() -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()?;
        let requests = Arc::<Mutex<Requests>>::default();
        let (cluster, client) = runtime.block_on(async {
            let (server, requests) = (Simulator::start().client(), requests.clone());
            let cluster = Cluster(server.clone());
            let counting = tower::service_fn(move |request: http::Request<Body>| {
                // kube tags each request with the name of the call, such as `list_metadata`.
                let name = request.extensions().get::<&str>().copied().unwrap_or("discover");
                if let verb = name.split('_').next().unwrap_or(name)
                    && verb != "watch"
                {
                    *requests.lock().expect("no thread panics").entry(verb).or_default() += 1;
                }
                let server = server.clone();
                async move { server.send(request).await }
            });
            (cluster, Client::new(counting, "default"))
        });
        Ok(Self { cluster, client, requests, runtime })
    }

    /// Sets a load up, times its work, and checks the end state.
    pub fn play(&self, load: Load, count: usize) -> Result<(Duration, Workload)> {
        self.runtime.block_on(async {
            let workload = Workload::prepare(&self.cluster, load, count).await?;
            sleep(UNTIL_IDLE).await;
            let work = workload.work(self.client.clone(), Behavior::Hardened);
            let began = Instant::now();
            tokio::spawn(work);
            sleep(UNTIL_IDLE).await;
            let took = began.elapsed();
            workload.check(&self.cluster).await?;
            Ok((took, workload))
        })
    }

    /// Times `reference-protection` as `count` Shoots come, a millisecond apart, and then go.
    pub fn churn_shoots(&self, count: usize, behavior: Behavior) -> Result<Duration> {
        self.runtime.block_on(async {
            let mut workload = Workload::awaiting_shoots(&self.cluster, count).await?;
            tokio::spawn(workload.work(self.client.clone(), behavior));
            sleep(UNTIL_IDLE).await;
            let (began, mut paths) = (Instant::now(), Vec::new());
            for shoot in workload.shoots() {
                paths.push(self.cluster.create(&shoot).await?.1);
                sleep(Duration::from_millis(1)).await;
            }
            sleep(UNTIL_IDLE).await;
            let coming = began.elapsed();
            workload.check(&self.cluster).await?;
            let began = Instant::now();
            for path in paths {
                self.cluster.call(Method::DELETE, &path, &Value::Null).await?;
                sleep(Duration::from_millis(1)).await;
            }
            sleep(UNTIL_IDLE).await;
            let took = coming + began.elapsed();
            let shoots = self.cluster.census("/apis/core.gardener.cloud/v1beta1/shoots").await?;
            match self.cluster.census("/api/v1/secrets").await? {
                secrets if shoots.is_empty() && secrets.keys().eq([&Vec::<String>::new()]) => {
                    Ok(took)
                }
                secrets => {
                    Err(format!("the Shoots {shoots:?} and the Secrets {secrets:?} are left")
                        .into())
                }
            }
        })
    }

    /// Lets virtual time pass, with the controller still running.
    pub fn idle(&self, span: Duration) {
        self.runtime.block_on(async { sleep(span).await });
    }

    /// The controller's requests since this was last called.
    pub fn take_requests(&self) -> Requests {
        std::mem::take(&mut self.requests.lock().expect("no thread panics"))
    }
}
