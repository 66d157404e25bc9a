//! The AdmissionReview that a webhook is sent, and the one that it answers with.

use finale_api::json::Json;
use finale_api::webhook::Operation;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Attempt;
use crate::callout::Exchange;
use crate::catalog::NAMESPACES;
use crate::status::Status;

const API_VERSION: &str = "admission.k8s.io/v1";
const KIND: &str = "AdmissionReview";

/// The review of `attempt`, less what `Server::suspend` adds from the HTTP request.
pub fn request(attempt: &Attempt) -> Value {
    let (call, resource) = (attempt.call, attempt.call.resource);
    let (group, version) = (&resource.group, &resource.version);
    let kind = json!({"group": group, "version": version, "kind": resource.kind});
    let plural = json!({"group": group, "version": version, "resource": resource.plural});
    let mut options = attempt.delete_options.map_or_else(|| json!({}), |options| options.to_json());
    options["apiVersion"] = "meta.k8s.io/v1".into();
    options["kind"] = match attempt.operation {
        Operation::Create => "CreateOptions",
        Operation::Update => "UpdateOptions",
        Operation::Delete => "DeleteOptions",
    }
    .into();
    options.set_list("dryRun", Vec::from_iter(call.dry_run.then_some("All")));
    let mut request = json!({
        "kind": kind, "requestKind": kind, "resource": plural, "requestResource": plural,
        "operation": attempt.operation.as_str(), "object": attempt.new, "oldObject": attempt.old,
        "dryRun": call.dry_run, "options": options,
    });
    let namespace = if resource.collection == NAMESPACES { call.name } else { call.namespace };
    let subresource = call.subresource.unwrap_or_default();
    for (field, value) in [
        ("name", call.name),
        ("namespace", namespace),
        ("subResource", subresource),
        ("requestSubResource", subresource),
    ] {
        if !value.is_empty() {
            request[field] = value.into();
        }
    }
    json!({"apiVersion": API_VERSION, "kind": KIND, "request": request})
}

/// Why a call gave no decision. The webhook's `failurePolicy` applies to all of these.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("failed to call webhook: {0}")]
    Send(String),
    #[error("failed to call webhook: the server responded with the status code {0}")]
    StatusCode(u16),
    #[error("failed to call webhook: {0}")]
    Decode(#[from] serde_json::Error),
    #[error("received invalid webhook response: webhook response was absent")]
    NoResponse,
    #[error("received invalid webhook response: expected response.uid={expected:?}, got {got:?}")]
    Uid { expected: String, got: String },
    #[error(
        "received invalid webhook response: expected webhook response of {API_VERSION}, Kind={KIND}, got {0}, Kind={1}"
    )]
    Type(String, String),
    #[error("received invalid webhook response: validating webhook may not return response.{0}")]
    Patch(&'static str),
}

/// Go reads `null` as a missing field, so every field is optional.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review {
    api_version: Option<String>,
    kind: Option<String>,
    response: Option<Decision>,
}

/// A review's `response`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    uid: Option<String>,
    allowed: Option<bool>,
    #[serde(default)]
    status: Value,
    patch: Option<String>,
    patch_type: Option<String>,
    pub warnings: Option<Vec<String>>,
}

impl Decision {
    /// Reads and checks a validating webhook's response.
    pub fn read(exchange: Exchange) -> Result<Self, CallError> {
        let (uid, response) = match exchange {
            Exchange::Answered { uid, response } => (uid, response),
            Exchange::Failed(why) => return Err(CallError::Send(why)),
        };
        if !response.status().is_success() {
            return Err(CallError::StatusCode(response.status().as_u16()));
        }
        let review: Review = serde_json::from_slice(response.body())?;
        let decision = review.response.ok_or(CallError::NoResponse)?;
        if decision.uid.as_deref() != Some(uid) {
            let got = decision.uid.unwrap_or_default();
            return Err(CallError::Uid { expected: uid.into(), got });
        }
        let (version, kind) =
            (review.api_version.unwrap_or_default(), review.kind.unwrap_or_default());
        if version != API_VERSION || kind != KIND {
            return Err(CallError::Type(version, kind));
        }
        if decision.patch.as_ref().is_some_and(|patch| !patch.is_empty()) {
            return Err(CallError::Patch("patch"));
        }
        if decision.patch_type.is_some() {
            return Err(CallError::Patch("patchType"));
        }
        Ok(decision)
    }

    /// Fails with the error that the client gets, if the webhook denied the request.
    pub fn require_allowed(&self, webhook: &str) -> Result<(), Status> {
        if self.allowed == Some(true) {
            return Ok(());
        }
        let status = &self.status;
        let reason = status["reason"].text();
        let denied = format!("admission webhook {webhook:?} denied the request");
        let message = match (status["message"].text(), reason) {
            ("", "") => format!("{denied} without explanation"),
            ("", why) | (why, _) => format!("{denied}: {why}"),
        };
        let code =
            u16::try_from(status["code"].integer()).ok().filter(|it| (400..1000).contains(it));
        let error = Status::new(code.unwrap_or(400), reason.to_owned(), message);
        Err(error.with_details(status["details"].clone()))
    }
}
