//! Checks a CRD's schema itself: that it is structural, and uses only what Kubernetes supports.

use serde_json::Value;

use super::path::Path;
use super::structural::{Structural, list};
use super::{Violation, coerce, validate};

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
const KEEPS_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";

/// Each stage runs only if the one before found nothing, as on the server.
pub(super) fn check(schema: &Value, path: &Path) -> Vec<Violation> {
    let mut found = Vec::new();
    if schema["nullable"] == true {
        let path = &Path::Field(path, "nullable");
        found.push(Violation::forbidden(path, "nullable cannot be true at the root"));
    }
    walk(schema, path, Level::Root, &mut |schema, path, _| keywords(schema, path, &mut found));
    let mut unstructured = Vec::new();
    walk(schema, path, Level::Root, &mut |schema, path, level| {
        structure(schema, path, level, &mut unstructured);
    });
    if unstructured.is_empty() {
        walk(schema, path, Level::Root, &mut |schema, path, _| default(schema, path, &mut found));
    }
    found.extend(unstructured);
    found
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Root,
    Field,
    Item,
}

fn walk(schema: &Value, path: &Path, level: Level, visit: &mut impl FnMut(&Value, &Path, Level)) {
    visit(schema, path, level);
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        walk(property, &Path::Key(&Path::Field(path, "properties"), name), Level::Field, visit);
    }
    for (key, level) in [("additionalProperties", Level::Field), ("items", Level::Item)] {
        if schema[key].is_object() {
            walk(&schema[key], &Path::Field(path, key), level, visit);
        }
    }
}

fn keywords(schema: &Value, path: &Path, found: &mut Vec<Violation>) {
    let at = |key| Path::Field(path, key);
    for key in ["id", "$ref", "definitions", "dependencies", "patternProperties", "additionalItems"]
    {
        if schema.get(key).is_some() {
            found.push(Violation::forbidden(&at(key), &format!("{key} is not supported")));
        }
    }
    if schema["type"].as_str().is_some_and(|kind| !TYPES.contains(&kind)) {
        found.push(Violation::unsupported(&at("type"), &schema["type"], &TYPES));
    }
    if schema["uniqueItems"] == true {
        let detail =
            "uniqueItems cannot be set to true since the runtime complexity becomes quadratic";
        found.push(Violation::forbidden(&at("uniqueItems"), detail));
    }
    if schema["items"].is_array() {
        found.push(Violation::forbidden(
            &at("items"),
            "items must be a schema object and not an array",
        ));
    }
    let additional = schema.get("additionalProperties");
    if schema.get("properties").is_some() && additional.is_some_and(|value| *value != true) {
        let detail = "additionalProperties and properties are mutual exclusive";
        found.push(Violation::forbidden(&at("additionalProperties"), detail));
    }
    if schema[KEEPS_UNKNOWN] == false {
        found.push(Violation::invalid(&at(KEEPS_UNKNOWN), false, "must be true or undefined"));
    }
    for (key, kind, allowed) in [
        (LIST_TYPE, "array", &["atomic", "set", "map"][..]),
        ("x-kubernetes-map-type", "object", &["atomic", "granular"][..]),
    ] {
        let Some(chosen) = schema[key].as_str() else { continue };
        if !allowed.contains(&chosen) {
            found.push(Violation::unsupported(&at(key), &schema[key], allowed));
        }
        require_type(schema, path, kind, &format!("must be {kind} if {key} is specified"), found);
    }
    if schema[LIST_TYPE] == "map" {
        list_keys(schema, path, found);
    } else if schema.get(LIST_KEYS).is_some() {
        let detail = format!("must be map if {LIST_KEYS} is non-empty");
        found.push(match schema.get(LIST_TYPE) {
            Some(chosen) => Violation::invalid(&at(LIST_TYPE), chosen, &detail),
            None => Violation::required(&at(LIST_TYPE), &detail),
        });
    }
}

fn require_type(schema: &Value, path: &Path, kind: &str, detail: &str, found: &mut Vec<Violation>) {
    let path = &Path::Field(path, "type");
    match schema.get("type") {
        None => found.push(Violation::required(path, detail)),
        Some(other) if other != kind => found.push(Violation::invalid(path, other, detail)),
        Some(_) => {}
    }
}

