use serde_json::{Value, json};

use crate::schema::{Node, Schema, Source, builtin, go, quantity};

fn schema(api_version: &str, kind: &str) -> Schema {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    Schema::builtin(group, version, kind).unwrap()
}

fn decoded(api_version: &str, kind: &str, mut object: Value) -> Value {
    let schema = schema(api_version, kind);
    assert_eq!(schema.prune(&mut object), Vec::<String>::new());
    schema.apply_defaults(&mut object);
    object
}

#[test]
fn every_struct_can_be_found_and_its_zero_value_fits_it() {
    let names: Vec<_> = builtin::structs().map(|named| named.name).collect();
    assert!(names.len() > 400 && names.is_sorted());
    for named in builtin::structs() {
        let schema = Schema(Source::Builtin(Node::Struct(named, None)));
        let mut zero = go::zero(schema.root());
        assert_eq!(schema.check_types(&zero), Ok(()), "{}", named.name);
        assert!(schema.prune(&mut zero).is_empty());
        assert_eq!(zero, schema.blank(), "{}", named.name);
    }
    assert!(Schema::builtin("apps", "v1", "ConfigMap").is_none());
}

#[test]
fn empty_values_go_unless_a_pointer_holds_them() {
    let sent = json!({
        "metadata": {"name": "a", "namespace": "", "finalizers": [], "labels": {}, "generation": 0,
                     "creationTimestamp": null, "deletionGracePeriodSeconds": 0},
        "data": {"empty": "", "null": null}, "binaryData": {}, "immutable": false,
    });
    let stored = json!({
        "metadata": {"name": "a", "deletionGracePeriodSeconds": 0},
        "data": {"empty": "", "null": ""}, "immutable": false,
    });
    assert_eq!(decoded("v1", "ConfigMap", sent), stored);
}

#[test]
fn fields_that_go_always_prints_appear() {
    let role = decoded("rbac.authorization.k8s.io/v1", "Role", json!({"rules": []}));
    assert_eq!(role, json!({"metadata": {}, "rules": null}));
    let event = decoded("v1", "Event", json!({"firstTimestamp": "2020-01-01T01:00:00.5+01:00"}));
    assert_eq!(event["firstTimestamp"], "2020-01-01T00:00:00Z");
    assert_eq!(event.get("lastTimestamp"), Some(&Value::Null));
    assert_eq!(event["source"], json!({}));
}

#[test]
fn unknown_fields_are_dropped_and_named() {
    let mut pod = json!({"Spec": 1, "spec": {"containers": [{"name": "c", "imag": "x"}]}});
    assert_eq!(schema("v1", "Pod").prune(&mut pod), ["Spec", "spec.containers[0].imag"]);
    assert_eq!(pod["spec"], json!({"containers": [{"name": "c", "resources": {}}]}));
}

#[test]
fn a_value_of_the_wrong_type_gets_the_message_of_the_go_decoder() {
    let error = |object| schema("v1", "ConfigMap").check_types(&object).unwrap_err().to_string();
    assert_eq!(
        error(json!({"data": {"a": 1}})),
        "json: cannot unmarshal number into Go struct field ConfigMap.data of type string"
    );
    assert_eq!(
        error(json!({"metadata": {"finalizers": "a"}})),
        "json: cannot unmarshal string into Go struct field ObjectMeta.metadata.finalizers of type []string"
    );
    assert_eq!(error(json!({"binaryData": {"a": "!!"}})), "illegal base64 data at input byte 0");
    assert!(error(json!({"metadata": {"deletionTimestamp": "soon"}})).starts_with("parsing time"));
}

#[test]
fn quantities_are_stored_in_canonical_form() {
    for (sent, stored) in [
        ("0.5", "500m"),
        ("1000m", "1"),
        ("1024Mi", "1Gi"),
        ("1.5Gi", "1536Mi"),
        ("0.5Ki", "512"),
        ("100000", "100k"),
        ("12e2", "1200"),
        ("1.5e-3", "1500e-6"),
        ("-0.1", "-100m"),
        ("1.23456789012", "1234567891n"),
        ("0.0", "0"),
    ] {
        assert_eq!(quantity::canonical(sent).as_deref(), Some(stored), "{sent}");
    }
    for bad in ["", "1Zi", "1.2.3", "one", "1e99999"] {
        assert_eq!(quantity::canonical(bad), None, "{bad}");
    }
}

#[test]
fn string_data_overrides_the_data_of_a_secret() {
    let sent = json!({"data": {"a": "eA==", "b": "eA=="}, "stringData": {"a": "b"}});
    let stored = json!({"metadata": {}, "type": "Opaque", "data": {"a": "Yg==", "b": "eA=="}});
    assert_eq!(decoded("v1", "Secret", sent), stored);
}

#[test]
fn a_pod_gets_defaults_that_a_template_does_not() {
    let container = json!({"name": "c", "image": "host:5000/i", "ports": [{"containerPort": 80}],
                           "resources": {"limits": {"cpu": 0.5}}});
    let template = json!({"spec": {"containers": [container], "tolerations": [{"key": "k"}]}});
    let pod = decoded("v1", "Pod", template.clone());
    let deployment = decoded("apps/v1", "Deployment", json!({"spec": {"template": template}}));
    let (pod, template) = (&pod["spec"], &deployment["spec"]["template"]["spec"]);
    for spec in [pod, template] {
        assert_eq!(spec["terminationGracePeriodSeconds"], 30);
        assert_eq!(spec["containers"][0]["imagePullPolicy"], "Always");
        assert_eq!(spec["containers"][0]["ports"][0]["protocol"], "TCP");
        assert_eq!(spec["tolerations"], json!([{"key": "k"}]));
    }
    assert_eq!(pod["containers"][0]["resources"]["requests"], json!({"cpu": "500m"}));
    assert_eq!(template["containers"][0]["resources"], json!({"limits": {"cpu": "500m"}}));
    assert_eq!(deployment["spec"]["replicas"], 1);
    assert_eq!(deployment["spec"]["strategy"]["rollingUpdate"]["maxSurge"], "25%");
}

#[test]
fn a_service_targets_its_own_port() {
    let service = decoded("v1", "Service", json!({"spec": {"ports": [{"port": 80}]}}));
    let spec = json!({"type": "ClusterIP", "sessionAffinity": "None", "internalTrafficPolicy": "Cluster",
                      "ports": [{"port": 80, "targetPort": 80, "protocol": "TCP"}]});
    assert_eq!(service["spec"], spec);
}

#[test]
fn a_crd_gets_its_names_and_stored_version() {
    let versions = json!([{"name": "v1", "storage": false}, {"name": "v2", "storage": true}]);
    let sent =
        json!({"spec": {"names": {"kind": "Widget", "plural": "widgets"}, "versions": versions}});
    let crd = decoded("apiextensions.k8s.io/v1", "CustomResourceDefinition", sent);
    assert_eq!(
        crd["spec"]["names"],
        json!({"kind": "Widget", "listKind": "WidgetList", "plural": "widgets", "singular": "widget"})
    );
    assert_eq!(crd["spec"]["conversion"], json!({"strategy": "None"}));
    assert_eq!(crd["status"]["storedVersions"], json!(["v2"]));
}
