//! What the guard sends for the requests that a controller can make and a step cannot.

use std::sync::Mutex;

use futures::FutureExt;
use http::{StatusCode, header::CONTENT_TYPE};
use serde_json::json;

use super::*;
use crate::api::status::REFUSED_HEADER;

const COLLECTION: &str = "/api/v1/namespaces/a/configmaps";

/// Each write as `METHOD name`, with its body.
type Writes = Arc<Mutex<Vec<(String, Value)>>>;

fn config_map(name: &str) -> Value {
    json!({"metadata": {"namespace": "a", "name": name, "uid": format!("uid-{name}")}})
}

/// A server that lists `listed`, has nothing by name, and accepts every write.
fn cluster(listed: &[&str]) -> (Cluster, Writes) {
    let items: Vec<Value> = listed.iter().map(|name| config_map(name)).collect();
    let writes = Writes::default();
    let log = writes.clone();
    let serve = move |request: http::Request<Body>| {
        let (items, log) = (items.clone(), log.clone());
        async move {
            let (head, body) = request.into_parts();
            let body: Value =
                serde_json::from_slice(&body.collect_bytes().await?).unwrap_or_default();
            let kind =
                json!({"name": "configmaps", "namespaced": true, "verbs": ["list", "delete"]});
            let (status, reply) = match (head.method.as_str(), head.uri.path()) {
                ("GET", "/apis") => (200, json!({})),
                ("GET", "/api/v1") => (200, json!({"resources": [kind]})),
                ("GET", COLLECTION) => (200, json!({"items": items})),
                ("GET", _) => (404, json!({})),
                (method, path) => {
                    let name = path.rsplit('/').next().unwrap();
                    log.lock().unwrap().push((format!("{method} {name}"), body.clone()));
                    body["metadata"]["name"]
                        .as_str()
                        .map_or((200, json!({})), |name| (201, config_map(name)))
                }
            };
            let reply = Body::from(reply.to_string().into_bytes());
            http::Response::builder().status(status).body(reply).map_err(kube::Error::HttpError)
        }
    };
    let connection = Connection::from(kube::Client::new(tower::service_fn(serve), "default"));
    let config = Config::new(http::Uri::default());
    (Cluster { config, guard: Arc::new(Guard::new(connection)), writing: Arc::default() }, writes)
}

fn request(method: &str, uri: &str, media_type: &str, body: &Value) -> Request {
    let builder = http::Request::builder().method(method).uri(uri).header(CONTENT_TYPE, media_type);
    builder.body(body.to_string().into()).unwrap()
}

fn create(name: &str) -> Request {
    request("POST", COLLECTION, "application/json", &json!({"metadata": {"name": name}}))
}

/// The names of what the run owns once its writes have ended. Nothing is left to sweep.
async fn owned(cluster: Cluster) -> Vec<String> {
    drop(cluster.writing.write().await);
    let ledger = mem::take(&mut *cluster.guard.ledger());
    ledger.created().map(|item| item.meta.name.clone()).collect()
}

#[tokio::test]
async fn a_collection_of_ours_is_deleted_one_pinned_object_at_a_time() {
    let (cluster, writes) = cluster(&["x", "y"]);
    for name in ["x", "y"] {
        cluster.send(create(name)).await.unwrap();
    }
    let options = json!({"propagationPolicy": "Foreground"});
    let reply = cluster.send(request("DELETE", COLLECTION, "application/json", &options)).await;
    owned(cluster).await;

    assert_eq!(reply.unwrap().status(), StatusCode::OK);
    let pinned = |name| {
        let options = json!({"propagationPolicy": "Foreground", "preconditions": {"uid": format!("uid-{name}")}});
        (format!("DELETE {name}"), options)
    };
    assert_eq!(writes.lock().unwrap()[2..], [pinned("x"), pinned("y")]);
}

#[tokio::test]
async fn one_foreign_member_saves_the_whole_collection() {
    let (cluster, writes) = cluster(&["x", "theirs"]);
    cluster.send(create("x")).await.unwrap();
    let reply = cluster.send(request("DELETE", COLLECTION, "application/json", &json!({}))).await;
    owned(cluster).await;

    let reply = reply.unwrap();
    assert_eq!(reply.status(), StatusCode::FORBIDDEN);
    assert_eq!(reply.headers()[REFUSED_HEADER], "1");
    assert_eq!(writes.lock().unwrap().len(), 1);
}

#[tokio::test]
async fn an_apply_that_would_create_can_do_nothing_else() {
    let (cluster, writes) = cluster(&[]);
    let (uri, object) = (format!("{COLLECTION}/x"), json!({"metadata": {"name": "x"}}));
    cluster.send(request("PATCH", &uri, "application/apply-patch+yaml", &object)).await.unwrap();

    assert_eq!(owned(cluster).await, ["x"]);
    let sent = json!({"metadata": {"name": "x", "resourceVersion": "1"}});
    assert_eq!(*writes.lock().unwrap(), [("PATCH x".to_owned(), sent)]);
}

#[tokio::test]
async fn what_a_killed_sender_creates_is_still_ours() {
    let (cluster, _) = cluster(&[]);
    assert!(cluster.send(create("x")).now_or_never().is_none());
    assert_eq!(owned(cluster).await, ["x"]);
}
