mod races;
mod upstream_table;

use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::{Config, FINALIZER, run};
use crate::Behavior::{self, Hardened, Original};
use crate::testing::{Server, held_by, settle, timers};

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

fn spawn(server: &Server, behavior: Behavior) -> JoinHandle<()> {
    tokio::spawn(run(server.client(), Config { behavior, timers: timers() }))
}

/// A namespace with two Secrets and a ConfigMap.
fn cluster() -> Server {
    let server = Server::new(Config::default().crds());
    [S, T, POLICY].iter().for_each(|id| server.apply(id, json!({})));
    server
}

/// Applies the changes to a namespace under a running controller, and settles.
async fn start(behavior: Behavior, changes: &[(&str, Value)]) -> Server {
    let server = cluster();
    spawn(&server, behavior);
    settle().await;
    changes.iter().for_each(|(id, patch)| server.apply(id, patch.clone()));
    settle().await;
    server
}

fn protected(server: &Server) -> Vec<&'static str> {
    [A, B, S, T, POLICY]
        .into_iter()
        .filter(|id| server.finalizers(id).contains(FINALIZER))
        .collect()
}

const NOTHING: [&str; 0] = [];
