mod races;
mod upstream_table;

use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::{Config, FINALIZER, run};
use crate::Behavior::{self, Hardened, Original};
use crate::testing::{TestServer, held_by, settle, timers};

const A: &str = "shoots/ns/a";
const B: &str = "shoots/ns/b";
const S: &str = "secrets/ns/s";
const T: &str = "secrets/ns/t";
const POLICY: &str = "configmaps/ns/policy";

fn dns(secrets: &[&str]) -> Value {
    let providers: Vec<_> = secrets.iter().map(|name| json!({"secretName": name})).collect();
    json!({"spec": {"dns": {"providers": providers}}})
}

fn audit(name: Option<&str>) -> Value {
    let config = json!({"auditPolicy": {"configMapRef": {"name": name, "namespace": "ignored"}}});
    json!({"spec": {"kubernetes": {"kubeAPIServer": {"auditConfig": config}}}})
}

fn spawn(server: &TestServer, behavior: Behavior) -> JoinHandle<()> {
    tokio::spawn(run(server.client(), Config { behavior, timers: timers() }))
}

/// A namespace with two Secrets and a ConfigMap.
async fn cluster() -> TestServer {
    let server = TestServer::new(Config::default().crds()).await;
    for id in [S, T, POLICY] {
        server.apply(id, json!({})).await;
    }
    server
}

/// Applies the changes to a namespace under a running controller, and settles.
async fn start(behavior: Behavior, changes: &[(&str, Value)]) -> TestServer {
    let server = cluster().await;
    spawn(&server, behavior);
    settle().await;
    for (id, patch) in changes {
        server.apply(id, patch.clone()).await;
    }
    settle().await;
    server
}

async fn protected(server: &TestServer) -> Vec<&'static str> {
    let all = [A, B, S, T, POLICY];
    let finalizers = server.finalizers(&all).await;
    all.into_iter()
        .zip(finalizers)
        .filter_map(|(id, list)| list.contains(FINALIZER).then_some(id))
        .collect()
}

const NOTHING: [&str; 0] = [];
