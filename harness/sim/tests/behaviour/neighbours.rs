//! Rules where one feature meets another: defaults and status, owners and versions, CEL and size.

use serde_json::{Value, json};

use crate::support::*;

fn with_schema(schema: Value) -> Cluster {
    let mut crd = gadget_crd();
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema;
    crd["spec"]["versions"][0]["subresources"] = json!({"status": {}});
    let mut cluster = Cluster::new();
    cluster.install(crd);
    cluster
}

#[test]
fn a_default_status_survives_the_status_subresource() {
    let status = json!({"type": "object", "properties": {"seen": {"type": "integer"}}, "default": {"seen": -1}});
    let mut cluster = with_schema(json!({"type": "object", "properties": {"status": status}}));
    for query in ["?dryRun=All", ""] {
        let created = cluster.post(&format!("{GADGETS}{query}"), gadget(json!({"name": "a"}))).ok();
        assert_eq!(created["status"], json!({"seen": -1}));
    }
    assert_eq!(cluster.get(&format!("{GADGETS}/a")).ok()["status"], json!({"seen": -1}));
}

#[test]
fn a_rule_too_deep_or_too_costly_is_refused_by_name() {
    let cubic = "self.all(x, self.all(y, self.all(z, x + y + z >= 0)))";
    let deep = format!("{}true{}", "(".repeat(60), ")".repeat(60));
    for (rule, length, code) in [(cubic, 5, 201), (cubic, 1000, 501), (&deep, 1, 501)] {
        let list = json!({"type": "array", "items": {"type": "integer"}, "x-kubernetes-validations": [{"rule": rule}]});
        let mut cluster = with_schema(json!({"type": "object", "properties": {"list": list}}));
        let mut object = gadget(json!({"name": "a"}));
        object["list"] = (0..length).collect();
        assert_eq!(cluster.post(GADGETS, object).code, code, "{rule} on {length}");
    }
}

#[test]
fn an_owner_named_by_its_older_version_is_still_an_owner() {
    let mut cluster = Cluster::new();
    let scalers = "/apis/autoscaling/v2/namespaces/team/horizontalpodautoscalers";
    let spec = json!({"maxReplicas": 1, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"}});
    let mut owner =
        blocking(&cluster.post(scalers, json!({"metadata": {"name": "a"}, "spec": spec})).ok());
    owner["apiVersion"] = "autoscaling/v1".into();
    cluster.add(MAPS, json!({"name": "dependent", "ownerReferences": [owner]}));
    cluster.settle();
    assert_eq!(cluster.names(MAPS), ["dependent"]);

    cluster.delete(&format!("{scalers}/a")).ok();
    cluster.settle();
    assert!(cluster.names(MAPS).is_empty());
}

#[test]
fn a_scale_must_name_its_object() {
    let mut cluster = Cluster::new();
    let deployments = "/apis/apps/v1/namespaces/team/deployments";
    let labels = json!({"app": "a"});
    let template = json!({"metadata": {"labels": labels}, "spec": pod("a", "")["spec"]});
    let spec = json!({"replicas": 3, "selector": {"matchLabels": labels}, "template": template});
    cluster.post(deployments, json!({"metadata": {"name": "a"}, "spec": spec})).ok();
    assert_eq!(cluster.call("PUT", &format!("{deployments}/a/scale"), json!({})).code, 400);
    assert_eq!(cluster.get(&format!("{deployments}/a")).ok()["spec"]["replicas"], 3);
}

#[test]
fn an_api_service_without_a_service_is_refused_by_name() {
    let spec =
        json!({"group": "a.io", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1});
    let service = json!({"metadata": {"name": "v1.a.io"}, "spec": spec});
    assert_eq!(
        Cluster::new().post("/apis/apiregistration.k8s.io/v1/apiservices", service).code,
        501
    );
}
