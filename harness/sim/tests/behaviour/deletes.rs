use serde_json::json;

use crate::support::*;

const A: &str = "/api/v1/namespaces/team/configmaps/a";

fn deleting() -> Cluster {
    let mut cluster = Cluster::new();
    cluster.add(MAPS, json!({"name": "a", "finalizers": [HOLD]}));
    cluster.delete(A).ok();
    cluster
}

#[test]
fn an_immediate_delete_answers_with_a_status_or_the_object_by_kind() {
    let mut cluster = Cluster::new();
    let map = cluster.add(MAPS, json!({"name": "a"}));
    let details = json!({"name": "a", "kind": "configmaps", "uid": map["metadata"]["uid"]});
    assert_eq!(cluster.delete(A).ok()["details"], details);
    assert_eq!(cluster.delete(A).code, 404);
    cluster.add(&format!("{TEAM}/serviceaccounts"), json!({"name": "a"}));
    assert_eq!(cluster.delete(&format!("{TEAM}/serviceaccounts/a")).ok()["kind"], "ServiceAccount");
}

#[test]
fn deleting_a_held_object_again_changes_nothing() {
    let mut cluster = deleting();
    let first = cluster.get(A).ok();
    assert_eq!(first["metadata"]["deletionTimestamp"], "2026-01-01T00:00:00Z");
    assert_eq!(first["metadata"]["deletionGracePeriodSeconds"], 0);
    cluster.follow(MAPS, "");
    cluster.wait(10);
    assert_eq!(cluster.delete(A).ok(), first);
    assert_eq!(cluster.call("DELETE", A, json!({"orphanDependents": false})).code, 202);
    assert!(cluster.events().is_empty());
}

#[test]
fn the_write_that_removes_the_last_finalizer_is_echoed_but_never_stored() {
    let mut cluster = deleting();
    let before = cluster.get(A).ok();
    cluster.follow(MAPS, "");
    let reply = cluster.merge(A, json!({"metadata": {"finalizers": []}, "data": {"k": "v"}})).ok();
    assert_eq!((version(&reply), &reply["data"]["k"]), (version(&before), &json!("v")));
    let [event] = &cluster.events()[..] else { panic!("expected one event") };
    assert_eq!(event["type"], "DELETED");
    assert_eq!(event["object"]["metadata"]["finalizers"], json!([HOLD]));
    assert!(event["object"]["data"].is_null());
    assert_ne!(version(&event["object"]), version(&before));
}

#[test]
fn a_deleting_object_takes_no_new_finalizer_and_keeps_its_timestamp() {
    let mut cluster = deleting();
    let added = cluster.merge(A, json!({"metadata": {"finalizers": [HOLD, "example.com/new"]}}));
    assert_eq!(added.invalid_fields(), ["metadata.finalizers"]);
    let repeated = json!({"metadata": {"finalizers": [HOLD, HOLD], "deletionTimestamp": null}});
    let metadata = &cluster.merge(A, repeated).ok()["metadata"];
    assert_eq!(metadata["finalizers"], json!([HOLD, HOLD]));
    assert!(metadata["deletionTimestamp"].is_string());
    assert!(
        cluster
            .post(MAPS, json!({"metadata": {"name": "a"}}))
            .message()
            .starts_with("object is being deleted")
    );
}

#[test]
fn only_a_delete_starts_a_deletion() {
    let mut cluster = Cluster::new();
    let created =
        cluster.add(MAPS, json!({"name": "a", "deletionTimestamp": "2020-01-01T00:00:00Z"}));
    assert!(created["metadata"]["deletionTimestamp"].is_null());
    let patched =
        cluster.merge(A, json!({"metadata": {"deletionTimestamp": "2020-01-01T00:00:00Z"}}));
    assert_eq!(patched.invalid_fields(), ["metadata.deletionTimestamp"]);
}

#[test]
fn preconditions_bind_even_a_deleting_object() {
    let mut cluster = deleting();
    let metadata = cluster.metadata(A);
    for key in ["uid", "resourceVersion"] {
        assert_eq!(cluster.call("DELETE", A, json!({"preconditions": {key: "1"}})).code, 409);
        assert_eq!(
            cluster.call("DELETE", A, json!({"preconditions": {key: metadata[key]}})).code,
            200
        );
    }
}

