//! Compares how fast finale-operator, kopf and a bare client remove finalizers over HTTP.

use std::{
    fs,
    process::Command,
    time::{Duration, Instant},
};

use finale_benches::{
    BINDINGS, Cluster, Load, Process, Result, Served, Workload, peak_memory, sibling,
};

use crate::{
    bare,
    scorecard::{Scorecard, mebibytes, median},
};

const POLL: Duration = Duration::from_millis(20);
const TIMEOUT: Duration = Duration::from_secs(300);
const KOPF_OPERATOR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/kopf/release.py");

struct Testbed {
    cluster: Cluster,
    count: usize,
    served: Served,
}

/// Objects a second, and peak bytes.
struct Measurement {
    rate: f64,
    memory: u64,
}

impl Testbed {
    async fn new(backend: &str, count: usize) -> Result<Self> {
        let served = Served::start(backend)?;
        let testbed = Self { cluster: Cluster::connect(&served.kubeconfig).await?, count, served };
        // Warm up, since a new server is slow at first.
        testbed.bare().await?;
        Ok(testbed)
    }

    async fn fill(&self) -> Result<Workload> {
        Workload::prepare(&self.cluster, Load::FinalizerSweep, self.count).await
    }

    async fn bare(&self) -> Result<f64> {
        let workload = self.fill().await?;
        let rate = bare::release(&self.cluster, &self.served.kubeconfig).await?;
        workload.check(&self.cluster).await.map(|()| rate)
    }

    /// Times finale-operator, including its start-up, discovery and first list.
    async fn operator(&self) -> Result<Measurement> {
        let config = self.served.folder.path().join("operator.yaml");
        fs::write(&config, "version: 1\ncontrollers: [{use: finalizer-sweep}]\n")?;
        self.program(
            sibling("finale-operator")?.arg("--listen=127.0.0.1:0").arg("--config").arg(config),
            true,
        )
        .await
    }

    /// Times kopf from its first release, so that Python's slow start does not count against it.
    async fn kopf(&self) -> Result<Measurement> {
        let arguments = ["run", "--standalone", "--all-namespaces", "--quiet", KOPF_OPERATOR];
        self.program(Command::new("kopf").args(arguments), false).await
    }

    async fn program(&self, command: &mut Command, times_start: bool) -> Result<Measurement> {
        let (workload, log) = (self.fill().await?, self.served.folder.path().join("log"));
        let started = Instant::now();
        let mut process = Process::start(command, &self.served.kubeconfig, &log)?;
        let (mut began, mut left) = (started, self.count);
        while left > 0 {
            if process.0.try_wait()?.is_some() || started.elapsed() > TIMEOUT {
                return Err(format!(
                    "{command:?} left {left} objects:\n{}",
                    fs::read_to_string(log)?
                )
                .into());
            }
            // Polling loads the server, so poll slowly until the end is near.
            tokio::time::sleep(if times_start && left > self.count / 4 { POLL * 5 } else { POLL })
                .await;
            left = self.left().await?;
            if left == self.count && !times_start {
                began = Instant::now();
            }
        }
        let measurement = Measurement {
            rate: self.count as f64 / began.elapsed().as_secs_f64(),
            memory: peak_memory(process.0.id())?,
        };
        workload.check(&self.cluster).await.map(|()| measurement)
    }

    async fn left(&self) -> Result<usize> {
        let page = self.cluster.get(&format!("{BINDINGS}?limit=1")).await?;
        let rest = page["metadata"]["remainingItemCount"].as_u64().unwrap_or(0) as usize;
        Ok(page["items"].as_array().map_or(0, Vec::len) + rest)
    }
}

pub(crate) async fn compare_clients(scorecard: &mut Scorecard) -> Result {
    let testbed = Testbed::new("local", scorecard.size(2_000)).await?;
    let mut rounds = Vec::new();
    for _ in scorecard.rounds(3) {
        let (bare, ours, kopf) =
            (testbed.bare().await?, testbed.operator().await?, testbed.kopf().await?);
        let [our_memory, kopf_memory] = [ours.memory, kopf.memory].map(mebibytes);
        println!(
            "       objects a second: bare {bare:.0}, finale-operator {:.0} in {our_memory:.0} MiB, kopf {:.0} in {kopf_memory:.0} MiB",
            ours.rate, kopf.rate
        );
        rounds.push([ours.rate / bare, ours.rate / kopf.rate, our_memory / kopf_memory]);
    }
    let ratio = |at: usize| median(rounds.iter().map(|round| round[at]));
    scorecard.judge("finalizer-sweep's rate against the bare client's", ratio(0), 0.85..);
    scorecard.judge("its rate against kopf's", ratio(1), 3.0..);
    scorecard.judge("its memory against kopf's", ratio(2), ..=0.25);
    Ok(())
}

pub(crate) async fn simulator_against_real(scorecard: &mut Scorecard) -> Result {
    let count = scorecard.size(2_000);
    let (simulated, real) =
        (Testbed::new("sim", count).await?, Testbed::new("local", count).await?);
    let mut rounds = Vec::new();
    for _ in scorecard.rounds(5) {
        rounds.push((simulated.bare().await?, real.bare().await?));
    }
    println!("       patches a second, simulated and real: {rounds:.0?}");
    scorecard.judge(
        "the simulator against the real API server",
        median(rounds.iter().map(|(sim, real)| sim / real)),
        30.0..,
    );
    Ok(())
}
