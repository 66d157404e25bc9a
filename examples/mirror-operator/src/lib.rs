//! Keeps a ConfigMap in another namespace for each Mirror. It has a bug, which the tutorial finds.
//!
//! An owner reference cannot cross namespaces, so a finalizer has to delete the ConfigMap.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, Client, CustomResource, ResourceExt,
    api::{DeleteParams, Patch, PatchParams},
    runtime::{
        Controller,
        controller::Action,
        finalizer::{self, Event, finalizer},
        watcher,
    },
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub const FINALIZER: &str = "example.com/mirror";

#[derive(Clone, Debug, CustomResource, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Mirror", namespaced)]
pub struct MirrorSpec {
    /// The namespace of the ConfigMap.
    pub target: String,
    pub data: BTreeMap<String, String>,
}

type Error = finalizer::Error<kube::Error>;

pub async fn run(client: Client) {
    Controller::new(Api::<Mirror>::all(client.clone()), watcher::Config::default())
        .shutdown_on_signal()
        .run(reconcile, |_, _, _| Action::requeue(Duration::from_secs(1)), Arc::new(client))
        .for_each(|_| async {})
        .await;
}

async fn reconcile(mirror: Arc<Mirror>, client: Arc<Client>) -> Result<Action, Error> {
    let client = Client::clone(&client);
    let mirrors = Api::namespaced(client.clone(), &mirror.namespace().unwrap_or_default());
    let maps = Api::namespaced(client, &mirror.spec.target);
    finalizer(&mirrors, FINALIZER, mirror, async |event| match event {
        Event::Apply(mirror) => apply(&mirror, &maps).await,
        Event::Cleanup(mirror) => cleanup(&mirror, &maps).await,
    })
    .await
}

async fn apply(mirror: &Mirror, maps: &Api<ConfigMap>) -> kube::Result<Action> {
    let name = mirror.name_any();
    let map = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": mirror.spec.data,
    });
    let params = PatchParams::apply("mirror-operator").force();
    maps.patch(&name, &params, &Patch::Apply(map)).await?;
    Ok(Action::await_change())
}

async fn cleanup(mirror: &Mirror, maps: &Api<ConfigMap>) -> kube::Result<Action> {
    maps.delete(&mirror.name_any(), &DeleteParams::default()).await?;
    Ok(Action::await_change())
}
