//! Who releases held objects how fast, over HTTP.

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
    tally::{Tally, mebibytes, median},
};

const POLL: Duration = Duration::from_millis(20);
const PATIENCE: Duration = Duration::from_secs(300);
const KOPF_OPERATOR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/kopf/release.py");

struct Arena {
    cluster: Cluster,
    count: usize,
    served: Served,
}

/// Objects a second, and peak bytes.
struct Score {
    rate: f64,
    memory: u64,
}

impl Arena {
    async fn new(backend: &str, count: usize) -> Result<Self> {
        let served = Served::start(backend)?;
        let arena = Self { cluster: Cluster::connect(&served.kubeconfig).await?, count, served };
        // A new server is slow at first.
        arena.bare().await?;
        Ok(arena)
    }

    async fn fill(&self) -> Result<Workload> {
        Workload::prepare(&self.cluster, Load::FinalizerSweep, self.count).await
    }

    async fn bare(&self) -> Result<f64> {
        let workload = self.fill().await?;
        let rate = bare::release(&self.cluster, &self.served.kubeconfig).await?;
        workload.check(&self.cluster).await.map(|()| rate)
    }

    /// Its start, its discovery and its list are timed too.
    async fn operator(&self) -> Result<Score> {
        let config = self.served.folder.path().join("operator.yaml");
        fs::write(&config, "version: 1\ncontrollers: [{use: finalizer-sweep}]\n")?;
        self.program(
            sibling("finale-operator")?.arg("--listen=127.0.0.1:0").arg("--config").arg(config),
            true,
        )
        .await
    }

    /// It is timed from its first release, so Python's slow start does not count against it.
    async fn kopf(&self) -> Result<Score> {
        let arguments = ["run", "--standalone", "--all-namespaces", "--quiet", KOPF_OPERATOR];
        self.program(Command::new("kopf").args(arguments), false).await
    }

    async fn program(&self, command: &mut Command, times_start: bool) -> Result<Score> {
        let (workload, log) = (self.fill().await?, self.served.folder.path().join("log"));
        let started = Instant::now();
        let mut process = Process::start(command, &self.served.kubeconfig, &log)?;
        let (mut began, mut left) = (started, self.count);
        while left > 0 {
            if process.0.try_wait()?.is_some() || started.elapsed() > PATIENCE {
                return Err(format!(
                    "{command:?} left {left} objects:\n{}",
                    fs::read_to_string(log)?
                )
                .into());
            }
            // Each look costs the server something, so there are few until the end is near.
            tokio::time::sleep(if times_start && left > self.count / 4 { POLL * 5 } else { POLL })
                .await;
            left = self.left().await?;
            if left == self.count && !times_start {
                began = Instant::now();
            }
        }
        let score = Score {
            rate: self.count as f64 / began.elapsed().as_secs_f64(),
            memory: peak_memory(process.0.id())?,
        };
        workload.check(&self.cluster).await.map(|()| score)
    }

    async fn left(&self) -> Result<usize> {
        let page = self.cluster.get(&format!("{BINDINGS}?limit=1")).await?;
        let rest = page["metadata"]["remainingItemCount"].as_u64().unwrap_or(0) as usize;
        Ok(page["items"].as_array().map_or(0, Vec::len) + rest)
    }
}

pub(crate) async fn contest(tally: &mut Tally) -> Result {
    let arena = Arena::new("local", tally.size(2_000)).await?;
    let mut rounds = Vec::new();
    for _ in tally.rounds(3) {
        let (bare, ours, kopf) =
            (arena.bare().await?, arena.operator().await?, arena.kopf().await?);
        let [our_memory, kopf_memory] = [ours.memory, kopf.memory].map(mebibytes);
        println!(
            "       objects a second: bare {bare:.0}, finale-operator {:.0} in {our_memory:.0} MiB, kopf {:.0} in {kopf_memory:.0} MiB",
            ours.rate, kopf.rate
        );
        rounds.push([ours.rate / bare, ours.rate / kopf.rate, our_memory / kopf_memory]);
    }
    let ratio = |at: usize| median(rounds.iter().map(|round| round[at]));
    tally.judge("finalizer-sweep's rate against the bare client's", ratio(0), 0.85..);
    tally.judge("its rate against kopf's", ratio(1), 3.0..);
    tally.judge("its memory against kopf's", ratio(2), ..=0.25);
    Ok(())
}

pub(crate) async fn simulator_against_real(tally: &mut Tally) -> Result {
    let count = tally.size(2_000);
    let (simulated, real) = (Arena::new("sim", count).await?, Arena::new("local", count).await?);
    let mut rounds = Vec::new();
    for _ in tally.rounds(5) {
        rounds.push((simulated.bare().await?, real.bare().await?));
    }
    println!("       patches a second, simulated and real: {rounds:.0?}");
    tally.judge(
        "the simulator against the real API server",
        median(rounds.iter().map(|(sim, real)| sim / real)),
        30.0..,
    );
    Ok(())
}
