//! All five controllers reach the right end state, even if the operator or the API server is killed midway.

use std::{
    fs,
    time::{Duration, Instant},
};

use clap::ValueEnum;
use finale_benches::{Load, Process, Result, Workload};
use serde_json::json;

use crate::{control_plane::ControlPlane, ensure, eventually, replica::Replica};

const WRITES_BEFORE_DISRUPTION: usize = 50;
const LEASE_SECONDS: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Disruption {
    /// The only replica gets SIGKILL, and is started again.
    Kill,
    /// The leader of two gets SIGKILL.
    LeaderKilled,
    /// The leader of two gets SIGTERM.
    LeaderStopped,
    /// The API server gets SIGKILL, and is down for longer than the Lease lasts.
    ServerRestart,
}

pub(crate) async fn prove(disruption: Disruption, objects: usize) -> Result<String> {
    let (mut plane, mut workloads) = (ControlPlane::start().await?, Vec::new());
    for load in Load::CONTROLLERS {
        workloads.push(Workload::prepare(&plane.cluster, load, objects).await?);
    }
    fs::write(
        plane.path("module.yaml"),
        String::from_iter(workloads.iter().map(|each| &*each.manifest)),
    )?;
    let entry = |load: Load| match load {
        Load::ModuleRemoval => json!({"use": load.name(), "with": {"manifest": "module.yaml"}}),
        _ => json!({"use": load.name()}),
    };
    let mut config = json!({"version": 1, "controllers": Load::CONTROLLERS.map(entry)});
    if disruption != Disruption::Kill {
        config["leaderElection"] = json!({"leaseSeconds": LEASE_SECONDS});
    }
    let (path, kubeconfig) = (plane.path("operator.yaml"), plane.served.kubeconfig.clone());
    fs::write(&path, config.to_string())?;
    let start = |name| Replica::start(&path, &kubeconfig, name, &[]);

    let (mut first, mut second) = (start("first")?, None);
    if matches!(disruption, Disruption::LeaderKilled | Disruption::LeaderStopped) {
        first.wait_for_log(r#""leading""#, 1).await?;
        second = Some(start("second")?);
    }
    first.wait_for_log(r#""action":"#, WRITES_BEFORE_DISRUPTION).await?;
    let (done, disrupted) = (first.writes()?.len(), Instant::now());
    match disruption {
        Disruption::Kill | Disruption::LeaderKilled => {
            Process::signal(first.process.0.id(), "KILL")?
        }
        Disruption::LeaderStopped => first.stop()?,
        Disruption::ServerRestart => {
            plane.restart_api_server(Duration::from_secs(LEASE_SECONDS)).await?;
            first.wait_for_log("no longer leading", 1).await?;
        }
    }
    if disruption == Disruption::Kill {
        second = Some(start("second")?);
    }

    let survivor = second.as_ref().unwrap_or(&first);
    for workload in &workloads {
        let is_done = async || workload.check(&plane.cluster).await;
        eventually(Duration::from_millis(500), is_done)
            .await
            .map_err(|cause| survivor.error_with_log(&cause))?;
    }
    let (took, mut later) = (disrupted.elapsed(), survivor.writes()?);
    match &second {
        Some(_) => ensure(first.writes()?.last() < later.first(), "both replicas wrote at once")?,
        None => drop(later.drain(..done)),
    }
    ensure(later.len() >= 4 * objects, format!("only {} writes were left to make", later.len()))?;
    Ok(format!(
        "disrupted after {done} writes; {} more reached the right end state in {took:.0?}",
        later.len()
    ))
}
