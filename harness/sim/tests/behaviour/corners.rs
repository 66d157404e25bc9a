//! Rare writes and replies, each as a real server was seen to answer it.

use serde_json::{Value, json};

use crate::support::*;

const APPLY: &str = "apply-patch+yaml";

fn with_schema(properties: Value) -> Cluster {
    let mut crd = gadget_crd();
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "properties": properties});
    let mut cluster = Cluster::new();
    cluster.install(crd);
    cluster
}

fn gadget_with(key: &str, value: Value) -> Value {
    let mut object = gadget(json!({"name": "a"}));
    object[key] = value;
    object
}

#[test]
fn a_null_is_dropped_from_a_create_but_invalid_in_an_apply() {
    let mut cluster = with_schema(json!({"size": {"type": "integer"}}));
    let object = gadget_with("size", Value::Null);
    let applied = cluster.patch(APPLY, &format!("{GADGETS}/a?fieldManager=m"), object.clone());
    assert_eq!(applied.invalid_fields(), ["size"]);
    assert_eq!(cluster.post(GADGETS, object).ok().get("size"), None);
}

#[test]
fn an_applied_null_status_is_invalid_only_in_place_of_a_status() {
    let mut cluster = with_schema(
        json!({"status": {"type": "object", "properties": {"seen": {"type": "integer"}}}}),
    );
    cluster.post(GADGETS, gadget(json!({"name": "a"}))).ok();
    let path = format!("{GADGETS}/a/status?fieldManager=m");
    let mut apply = |status| cluster.patch(APPLY, &path, gadget_with("status", status));
    assert_eq!(apply(Value::Null).ok().get("status"), None);
    apply(json!({"seen": 1})).ok();
    assert_eq!(apply(Value::Null).invalid_fields(), ["status"]);
}

#[test]
fn a_check_that_cannot_be_made_is_refused_and_not_called_invalid() {
    let mut cluster = with_schema(json!({"book": {"type": "string", "format": "isbn"}}));
    let reply = cluster.post(GADGETS, gadget_with("book", json!("0321751043")));
    assert_eq!(reply.code, 501);
    assert!(reply.message().contains("does not model the format isbn"), "{}", reply.body);
}

#[test]
fn openapi_v2_is_there_for_kubectl_to_fetch() {
    assert_eq!(Cluster::new().get("/openapi/v2").code, 200);
}

#[test]
fn an_empty_metadata_list_has_null_items() {
    let accept = ("accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1");
    assert_eq!(Cluster::new().send("GET", MAPS, accept, "").ok().get("items"), Some(&Value::Null));
}

#[test]
fn a_dry_run_of_an_apply_that_creates_echoes_its_resource_version() {
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "resourceVersion": "77"}});
    let (mut cluster, path) = (Cluster::new(), format!("{MAPS}/a?fieldManager=m"));
    assert_eq!(
        version(&cluster.patch(APPLY, &format!("{path}&dryRun=All"), map.clone()).ok()),
        "77"
    );
    assert_ne!(version(&cluster.patch(APPLY, &path, map).ok()), "77");
}

#[test]
fn a_put_of_a_pod_keeps_what_the_server_added() {
    let mut cluster = Cluster::new();
    let created = cluster.post(PODS, pod("a", "node")).ok();
    assert_eq!(
        cluster.call("PUT", &format!("{PODS}/a"), pod("a", "node")).ok()["spec"],
        created["spec"]
    );
    let mut running = pod("a", "node");
    running["status"] = json!({"phase": "Running"});
    running["metadata"]["deletionTimestamp"] = "2001-01-01T00:00:00Z".into();
    let updated = cluster.call("PUT", &format!("{PODS}/a/status"), running).ok();
    assert_eq!(updated["status"], json!({"phase": "Running", "qosClass": "BestEffort"}));
    assert_eq!(updated["metadata"].get("deletionTimestamp"), None);
}

#[test]
fn only_a_headless_service_with_no_selector_may_be_dual_stack() {
    let (mut cluster, path) = (Cluster::new(), format!("{SERVICES}/a"));
    cluster.post(SERVICES, json!({"metadata": {"name": "a"}, "spec": {"clusterIP": "None"}})).ok();
    let mut patch = json!({"spec": {"selector": {"app": "a"}}});
    assert_eq!(
        cluster.merge(&path, patch.clone()).invalid_fields(),
        ["spec.ipFamilyPolicy", "spec.ipFamilies[1]"]
    );
    patch["spec"]["ipFamilyPolicy"] = "SingleStack".into();
    assert_eq!(cluster.merge(&path, patch).ok()["spec"]["ipFamilies"], json!(["IPv4"]));
}

#[test]
fn a_second_controller_is_quoted_with_its_fields_in_the_servers_order() {
    let owner = |uid| json!({"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": uid, "controller": true});
    let map = json!({"metadata": {"name": "a", "ownerReferences": [owner("1"), owner("2")]}});
    let reply = Cluster::new().post(MAPS, map);
    let quoted = r#"[{"apiVersion":"v1","kind":"Pod","name":"p","uid":"1","controller":true},{"#;
    assert!(reply.message().contains(quoted), "{}", reply.body);
}

#[test]
fn an_empty_element_order_reverses_the_new_items() {
    let mut cluster = Cluster::new();
    cluster.add(MAPS, json!({"name": "a", "finalizers": ["x/old"]}));
    let mut patch = |metadata| {
        cluster.patch(
            "strategic-merge-patch+json",
            &format!("{MAPS}/a"),
            json!({"metadata": metadata}),
        )
    };
    let merged =
        patch(json!({"finalizers": ["x/a", "x/b"], "$setElementOrder/finalizers": []})).ok();
    assert_eq!(merged["metadata"]["finalizers"], json!(["x/old", "x/b", "x/a"]));
    let refused = patch(json!({"$setElementOrder/finalizers": null}));
    assert_eq!(refused.message(), "expected a []interface {}, but received a %!s(<nil>)");
}

