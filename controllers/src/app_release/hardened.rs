//! Removes the Apps' finalizer with guarded patches, and releases the Cluster only after a live
//! list shows that no App has it.

use super::decide::{self, Cluster, ID_LABEL, Step};
use super::{CHILD_FINALIZER, Controller, PARENT_FINALIZER};
use crate::collection::attempt_all;
use crate::error::{Error, found};
use crate::events::Note;
use crate::object::{Key, Meta};
use crate::queue::Next;
use crate::{Behavior, finalizer};

/// One round to strip and one to check. If Apps need more, app-operator is re-adding its finalizer.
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
        let with_finalizer = decide::with_finalizer(&listed);
        if with_finalizer.is_empty() {
            finalizer::remove(clusters, &cluster.meta, PARENT_FINALIZER).await?;
            return Ok(Next::Idle);
        }
        // If the Cluster still exists after the list, no listed App belongs to a newer Cluster of
        // the same name.
        let live = clusters.get::<Cluster>(&cluster.meta.key).await?;
        if !live.is_some_and(|live| decide::confirms(&live, cluster)) {
            return Ok(Next::After(timers.revisit));
        }
        let strips =
            with_finalizer.iter().map(|(app, _)| finalizer::remove(apps, app, CHILD_FINALIZER));
        attempt_all(strips.collect()).await?;
    }
    Ok(Next::Backoff)
}
