//! The shape of a value, as merging and ownership see it. Built-ins and CRDs share it.

use std::sync::LazyLock;

use serde_json::Value;

use super::builtin::Struct;

/// The type of one value.
#[derive(Clone, Debug)]
pub(crate) enum Node {
    /// Anything: a map merges key by key, and the rest is replaced whole.
    Any,
    Scalar(Scalar),
    List(Box<List>),
    Object(Box<Object>),
    /// A Go struct. The field that holds it may overrule whether it is atomic.
    Struct(&'static Struct, Option<bool>),
}

/// A value that is never merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Bool,
    Int32,
    Int64,
    Float,
    String,
    Bytes,
    Time,
    MicroTime,
    Quantity,
    IntOrString,
    /// Any JSON, kept as it is.
    Raw,
    /// The three unions in a CRD's schema: a nested schema, or else the named alternative.
    SchemaOrList,
    SchemaOrBool,
    SchemaOrStrings,
}

#[derive(Clone, Debug)]
pub(crate) struct List {
    pub item: Node,
    pub identity: Identity,
}

/// What tells the items of a list apart.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Identity {
    /// Nothing: the list is atomic.
    #[default]
    None,
    Value,
    /// These fields, in order of name.
    Keys(Vec<String>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Object {
    /// In order of name.
    pub fields: Vec<Field>,
    /// The type of an undeclared key, if one is allowed.
    pub others: Option<Node>,
    pub atomic: bool,
    /// The schema gives no type, so the value need not be an object.
    pub untyped: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: String,
    pub node: Node,
    pub default: Option<Value>,
    pub go: GoTags,
}

/// What a Go struct says about a field. A CRD's fields have none of it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct GoTags {
    /// The protobuf field number, after those of any inlined structs that hold it: `2.14`.
    pub number: &'static str,
    pub pointer: bool,
    pub omit_empty: bool,
    pub omit_zero: bool,
    pub strategy: Strategy,
    /// Clients send `$retainKeys` for this field, whose members exclude each other.
    pub retain_keys: bool,
}

/// How a strategic merge patch treats a field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Strategy {
    /// A map is merged and a list is replaced.
    #[default]
    Plain,
    Replace,
    /// A list is merged by this key, which is empty for a list of scalars.
    Merge(&'static str),
}

static ANY: LazyLock<Object> =
    LazyLock::new(|| Object { others: Some(Node::Any), untyped: true, ..Object::default() });

impl Node {
    pub fn object(&self) -> Option<&Object> {
        match self {
            Self::Any => Some(&ANY),
            Self::Object(object) => Some(object),
            Self::Struct(named, _) => Some(named.object()),
            Self::Scalar(_) | Self::List(_) => None,
        }
    }

    /// The object, unless it is atomic.
    pub fn granular_object(&self) -> Option<&Object> {
        self.object().filter(|object| match self {
            Self::Struct(_, Some(atomic)) => !atomic,
            _ => !object.atomic,
        })
    }

    /// The list, unless it is atomic.
    pub fn granular_list(&self) -> Option<&List> {
        match self {
            Self::List(list) if list.identity != Identity::None => Some(list),
            _ => None,
        }
    }
}

impl Object {
    pub fn field(&self, name: &str) -> Option<&Field> {
        let index = self.fields.binary_search_by(|field| field.name.as_str().cmp(name)).ok()?;
        self.fields.get(index)
    }

    /// The type of the value under `key`, declared or not.
    pub fn child(&self, key: &str) -> Option<&Node> {
        self.field(key).map(|field| &field.node).or(self.others.as_ref())
    }
}