#[test]
fn breaking_a_cycle_fills_in_the_flag_of_a_custom_resource() {
    let mut cluster = Cluster::with_gadgets();
    let map = cluster.add(MAPS, json!({"name": "a", "finalizers": [HOLD]}));
    let mut reference = blocking(&map);
    reference.as_object_mut().unwrap().remove("blockOwnerDeletion");
    let metadata = json!({"name": "a", "finalizers": [HOLD], "ownerReferences": [reference]});
    let dependent = cluster.post(GADGETS, gadget(metadata)).ok();
    cluster
        .merge(
            &format!("{MAPS}/a"),
            json!({"metadata": {"ownerReferences": [blocking(&dependent)]}}),
        )
        .ok();
    cluster.delete_with(&format!("{MAPS}/a"), "Foreground");
    cluster.settle();
    assert_eq!(
        cluster.metadata(&format!("{GADGETS}/a"))["ownerReferences"][0]["blockOwnerDeletion"],
        false
    );
}

#[test]
fn a_dry_run_that_would_strip_the_last_finalizer_answers_with_the_kinds_zero_value() {
    let (mut cluster, roles) = (Cluster::new(), "/apis/rbac.authorization.k8s.io/v1/clusterroles");
    cluster.add(roles, json!({"name": "a", "finalizers": ["orphan"]}));
    let reply = cluster.delete(&format!("{roles}/a?dryRun=All&propagationPolicy=Background")).ok();
    assert_eq!((reply.get("rules"), reply["metadata"].get("name")), (Some(&Value::Null), None));
}

#[test]
fn a_put_with_the_wrong_uid_names_the_key_in_storage() {
    let mut cluster = Cluster::new();
    let mut service = cluster
        .post(SERVICES, json!({"metadata": {"name": "a"}, "spec": {"clusterIP": "None"}}))
        .ok();
    service["metadata"]["uid"] = "wrong".into();
    let reply = cluster.call("PUT", &format!("{SERVICES}/a?dryRun=All"), service.clone());
    assert!(reply.message().contains("Key: /services/specs/team/a,"), "{}", reply.body);
    let reply = cluster.call("PUT", &format!("{SERVICES}/a"), service);
    assert!(reply.message().contains("Key: /registry/services/specs/team/a,"), "{}", reply.body);
}

#[test]
fn a_jobs_completions_cannot_change() {
    let (mut cluster, jobs) = (Cluster::new(), "/apis/batch/v1/namespaces/team/jobs");
    let mut template = pod("", "");
    template["spec"]["restartPolicy"] = "Never".into();
    cluster.post(jobs, json!({"metadata": {"name": "a"}, "spec": {"template": template}})).ok();
    let reply = cluster.merge(&format!("{jobs}/a"), json!({"spec": {"completions": 2}}));
    assert_eq!(reply.invalid_fields(), ["spec.completions"]);
}

#[test]
fn kinds_word_an_unknown_field_selector_in_their_own_ways() {
    for (path, message) in [
        ("batch/v1/jobs", r#"field label "x" not supported for Job"#),
        ("certificates.k8s.io/v1/certificatesigningrequests", "field label not supported: x"),
        (
            "resource.k8s.io/v1/resourceslices",
            "field label not supported for resource.k8s.io/v1, Kind=ResourceSlice: x",
        ),
    ] {
        assert_eq!(
            Cluster::new().get(&format!("/apis/{path}?fieldSelector=x%3Dy")).message(),
            message
        );
    }
}

#[test]
fn the_collector_forgets_a_cluster_scoped_object_that_has_a_namespaced_owner() {
    let (mut cluster, roles) = (Cluster::new(), "/apis/rbac.authorization.k8s.io/v1/clusterroles");
    let (role, map) =
        (cluster.add(roles, json!({"name": "a"})), cluster.add(MAPS, json!({"name": "a"})));
    cluster.add(roles, json!({"name": "b", "ownerReferences": [blocking(&role), blocking(&map)]}));
    cluster.delete(&format!("{roles}/a")).ok();
    cluster.settle();
    cluster
        .merge(&format!("{roles}/b"), json!({"metadata": {"ownerReferences": [blocking(&role)]}}))
        .ok();
    cluster.settle();
    assert_eq!(cluster.names(roles), ["b"]);
}

#[test]
fn a_pods_deadline_can_only_come_closer() {
    let mut cluster = Cluster::new();
    cluster.post(PODS, pod("a", "")).ok();
    let codes = [json!(20), json!(10), json!(20), Value::Null].map(|seconds| {
        cluster
            .merge(&format!("{PODS}/a"), json!({"spec": {"activeDeadlineSeconds": seconds}}))
            .code
    });
    assert_eq!(codes, [200, 200, 422, 422]);
}

#[test]
fn a_delete_that_strips_the_last_finalizer_fails_even_a_correct_version_precondition() {
    let (mut cluster, path) = (Cluster::new(), format!("{MAPS}/a"));
    let map = cluster.add(MAPS, json!({"name": "a", "finalizers": ["orphan"]}));
    let mut options = json!({"propagationPolicy": "Background", "preconditions": {"resourceVersion": version(&map)}});
    assert_eq!(cluster.call("DELETE", &path, options.clone()).code, 409);
    assert_eq!(cluster.get(&path).ok(), map);
    options["preconditions"] = json!({"uid": map["metadata"]["uid"]});
    assert_eq!(cluster.call("DELETE", &path, options).code, 200);
}
