//! Throwaway objects whose disappearance proves that a built-in controller is at work.

use http::Method;
use serde_json::{Value, json};

use super::{
    StartError,
    connection::{CallError, Connection},
    wait,
};
use crate::api::{
    Request,
    object::Key,
    request::{self, JSON},
    route::Resource,
};

pub(super) struct Canary {
    pub resource: Resource,
    /// As the server created it.
    pub object: Value,
    awaited: &'static str,
}

/// A Lease whose owner never existed, and the request that creates it.
///
/// The garbage collector deletes it only once it knows the owner's kind.
pub(crate) fn orphan(owner_api_version: &str, owner_kind: &str) -> (Key, Request) {
    let name = name();
    let owner =
        json!({"apiVersion": owner_api_version, "kind": owner_kind, "name": name, "uid": name});
    let lease = json!({"metadata": {"name": name, "ownerReferences": [owner]}});
    let resource = Resource::new("coordination.k8s.io", "leases");
    let path = resource.path("v1", Some("default"), None);
    let key = Key { resource, namespace: Some("default".to_owned()), name };
    (key, request::write(Method::POST, &path, JSON, &lease))
}

impl Canary {
    pub async fn for_collector(connection: &Connection) -> Result<Self, StartError> {
        let (Key { resource, .. }, create) = orphan("v1", "ConfigMap");
        let object = connection.call(create).await.map_err(failed)?;
        Ok(Self { resource, object, awaited: "the garbage collector to delete an orphan" })
    }

    /// An empty namespace, to be [deleted](Self::delete). It then takes five seconds to go.
    pub async fn for_namespaces(connection: &Connection) -> Result<Self, StartError> {
        let namespace = json!({"metadata": {"name": name()}});
        let resource = Resource::namespaces();
        let path = resource.path("v1", None, None);
        let object = connection.write(Method::POST, &path, &namespace).await.map_err(failed)?;
        Ok(Self { resource, object, awaited: "the namespace controller to remove a namespace" })
    }

    pub async fn delete(&self, connection: &Connection) -> Result<(), StartError> {
        let options = json!({"preconditions": {"uid": self.object["metadata"]["uid"]}});
        connection.write(Method::DELETE, &self.path(), &options).await.map(drop).map_err(failed)
    }

    pub async fn gone(&self, connection: &Connection) -> Result<(), StartError> {
        let path = self.path();
        wait::until(self.awaited, async || match connection.find(&path).await {
            Ok(None) => Ok(()),
            Ok(Some(object)) => Err(format!("{path} is still there{}", conditions(&object))),
            Err(error) => Err(error.to_string()),
        })
        .await
    }

    fn path(&self) -> String {
        let metadata = &self.object["metadata"];
        self.resource.path("v1", metadata["namespace"].as_str(), metadata["name"].as_str())
    }
}

fn name() -> String {
    format!("finale-canary-{:016x}", rand::random::<u64>())
}

fn failed(error: CallError) -> StartError {
    StartError::PlantCanary(error.to_string())
}

fn conditions(object: &Value) -> String {
    let conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions
        .filter(|condition| condition["status"] == "True")
        .filter_map(|condition| Some(format!("; {}", condition["message"].as_str()?)))
        .collect()
}
