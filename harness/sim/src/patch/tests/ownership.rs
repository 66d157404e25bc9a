use serde_json::{Value, json};

use crate::patch::{self, Error, Writer};
use crate::schema::Schema;

/// One object, and a clock that ticks at each write.
struct Subject {
    schema: Schema,
    object: Option<Value>,
    subresource: Option<&'static str>,
    writes: u32,
}

impl Subject {
    fn of(schema: Schema) -> Self {
        Self { schema, object: None, subresource: None, writes: 0 }
    }

    fn config_map() -> Self {
        Self::of(Schema::builtin("", "v1", "ConfigMap").unwrap())
    }

    fn widget() -> Self {
        Self::of(Schema::from_crd(
            &json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
        ))
    }

    fn write(
        &mut self,
        manager: &str,
        mut body: Value,
        apply: Option<bool>,
    ) -> Result<Value, Error> {
        self.writes += 1;
        let time = &format!("2026-01-01T00:00:{:02}Z", self.writes);
        let writer = Writer {
            manager,
            api_version: "v1",
            subresource: self.subresource,
            time,
            has_status: true,
        };
        body["metadata"]["name"] = "a".into();
        if let Some(force) = apply {
            body = patch::apply(&self.schema, self.object.as_ref(), &body, &writer, force)?;
            self.schema.prune_applied(&mut body);
        } else {
            self.schema.prune(&mut body);
            patch::record_update(&self.schema, self.object.as_ref(), &mut body, &writer);
        }
        Ok(self.object.insert(body).clone())
    }

    fn put(&mut self, manager: &str, body: Value) -> Value {
        self.write(manager, body, None).unwrap()
    }

    fn apply(&mut self, manager: &str, body: Value) -> Result<Value, Error> {
        self.write(manager, body, Some(false))
    }

    fn apply_finalizers(&mut self, manager: &str, names: &[&str]) -> Value {
        self.apply(manager, finalizers(names)).unwrap()["metadata"]["finalizers"].take()
    }

    /// Each manager's fields, by name.
    fn owners(&self) -> Value {
        let entries =
            self.object.iter().filter_map(|it| it["metadata"]["managedFields"].as_array());
        entries
            .flatten()
            .map(|it| (it["manager"].as_str().unwrap(), it["fieldsV1"].clone()))
            .collect()
    }
}

fn finalizers(names: &[&str]) -> Value {
    if names.is_empty() { json!({}) } else { json!({"metadata": {"finalizers": names}}) }
}

#[test]
fn a_finalizer_stays_while_anyone_applies_it() {
    for mut it in [Subject::config_map(), Subject::widget()] {
        it.apply_finalizers("one", &["a", "b"]);
        assert_eq!(it.apply_finalizers("two", &["b", "c"]), json!(["a", "b", "c"]));
        assert_eq!(
            it.owners()["two"],
            json!({"f:metadata": {"f:finalizers": {"v:\"b\"": {}, "v:\"c\"": {}}}})
        );
        assert_eq!(it.apply_finalizers("one", &[]), json!(["b", "c"]));
        assert_eq!(it.apply_finalizers("two", &[]), Value::Null);
        assert_eq!(it.owners(), json!({}));
    }
}

#[test]
fn apply_cannot_remove_what_an_update_of_the_same_name_added() {
    let mut it = Subject::config_map();
    it.put("m", finalizers(&["a"]));
    assert_eq!(it.owners()["m"], json!({"f:metadata": {"f:finalizers": {".": {}, "v:\"a\"": {}}}}));
    it.apply_finalizers("m", &["a"]);
    assert_eq!(it.apply_finalizers("m", &[]), json!(["a"]));
}

#[test]
fn applied_items_take_the_applied_order_and_lose_their_repeats() {
    let mut it = Subject::config_map();
    it.put("u", finalizers(&["a", "b", "a", "c", "c"]));
    assert_eq!(
        it.write("m", finalizers(&["d", "b", "a"]), Some(true)).unwrap()["metadata"]["finalizers"],
        json!(["d", "b", "a", "c", "c"])
    );
}

#[test]
fn a_conflict_names_each_owner_and_force_takes_the_field() {
    let mut it = Subject::config_map();
    it.put("u", json!({"data": {"j": "1"}}));
    it.apply("one", json!({"data": {"k": "1", "own": "1"}})).unwrap();
    let message =
        |it: &mut Subject, data| it.apply("two", json!({"data": data})).unwrap_err().to_string();
    assert_eq!(
        message(&mut it, json!({"k": "2"})),
        "Apply failed with 1 conflict: conflict with \"one\": .data.k"
    );
    assert_eq!(
        message(&mut it, json!({"j": "2", "k": "2"})),
        "Apply failed with 2 conflicts: conflicts with \"one\":\n- .data.k\nconflicts with \"u\" using v1:\n- .data.j"
    );
    it.write("two", json!({"data": {"k": "2"}}), Some(true)).unwrap();
    assert_eq!(it.owners()["one"], json!({"f:data": {"f:own": {}}}));
    assert_eq!(it.apply("one", json!({})).unwrap()["data"], json!({"j": "1", "k": "2"}));
}

#[test]
fn an_undeclared_map_is_itself_owned() {
    let mut it = Subject::widget();
    it.apply("m", json!({"data": {"k": [1]}})).unwrap();
    assert_eq!(it.owners()["m"], json!({"f:data": {".": {}, "f:k": {}}}));
}

