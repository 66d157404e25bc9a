use serde_json::{Value, json};

use crate::support::*;

const G: &str = "/apis/example.com/v1/namespaces/team/gadgets/g";

fn terminating() -> Cluster {
    let mut cluster = Cluster::with_gadgets();
    cluster.post(GADGETS, gadget(json!({"name": "g", "finalizers": [HOLD]}))).ok();
    cluster.post(GADGETS, gadget(json!({"name": "plain"}))).ok();
    cluster.delete(GADGET_CRD).ok();
    cluster.settle();
    cluster
}

fn set_spec_schema(cluster: &mut Cluster, properties: Value) {
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": properties}}});
    let replace = json!([{"op": "replace", "path": "/spec/versions/0/schema/openAPIV3Schema", "value": schema}]);
    cluster.patch("json-patch+json", GADGET_CRD, replace).ok();
}

#[test]
fn a_crd_is_served_only_after_its_controller_has_run() {
    let mut cluster = Cluster::new();
    cluster.post(CRDS, gadget_crd()).ok();
    let early = cluster.get(GADGETS);
    assert_eq!((early.code, early.body), (404, Value::Null));
    cluster.settle();
    assert_eq!(condition(&cluster.get(GADGET_CRD).ok(), "Established")["status"], "True");
    assert_eq!(cluster.get(GADGETS).ok()["kind"], "GadgetList");
    assert_eq!(
        strings(&cluster.get("/apis/example.com/v1").ok()["resources"], "/name"),
        ["gadgets", "gadgets/status"]
    );
}

#[test]
fn a_crd_whose_kind_is_taken_waits_for_it() {
    let mut cluster = Cluster::with_gadgets();
    let mut rival = gadget_crd();
    rival["metadata"]["name"] = "gizmos.example.com".into();
    rival["spec"]["names"]["plural"] = "gizmos".into();
    cluster.install(rival);
    let path = format!("{CRDS}/gizmos.example.com");
    assert_eq!(condition(&cluster.get(&path).ok(), "NamesAccepted")["reason"], "ListKindConflict");
    cluster.delete(GADGET_CRD).ok();
    cluster.settle();
    assert_eq!(condition(&cluster.get(&path).ok(), "Established")["status"], "True");
}

#[test]
fn malformed_definitions_are_refused() {
    for (pointer, value, field) in [
        ("/metadata/name", json!("other.example.com"), "metadata.name"),
        ("/spec/scope", json!("Global"), "spec.scope"),
        ("/spec/versions/0/storage", json!(false), "spec.versions"),
        ("/spec/versions/0/schema", json!(null), "spec.versions[0].schema.openAPIV3Schema"),
    ] {
        let mut crd = gadget_crd();
        *crd.pointer_mut(pointer).unwrap() = value;
        assert_eq!(Cluster::new().post(CRDS, crd).invalid_fields()[0], field);
    }
}

#[test]
fn a_terminating_crd_refuses_creates_and_goes_at_the_poll_after_its_last_object() {
    let mut cluster = terminating();
    assert_eq!(cluster.names(GADGETS), ["g"]);
    assert_eq!(cluster.post(GADGETS, gadget(json!({"name": "new"}))).code, 403);
    cluster.follow(GADGETS, "");
    cluster.wait(61);
    cluster.release(G).ok();
    cluster.settle();
    assert_eq!((cluster.now.as_secs(), cluster.get(GADGET_CRD).code), (65, 404));
    assert_eq!(cluster.story(), ["DELETED g", "END"]);
}

#[test]
fn objects_stranded_by_a_forced_removal_return_with_the_crd() {
    let mut cluster = terminating();
    cluster.release(GADGET_CRD).ok();
    cluster.settle();
    assert_eq!(cluster.get(G).code, 404);
    cluster.install(gadget_crd());
    assert!(cluster.metadata(G)["deletionTimestamp"].is_string());
}

