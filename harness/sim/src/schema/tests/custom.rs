use serde_json::{Value, json};

use crate::schema::structural::Pattern;
use crate::schema::{Schema, Violation};

const RULES: &str = "x-kubernetes-validations";

fn object_of(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

fn keyed_list(value: Value) -> Value {
    json!({"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"],
           "items": object_of(json!({"name": {"type": "string"}, "v": value}))})
}

fn with_spec(spec: &Value) -> Schema {
    Schema::from_crd(&object_of(json!({"spec": spec})))
}

fn lines(violations: Vec<Violation>) -> Vec<String> {
    violations.iter().map(|it| format!("{}: {}", it.field, it.message)).collect()
}

fn create(spec_schema: &Value, spec: Value) -> Vec<String> {
    lines(with_spec(spec_schema).validate(&json!({"spec": spec}), None))
}

/// The invalid fields when a write changes the spec and adds a finalizer.
fn update(spec_schema: &Value, old: Value, new: Value) -> Vec<String> {
    let new = json!({"metadata": {"finalizers": ["a/b"]}, "spec": new});
    let found = with_spec(spec_schema).validate(&new, Some(&json!({"metadata": {}, "spec": old})));
    found.into_iter().map(|violation| violation.field).collect()
}

#[test]
fn pruning_resumes_below_a_declared_field_and_covers_metadata() {
    let mut free = object_of(json!({"known": object_of(json!({}))}));
    free["x-kubernetes-preserve-unknown-fields"] = true.into();
    let mut object = json!({"kind": "Widget", "metadata": {"finalizers": [], "odd": 1}, "status": {},
                            "spec": {"any": {"n": 2.0}, "known": {"odd": 1}}});
    assert_eq!(with_spec(&free).prune(&mut object), ["metadata.odd", "spec.known.odd", "status"]);
    assert_eq!(
        object,
        json!({"kind": "Widget", "metadata": {}, "spec": {"any": {"n": 2}, "known": {}}})
    );
}

#[test]
fn a_null_is_defaulted_kept_or_dropped() {
    let schema = with_spec(&object_of(json!({
        "size": {"type": "integer", "default": 3},
        "maybe": {"type": "integer", "default": 3, "nullable": true},
        "note": {"type": "string"},
    })));
    let decoded = |mut object| {
        schema.prune(&mut object);
        schema.apply_defaults(&mut object);
        object
    };
    let nulls = json!({"spec": {"size": null, "maybe": null, "note": null}});
    assert_eq!(decoded(nulls), json!({"spec": {"size": 3, "maybe": null}}));
    assert_eq!(decoded(json!({"spec": {}})), json!({"spec": {"size": 3, "maybe": 3}}));
    assert_eq!(decoded(json!({})), json!({}));
}

