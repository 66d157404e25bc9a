use serde_json::{Value, json};

use super::*;

/// What kubectl 1.34.3 sends for `create secret generic n1106 --from-literal=a=b`.
const SECRET: &str = "6b3873000a0c0a027631120653656372657412210a150a056e3131303612001a0022002a00\
    32003800420012060a01611201621a001a002200";
/// And for `create deployment n1106x --image=i --port=80`.
const DEPLOYMENT: &str = "6b3873000a150a07617070732f7631120a4465706c6f796d656e7412bc010a250a066e\
    313130367812001a0022002a003200380042005a0d0a0361707012066e31313036781284010801120f0a0d0a036170\
    7012066e31313036781a670a1f0a0012001a0022002a003200380042005a0d0a0361707012066e3131303678124412\
    260a01691201692a00320a0a001000185022002a0042006a007200800100880100900100a201001a00320042004a00\
    52005800600068008201008a01009a0100c2010022020a00280038001a0c0800100018002000280038001a002200";

fn from_hex(text: &str) -> Vec<u8> {
    (0..text.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap())
        .collect()
}

fn field(number: usize, content: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for mut varint in [number << 3 | 2, content.len()] {
        while varint >= 0x80 {
            bytes.push(varint as u8 | 0x80);
            varint >>= 7;
        }
        bytes.push(varint as u8);
    }
    [&bytes, content].concat()
}

fn nested(numbers: &[usize], content: &[u8]) -> Vec<u8> {
    numbers.iter().rev().fold(content.to_vec(), |inner, number| field(*number, &inner))
}

fn envelope(api_version: &str, kind: &str, content: &[u8]) -> Vec<u8> {
    let type_meta = [field(1, api_version.as_bytes()), field(2, kind.as_bytes())].concat();
    [b"k8s\0".to_vec(), field(1, &type_meta), field(2, content)].concat()
}

#[test]
fn what_kubectl_creates_is_decoded() {
    assert_eq!(
        decode_protobuf(&from_hex(SECRET)).unwrap(),
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "n1106"}, "data": {"a": "Yg=="}})
    );
    let spec = &decode_protobuf(&from_hex(DEPLOYMENT)).unwrap()["spec"];
    assert_eq!(spec["replicas"], 1);
    assert_eq!(
        spec["template"]["spec"],
        json!({"containers": [{"name": "i", "image": "i", "ports": [{"containerPort": 80}], "resources": {}}]})
    );
}

#[test]
fn delete_options_keep_their_zeros_in_any_group() {
    let content = [vec![0x08, 0, 0x18, 0], nested(&[2, 1], b"u"), field(5, b"All")].concat();
    assert_eq!(
        decode_protobuf(&envelope("apps/v1", "DeleteOptions", &content)).unwrap(),
        json!({"apiVersion": "apps/v1", "kind": "DeleteOptions", "gracePeriodSeconds": 0,
               "orphanDependents": false, "preconditions": {"uid": "u"}, "dryRun": ["All"]})
    );
}

#[test]
fn inlined_structs_and_times_take_their_json_form() {
    let content =
        [nested(&[1, 9], &[0x08, 60]), nested(&[2, 1, 2, 19, 1, 1], b"settings")].concat();
    let pod = decode_protobuf(&envelope("v1", "Pod", &content)).unwrap();
    assert_eq!(pod["metadata"], json!({"deletionTimestamp": "1970-01-01T00:01:00Z"}));
    assert_eq!(pod["spec"], json!({"volumes": [{"configMap": {"name": "settings"}}]}));
}

#[test]
fn bad_bodies_are_refused_by_cause() {
    let secret = from_hex(SECRET);
    assert_eq!(decode_protobuf(&secret[..30]), Err(Error::Protobuf("unexpected end")));
    assert_eq!(decode_protobuf(b"{}"), Err(Error::Protobuf("it does not start with k8s")));
    assert!(matches!(
        decode_protobuf(&envelope("a/v1", "Widget", &[])),
        Err(Error::UnknownKind { .. })
    ));
    // Field 28 of a schema is `not`, which holds another schema.
    let schema = nested(&[2, 7, 4, 1], &nested(&[28; 5000], &[]));
    let crd = envelope("apiextensions.k8s.io/v1", "CustomResourceDefinition", &schema);
    assert_eq!(decode_protobuf(&crd), Err(Error::Protobuf("it is nested too deeply")));
}

#[test]
fn no_damaged_body_causes_a_panic() {
    let mut state = 1_u64;
    let mut random = |bound: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let (mut decoded, mut refused) = (0, 0);
    for round in 0..20_000 {
        let mut body = from_hex(DEPLOYMENT);
        if round % 2 == 0 {
            (0..=random(3)).for_each(|_| {
                let at = random(body.len());
                body[at] = random(256) as u8;
            });
        } else {
            // Well-formed paths reach the types that damage to one body never would.
            let (version, kind, start): (_, _, &[usize]) = [
                ("v1", "Pod", &[2][..]),
                ("v1", "Event", &[]),
                ("apiextensions.k8s.io/v1", "CustomResourceDefinition", &[2, 7, 4, 1]),
            ][random(3)];
            let path: Vec<_> = (0..random(4)).map(|depth| 1 + random(40 >> (2 * depth))).collect();
            let tail: Vec<_> = (0..random(12)).map(|_| [8, 16, 0, 255, 127][random(5)]).collect();
            body = envelope(version, kind, &nested(&[start, &path].concat(), &tail));
        }
        *if decode_protobuf(&body).is_ok() { &mut decoded } else { &mut refused } += 1;
    }
    assert!(decoded > 1000 && refused > 1000, "{decoded} decoded and {refused} refused");
}

