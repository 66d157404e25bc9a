use serde_json::{Value, json};

use crate::support::*;

const HOOKS: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
const API_SERVICES: &str = "/apis/apiregistration.k8s.io/v1/apiservices";

/// Guards ConfigMaps with a webhook whose Service does not exist. `changes` is merged into the hook.
pub fn guard(cluster: &mut Cluster, operation: &str, changes: Value) {
    let mut hook = json!({
        "name": "guard.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"service": {"namespace": "team", "name": "guard", "path": "/check"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": [operation], "resources": ["configmaps"]}],
    });
    json_patch::merge(&mut hook, &changes);
    cluster.post(HOOKS, json!({"metadata": {"name": "guard"}, "webhooks": [hook]})).ok();
}

fn create(cluster: &mut Cluster, labels: Value) -> Response {
    cluster.post(MAPS, json!({"metadata": {"generateName": "m-", "labels": labels}}))
}

#[test]
fn a_webhook_without_a_backend_fails_the_writes_that_it_matches() {
    let mut cluster = Cluster::new();
    guard(&mut cluster, "CREATE", json!({"objectSelector": {"matchLabels": {"guarded": "yes"}}}));
    assert_eq!(create(&mut cluster, json!({})).code, 201);
    assert_eq!(
        create(&mut cluster, json!({"guarded": "yes"})).message(),
        "Internal error occurred: failed calling webhook \"guard.example.com\": failed to call webhook: \
         Post \"https://guard.team.svc:443/check?timeout=10s\": service \"guard\" not found"
    );
    cluster
        .post(SERVICES, json!({"metadata": {"name": "guard"}, "spec": {"ports": [{"port": 443}]}}))
        .ok();
    assert!(
        create(&mut cluster, json!({"guarded": "yes"}))
            .message()
            .ends_with("no endpoints available for service \"guard\"")
    );
}

#[test]
fn a_webhook_can_be_ignored_or_out_of_scope() {
    let elsewhere =
        json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "default"}}});
    for changes in [json!({"failurePolicy": "Ignore"}), elsewhere] {
        let mut cluster = Cluster::new();
        guard(&mut cluster, "*", changes);
        assert_eq!(create(&mut cluster, json!({})).code, 201);
    }
}

#[test]
fn the_collector_is_blocked_by_a_webhook_and_resumes_without_it() {
    let mut cluster = Cluster::new();
    let owner = cluster.add(SECRETS, json!({"name": "owner"}));
    cluster.add(MAPS, json!({"name": "child", "ownerReferences": [blocking(&owner)]}));
    guard(&mut cluster, "DELETE", json!({}));
    cluster.delete(SECRETS).ok();
    cluster.settle();
    assert_eq!(cluster.names(MAPS), ["child"]);
    cluster.delete(HOOKS).ok();
    cluster.settle();
    assert!(cluster.names(MAPS).is_empty());
}

#[test]
fn an_unavailable_api_service_holds_every_namespace_but_not_its_content() {
    let mut cluster = Cluster::new();
    let spec = json!({
        "group": "metrics.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
        "service": {"namespace": "default", "name": "metrics"},
    });
    let path = format!("{API_SERVICES}/v1.metrics.example.com");
    cluster
        .post(API_SERVICES, json!({"metadata": {"name": "v1.metrics.example.com"}, "spec": spec}))
        .ok();
    cluster.add(MAPS, json!({"name": "a"}));
    cluster.delete(TEAM).ok();
    cluster.settle();
    assert_eq!(condition(&cluster.get(&path).ok(), "Available")["reason"], "ServiceNotFound");
    assert_eq!(cluster.get("/apis/metrics.example.com/v1").code, 503);
    assert_eq!(
        condition(&cluster.get(TEAM).ok(), "NamespaceDeletionDiscoveryFailure")["status"],
        "True"
    );
    assert!(cluster.names(MAPS).is_empty());
    cluster.delete(&path).ok();
    cluster.settle();
    assert_eq!(cluster.get(TEAM).code, 404);
}

#[test]
fn what_is_not_modelled_is_refused_by_name() {
    let mut cluster = Cluster::new();
    guard(
        &mut cluster,
        "CREATE",
        json!({"clientConfig": {"service": null, "url": "https://guard.example.com"}}),
    );
    cluster
        .post(
            &format!("{TEAM}/limitranges"),
            json!({"metadata": {"name": "l"}, "spec": {"limits": []}}),
        )
        .ok();
    for (response, name) in [
        (create(&mut cluster, json!({})), "calls to the admission webhook \"guard.example.com\""),
        (
            cluster.send("GET", MAPS, ("impersonate-user", "someone"), ""),
            "impersonation of anyone but a ServiceAccount",
        ),
        (
            cluster.send("GET", MAPS, ("accept", "application/yaml"), ""),
            "replies in application/yaml",
        ),
        (cluster.get(&format!("{PODS}/p/log")), "the subresource pods/log"),
        (cluster.post(PODS, pod("p", "")), "the enforcement of LimitRanges"),
        (
            cluster.post("/apis/authentication.k8s.io/v1/tokenreviews", json!({})),
            "tokenreviews in authentication.k8s.io/v1",
        ),
    ] {
        assert_eq!(response.code, 501);
        assert_eq!(
            response.message(),
            format!("the simulator does not model {name}; use --backend local")
        );
    }
}
