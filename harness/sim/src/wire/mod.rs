//! The formats that kubectl and Go clients need beyond plain JSON.

mod columns;
mod json_path;
mod openapi;
mod protobuf;
mod table;
#[cfg(test)]
mod tests;

pub use self::openapi::{OpenApiResource, openapi_document, openapi_index};
pub use self::protobuf::decode_protobuf;
pub use self::table::{TableOptions, table};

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
