//! Strips with locked patches, and releases the Cluster only after a live list shows no carrier.

use super::decide::{self, Cluster, ID_LABEL, Step};
use super::{CHILD_FINALIZER, Controller, PARENT_FINALIZER};
use crate::collection::attempt_all;
use crate::error::{Error, found};
use crate::events::Note;
use crate::object::{Key, Meta};
use crate::queue::Next;
use crate::{Behavior, finalizer};

/// One round to strip and one to check. Apps that need more are getting their finalizer back.
const ROUNDS: u32 = 2;

pub(super) async fn pass(controller: &Controller, key: &Key) -> Result<Next, Error> {
    let Some(cluster) = controller.cache.get(key) else { return Ok(Next::Idle) };
    match decide::step(&cluster) {
        None => {}
        Some(Step::AddFinalizer) => {
            found(finalizer::add(&controller.clusters, &cluster.meta, PARENT_FINALIZER).await)?;
        }
        Some(Step::ReleaseApps) if cluster.id.is_empty() => {
            let message = format!(
                "Cluster {key} is held until its label {ID_LABEL} says where its Apps are."
            );
            let note = Note::warning("MissingClusterID", message);
            controller.events.emit_once(&cluster.meta, note).await;
        }
        Some(Step::ReleaseApps) => return release(controller, &cluster).await,
    }
    Ok(Next::Idle)
}

async fn release(controller: &Controller, cluster: &Cluster) -> Result<Next, Error> {
    let Controller { clusters, apps, timers, .. } = controller;
    let selector = decide::selector(Behavior::Hardened);
    for _ in 0..ROUNDS {
        let listed = apps.list_existing::<Meta>(&cluster.id, Some(selector)).await?;
        let carriers = decide::carriers(&listed);
        if carriers.is_empty() {
            finalizer::remove(clusters, &cluster.meta, PARENT_FINALIZER).await?;
            return Ok(Next::Idle);
        }
        // Reading the Cluster after the list proves that nothing listed belongs to a successor.
        let live = clusters.get::<Cluster>(&cluster.meta.key).await?;
        if !live.is_some_and(|live| decide::confirms(&live, cluster)) {
            return Ok(Next::After(timers.revisit));
        }
        let strips = carriers.iter().map(|(app, _)| finalizer::remove(apps, app, CHILD_FINALIZER));
        attempt_all(strips.collect()).await?;
    }
    Ok(Next::Backoff)
}
