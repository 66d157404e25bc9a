//! A CRD's schema, parsed once.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use regex::Regex;
use serde_json::Value;

use super::builtin::OBJECT_META;
use super::node::{Field, GoTags, Identity, List, Node, Object, Scalar};
use super::rules::Rules;

/// The fields that every resource has, whatever its schema says.
pub(super) const RESOURCE_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];

#[derive(Debug, Default)]
pub(super) struct Structural {
    /// The `type`, or empty.
    pub kind: String,
    pub format: String,
    pub nullable: bool,
    pub int_or_string: bool,
    pub keeps_unknown: bool,
    /// The root, or an embedded resource.
    pub is_resource: bool,
    pub atomic: bool,
    pub default: Option<Value>,
    pub properties: BTreeMap<String, Structural>,
    pub additional: Additional,
    pub items: Option<Box<Structural>>,
    pub identity: Identity,
    pub limits: Option<Box<Limits>>,
    pub rules: Option<Box<Rules>>,
    /// Whether there are CEL rules here or anywhere below.
    pub has_rules: bool,
}

/// `additionalProperties`.
#[derive(Debug, Default)]
pub(super) enum Additional {
    #[default]
    Unset,
    Allowed(bool),
    Schema(Box<Structural>),
}

/// The keywords that only validation reads.
#[derive(Debug)]
pub(super) struct Limits {
    pub required: Vec<String>,
    pub choices: Vec<Value>,
    pub minimum: Option<(f64, bool)>,
    pub maximum: Option<(f64, bool)>,
    pub multiple_of: Option<f64>,
    pub length: Bounds,
    pub items: Bounds,
    pub properties: Bounds,
    pub pattern: Option<Pattern>,
    pub all_of: Vec<Structural>,
    pub any_of: Vec<Structural>,
    pub one_of: Vec<Structural>,
    pub not: Option<Structural>,
}

#[derive(Debug)]
pub(super) struct Bounds {
    pub min: Option<u64>,
    pub max: Option<u64>,
}

/// A regular expression, compiled when a value first meets it.
#[derive(Debug)]
pub(super) struct Pattern {
    pub text: String,
    compiled: OnceLock<Option<Regex>>,
}

pub(super) fn list<'a>(schema: &'a Value, key: &str) -> &'a [Value] {
    schema[key].as_array().map_or(&[], Vec::as_slice)
}

