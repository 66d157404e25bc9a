//! An API error, as the server's `Status` object gives it.

use std::fmt;

use serde::Deserialize;
use serde_json::json;

use super::Response;

/// Marks a reply as the ownership guard's refusal, and not the server's.
pub(crate) const REFUSED_HEADER: &str = "x-finale-refused";

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub(crate) struct Status {
    pub code: u16,
    pub reason: String,
    pub message: String,
}

impl Status {
    pub fn new(code: u16, reason: &str, message: impl Into<String>) -> Self {
        Self { code, reason: reason.to_owned(), message: message.into() }
    }

    /// The error for a write that Finale did not send, because the object showed that it would fail.
    pub fn unsent(reason: &str, message: impl Into<String>) -> Self {
        Self::new(0, reason, message)
    }

    /// Stands in for the reply that a request never got.
    pub fn unreachable(cause: &kube::Error) -> Self {
        Self::new(502, "Unreachable", format!("cannot reach the API server: {cause}"))
    }

    /// What a fault answers with, under the reason that the API server gives for that code.
    pub fn injected(code: u16) -> Self {
        let reason = match code {
            400 => "BadRequest",
            401 => "Unauthorized",
            403 => "Forbidden",
            404 => "NotFound",
            409 => "Conflict",
            410 => "Expired",
            422 => "Invalid",
            429 => "TooManyRequests",
            503 => "ServiceUnavailable",
            504 => "Timeout",
            _ => "InternalError",
        };
        Self::new(code, reason, "a fault injected by Finale")
    }

    /// Whether RBAC refused it, as opposed to admission.
    pub fn is_denial(&self) -> bool {
        self.code == 403 && self.message.contains(" is forbidden: User ")
    }

    pub fn is_unreachable(&self) -> bool {
        self.reason == "Unreachable"
    }

    pub fn of(response: &Response) -> Option<Self> {
        let status = response.status();
        if status.is_success() {
            return None;
        }
        // An unknown group or version is answered in plain text.
        let body = serde_json::from_slice(response.body()).unwrap_or_else(|_| {
            let reason = status.canonical_reason().unwrap_or_default().replace(' ', "");
            Self::new(0, &reason, String::from_utf8_lossy(response.body()).trim())
        });
        Some(Self { code: status.as_u16(), ..body })
    }

    fn status(&self) -> serde_json::Value {
        json!({
            "apiVersion": "v1", "kind": "Status", "status": "Failure",
            "code": self.code, "reason": self.reason, "message": self.message,
        })
    }

    pub fn into_watch_line(self) -> bytes::Bytes {
        format!("{}\n", json!({"type": "ERROR", "object": self.status()})).into()
    }

    pub fn into_response(self) -> Response {
        let mut response = super::reply::json(&self.status());
        *response.status_mut() = self.code.try_into().unwrap_or(http::StatusCode::BAD_GATEWAY);
        response
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.code != 0 {
            write!(f, "{} ", self.code)?;
        }
        write!(f, "{}: {}", self.reason, self.message)
    }
}