const SECRETS: TableOptions = TableOptions {
    group: "",
    kind: "Secret",
    printer_columns: None,
    include_object: "",
    headers: true,
    now: "2026-01-01T00:02:05Z",
};

fn object() -> Value {
    json!({
        "metadata": {"name": "a", "creationTimestamp": "2026-01-01T00:00:00Z", "labels": {"a.b/c": "d"}},
        "type": "Opaque", "data": {"k": ""},
        "status": {"conditions": [{"type": "Old", "status": "False"}, {"type": "Ready", "status": "True"}]},
    })
}

#[test]
fn a_table_has_the_columns_of_its_kind_and_as_much_of_each_object_as_is_asked() {
    let print = |options| table(&options, [&object()], json!({}));
    let whole = print(SECRETS).unwrap();
    let names = whole["columnDefinitions"].as_array().unwrap().iter().map(|it| it["name"].clone());
    assert_eq!(names.collect::<Value>(), json!(["Name", "Type", "Data", "Age"]));
    assert_eq!(whole["rows"][0]["cells"], json!(["a", "Opaque", 1, "2m5s"]));
    assert_eq!(whole["rows"][0]["object"]["kind"], "PartialObjectMetadata");
    let event =
        print(TableOptions { include_object: "Object", headers: false, ..SECRETS }).unwrap();
    assert_eq!(
        (&event["columnDefinitions"], &event["rows"][0]["object"]),
        (&Value::Null, &object())
    );
    assert_eq!(
        print(TableOptions { include_object: "All", ..SECRETS }),
        Err(Error::IncludeObject("All".into()))
    );
}

#[test]
fn printer_columns_replace_the_age() {
    let cells = |columns: &Value| {
        let options = TableOptions { printer_columns: Some(columns), ..SECRETS };
        table(&options, [&object()], json!({})).unwrap()["rows"][0]["cells"].take()
    };
    assert_eq!(cells(&Value::Null), json!(["a", "2m5s"]));
    for (kind, path, expected) in [
        ("string", r#".status.conditions[?(@.type=="Ready")].status"#, json!("True")),
        ("string", ".status.conditions[-1:].type", json!("Ready")),
        ("string", r".metadata.labels.a\.b/c", json!("d")),
        ("string", ".data", json!(r#"{"k":""}"#)),
        ("date", ".metadata.creationTimestamp", json!("2m5s")),
        ("integer", ".type", Value::Null),
        ("string", ".spec.missing", Value::Null),
    ] {
        assert_eq!(
            cells(&json!([{"name": "C", "type": kind, "jsonPath": path}])),
            json!(["a", expected]),
            "{path}"
        );
    }
}

#[test]
fn ages_keep_two_or_three_figures() {
    let ages = [-2, 0, 119, 120, 600, 10_860, 172_800, 180_000, 63_158_400].map(columns::duration);
    assert_eq!(ages, ["<invalid>", "0s", "119s", "2m", "10m", "3h1m", "2d", "2d2h", "2y1d"]);
}

#[test]
fn openapi_tells_kubectl_how_to_validate_and_patch() {
    let index = openapi_index([("", "v1"), ("apps", "v1")]);
    assert_eq!(index["paths"]["api/v1"]["serverRelativeURL"], "/openapi/v3/api/v1");
    let builtin = OpenApiResource {
        kind: "Deployment",
        plural: "deployments",
        namespaced: true,
        crd_schema: None,
    };
    let custom = OpenApiResource {
        kind: "W",
        plural: "ws",
        namespaced: false,
        crd_schema: Some(&json!({})),
    };
    let document = openapi_document("apps", "v1", &[builtin, custom]);
    for (path, is_strategic) in [("namespaces/{namespace}/deployments", true), ("ws", false)] {
        let patch = &document["paths"][format!("/apis/apps/v1/{path}/{{name}}")]["patch"];
        assert_eq!(patch["parameters"][2]["name"], "fieldValidation");
        let strategic =
            patch["requestBody"]["content"].get("application/strategic-merge-patch+json");
        assert_eq!(strategic.is_some(), is_strategic);
    }
    let schemas = &document["components"]["schemas"];
    let volumes = &schemas["core.v1.PodSpec"]["properties"]["volumes"];
    assert_eq!(volumes["x-kubernetes-patch-strategy"], "merge,retainKeys");
    assert_eq!(volumes["x-kubernetes-patch-merge-key"], "name");
    for reference in document.to_string().split("#/components/schemas/").skip(1) {
        assert!(schemas[reference.split('"').next().unwrap()].is_object());
    }
}
