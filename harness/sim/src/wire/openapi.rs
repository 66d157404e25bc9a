//! As much of OpenAPI v3 as kubectl reads: that the server validates fields, and how lists merge.

use serde_json::{Map, Value, json};

use crate::schema::builtin::{self, JSON_SCHEMA, OBJECT_META};
use crate::schema::node::{Field, Identity, Node, Scalar, Strategy};

const KIND: &str = "x-kubernetes-group-version-kind";

/// One served resource, as an OpenAPI document describes it.
#[derive(Clone, Copy, Debug)]
pub struct OpenApiResource<'a> {
    /// The kind.
    pub kind: &'a str,
    /// The resource's name in a URL.
    pub plural: &'a str,
    /// Whether its objects live in namespaces.
    pub namespaced: bool,
    /// The CRD version's `schema.openAPIV3Schema`. `None` for a built-in.
    pub crd_schema: Option<&'a Value>,
}

fn prefix(group: &str, version: &str) -> String {
    if group.is_empty() { format!("api/{version}") } else { format!("apis/{group}/{version}") }
}

/// The body of `/openapi/v3`, given each served group and version.
pub fn openapi_index<'a>(group_versions: impl IntoIterator<Item = (&'a str, &'a str)>) -> Value {
    let entry = |(group, version)| {
        let prefix = prefix(group, version);
        let link = json!({"serverRelativeURL": format!("/openapi/v3/{prefix}")});
        (prefix, link)
    };
    json!({"paths": group_versions.into_iter().map(entry).collect::<Value>()})
}

/// The body of `/openapi/v3/api/VERSION` or `/openapi/v3/apis/GROUP/VERSION`.
pub fn openapi_document(group: &str, version: &str, resources: &[OpenApiResource]) -> Value {
    let (mut paths, mut components) = (Map::new(), Components::default());
    for resource in resources {
        let kind = json!({"group": group, "version": version, "kind": resource.kind});
        let name = match (resource.crd_schema, builtin::kind(group, version, resource.kind)) {
            (Some(schema), _) => {
                components.custom(format!("{group}.{version}.{}", resource.kind), schema)
            }
            (None, Some(root)) => {
                components.schema(&Node::Struct(root, None));
                root.name.to_owned()
            }
            (None, None) => continue,
        };
        components.0[&name][KIND] = json!([kind]);
        let scope = if resource.namespaced { "/namespaces/{namespace}" } else { "" };
        let path = format!("/{}{scope}/{}/{{name}}", prefix(group, version), resource.plural);
        paths.insert(path, json!({"patch": patch_operation(resource, kind)}));
    }
    json!({
        "openapi": "3.0.0",
        "info": {"title": "Kubernetes", "version": "unversioned"},
        "paths": paths,
        "components": {"schemas": components.0},
    })
}

fn patch_operation(resource: &OpenApiResource, kind: Value) -> Value {
    let strategic = resource.crd_schema.is_none().then_some("strategic-merge-patch+json");
    let formats =
        ["apply-patch+yaml", "json-patch+json", "merge-patch+json"].into_iter().chain(strategic);
    let content: Value =
        formats.map(|format| (format!("application/{format}"), json!({}))).collect();
    let parameters = ["dryRun", "fieldManager", "fieldValidation"]
        .map(|name| json!({"name": name, "in": "query", "schema": {"type": "string"}}));
    json!({
        "parameters": parameters,
        "requestBody": {"content": content, "required": true},
        "responses": {"200": {"description": "OK"}},
        "x-kubernetes-action": "patch",
        KIND: kind,
    })
}

/// The named schemas of a document.
#[derive(Default)]
struct Components(Map<String, Value>);

impl Components {
    fn custom(&mut self, name: String, schema: &Value) -> String {
        let mut properties = schema["properties"].as_object().cloned().unwrap_or_default();
        properties.insert("apiVersion".to_owned(), json!({"type": "string"}));
        properties.insert("kind".to_owned(), json!({"type": "string"}));
        properties.insert("metadata".to_owned(), self.schema(&OBJECT_META));
        let mut schema = schema.as_object().cloned().unwrap_or_default();
        schema.insert("properties".to_owned(), properties.into());
        self.0.insert(name.clone(), schema.into());
        name
    }

    /// The schema of `node`, after adding each struct that it refers to.
    fn schema(&mut self, node: &Node) -> Value {
        match node {
            Node::Struct(named, _) => {
                if !self.0.contains_key(named.name) {
                    // A struct may contain itself.
                    self.0.insert(named.name.to_owned(), Value::Null);
                    let fields = named.object().fields.iter();
                    let properties: Value =
                        fields.map(|it| (&it.name, self.property(it))).collect();
                    self.0[named.name] = json!({"type": "object", "properties": properties});
                }
                json!({"allOf": [{"$ref": format!("#/components/schemas/{}", named.name)}]})
            }
            Node::List(list) => json!({"type": "array", "items": self.schema(&list.item)}),
            Node::Object(map) => {
                let values = self.schema(map.others.as_ref().unwrap_or(&Node::Any));
                json!({"type": "object", "additionalProperties": values})
            }
            Node::Scalar(Scalar::Bool) => json!({"type": "boolean"}),
            Node::Scalar(Scalar::Int32 | Scalar::Int64) => json!({"type": "integer"}),
            Node::Scalar(Scalar::Float) => json!({"type": "number"}),
            Node::Scalar(Scalar::SchemaOrList | Scalar::SchemaOrBool | Scalar::SchemaOrStrings) => {
                self.schema(&JSON_SCHEMA)
            }
            Node::Scalar(Scalar::IntOrString) => json!({"x-kubernetes-int-or-string": true}),
            Node::Scalar(Scalar::Raw) | Node::Any => json!({"type": "object"}),
            Node::Scalar(_) => json!({"type": "string"}),
        }
    }

    fn property(&mut self, field: &Field) -> Value {
        let mut schema = self.schema(&field.node);
        let strategy = match field.go.strategy {
            Strategy::Plain => None,
            Strategy::Replace => Some("replace"),
            Strategy::Merge(key) => {
                if !key.is_empty() {
                    schema["x-kubernetes-patch-merge-key"] = key.into();
                }
                Some("merge")
            }
        };
        let strategies: Vec<_> =
            strategy.into_iter().chain(field.go.retain_keys.then_some("retainKeys")).collect();
        if !strategies.is_empty() {
            schema["x-kubernetes-patch-strategy"] = strategies.join(",").into();
        }
        match field.node.granular_list().map(|list| &list.identity) {
            Some(Identity::Keys(keys)) => {
                schema["x-kubernetes-list-type"] = "map".into();
                schema["x-kubernetes-list-map-keys"] = keys.clone().into();
            }
            Some(_) => schema["x-kubernetes-list-type"] = "set".into(),
            None => {}
        }
        schema
    }
}
