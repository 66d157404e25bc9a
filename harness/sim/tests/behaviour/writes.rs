use serde_json::{Value, json};

use crate::support::*;

const A: &str = "/api/v1/namespaces/team/configmaps/a";

#[test]
fn bad_metadata_is_blamed_on_its_field() {
    let owner = |uid: &str| json!({"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": uid, "controller": true});
    for (mut metadata, field) in [
        (json!({"name": "Not_Valid"}), "metadata.name"),
        (json!({"name": ""}), "metadata.name"),
        (json!({"labels": {"k": "no spaces"}}), "metadata.labels"),
        (json!({"annotations": {"a/b/c": ""}}), "metadata.annotations"),
        (json!({"finalizers": ["bare"]}), "metadata.finalizers[0]"),
        (json!({"finalizers": ["orphan", "foregroundDeletion"]}), "metadata.finalizers"),
        (json!({"ownerReferences": [owner("")]}), "metadata.ownerReferences.uid"),
        (json!({"ownerReferences": [owner("1"), owner("2")]}), "metadata.ownerReferences"),
    ] {
        metadata.as_object_mut().unwrap().entry("name").or_insert("a".into());
        assert_eq!(
            Cluster::new().post(MAPS, json!({"metadata": metadata})).invalid_fields(),
            [field]
        );
    }
}

#[test]
fn a_custom_resource_is_only_warned_about_a_bare_finalizer() {
    let created =
        Cluster::with_gadgets().post(GADGETS, gadget(json!({"name": "g", "finalizers": ["bare"]})));
    assert_eq!((created.code, created.warnings.len()), (201, 1));
}

#[test]
fn a_stale_version_conflicts_and_a_wrong_uid_fails_by_verb() {
    let mut cluster = Cluster::new();
    let stale = cluster.add(MAPS, json!({"name": "a"}));
    cluster.merge(A, json!({"data": {"k": "v"}})).ok();
    assert_eq!(
        cluster.merge(A, json!({"metadata": {"resourceVersion": version(&stale)}})).code,
        409
    );
    assert_eq!(cluster.call("PUT", A, stale).code, 409);
    let wrong_uid = json!({"metadata": {"name": "a", "uid": "other"}});
    assert_eq!(cluster.merge(A, wrong_uid.clone()).invalid_fields(), ["metadata.uid"]);
    assert_eq!(cluster.call("PUT", A, wrong_uid).code, 409);
}

#[test]
fn a_put_without_a_version_overwrites_a_built_in_but_not_a_custom_resource() {
    let mut cluster = Cluster::with_gadgets();
    cluster.add(MAPS, json!({"name": "a", "finalizers": [HOLD]}));
    assert!(
        cluster.call("PUT", A, json!({"metadata": {"name": "a"}})).ok()["metadata"]["finalizers"]
            .is_null()
    );
    cluster.post(GADGETS, gadget(json!({"name": "g"}))).ok();
    let refused = cluster.call("PUT", &format!("{GADGETS}/g"), gadget(json!({"name": "g"})));
    assert_eq!(refused.invalid_fields(), ["metadata.resourceVersion"]);
}

#[test]
fn a_write_that_changes_nothing_is_not_a_write() {
    let mut cluster = Cluster::new();
    let map = cluster.post(MAPS, json!({"metadata": {"name": "a"}, "data": {"k": "v"}})).ok();
    cluster.follow(MAPS, "");
    cluster.wait(10);
    assert_eq!(cluster.call("PUT", A, map.clone()).ok(), map);
    assert_eq!(
        cluster.merge(A, json!({"data": {"k": "v"}, "metadata": {"generation": 9}})).ok(),
        map
    );
    assert!(cluster.events().is_empty());
}

