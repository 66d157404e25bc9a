mod manifest;
mod races;
mod upstream_table;

use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::{Config, FINALIZER, Manifest, Strategy, run};
use crate::Behavior;
use crate::testing::{Server, settle, timers};

const KEDA: &str = "kedas/kyma-system/default";
const DEPLOYMENT: &str = "deployments/kyma-system/operator";
const CRD: &str = "customresourcedefinitions//scaledobjects.keda.sh";
const SERVICE: &str = "services/kyma-system/operator";
const INSTANCE: &str = "scaledobjects/shop/web";

fn crd(version: &str) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "scaledobjects.keda.sh"},
        "spec": {
            "group": "keda.sh",
            "names": {"kind": "ScaledObject", "plural": "scaledobjects"},
            "scope": "Namespaced",
            "versions": [{"name": version, "served": true, "storage": true}],
        },
    })
}

/// A module of a Deployment, a CRD and a Service.
fn config(behavior: Behavior, strategy: Strategy) -> Config {
    let metadata = json!({"name": "operator", "namespace": "kyma-system"});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata});
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata});
    let yaml = format!("{deployment}\n---\n{}\n---\n{service}", crd("v1alpha1"));
    Config { behavior, strategy, timers: timers(), manifest: Manifest::parse(&yaml).unwrap() }
}

/// A cluster with the module installed, and a running controller that has initialised its Keda.
async fn start(config: Config) -> (Server, JoinHandle<()>) {
    let server = Server::new(config.crds());
    server.state().install(&crd("v1alpha1"));
    [DEPLOYMENT, SERVICE, KEDA].iter().for_each(|id| server.apply(id, json!({})));
    let controller = tokio::spawn(run(server.client(), config));
    settle().await;
    assert_eq!(server.finalizers(KEDA), FINALIZER);
    assert_eq!(status(&server, KEDA), "Processing Installed=Unknown Initialized");
    (server, controller)
}

async fn delete_keda(server: &Server) {
    server.delete(KEDA);
    settle().await;
}

fn remaining(server: &Server) -> Vec<&'static str> {
    let all = [KEDA, DEPLOYMENT, CRD, SERVICE, INSTANCE];
    all.into_iter().filter(|id| server.get(id).is_some()).collect()
}

fn last_condition(server: &Server, id: &str) -> Value {
    server.get(id).unwrap()["status"]["conditions"].as_array().unwrap().last().unwrap().clone()
}

fn status(server: &Server, id: &str) -> String {
    let (keda, last) = (server.get(id).unwrap(), last_condition(server, id));
    let (state, kind) = (&keda["status"]["state"], &last["type"]);
    format!("{state} {kind}={} {}", last["status"], last["reason"]).replace('"', "")
}

fn message(server: &Server, id: &str) -> String {
    last_condition(server, id)["message"].as_str().unwrap().to_owned()
}
