//! The operator's main loop: start, lead or stand by, and stop.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use finale_controllers::with_progress;
use futures::future::try_join_all;
use tokio::signal::unix::{SignalKind, signal};
use tracing::Instrument;

use crate::{
    Error,
    client::{Connection, Writes},
    config::Config,
    controller::Controller,
    election::{self, Election},
    endpoints,
    metrics::Metrics,
    readiness::Readiness,
    telemetry::Telemetry,
};

/// Well within a Pod's default grace period of 30 s.
const DRAIN: Duration = Duration::from_secs(10);

struct Operator {
    controllers: Vec<Controller>,
    connection: Connection,
    metrics: Arc<Metrics>,
    readiness: Readiness,
}

/// Returns after SIGTERM or SIGINT, once the writes in flight have ended and the Lease is free.
pub(crate) async fn run(
    config: Config,
    address: SocketAddr,
    is_dry_run: bool,
) -> Result<(), Error> {
    let [terminate, interrupt] = [SignalKind::terminate(), SignalKind::interrupt()].map(signal);
    let (mut terminate, mut interrupt) =
        (terminate.map_err(Error::Signals)?, interrupt.map_err(Error::Signals)?);
    let (metrics, readiness) = (Arc::new(Metrics::new()), Readiness::default());
    let connection = Connection::open(metrics.clone()).await?;
    // A dry run that took the Lease would stop the replicas that do the work.
    let election = config
        .election
        .filter(|_| !is_dry_run)
        .map(|settings| Election::new(settings, &connection));
    endpoints::start(address, metrics.clone(), readiness.clone()).await?;
    let operator = Operator { controllers: config.controllers, connection, metrics, readiness };

    let work = async {
        match &election {
            Some(election) => operator.compete(election).await,
            None => operator.lead(if is_dry_run { Writes::Never } else { Writes::Always }).await,
        }
    };
    let stop = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("stopping");
        tokio::time::timeout(DRAIN, operator.connection.pause_writes()).await.is_ok()
    };
    let outcome = tokio::select! {
        outcome = work => outcome.map(|()| true),
        is_drained = stop => Ok(is_drained),
    };
    match (&election, &outcome) {
        (_, Ok(false)) => {
            tracing::warn!("some writes were not answered, so any Lease is left to expire")
        }
        (Some(election), _) => election.resign().await,
        _ => {}
    }
    outcome.map(|_| tracing::info!("stopped"))
}

impl Operator {
    async fn compete(&self, election: &Election) -> Result<(), Error> {
        loop {
            self.readiness.starting(election::NAME, "reading the Lease".to_owned());
            let manager = election.acquire(&self.readiness).await;
            tokio::select! {
                () = election.renew(manager) => tracing::warn!("no longer leading"),
                outcome = self.lead(Writes::During(election.leadership.clone())) => return outcome,
            }
            self.metrics.leader.set(0);
            self.controllers.iter().for_each(|controller| self.readiness.clear(&controller.name));
        }
    }

    async fn lead(&self, writes: Writes) -> Result<(), Error> {
        self.metrics.leader.set(1);
        let all = self.controllers.iter().map(|controller| {
            let name = &controller.name;
            self.readiness.starting(name, "starting".to_owned());
            let telemetry = Telemetry {
                controller: name.clone(),
                metrics: self.metrics.clone(),
                readiness: self.readiness.clone(),
                dry_run_writes: matches!(writes, Writes::Never).then(Default::default),
            };
            let run = controller.run(self.connection.client(name, writes.clone()), &self.readiness);
            // An error-level span is on at every log level, so each line names its controller.
            with_progress(move |progress| telemetry.record(progress), run)
                .instrument(tracing::error_span!("controller", controller = name))
        });
        try_join_all(all).await.map(drop)
    }
}