#[test]
fn json_patch_is_as_loose_as_the_real_one() {
    let mut cluster = Cluster::new();
    cluster.add(MAPS, json!({"name": "a", "finalizers": ["x.io/1", "x.io/2"]}));
    let mut attempt = |op: &str, path: &str, value: Value| {
        let patch = json!([{"op": op, "path": format!("/metadata/{path}"), "value": value}]);
        cluster.patch("json-patch+json", &format!("{A}?dryRun=All"), patch)
    };
    assert_eq!(
        attempt("remove", "finalizers/-1", json!(null)).ok()["metadata"]["finalizers"],
        json!(["x.io/1"])
    );
    assert_eq!(
        attempt("replace", "labels", json!({"k": "v"})).ok()["metadata"]["labels"]["k"],
        "v"
    );
    assert_eq!(attempt("test", "labels", json!(null)).code, 200);
    assert_eq!(attempt("test", "labels", json!({})).code, 422);
    assert_eq!(attempt("test", "finalizers/0", json!("x.io/2")).code, 422);
    assert_eq!(attempt("add", "finalizers/3", json!("x.io/3")).code, 422);
    assert_eq!(attempt("add", "ownerReferences/-", json!({})).code, 422);
}

#[test]
fn an_apply_recreates_what_has_gone_unless_it_names_the_uid() {
    let mut cluster = Cluster::new();
    let mut apply = |metadata: &str| {
        let yaml = format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{{metadata}}}\n");
        cluster
            .send(
                "PATCH",
                &format!("{A}?fieldManager=m"),
                ("content-type", "application/apply-patch+yaml"),
                yaml,
            )
            .code
    };
    assert_eq!(
        [apply("name: a, uid: old"), apply("name: b"), apply("name: a"), apply("name: a")],
        [409, 400, 201, 200]
    );
}

#[test]
fn no_malformed_body_is_stored() {
    let mut cluster = Cluster::with_gadgets();
    cluster.add(MAPS, json!({"name": "a"}));
    cluster.post(GADGETS, gadget(json!({"name": "a"}))).ok();
    let deep = format!(
        r#"{{"metadata":{{"name":"a"}},"kind":7,"spec":{}{}}}"#,
        "[".repeat(200),
        "]".repeat(200)
    );
    let before = cluster.get(MAPS).ok();
    for (collection, kind) in [
        (MAPS, r#""apiVersion":"v1","kind":"ConfigMap""#),
        (GADGETS, r#""apiVersion":"example.com/v1","kind":"Gadget""#),
    ] {
        let typed = [
            r#""metadata":7"#,
            r#""metadata":[]"#,
            r#""metadata":{"name":"a","finalizers":"x"}"#,
            r#""metadata":{"name":7}"#,
        ];
        let typed = typed.map(|metadata| format!("{{{kind},{metadata}}}"));
        for body in typed.iter().map(String::as_str).chain(["", "{", "7", "\"text\"", "[7]", &deep])
        {
            for (method, path, media) in [
                ("POST", "", "json"),
                ("PUT", "/a", "json"),
                ("PATCH", "/a", "merge-patch+json"),
                ("PATCH", "/a", "json-patch+json"),
                ("PATCH", "/a", "strategic-merge-patch+json"),
                ("PATCH", "/a?fieldManager=m", "apply-patch+yaml"),
            ] {
                let header = ("content-type", &*format!("application/{media}"));
                let response = cluster.send(method, &format!("{collection}{path}"), header, body);
                assert!(
                    response.code >= 400 && !response.message().is_empty(),
                    "{method} {media} {body}"
                );
            }
        }
    }
    assert_eq!(cluster.get(MAPS).ok(), before);
}

#[test]
fn a_patch_cannot_nest_an_object_without_limit() {
    let mut cluster = Cluster::with_gadgets();
    cluster.post(GADGETS, gadget(json!({"name": "g"}))).ok();
    let wrap = [
        json!({"op": "add", "path": "/outer", "value": {}}),
        json!({"op": "move", "from": "/spec", "path": "/outer/inner"}),
        json!({"op": "move", "from": "/outer", "path": "/spec"}),
    ];
    let start = json!({"op": "add", "path": "/spec", "value": {}});
    let patch = std::iter::once(start).chain(wrap.into_iter().cycle().take(9000)).collect();
    assert_eq!(cluster.patch("json-patch+json", &format!("{GADGETS}/g"), patch).code, 501);
}
