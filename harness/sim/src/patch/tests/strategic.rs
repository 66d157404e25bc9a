use serde_json::{Value, json};

use crate::patch::{self, Error};
use crate::schema::Schema;

fn patched(current: Value, patch: Value) -> Result<Value, Error> {
    patch::strategic(&Schema::builtin("apps", "v1", "Deployment").unwrap(), &current, &patch)
}

fn metadata(current: Value, patch: Value) -> Result<Value, Error> {
    Ok(patched(json!({"metadata": current}), json!({"metadata": patch}))?["metadata"].take())
}

#[test]
fn finalizers_merge_with_new_ones_first() {
    for (patch, expected) in [
        (json!({"finalizers": ["c"]}), json!(["c", "a", "b"])),
        (json!({"finalizers": ["b", "c"]}), json!(["a", "b", "c"])),
        (json!({"finalizers": ["b", "a"]}), json!(["b", "a"])),
        (json!({"finalizers": []}), json!(["a", "b"])),
        (json!({"finalizers": null}), Value::Null),
        (json!({"$deleteFromPrimitiveList/finalizers": ["a", "z"]}), json!(["b"])),
        (
            json!({"$setElementOrder/finalizers": ["b", "c"], "finalizers": ["c"],
                "$deleteFromPrimitiveList/finalizers": ["a"]}),
            json!(["b", "c"]),
        ),
    ] {
        let merged = metadata(json!({"finalizers": ["a", "b"]}), patch.clone()).unwrap();
        assert_eq!(merged["finalizers"], expected, "{patch}");
    }
}

#[test]
fn owners_are_edited_deleted_and_replaced_by_uid() {
    let (u, v) = (json!({"uid": "u", "name": "n"}), json!({"uid": "v", "name": "n"}));
    for (patch, expected) in [
        (
            json!([{"uid": "v", "name": null, "controller": true}]),
            json!([u, {"uid": "v", "controller": true}]),
        ),
        (json!([{"$patch": "delete", "uid": "u"}]), json!([v])),
        (json!([{"uid": "w"}, {"$patch": "replace"}]), json!([{"uid": "w"}])),
    ] {
        let merged =
            metadata(json!({"ownerReferences": [u, v]}), json!({"ownerReferences": patch}));
        assert_eq!(merged.unwrap()["ownerReferences"], expected);
    }
}

#[test]
fn an_item_added_beside_a_deletion_goes_after_those_that_the_patch_omits() {
    let owners = |uids: &[&str]| uids.iter().map(|uid| json!({"uid": uid})).collect::<Value>();
    let patch = json!({"ownerReferences": [{"uid": "w"}, {"uid": "u"}, {"$patch": "delete", "uid": "w"}],
                       "$setElementOrder/ownerReferences": owners(&["w", "u"])});
    let merged = metadata(json!({"ownerReferences": owners(&["w", "v", "u"])}), patch).unwrap();
    assert_eq!(merged["ownerReferences"], owners(&["v", "w", "u"]));
}

#[test]
fn a_map_obeys_its_directive() {
    for (patch, expected) in [
        (json!({"a": null, "c": "3"}), json!({"b": "2", "c": "3"})),
        (json!({"$patch": "replace", "c": "3"}), json!({"c": "3"})),
        (json!({"$patch": "delete"}), json!({})),
        (json!({"$retainKeys": ["b", "c"], "c": "3"}), json!({"b": "2", "c": "3"})),
    ] {
        let merged = metadata(json!({"labels": {"a": "1", "b": "2"}}), json!({"labels": patch}));
        assert_eq!(merged.unwrap()["labels"], expected);
    }
}

#[test]
fn a_list_with_no_strategy_is_replaced_inside_one_that_merges() {
    let with = |containers| json!({"spec": {"template": {"spec": {"containers": containers}}}});
    let current = with(json!([{"name": "c", "image": "i", "args": ["a"]}]));
    let merged = patched(current, with(json!([{"name": "c", "args": ["b"]}])));
    assert_eq!(merged.unwrap(), with(json!([{"name": "c", "image": "i", "args": ["b"]}])));
}

#[test]
fn malformed_patches_are_refused() {
    let current = json!({"labels": {}, "finalizers": ["a"], "ownerReferences": [{"uid": "u"}]});
    let error = |patch| metadata(current.clone(), patch).unwrap_err();
    assert_eq!(
        error(json!({"ownerReferences": [{"name": "n"}]})),
        Error::Internal("map: map[name:n] does not contain declared merge key: uid".to_owned())
    );
    assert!(matches!(error(json!({"$patch": "odd"})), Error::Internal(_)));
    assert!(matches!(
        error(json!({"finalizers": ["b"], "$setElementOrder/finalizers": ["a"]})),
        Error::Internal(_)
    ));
    assert!(matches!(
        error(json!({"labels": {"$retainKeys": ["a"], "b": "1"}})),
        Error::BadRequest(_)
    ));
}
