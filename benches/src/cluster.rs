//! Bulk requests, for setting a workload up and checking it.

use std::{collections::BTreeMap, path::Path, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use http::Method;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{
    Client, Config,
    api::{ObjectList, PartialObjectMeta},
    config::Kubeconfig,
};
use serde_json::{Value, json};

use crate::Result;

const AT_ONCE: usize = 16;
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// An administrator's client for a simulated or a real cluster.
#[derive(Clone)]
pub struct Cluster(pub Client);

impl Cluster {
    /// Connects as a kubeconfig says.
    pub async fn connect(kubeconfig: &Path) -> Result<Self> {
        Ok(Self(Self::config(kubeconfig).await?.try_into()?))
    }

    /// Reads the kubeconfig of a loopback server, ignoring any proxy.
    pub async fn config(kubeconfig: &Path) -> Result<Config> {
        let mut config =
            Config::from_custom_kubeconfig(Kubeconfig::read_from(kubeconfig)?, &Default::default())
                .await?;
        config.proxy_url = None;
        Ok(config)
    }

    /// Sends JSON, which for `PATCH` is a merge patch. An API error is an `Err`.
    pub async fn call(&self, method: Method, path: &str, body: &Value) -> Result<Value> {
        let media_type = if method == Method::PATCH {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        let request =
            http::Request::builder().method(method).uri(path).header("content-type", media_type);
        let body = if body.is_null() { Vec::new() } else { body.to_string().into() };
        Ok(self.0.request(request.body(body)?).await?)
    }

    /// Reads a path.
    pub async fn get(&self, path: &str) -> Result<Value> {
        self.call(Method::GET, path, &Value::Null).await
    }

    /// Creates an object, and returns it with its path. The plural must be the kind plus `s`.
    pub async fn create(&self, object: &Value) -> Result<(Value, String)> {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let root = if text("/apiVersion") == "v1" { "api" } else { "apis" };
        let scope = match text("/metadata/namespace") {
            "" => String::new(),
            namespace => format!("namespaces/{namespace}/"),
        };
        let collection =
            format!("/{root}/{}/{scope}{}s", text("/apiVersion"), text("/kind").to_lowercase());
        Ok((
            self.call(Method::POST, &collection, object).await?,
            format!("{collection}/{}", text("/metadata/name")),
        ))
    }

    /// Creates objects with any status that they give, and deletes each if `deleting`.
    pub async fn create_all(
        &self,
        objects: impl IntoIterator<Item = Value>,
        deleting: bool,
    ) -> Result {
        let each = async |object: Value| {
            let (_, path) = self.create(&object).await?;
            if let Some(status) = object.get("status") {
                self.call(Method::PATCH, &format!("{path}/status"), &json!({"status": status}))
                    .await?;
            }
            if deleting {
                self.call(Method::DELETE, &path, &Value::Null).await?;
            }
            Ok(())
        };
        stream::iter(objects).map(Ok).try_for_each_concurrent(AT_ONCE, each).await
    }

    /// Creates namespaces.
    pub async fn namespaces(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result {
        let namespaces = names.into_iter().map(|name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name.as_ref()}}));
        self.create_all(namespaces, false).await
    }

    /// Installs the CRDs that are missing, and waits until they are served.
    pub async fn install(&self, crds: Vec<CustomResourceDefinition>) -> Result {
        for crd in crds {
            let (spec, name) = (&crd.spec, crd.metadata.name.as_deref().unwrap_or_default());
            if self.get(&format!("{CRDS}/{name}")).await.is_err() {
                self.call(Method::POST, CRDS, &json!(crd)).await?;
            }
            let objects =
                format!("/apis/{}/{}/{}", spec.group, spec.versions[0].name, spec.names.plural);
            let mut attempts = 0..300;
            while let Err(error) = self.get(&objects).await {
                attempts.next().ok_or(error)?;
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
        Ok(())
    }

    /// How many objects of a collection have each list of finalizers.
    pub async fn census(&self, collection: &str) -> Result<BTreeMap<Vec<String>, usize>> {
        let (mut census, mut token) = (BTreeMap::new(), String::new());
        loop {
            let request = http::Request::get(format!("{collection}?limit=2000&continue={token}"));
            let page: ObjectList<PartialObjectMeta> =
                self.0.request(request.body(Vec::new())?).await?;
            for object in page.items {
                *census.entry(object.metadata.finalizers.unwrap_or_default()).or_default() += 1;
            }
            token = page.metadata.continue_.unwrap_or_default();
            if token.is_empty() {
                return Ok(census);
            }
        }
    }
}