#[test]
fn a_body_that_does_not_fit_its_type_is_an_internal_error() {
    let mut it = Subject::config_map();
    for (body, ending) in [
        (finalizers(&["a", "a"]), r#".metadata.finalizers: duplicate entries for key [="a"]"#),
        (json!({"odd": 1}), ".odd: field not declared in schema"),
        (json!({"binaryData": {"a": "!!"}}), "illegal base64 data at input byte 0"),
    ] {
        let error = it.apply("m", body).unwrap_err();
        assert!(matches!(&error, Error::Internal(message) if message.ends_with(ending)), "{error}");
    }
    let with_owners = it.apply("m", json!({"metadata": {"managedFields": []}}));
    assert!(matches!(with_owners, Err(Error::BadRequest(_))));
}

#[test]
fn a_missing_key_takes_its_default() {
    let mut it = Subject::of(Schema::builtin("", "v1", "Service").unwrap());
    it.apply("m", json!({"metadata": {"ownerReferences": [{"name": "o"}]}, "spec": {"ports": [{"port": 80}]}})).unwrap();
    assert_eq!(
        it.owners()["m"],
        json!({
            "f:metadata": {"f:ownerReferences": {r#"k:{"uid":""}"#: {}}},
            "f:spec": {"f:ports": {r#"k:{"port":80,"protocol":"TCP"}"#: {".": {}, "f:port": {}}}},
        })
    );
}

#[test]
fn a_write_that_changes_nothing_leaves_the_entries_alone() {
    let mut it = Subject::config_map();
    let body = json!({"data": {"k": "v"}});
    let first = it.apply("m", body.clone()).unwrap();
    assert_eq!(it.apply("m", body.clone()).unwrap(), first);
    assert_eq!(it.put("other", first.clone()), first);
    assert_eq!(it.put("other", body), first);
}

#[test]
fn a_new_time_alone_is_undone() {
    let mut it = Subject::config_map();
    let old = it.put("m", json!({"data": {"k": "1"}}));
    let mut changed = it.put("m", json!({"data": {"k": "2"}}));
    patch::ignore_time_only_change(&old, &mut changed);
    assert_eq!(changed["metadata"]["managedFields"][0]["time"], "2026-01-01T00:00:02Z");
    changed["data"] = old["data"].clone();
    patch::ignore_time_only_change(&old, &mut changed);
    assert_eq!(changed, old);
}

#[test]
fn an_object_with_no_owners_is_untracked_until_it_is_applied() {
    let mut it = Subject::config_map();
    it.put("u", json!({}));
    it.put("u", json!({"data": {"k": "1"}}));
    assert_eq!(it.owners(), json!({}));
    it.apply_finalizers("m", &["a"]);
    assert_eq!(it.owners()["before-first-apply"], json!({"f:data": {".": {}, "f:k": {}}}));
}

#[test]
fn an_empty_list_or_entry_forgets_the_owners() {
    for (sent, owners_left) in [(json!([]), 0), (json!([{}]), 0), (json!([{"manager": "x"}]), 1)] {
        let mut it = Subject::config_map();
        it.put("u", json!({"data": {"k": "1"}}));
        it.put("u", json!({"metadata": {"managedFields": sent}, "data": {"k": "1"}}));
        assert_eq!(it.owners().as_object().unwrap().len(), owners_left, "{sent}");
    }
}

#[test]
fn no_endpoint_owns_what_it_cannot_write() {
    let mut it = Subject::widget();
    it.put("main", json!({"spec": 1, "status": 1}));
    it.subresource = Some("status");
    it.apply("status", json!({"spec": 2, "status": 2})).unwrap();
    assert_eq!(it.owners(), json!({"main": {"f:spec": {}}, "status": {"f:status": {}}}));
}

#[test]
fn updaters_beyond_ten_are_merged_oldest_first() {
    let (mut it, mut data) = (Subject::config_map(), json!({}));
    for name in "abcdefghijkl".chars().map(String::from) {
        data[&name] = "1".into();
        it.put(&name, json!({"data": data}));
    }
    assert_eq!(it.owners().as_object().unwrap().len(), 10);
    assert_eq!(
        it.owners()["ancient-changes"],
        json!({"f:data": {".": {}, "f:a": {}, "f:b": {}, "f:c": {}}})
    );
}

#[test]
fn part_of_a_map_that_becomes_atomic_stands_for_the_whole() {
    let mut it = Subject::widget();
    it.apply("one", json!({"spec": {"a": 1}})).unwrap();
    let spec = json!({"type": "object", "x-kubernetes-map-type": "atomic"});
    it.schema = Schema::from_crd(&json!({"type": "object", "properties": {"spec": spec}}));
    it.apply_finalizers("two", &["a"]);
    assert_eq!(it.owners()["one"], json!({"f:spec": {}}));
}

#[test]
fn kubectl_takes_over_only_what_it_applied_from_the_client() {
    let mut it = Subject::config_map();
    let annotations =
        json!({"kubectl.kubernetes.io/last-applied-configuration": r#"{"data":{"a":"1"}}"#});
    it.put("u", json!({"metadata": {"annotations": annotations}, "data": {"a": "1", "b": "1"}}));
    assert!(matches!(
        it.apply("kubectl", json!({"data": {"b": "2"}})),
        Err(Error::Conflicts { .. })
    ));
    assert_eq!(it.apply("kubectl", json!({"data": {"a": "2"}})).unwrap()["data"]["a"], "2");
}
