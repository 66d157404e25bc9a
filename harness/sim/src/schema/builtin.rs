//! The built-in Go types, read on first use from `data/builtin-types.txt`.
//!
//! After its comments the file has one sorted line per kind, `GROUP/VERSION/KIND STRUCT`, and one
//! per struct: its name, perhaps `atomic`, and its fields. A field is `NAME,NUMBER,TYPE,OPTION...`.
//! A type is a scalar or a struct, after a `[` for each list and a `{` for each map around it.

use std::fmt;
use std::sync::{LazyLock, OnceLock};

use super::node::{Field, GoTags, Identity, List, Node, Object, Scalar, Strategy};

/// One line of the file.
pub(crate) struct Struct {
    /// Such as `core.v1.Pod`.
    pub name: &'static str,
    text: &'static str,
    object: OnceLock<Box<Object>>,
}

static LINES: LazyLock<Vec<Struct>> = LazyLock::new(|| {
    let lines = include_str!("../../data/builtin-types.txt").lines();
    lines
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split_once(' ').unwrap_or((line, "")))
        .map(|(name, text)| Struct { name, text, object: OnceLock::new() })
        .collect()
});

pub(crate) static OBJECT_META: LazyLock<Node> = LazyLock::new(|| parse_type("meta.v1.ObjectMeta"));
pub(crate) static DELETE_OPTIONS: LazyLock<Node> =
    LazyLock::new(|| parse_type("meta.v1.DeleteOptions"));
pub(crate) static JSON_SCHEMA: LazyLock<Node> =
    LazyLock::new(|| parse_type("apiextensions.v1.JSONSchemaProps"));

fn line(name: &str) -> Option<&'static Struct> {
    LINES.binary_search_by(|line| line.name.cmp(name)).ok().map(|index| &LINES[index])
}

pub(crate) fn kind(group: &str, version: &str, kind: &str) -> Option<&'static Struct> {
    line(line(&format!("{group}/{version}/{kind}"))?.text)
}

/// Every struct, for tests that must hold of them all.
pub(crate) fn structs() -> impl Iterator<Item = &'static Struct> {
    LINES.iter().filter(|line| !line.name.contains('/'))
}

impl Struct {
    pub fn object(&self) -> &Object {
        self.object.get_or_init(|| {
            let words = self.text.split(' ');
            let mut fields: Vec<_> = words.filter_map(parse_field).collect();
            fields.sort_by(|a, b| a.name.cmp(&b.name));
            let atomic = self.text.starts_with("atomic ");
            Box::new(Object { fields, atomic, ..Object::default() })
        })
    }

    /// The name without its package, such as `Pod`.
    pub fn short_name(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or(self.name)
    }
}

// A struct may contain itself, so printing its fields would never end.
impl fmt::Debug for Struct {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

fn parse_field(text: &'static str) -> Option<Field> {
    let mut words = text.split(',');
    let name = words.next()?.to_owned();
    let mut go = GoTags { number: words.next()?, ..GoTags::default() };
    let mut node = parse_type(words.next()?);
    let mut default = None;
    for option in words {
        let (option, value) = option.split_once('=').unwrap_or((option, ""));
        match (option, &mut node) {
            ("omitempty", _) => go.omit_empty = true,
            ("omitzero", _) => go.omit_zero = true,
            ("pointer", _) => go.pointer = true,
            ("merge", _) => go.strategy = Strategy::Merge(value),
            ("replace", _) => go.strategy = Strategy::Replace,
            ("retainkeys", _) => go.retain_keys = true,
            ("default", _) => default = serde_json::from_str(value).ok(),
            ("set", Node::List(list)) => list.identity = Identity::Value,
            ("keys", Node::List(list)) => {
                list.identity = Identity::Keys(value.split('+').map(str::to_owned).collect());
            }
            ("atomic" | "granular", Node::Object(object)) => object.atomic = option == "atomic",
            ("atomic" | "granular", Node::Struct(_, atomic)) => *atomic = Some(option == "atomic"),
            _ => {}
        }
    }
    Some(Field { name, node, default, go })
}

fn parse_type(text: &str) -> Node {
    if let Some(item) = text.strip_prefix('[') {
        return Node::List(Box::new(List { item: parse_type(item), identity: Identity::None }));
    }
    if let Some(value) = text.strip_prefix('{') {
        let others = Some(parse_type(value));
        return Node::Object(Box::new(Object { others, ..Object::default() }));
    }
    Node::Scalar(match text {
        "bool" => Scalar::Bool,
        "int32" => Scalar::Int32,
        "int64" => Scalar::Int64,
        "float" => Scalar::Float,
        "string" => Scalar::String,
        "bytes" => Scalar::Bytes,
        "time" => Scalar::Time,
        "microtime" => Scalar::MicroTime,
        "quantity" => Scalar::Quantity,
        "intorstring" => Scalar::IntOrString,
        "raw" => Scalar::Raw,
        "schemaorlist" => Scalar::SchemaOrList,
        "schemaorbool" => Scalar::SchemaOrBool,
        "schemaorstrings" => Scalar::SchemaOrStrings,
        name => {
            return Node::Struct(line(name).expect("the file defines every type it names"), None);
        }
    })
}
