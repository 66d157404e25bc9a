//! Releases a Cluster only after a live list shows no Constraint.

use super::decide::{self, Cluster, Step, Sweep};
use super::{CHILD_FINALIZER, Controller, PARENT_FINALIZER, cleaned_up};
use crate::collection::attempt_all;
use crate::error::{Error, found};
use crate::finalizer;
use crate::object::Meta;
use crate::queue::Next;

pub(super) async fn act(
    controller: &Controller,
    cluster: &Cluster,
    step: Step,
) -> Result<Next, Error> {
    let Controller { clusters, constraints, events, timers, .. } = controller;
    if step == Step::AddFinalizer {
        found(finalizer::add(clusters, &cluster.meta, PARENT_FINALIZER).await)?;
        return Ok(Next::Idle);
    }
    let listed = match &cluster.namespace {
        Some(namespace) => constraints.list_existing::<Meta>(namespace, None).await?,
        None => Vec::new(),
    };
    let sweep = decide::sweep(&listed);
    if sweep == Sweep::Wait {
        return Ok(Next::After(timers.revisit));
    }
    // If the Cluster still exists after the list, no listed Constraint belongs to a newer Cluster
    // of the same name.
    let live = clusters.get::<Cluster>(&cluster.meta.key).await?;
    let Some(live) = live.filter(|live| decide::confirms(live, cluster)) else {
        return Ok(Next::After(timers.revisit));
    };
    let Sweep::Write { delete, strip } = sweep else {
        events.emit_once(&live.meta, cleaned_up(&live)).await;
        finalizer::remove(clusters, &live.meta, PARENT_FINALIZER).await?;
        return Ok(Next::Idle);
    };
    let deleted = attempt_all(delete.iter().map(|c| constraints.delete(c)).collect()).await;
    let strips = strip.iter().map(|c| finalizer::remove(constraints, c, CHILD_FINALIZER));
    deleted.and(attempt_all(strips.collect()).await)?;
    let syncer_has_work = delete.iter().any(|constraint| constraint.has(CHILD_FINALIZER));
    Ok(if syncer_has_work { Next::After(timers.grace) } else { Next::Soon })
}
