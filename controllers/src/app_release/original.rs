//! The upstream steps: live reads, and JSON patches that check nothing.

use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation, RemoveOperation, ReplaceOperation, TestOperation};
use kube::api::Patch;
use serde_json::{Value, json};

use super::decide::{self, Cluster, Step};
use super::{Controller, PARENT_FINALIZER};
use crate::Behavior;
use crate::error::Error;
use crate::object::{Key, Meta};
use crate::queue::Next;

const ATTEMPTS: u32 = 3;

pub(super) async fn pass(controller: &Controller, key: &Key) -> Result<Next, Error> {
    let resync = Next::After(controller.timers.resync);
    let result = match controller.clusters.get::<Cluster>(key).await? {
        None => return Ok(Next::Idle),
        Some(cluster) => match decide::step(&cluster) {
            None => Ok(()),
            Some(Step::AddFinalizer) => add_finalizer(controller, &cluster.meta).await,
            Some(Step::ReleaseApps) => release(controller, &cluster).await,
        },
    };
    if let Err(error) = result {
        tracing::warn!(%key, %error, "giving up until the next event or resync");
    }
    Ok(resync)
}

async fn add_finalizer(controller: &Controller, cluster: &Meta) -> Result<(), Error> {
    let unchanged = PatchOperation::Test(TestOperation {
        path: PointerBuf::from_tokens(["metadata", "resourceVersion"]),
        value: json!(cluster.resource_version),
    });
    let value = json!(cluster.with(PARENT_FINALIZER));
    let add = PatchOperation::Add(AddOperation { path: finalizers(), value });
    controller.clusters.patch(&cluster.key, patch(vec![unchanged, add])).await
}

async fn release(controller: &Controller, cluster: &Cluster) -> Result<(), Error> {
    retrying(controller, || strip_apps(controller, &cluster.id)).await?;
    retrying(controller, || remove_finalizer(controller, &cluster.meta.key)).await
}

/// An empty `namespace` lists every namespace, as it does upstream.
async fn strip_apps(controller: &Controller, namespace: &str) -> Result<(), Error> {
    let selector = decide::selector(Behavior::Original);
    let apps = controller.apps.list::<Meta>(namespace, Some(selector)).await?;
    for (app, index) in decide::with_finalizer(&apps) {
        let path = finalizers().with_trailing_token(index);
        let remove = PatchOperation::Remove(RemoveOperation { path });
        controller.apps.patch(&app.key, patch(vec![remove])).await?;
    }
    Ok(())
}

async fn remove_finalizer(controller: &Controller, key: &Key) -> Result<(), Error> {
    let Some(cluster) = controller.clusters.get::<Meta>(key).await? else { return Ok(()) };
    let value = json!(cluster.without(PARENT_FINALIZER));
    let replace = PatchOperation::Replace(ReplaceOperation { path: finalizers(), value });
    controller.clusters.patch(key, patch(vec![replace])).await
}

async fn retrying<F>(controller: &Controller, step: impl Fn() -> F) -> Result<(), Error>
where
    F: Future<Output = Result<(), Error>>,
{
    for _ in 1..ATTEMPTS {
        if step().await.is_ok() {
            return Ok(());
        }
        tokio::time::sleep(controller.timers.step_pause).await;
    }
    step().await
}

fn finalizers() -> PointerBuf {
    PointerBuf::from_tokens(["metadata", "finalizers"])
}

fn patch(operations: Vec<PatchOperation>) -> Patch<Value> {
    Patch::Json(json_patch::Patch(operations))
}
