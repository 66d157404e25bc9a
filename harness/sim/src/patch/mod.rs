//! Strategic merge, server-side apply and field ownership.

mod apply;
mod field_set;
mod managers;
mod merge;
mod ownership;
mod strategic;
#[cfg(test)]
mod tests;
mod typed;

pub use self::apply::apply;
pub use self::ownership::{ignore_time_only_change, record_update};
pub use self::strategic::strategic;

/// Who makes a write, and through which endpoint.
#[derive(Clone, Copy, Debug)]
pub struct Writer<'a> {
    /// The `fieldManager` option, or else the user agent up to its first slash.
    pub manager: &'a str,
    /// The request's group and version, such as `apps/v1`.
    pub api_version: &'a str,
    /// The subresource, such as `status` or `finalize`.
    pub subresource: Option<&'a str>,
    /// The time of the write, in RFC 3339.
    pub time: &'a str,
    /// Whether the resource has a status subresource. If so, no endpoint owns what it cannot write.
    pub has_status: bool,
}

/// A field that an apply would change and another manager owns: a `FieldManagerConflict` cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// The cause's field, such as `.data.k`.
    pub field: String,
    /// The cause's message, such as `conflict with "one"`.
    pub message: String,
}

/// Why a patch was refused. Each displays as the server's message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// 409 Conflict, whose details hold only the causes.
    #[error("{message}")]
    Conflicts {
        /// The summary of all the conflicts.
        message: String,
        /// One for each field and owner.
        causes: Vec<Conflict>,
    },
    /// 400 BadRequest.
    #[error("{0}")]
    BadRequest(String),
    /// 422 Invalid, with no causes.
    #[error("{0}")]
    Unprocessable(String),
    /// 500, in a Status that has no reason and no details.
    #[error("{0}")]
    Internal(String),
}
