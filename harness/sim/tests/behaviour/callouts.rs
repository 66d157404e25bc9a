//! A request that waits for a validating webhook.

use finale_sim::{Callout, CalloutAnswer, Endpoint, Reply};
use serde_json::{Value, json};

use crate::{admission::guard, support::*};

const URL: &str = "https://guard.example.com/check";

/// A cluster with the ConfigMaps `a` and `b`, whose later writes of this kind need the webhook.
fn guarded(operation: &str, policy: &str) -> Cluster {
    let mut cluster = Cluster::new();
    cluster.add(MAPS, json!({"name": "a"}));
    cluster.add(MAPS, json!({"name": "b"}));
    let hook = json!({"clientConfig": {"service": null, "url": URL}, "failurePolicy": policy});
    guard(&mut cluster, operation, hook);
    cluster
}

#[track_caller]
fn waiting(reply: Reply) -> Box<Callout> {
    let Reply::Callout(callout) = reply else { panic!("no webhook was called: {reply:?}") };
    callout
}

#[track_caller]
fn start(cluster: &mut Cluster, method: &str, path: &str, body: Value) -> Box<Callout> {
    let json = ("content-type", "application/json");
    waiting(cluster.request(method, path, json, body.to_string().into()))
}

fn review(callout: &Callout) -> Value {
    serde_json::from_slice::<Value>(&callout.body).unwrap()["request"].take()
}

fn answer(cluster: &mut Cluster, callout: Box<Callout>, decision: Value) -> Reply {
    let mut response = json!({"uid": review(&callout)["uid"]});
    json_patch::merge(&mut response, &decision);
    let body = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
    let answer = CalloutAnswer::Response(http::Response::new(body.to_string().into()));
    cluster.plane.resume(cluster.now, callout, answer)
}

#[test]
fn what_is_stored_is_what_the_webhook_allowed() {
    let mut cluster = guarded("CREATE", "Fail");
    let callout = start(&mut cluster, "POST", MAPS, json!({"metadata": {"generateName": "m-"}}));
    assert_eq!(callout.endpoint, Endpoint::Url(URL.into()));
    let reviewed = review(&callout)["object"]["metadata"].take();
    assert_eq!(cluster.names(MAPS), ["a", "b"]);

    cluster.wait(5);
    let decision = json!({"allowed": true, "warnings": ["old style"]});
    let response = Response::of(answer(&mut cluster, callout, decision));
    assert_eq!(response.warnings, ["299 - \"old style\""]);
    let stored = response.ok()["metadata"].take();
    for field in ["name", "uid", "creationTimestamp"] {
        assert_eq!(stored[field].as_str().unwrap(), reviewed[field], "{field}");
    }
}

#[test]
fn a_denial_holds_whatever_the_failure_policy() {
    let mut cluster = guarded("DELETE", "Ignore");
    let callout = start(&mut cluster, "DELETE", &format!("{MAPS}/a"), json!({}));
    let decision = json!({"allowed": false, "status": {"code": 403, "message": "in use"}});
    let response = Response::of(answer(&mut cluster, callout, decision));
    assert_eq!(
        (response.code, response.message()),
        (403, "admission webhook \"guard.example.com\" denied the request: in use")
    );
    assert_eq!(cluster.names(MAPS), ["a", "b"]);
}

#[test]
fn the_failure_policy_decides_a_call_that_gives_no_decision() {
    for (policy, code) in [("Fail", 500), ("Ignore", 200)] {
        let mut cluster = guarded("DELETE", policy);
        let callout = start(&mut cluster, "DELETE", &format!("{MAPS}/a"), json!({}));
        let refused = CalloutAnswer::Failed("connection refused".into());
        assert_eq!(Response::of(cluster.plane.resume(cluster.now, callout, refused)).code, code);

        let callout = start(&mut cluster, "DELETE", &format!("{MAPS}/b"), json!({}));
        let for_another_review = json!({"uid": "other", "allowed": true});
        assert_eq!(Response::of(answer(&mut cluster, callout, for_another_review)).code, code);
    }
}

#[test]
fn an_object_that_changes_meanwhile_is_reviewed_again() {
    let (mut cluster, path) = (guarded("DELETE", "Fail"), format!("{MAPS}/a"));
    let first = start(&mut cluster, "DELETE", &path, json!({}));
    cluster.merge(&path, json!({"data": {"in": "use"}})).ok();

    let second = waiting(answer(&mut cluster, first, json!({"allowed": true})));
    assert_eq!(review(&second)["oldObject"]["data"], json!({"in": "use"}));
    Response::of(answer(&mut cluster, second, json!({"allowed": true}))).ok();
    assert_eq!(cluster.names(MAPS), ["b"]);
}

#[test]
fn a_deletecollection_asks_about_each_object_in_turn() {
    let mut cluster = guarded("DELETE", "Fail");
    let first = start(&mut cluster, "DELETE", MAPS, json!({}));
    let second = waiting(answer(&mut cluster, first, json!({"allowed": true})));
    assert_eq!(review(&second)["oldObject"]["metadata"]["name"], "b");
    assert_eq!(Response::of(answer(&mut cluster, second, json!({"allowed": false}))).code, 400);
    assert_eq!(cluster.names(MAPS), ["b"]);
}
