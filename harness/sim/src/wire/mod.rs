//! The formats that kubectl and Go clients need beyond plain JSON.

use serde_json::{Value, json};

/// Why a request could not be decoded or answered. Each is a 400.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The body is not well-formed protobuf.
    #[error("cannot decode the protobuf body: {0}")]
    Protobuf(&'static str),
    /// The envelope names a kind that has no protobuf form.
    #[error("no kind {kind:?} is registered for version {api_version:?}")]
    UnknownKind {
        /// The envelope's group and version.
        api_version: String,
        /// The envelope's kind.
        kind: String,
    },
    /// The `includeObject` option is none of `None`, `Metadata` and `Object`.
    #[error(
        "Unable to convert to Table as requested: includeObject: Invalid value: {0:?}: \
         must be 'Metadata', 'Object', 'None', or empty"
    )]
    IncludeObject(String),
}

/// Decodes an `application/vnd.kubernetes.protobuf` body into the JSON that says the same.
pub fn decode_protobuf(_body: &[u8]) -> Result<Value, Error> {
    Err(Error::Protobuf("unexpected end"))
}

/// What to print in a table.
#[derive(Clone, Copy, Debug)]
pub struct TableOptions<'a> {
    /// The objects' group; the core group is `""`.
    pub group: &'a str,
    /// The objects' kind.
    pub kind: &'a str,
    /// The CRD version's `additionalPrinterColumns`, or `Value::Null` if it has none. `None` for a built-in.
    pub printer_columns: Option<&'a Value>,
    /// The `includeObject` option; `""` if it was not given.
    pub include_object: &'a str,
    /// Whether to define the columns. A watch does so in its first event only.
    pub headers: bool,
    /// The present, in RFC 3339.
    pub now: &'a str,
}

/// A `meta.k8s.io/v1` Table of `objects`, whose `metadata` is `list_metadata`.
pub fn table<'a>(
    _options: &TableOptions,
    _objects: impl IntoIterator<Item = &'a Value>,
    list_metadata: Value,
) -> Result<Value, Error> {
    Ok(json!({"kind": "Table", "apiVersion": "meta.k8s.io/v1", "metadata": list_metadata}))
}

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

/// The body of `/openapi/v3`, given each served group and version.
pub fn openapi_index<'a>(_group_versions: impl IntoIterator<Item = (&'a str, &'a str)>) -> Value {
    json!({"paths": {}})
}

/// The body of `/openapi/v3/api/VERSION` or `/openapi/v3/apis/GROUP/VERSION`.
pub fn openapi_document(_group: &str, _version: &str, _resources: &[OpenApiResource]) -> Value {
    json!({"openapi": "3.0.0"})
}