fn strings(schema: &Value, key: &str) -> Vec<String> {
    list(schema, key).iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

impl Structural {
    pub fn parse(schema: &Value) -> Self {
        let text = |key: &str| schema[key].as_str().unwrap_or_default().to_owned();
        let properties = schema["properties"].as_object().into_iter().flatten();
        let mut parsed = Self {
            kind: text("type"),
            format: text("format"),
            nullable: schema["nullable"] == true,
            int_or_string: schema["x-kubernetes-int-or-string"] == true,
            keeps_unknown: schema["x-kubernetes-preserve-unknown-fields"] == true,
            is_resource: schema["x-kubernetes-embedded-resource"] == true,
            atomic: schema["x-kubernetes-map-type"] == "atomic",
            default: schema.get("default").filter(|default| !default.is_null()).cloned(),
            properties: properties.map(|(name, sub)| (name.clone(), Self::parse(sub))).collect(),
            additional: match &schema["additionalProperties"] {
                Value::Bool(allowed) => Additional::Allowed(*allowed),
                sub @ Value::Object(_) => Additional::Schema(Box::new(Self::parse(sub))),
                _ => Additional::Unset,
            },
            items: schema.get("items").map(|sub| Box::new(Self::parse(sub))),
            identity: match schema["x-kubernetes-list-type"].as_str() {
                Some("set") => Identity::Value,
                Some("map") => {
                    let mut keys = strings(schema, "x-kubernetes-list-map-keys");
                    keys.sort();
                    Identity::Keys(keys)
                }
                _ => Identity::None,
            },
            limits: Limits::parse(schema).map(Box::new),
            rules: Rules::parse(schema).map(Box::new),
            has_rules: false,
        };
        let below =
            parsed.properties.values().chain(parsed.items.as_deref()).chain(parsed.others());
        parsed.has_rules = parsed.rules.is_some() || { below }.any(|sub| sub.has_rules);
        parsed
    }

    /// The schema of the values of undeclared keys.
    pub fn others(&self) -> Option<&Self> {
        match &self.additional {
            Additional::Schema(schema) => Some(schema),
            _ => None,
        }
    }

    pub fn child(&self, key: &str) -> Option<&Self> {
        self.properties.get(key).or(self.others())
    }

    /// The shape that apply sees. Unlike pruning, it lets a parent keep unknown fields at any depth.
    pub fn node(&self, parent_keeps_unknown: bool) -> Node {
        let keeps_unknown = parent_keeps_unknown || self.keeps_unknown;
        Node::Scalar(match self.kind.as_str() {
            "boolean" => Scalar::Bool,
            "integer" | "number" => Scalar::Float,
            "string" if matches!(self.format.as_str(), "" | "byte") => Scalar::String,
            "string" => Scalar::IntOrString,
            "array" => {
                let item = self.items.as_ref().map_or(Node::Any, |item| item.node(keeps_unknown));
                return Node::List(Box::new(List { item, identity: self.identity.clone() }));
            }
            _ => return Node::Object(Box::new(self.object(keeps_unknown))),
        })
    }

    fn object(&self, keeps_unknown: bool) -> Object {
        let field = |name: &str, node, default| Field {
            name: name.to_owned(),
            node,
            default,
            go: GoTags::default(),
        };
        let mut fields: Vec<_> = (self.properties.iter())
            .filter(|(name, _)| !(self.is_resource && RESOURCE_FIELDS.contains(&name.as_str())))
            .map(|(name, sub)| field(name, sub.node(keeps_unknown), sub.default.clone()))
            .collect();
        if self.is_resource {
            fields.push(field("apiVersion", Node::Scalar(Scalar::String), None));
            fields.push(field("kind", Node::Scalar(Scalar::String), None));
            fields.push(field("metadata", OBJECT_META.clone(), None));
            fields.sort_by(|a, b| a.name.cmp(&b.name));
        }
        let others = match &self.additional {
            Additional::Schema(sub) => Some(sub.node(keeps_unknown)),
            Additional::Allowed(allowed) => allowed.then_some(Node::Any),
            Additional::Unset => (keeps_unknown || fields.is_empty()).then_some(Node::Any),
        };
        Object { fields, others, atomic: self.atomic, untyped: self.kind.is_empty() }
    }
}

impl Limits {
    fn parse(schema: &Value) -> Option<Self> {
        let is_limit = |key: &String| {
            ["min", "max"].iter().any(|prefix| key.starts_with(prefix))
                || key.ends_with("Of")
                || matches!(key.as_str(), "required" | "enum" | "pattern" | "not")
        };
        if !schema.as_object()?.keys().any(is_limit) {
            return None;
        }
        let bounds =
            |min: &str, max: &str| Bounds { min: schema[min].as_u64(), max: schema[max].as_u64() };
        let bound =
            |key: &str, exclusive: &str| Some((schema[key].as_f64()?, schema[exclusive] == true));
        let schemas = |key| list(schema, key).iter().map(Structural::parse).collect();
        Some(Self {
            required: strings(schema, "required"),
            choices: list(schema, "enum").to_vec(),
            minimum: bound("minimum", "exclusiveMinimum"),
            maximum: bound("maximum", "exclusiveMaximum"),
            multiple_of: schema["multipleOf"].as_f64(),
            length: bounds("minLength", "maxLength"),
            items: bounds("minItems", "maxItems"),
            properties: bounds("minProperties", "maxProperties"),
            pattern: schema["pattern"].as_str().map(Pattern::new),
            all_of: schemas("allOf"),
            any_of: schemas("anyOf"),
            one_of: schemas("oneOf"),
            not: schema.get("not").map(Structural::parse),
        })
    }
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        Self { text: text.to_owned(), compiled: OnceLock::new() }
    }

    /// `None` if the pattern cannot be compiled here.
    pub fn regex(&self) -> Option<&Regex> {
        self.compiled.get_or_init(|| Regex::new(&from_go_syntax(&self.text)).ok()).as_ref()
    }
}

/// Go's classes are ASCII, and it takes literally several characters that are operators in Rust.
fn from_go_syntax(pattern: &str) -> String {
    let mut out = String::new();
    let mut rest = pattern;
    let mut in_class = false;
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        let through = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
        let replacement = match first {
            '\\' => {
                let escaped = rest[1..].chars().next();
                length += escaped.map_or(0, char::len_utf8);
                match escaped {
                    Some('d') => Some("[0-9]"),
                    Some('D') => Some("[^0-9]"),
                    Some('w') => Some("[0-9A-Za-z_]"),
                    Some('W') => Some("[^0-9A-Za-z_]"),
                    Some('s') => Some(r"[\t\n\f\r ]"),
                    Some('S') => Some(r"[^\t\n\f\r ]"),
                    Some('b') => Some(r"(?-u:\b)"),
                    Some('<') => Some("<"),
                    Some('>') => Some(">"),
                    Some('p' | 'P' | 'x') if rest[2..].starts_with('{') => {
                        length = through("}");
                        None
                    }
                    _ => None,
                }
            }
            '[' if in_class && rest.starts_with("[:") => {
                length = through(":]");
                None
            }
            '[' if in_class => Some(r"\["),
            '[' => {
                in_class = true;
                length = ["[^]", "[]", "["]
                    .iter()
                    .find(|open| rest.starts_with(**open))
                    .map_or(1, |open| open.len());
                None
            }
            ']' => {
                in_class = false;
                None
            }
            '&' if in_class => Some(r"\&"),
            '~' if in_class => Some(r"\~"),
            '-' if in_class
                && (out.ends_with(']') || out.ends_with('-'))
                && !out.ends_with(r"\]") =>
            {
                Some(r"\-")
            }
            '{' if !in_class && !rest[1..].starts_with(|c: char| c.is_ascii_digit()) => Some(r"\{"),
            _ => None,
        };
        out.push_str(replacement.unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    out
}