#[test]
fn a_null_that_apply_leaves_is_invalid() {
    let schema = with_spec(&object_of(json!({})));
    let mut object = json!({"spec": null});
    schema.prune_applied(&mut object);
    assert_eq!(
        lines(schema.validate(&object, None)),
        [r#"spec: Invalid value: "null": spec in body must be of type object: "null""#]
    );
}

#[test]
fn each_keyword_has_the_message_of_the_server() {
    let strings = json!({"type": "string"});
    for (schema, value, expected) in [
        (json!({"type": "object", "required": ["a"]}), json!({}), "spec.a: Required value"),
        (
            json!({"type": "integer", "minimum": 1}),
            json!(0),
            "spec: Invalid value: 0: spec in body should be greater than or equal to 1",
        ),
        (
            json!({"type": "number", "maximum": 2.5, "exclusiveMaximum": true}),
            json!(2.5),
            "spec: Invalid value: 2.5: spec in body should be less than 2.5",
        ),
        (
            json!({"type": "string", "enum": ["x", "y"]}),
            json!("z"),
            r#"spec: Unsupported value: "z": supported values: "x", "y""#,
        ),
        (
            json!({"type": "string", "maxLength": 4, "pattern": "^a"}),
            json!("ABCDE"),
            "spec: Too long: may not be more than 4 bytes",
        ),
        (
            json!({"type": "string", "format": "date-time"}),
            json!("x"),
            r#"spec: Invalid value: "x": spec in body must be of type date-time: "x""#,
        ),
        (
            json!({"x-kubernetes-int-or-string": true}),
            json!(true),
            r#"spec: Invalid value: "boolean": spec in body must be of type integer,string: "boolean""#,
        ),
        (
            json!({"type": "array", "items": strings, "maxItems": 2}),
            json!(["a", "a", "a"]),
            "spec: Too many: 3: must have at most 2 items",
        ),
        (
            json!({"type": "array", "items": strings, "x-kubernetes-list-type": "set"}),
            json!(["a", "a", "a"]),
            r#"spec[1]: Duplicate value: "a""#,
        ),
        (
            keyed_list(strings.clone()),
            json!([{"name": "a"}, {"name": "a", "v": ""}]),
            r#"spec[1]: Duplicate value: {"name":"a"}"#,
        ),
        (
            json!({"type": "string", "not": {"enum": ["x"]}}),
            json!("x"),
            r#"<nil>: Invalid value: "": "spec" must not validate the schema (not)"#,
        ),
    ] {
        assert_eq!(create(&schema, value), [expected]);
    }
    assert!(create(&json!({"type": "integer", "format": "int32"}), json!(1_i64 << 40)).is_empty());
}

#[test]
fn an_old_fault_is_forgiven_until_its_value_changes() {
    let positive = json!({"type": "integer", "minimum": 1});
    let schema = object_of(json!({"n": positive, "m": positive}));
    assert!(update(&schema, json!({"n": 0}), json!({"n": 0, "m": 1})).is_empty());
    assert_eq!(update(&schema, json!({"n": 0}), json!({"n": -1})), ["spec.n"]);

    let atomic = json!({"type": "array", "items": positive});
    assert!(update(&atomic, json!([0, 5]), json!([0, 5])).is_empty());
    assert_eq!(update(&atomic, json!([0, 5]), json!([0, 6])), ["spec[0]"]);

    let (bad, good) = (json!({"name": "a", "v": 0}), json!({"name": "b", "v": 1}));
    assert!(update(&keyed_list(positive), json!([bad]), json!([good, bad])).is_empty());
}

#[test]
fn an_object_with_undeclared_fields_is_never_forgiven() {
    let schema =
        json!({"type": "object", "required": ["a"], "x-kubernetes-preserve-unknown-fields": true});
    assert!(update(&schema, json!({}), json!({})).is_empty());
    assert_eq!(update(&schema, json!({"b": 1}), json!({"b": 1})), ["spec.a"]);
}

#[test]
fn a_status_write_checks_only_the_status() {
    let positive = object_of(json!({"n": {"type": "integer", "minimum": 1}}));
    let schema = Schema::from_crd(&object_of(json!({"spec": positive, "status": positive})));
    assert_eq!(
        lines(schema.validate_status(&json!({"spec": {"n": 0}, "status": {"n": 0}}), &json!({}))),
        ["status.n: Invalid value: 0: n in body should be greater than or equal to 1"]
    );
}

#[test]
fn a_rule_reports_the_type_and_is_forgiven_like_a_keyword() {
    let schema = json!({"type": "integer", RULES: [{"rule": "self > 0"}]});
    assert_eq!(
        create(&schema, json!(0)),
        [r#"spec: Invalid value: "integer": failed rule: self > 0"#]
    );
    assert!(update(&schema, json!(0), json!(0)).is_empty());
    assert_eq!(update(&schema, json!(0), json!(-1)), ["spec"]);
    let skipped = create(&schema, json!("x"));
    assert!(skipped[1].contains("some validation rules were not checked"), "{skipped:?}");
}

#[test]
fn a_transition_rule_finds_the_old_item_by_key() {
    let schema = keyed_list(json!({"type": "integer", RULES: [{"rule": "self >= oldSelf"}]}));
    let old = json!([{"name": "a", "v": 1}, {"name": "b", "v": 5}]);
    assert!(
        update(&schema, old.clone(), json!([{"name": "b", "v": 5}, {"name": "a", "v": 2}]))
            .is_empty()
    );
    assert_eq!(update(&schema, old, json!([{"name": "b", "v": 4}])), ["spec[0].v"]);
}

#[test]
fn an_optional_old_self_is_empty_on_create() {
    let rule = json!({"rule": "oldSelf.hasValue() || self == 'a'", "optionalOldSelf": true, "message": "no"});
    let schema = json!({"type": "string", RULES: [rule]});
    assert_eq!(create(&schema, json!("b")), [r#"spec: Invalid value: "string": no"#]);
    assert!(update(&schema, json!("a"), json!("b")).is_empty());
}

#[test]
fn a_rule_that_cannot_be_evaluated_here_gives_no_verdict() {
    let schema = with_spec(&json!({"type": "integer", RULES: [{"rule": "self.unheardOf()"}]}));
    let found = schema.validate(&json!({"spec": 1}), None);
    assert_eq!(found[0].reason, Violation::UNMODELLED);
    assert!(found[0].message.contains("self.unheardOf()"));
}

#[test]
fn patterns_mean_what_they_do_in_go() {
    for (pattern, text, expected) in [
        (r"^\d+$", "٣", false),
        (r"^[\w-.]+$", "a-b.c", true),
        (r"^{{\w+}}$", "{{a}}", true),
        (r"^[a[&&]{2}$", "[&", true),
        (r"^[[:alpha:]]\p{Lu}$", "aB", true),
    ] {
        assert_eq!(Pattern::new(pattern).regex().unwrap().is_match(text), expected, "{pattern}");
    }
}

#[test]
fn a_schema_must_be_structural() {
    let check =
        |property| lines(Schema::validate_definition(&object_of(json!({"a": property})), "s"));
    assert!(check(json!({"x-kubernetes-preserve-unknown-fields": true})).is_empty());
    assert_eq!(
        check(json!({})),
        ["s.properties[a].type: Required value: must not be empty for specified object fields"]
    );
    assert_eq!(
        check(json!({"type": "array"})),
        ["s.properties[a].items: Required value: must be specified"]
    );
    assert!(
        check(json!({"type": "integer", "default": "x"}))[0]
            .starts_with("s.properties[a].default: ")
    );
    assert!(
        check(keyed_list(json!({"type": "string"})))[0]
            .contains("must have a default or be a required")
    );
}