#[test]
fn a_later_delete_changes_the_policy_and_a_body_hides_the_query() {
    let mut cluster = deleting();
    let mut finalizers = |query: &str, body| {
        cluster.call("DELETE", &format!("{A}?{query}"), body).ok()["metadata"]["finalizers"].take()
    };
    assert_eq!(finalizers("propagationPolicy=Orphan", json!({})), json!([HOLD]));
    assert_eq!(finalizers("propagationPolicy=Orphan", json!(null)), json!([HOLD, "orphan"]));
    assert_eq!(finalizers("", json!(null)), json!([HOLD, "orphan"]));
    assert_eq!(
        finalizers("", json!({"propagationPolicy": "Foreground"})),
        json!([HOLD, "foregroundDeletion"])
    );
    assert_eq!(finalizers("", json!({"propagationPolicy": "Background"})), json!([HOLD]));
}

#[test]
fn dry_runs_leave_no_trace() {
    let mut cluster = deleting();
    cluster.add(MAPS, json!({"name": "b"}));
    let before = cluster.get(MAPS).ok();
    cluster.release(&format!("{A}?dryRun=All")).ok();
    cluster.delete(&format!("{MAPS}?dryRun=All")).ok();
    cluster.delete(&format!("{TEAM}?dryRun=All")).ok();
    assert!(cluster.add(&format!("{MAPS}?dryRun=All"), json!({"name": "c"}))["metadata"]["resourceVersion"].is_null());
    assert_eq!(cluster.get(MAPS).ok(), before);
    assert!(cluster.plane.is_settled());
}

#[test]
fn a_collection_delete_selects_and_answers_with_the_earlier_state() {
    let mut cluster = Cluster::new();
    cluster.add(MAPS, json!({"name": "a", "labels": {"k": "v"}, "finalizers": [HOLD]}));
    cluster.add(MAPS, json!({"name": "b", "labels": {"k": "v"}}));
    cluster.add(MAPS, json!({"name": "c"}));
    let before = cluster.get(&format!("{MAPS}?labelSelector=k")).ok();
    assert_eq!(cluster.delete(&format!("{MAPS}?labelSelector=k")).ok(), before);
    assert_eq!(cluster.names(MAPS), ["a", "c"]);
    assert_eq!(cluster.delete("/api/v1/configmaps").code, 405);
    assert_eq!(cluster.delete(NAMESPACES).code, 405);
}

#[test]
fn a_scheduled_pod_has_a_grace_period_that_can_only_shrink() {
    let mut cluster = Cluster::new();
    cluster.post(PODS, pod("unscheduled", "")).ok();
    cluster.post(PODS, pod("p", "node")).ok();
    cluster.delete(PODS).ok();
    assert_eq!(cluster.names(PODS), ["p"]);
    let mut deadline = |seconds: u32| {
        cluster.delete(&format!("{PODS}/p?gracePeriodSeconds={seconds}")).ok()["metadata"]["deletionTimestamp"].take()
    };
    assert_eq!(deadline(90), "2026-01-01T00:00:30Z");
    assert_eq!(deadline(10), "2026-01-01T00:00:10Z");
    assert_eq!(deadline(0), "2026-01-01T00:00:00Z");
    assert!(cluster.names(PODS).is_empty());
}

#[test]
fn an_eviction_marks_the_pod_and_deletes_it() {
    let mut cluster = Cluster::new();
    cluster.post(PODS, pod("p", "node")).ok();
    assert_eq!(
        cluster.post(&format!("{PODS}/p/eviction"), json!({"metadata": {"name": "p"}})).code,
        201
    );
    let evicted = cluster.get(&format!("{PODS}/p")).ok();
    assert_eq!(evicted["metadata"]["deletionGracePeriodSeconds"], 30);
    assert_eq!(condition(&evicted, "DisruptionTarget")["status"], "True");
}
