use serde_json::{Value, json};

use crate::support::*;

fn workload(restart_policy: &str) -> Value {
    let spec =
        json!({"restartPolicy": restart_policy, "containers": [{"name": "c", "image": "i"}]});
    json!({"metadata": {"name": "w"}, "spec": {"template": {"metadata": {"labels": {"app": "w"}}, "spec": spec}}})
}

#[test]
fn an_immutable_secret_can_still_be_held_and_released() {
    let mut cluster = Cluster::new();
    let path = format!("{SECRETS}/s");
    let secret = cluster
        .post(
            SECRETS,
            json!({"metadata": {"name": "s"}, "immutable": true, "stringData": {"k": "v"}}),
        )
        .ok();
    assert_eq!(json!([secret["data"], secret["stringData"]]), json!([{"k": "dg=="}, null]));
    assert_eq!(cluster.merge(&path, json!({"stringData": {"k": "w"}})).invalid_fields(), ["data"]);
    cluster.merge(&path, json!({"metadata": {"finalizers": [HOLD]}})).ok();
    cluster.delete(&path).ok();
    cluster.release(&path).ok();
    assert_eq!(cluster.get(&path).code, 404);
}

#[test]
fn both_event_groups_serve_one_store() {
    let mut cluster = Cluster::new();
    let (core, newer) = (format!("{TEAM}/events"), "/apis/events.k8s.io/v1/namespaces/team/events");
    cluster.follow(&core, "fieldSelector=involvedObject.name%3Dp");
    let event = json!({
        "metadata": {"name": "e"}, "eventTime": "2026-01-01T00:00:00.000000Z", "type": "Normal", "action": "Wait",
        "reason": "Held", "note": "waiting", "reportingController": "example.com/c", "reportingInstance": "c",
        "regarding": {"kind": "Pod", "namespace": "team", "name": "p"},
    });
    assert_eq!(cluster.post(newer, event).ok()["note"], "waiting");
    assert_eq!(cluster.events()[0]["object"]["message"], "waiting");
    assert_eq!(
        cluster.merge(&format!("{newer}/e"), json!({"note": "other"})).invalid_fields(),
        ["message"]
    );
    cluster.delete(&format!("{core}/e")).ok();
    assert!(cluster.names(newer).is_empty());
}

#[test]
fn a_service_keeps_its_own_address_and_takes_its_endpoints_with_it() {
    let mut cluster = Cluster::new();
    let service = |name: &str| json!({"metadata": {"name": name}, "spec": {"type": "NodePort", "ports": [{"port": 80}]}});
    let [one, two] =
        ["one", "two"].map(|name| cluster.post(SERVICES, service(name)).ok()["spec"].take());
    assert_ne!(one["clusterIP"], two["clusterIP"]);
    assert_ne!(one["ports"][0]["nodePort"], two["ports"][0]["nodePort"]);
    let path = format!("{SERVICES}/one");
    assert_eq!(cluster.call("PUT", &path, service("one")).ok()["spec"], one);
    assert_eq!(
        cluster.merge(&path, json!({"spec": {"clusterIP": "10.0.0.99"}})).invalid_fields(),
        ["spec.clusterIPs[0]"]
    );
    cluster.add(&format!("{TEAM}/endpoints"), json!({"name": "one"}));
    cluster.delete(&path).ok();
    assert!(cluster.names(&format!("{TEAM}/endpoints")).is_empty());
}

#[test]
fn a_job_orphans_its_pods_unless_told_otherwise() {
    let mut cluster = Cluster::new();
    let jobs = "/apis/batch/v1/namespaces/team/jobs";
    let mut worker = pod("worker", "");
    worker["metadata"]["ownerReferences"] =
        json!([blocking(&cluster.post(jobs, workload("Never")).ok())]);
    cluster.post(PODS, worker).ok();
    assert_eq!(cluster.delete(&format!("{jobs}/w")).warnings.len(), 1);
    cluster.settle();
    assert!(cluster.names(jobs).is_empty());
    assert_eq!(cluster.names(PODS), ["worker"]);
}

#[test]
fn a_deployments_generation_follows_its_spec_and_not_its_status() {
    let mut cluster = Cluster::new();
    let deployments = "/apis/apps/v1/namespaces/team/deployments";
    let path = format!("{deployments}/w");
    let mut deployment = workload("Always");
    assert!(
        cluster.post(deployments, deployment.clone()).invalid_fields().contains(&"spec.selector")
    );
    deployment["spec"]["selector"] = json!({"matchLabels": {"app": "w"}});
    cluster.post(deployments, deployment).ok();
    assert_eq!(
        cluster.merge(&format!("{path}/status"), json!({"status": {"replicas": 1}})).ok()["metadata"]
            ["generation"],
        1
    );
    let scale = cluster.merge(&format!("{path}/scale"), json!({"spec": {"replicas": 0}})).ok();
    assert_eq!(scale["status"], json!({"replicas": 1, "selector": "app=w"}));
    let scaled = cluster.get(&path).ok();
    assert_eq!(
        json!([scaled["spec"]["replicas"], scaled["metadata"]["generation"]]),
        json!([0, 2])
    );
}
