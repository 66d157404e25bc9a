//! Strategic merge, server-side apply and field ownership.

use serde_json::Value;

use crate::schema::Schema;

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

/// Applies a strategic merge patch. The result has yet to be checked, pruned and defaulted.
pub fn strategic(_schema: &Schema, current: &Value, patch: &Value) -> Result<Value, Error> {
    let mut merged = current.clone();
    json_patch::merge(&mut merged, patch);
    Ok(merged)
}

/// Server-side apply of `applied`, exactly as it was sent, onto `current`.
///
/// The result carries its new `managedFields`, so [`record_update`] must not follow. It has yet to
/// be checked, pruned and defaulted. The caller checks the kind, the name and the namespace.
pub fn apply(
    _schema: &Schema,
    current: Option<&Value>,
    applied: &Value,
    _writer: &Writer,
    _force: bool,
) -> Result<Value, Error> {
    let mut merged = current.cloned().unwrap_or_default();
    json_patch::merge(&mut merged, applied);
    Ok(merged)
}

/// Sets the `managedFields` of `new` for a create, an update or any patch but apply.
///
/// Call it on the pruned and defaulted body, before the kind's own rules reset or add anything. It
/// takes the old entries from `old` when `new` has none, and always for a subresource, so a status
/// write must keep the `managedFields` set here. A write that changes nothing leaves them as they were.
pub fn record_update(_schema: &Schema, _old: Option<&Value>, _new: &mut Value, _writer: &Writer) {}

/// Undoes new `managedFields` times if they are all that differs, so that the write is a no-op.
///
/// Call it last, just before comparing `new` with `old`: a write whose changes were all reset or
/// defaulted away has still touched its manager's time.
pub fn ignore_time_only_change(_old: &Value, _new: &mut Value) {}