fn list_keys(schema: &Value, path: &Path, found: &mut Vec<Violation>) {
    let (keys, item) = (list(schema, LIST_KEYS), &schema["items"]);
    let (keys_path, item_path) = (&Path::Field(path, LIST_KEYS), &Path::Field(path, "items"));
    if keys.is_empty() {
        found.push(Violation::required(
            keys_path,
            &format!("must not be empty if {LIST_TYPE} is map"),
        ));
    }
    if item["type"] != "object" {
        let detail = format!("must be object if parent array's {LIST_TYPE} is map");
        return found.push(Violation::invalid(
            &Path::Field(item_path, "type"),
            &item["type"],
            &detail,
        ));
    }
    for key in keys {
        let name = key.as_str().unwrap_or_default();
        match item["properties"].get(name) {
            None => {
                let detail = "entries must all be names of item properties";
                found.push(Violation::invalid(keys_path, &schema[LIST_KEYS], detail));
            }
            Some(property)
                if property.get("default").is_none() && !list(item, "required").contains(key) =>
            {
                let properties = Path::Field(item_path, "properties");
                let detail = format!(
                    "this property is in {LIST_KEYS}, so it must have a default or be a required property"
                );
                found.push(Violation::required(
                    &Path::Field(&Path::Key(&properties, name), "default"),
                    &detail,
                ));
            }
            Some(_) => {}
        }
    }
}

fn structure(schema: &Value, path: &Path, level: Level, found: &mut Vec<Violation>) {
    let at = |key| Path::Field(path, key);
    let embedded = schema["x-kubernetes-embedded-resource"] == true;
    let keeps_unknown = schema[KEEPS_UNKNOWN] == true;
    if schema["type"] == "array" && schema.get("items").is_none() {
        found.push(Violation::required(&at("items"), "must be specified"));
    }
    if embedded {
        let because = "if x-kubernetes-embedded-resource is true";
        require_type(schema, path, "object", &format!("must be object {because}"), found);
        if !keeps_unknown && schema.get("properties").is_none() {
            let detail = format!("must not be empty {because} without {KEEPS_UNKNOWN}");
            found.push(Violation::required(&at("properties"), &detail));
        }
    } else if schema.get("type").is_none() {
        if !keeps_unknown && schema["x-kubernetes-int-or-string"] != true {
            let place = match level {
                Level::Root => "at the root",
                Level::Field => "for specified object fields",
                Level::Item => "for specified array items",
            };
            found.push(Violation::required(&at("type"), &format!("must not be empty {place}")));
        }
    } else if level == Level::Root {
        require_type(schema, path, "object", "must be object at the root", found);
    }
    if level == Level::Root {
        if schema.get("additionalProperties").is_some() {
            found.push(Violation::forbidden(
                &at("additionalProperties"),
                "must not be used at the root",
            ));
        }
        if says_too_much_of_metadata(&schema["properties"]["metadata"]) {
            let detail = "must not specify anything other than name and generateName, \
                          but metadata is implicitly specified";
            found.push(Violation::forbidden(&Path::Key(&at("properties"), "metadata"), detail));
        }
    }
}

fn says_too_much_of_metadata(metadata: &Value) -> bool {
    let keys = |value: &Value| {
        value.as_object().into_iter().flat_map(|map| map.keys().cloned()).collect::<Vec<_>>()
    };
    keys(metadata).iter().any(|key| !matches!(key.as_str(), "type" | "properties" | "default"))
        || keys(&metadata["properties"]).iter().any(|key| key != "name" && key != "generateName")
}

fn default(schema: &Value, path: &Path, found: &mut Vec<Violation>) {
    let Some(default) = schema.get("default") else { return };
    let (schema, path) = (Structural::parse(schema), &Path::Field(path, "default"));
    let mut unknown = Vec::new();
    coerce::prune(&schema, false, &mut default.clone(), path, &mut unknown);
    if !unknown.is_empty() {
        found.push(Violation::invalid(path, default, "must not have unknown fields"));
    }
    found.extend(validate::on_its_own(&schema, default, None, &path.to_string()));
}