#[test]
fn status_and_the_rest_are_written_through_separate_endpoints() {
    let mut cluster = Cluster::with_gadgets();
    cluster.post(GADGETS, gadget(json!({"name": "g", "finalizers": [HOLD]}))).ok();
    let write =
        |number: u8| json!({"spec": number, "status": number, "metadata": {"finalizers": null}});
    let after = cluster.merge(&format!("{G}/status"), write(1)).ok();
    assert_eq!(
        json!([after["spec"], after["status"], after["metadata"]["generation"]]),
        json!([null, 1, 1])
    );
    assert_eq!(after["metadata"]["finalizers"], json!([HOLD]));
    let after = cluster.merge(G, write(2)).ok();
    assert_eq!(
        json!([after["spec"], after["status"], after["metadata"]["generation"]]),
        json!([2, 1, 2])
    );
}

#[test]
fn a_new_schema_shapes_reads_but_does_not_trap_an_old_object() {
    let mut cluster = Cluster::with_gadgets();
    let mut object = gadget(json!({"name": "g", "finalizers": [HOLD]}));
    object["spec"] = json!({"size": 1, "retired": true});
    cluster.post(GADGETS, object).ok();
    set_spec_schema(
        &mut cluster,
        json!({"size": {"type": "integer", "minimum": 5}, "mode": {"type": "string", "default": "x"}}),
    );
    assert_eq!(cluster.get(G).ok()["spec"], json!({"size": 1, "mode": "x"}));
    assert_eq!(cluster.merge(G, json!({"spec": {"size": 2}})).invalid_fields(), ["spec.size"]);
    cluster.delete(G).ok();
    cluster.release(G).ok();
    assert_eq!(cluster.get(G).code, 404);
}

#[test]
fn unknown_fields_are_warned_about_or_refused() {
    let mut cluster = Cluster::with_gadgets();
    set_spec_schema(&mut cluster, json!({}));
    let mut object = gadget(json!({"name": "g"}));
    object["spec"] = json!({"typo": 1});
    assert_eq!(
        cluster.post(&format!("{GADGETS}?fieldValidation=Strict"), object.clone()).code,
        400
    );
    assert_eq!(cluster.post(GADGETS, object).warnings, [r#"299 - "unknown field \"spec.typo\"""#]);
}

fn with_second_version() -> Value {
    let mut crd = gadget_crd();
    let mut second = crd["spec"]["versions"][0].clone();
    (second["name"], second["storage"]) = ("v2".into(), false.into());
    crd["spec"]["versions"].as_array_mut().unwrap().push(second);
    crd
}

#[test]
fn every_served_version_shows_the_same_objects() {
    let mut cluster = Cluster::new();
    cluster.install(with_second_version());
    cluster.follow(&GADGETS.replace("v1", "v2"), "");
    cluster.post(GADGETS, gadget(json!({"name": "g"}))).ok();
    assert_eq!(cluster.events()[0]["object"]["apiVersion"], "example.com/v2");
    cluster.merge(&G.replace("v1", "v2"), json!({"spec": 2})).ok();
    let stored = cluster.get(G).ok();
    assert_eq!(json!([stored["apiVersion"], stored["spec"]]), json!(["example.com/v1", 2]));
    assert_eq!(cluster.get("/apis/example.com").ok()["preferredVersion"]["version"], "v2");
}

#[test]
fn a_missing_conversion_webhook_blocks_a_namespace_until_conversion_is_turned_off() {
    let mut crd = with_second_version();
    let client = json!({"service": {"namespace": "default", "name": "converter"}});
    crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": {"clientConfig": client, "conversionReviewVersions": ["v1"]}});
    let mut cluster = Cluster::new();
    cluster.install(crd);
    cluster.post(GADGETS, gadget(json!({"name": "g"}))).ok();
    cluster.delete(TEAM).ok();
    cluster.settle();
    let failure = condition(&cluster.get(TEAM).ok(), "NamespaceDeletionContentFailure")["message"]
        .to_string();
    assert!(
        failure.contains("conversion webhook for example.com/v1, Kind=Gadget failed"),
        "{failure}"
    );
    cluster.merge(GADGET_CRD, json!({"spec": {"conversion": null}})).ok();
    cluster.settle();
    assert_eq!(cluster.get(TEAM).code, 404);
}
