//! The upstream steps, on cached reads.

use super::decide::{Cluster, Step};
use super::{CHILD_FINALIZER, Controller, PARENT_FINALIZER, cleaned_up};
use crate::cache::Cache;
use crate::error::Error;
use crate::finalizer::ByName;
use crate::object::Meta;
use crate::queue::Next;

pub(super) async fn act(
    controller: &Controller,
    cached_constraints: &Cache<Meta>,
    cluster: &Cluster,
    step: Step,
) -> Result<Next, Error> {
    let timers = controller.timers;
    let parents = ByName { kind: &controller.clusters, cache: &controller.cached_clusters, timers };
    let children = ByName { kind: &controller.constraints, cache: cached_constraints, timers };
    if step == Step::AddFinalizer {
        parents.try_add(&cluster.meta.key, PARENT_FINALIZER).await?;
        return Ok(Next::Idle);
    }
    if let Some(namespace) = &cluster.namespace {
        controller.constraints.delete_all(namespace).await?;
        for constraint in cached_constraints.within(namespace) {
            if constraint.has(CHILD_FINALIZER) {
                children.try_remove(&constraint.key, CHILD_FINALIZER).await?;
            }
        }
    }
    controller.events.emit(&cluster.meta, cleaned_up(cluster)).await;
    parents.try_remove(&cluster.meta.key, PARENT_FINALIZER).await?;
    Ok(Next::After(timers.revisit))
}
