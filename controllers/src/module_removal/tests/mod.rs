mod manifest;
mod races;
mod upstream_table;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::{Config, FINALIZER, Manifest, Strategy, run};
use crate::Behavior;
use crate::testing::{TestServer, settle, timers};

const KEDA: &str = "kedas/kyma-system/default";
const DEPLOYMENT: &str = "deployments/kyma-system/operator";
const CRD: &str = "customresourcedefinitions//scaledobjects.keda.sh";
const SERVICE: &str = "services/kyma-system/operator";
const INSTANCE: &str = "scaledobjects/shop/web";

fn crd(version: &str) -> CustomResourceDefinition {
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "scaledobjects.keda.sh"},
        "spec": {
            "group": "keda.sh",
            "names": {"kind": "ScaledObject", "plural": "scaledobjects"},
            "scope": "Namespaced",
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        },
    });
    serde_json::from_value(crd).unwrap()
}

/// A module of a Deployment, a CRD and a Service.
fn config(behavior: Behavior, strategy: Strategy) -> Config {
    let metadata = json!({"name": "operator", "namespace": "kyma-system"});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata});
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata});
    let yaml = format!("{deployment}\n---\n{}\n---\n{service}", json!(crd("v1alpha1")));
    Config { behavior, strategy, timers: timers(), manifest: Manifest::parse(&yaml).unwrap() }
}

/// A cluster with the module installed, and a running controller that has initialised its Keda.
async fn start(config: Config) -> (TestServer, JoinHandle<()>) {
    let server = TestServer::new(config.crds()).await;
    server.install(&crd("v1alpha1")).await;
    let labels = json!({"app": "operator"});
    let pod = json!({"containers": [{"name": "operator", "image": "keda"}]});
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    let spec = json!({"selector": {"matchLabels": labels}, "template": template});
    server.apply(DEPLOYMENT, json!({"spec": spec})).await;
    server.apply(SERVICE, json!({"spec": {"ports": [{"port": 443}]}})).await;
    server.apply(KEDA, json!({})).await;
    let controller = tokio::spawn(run(server.client(), config));
    settle().await;
    assert_eq!(server.finalizers(&[KEDA]).await, [FINALIZER]);
    assert_eq!(status(&server, KEDA).await, "Processing Installed=Unknown Initialized");
    (server, controller)
}

async fn delete_keda(server: &TestServer) {
    server.delete(KEDA).await;
    settle().await;
}

async fn remaining(server: &TestServer) -> Vec<&'static str> {
    let all = [KEDA, DEPLOYMENT, CRD, SERVICE, INSTANCE];
    let states = server.finalizers(&all).await;
    all.into_iter().zip(states).filter_map(|(id, state)| (state != "gone").then_some(id)).collect()
}

async fn last_condition(server: &TestServer, id: &str) -> Value {
    server.get(id).await.unwrap().data["status"]["conditions"]
        .as_array()
        .unwrap()
        .last()
        .unwrap()
        .clone()
}

async fn status(server: &TestServer, id: &str) -> String {
    let (keda, last) = (server.get(id).await.unwrap(), last_condition(server, id).await);
    let (state, kind) = (&keda.data["status"]["state"], &last["type"]);
    format!("{state} {kind}={} {}", last["status"], last["reason"]).replace('"', "")
}

async fn message(server: &TestServer, id: &str) -> String {
    last_condition(server, id).await["message"].as_str().unwrap().to_owned()
}
