//! Calls that the API server makes to a webhook while it serves a request.
//!
//! The simulator has no I/O, so it suspends the request and hands the call to its caller. With the
//! answer, it serves the request again from the start, and this time finds the answer recorded.
//!
//! An answer is recorded under the exact review that it answers. If another request changes the
//! object in the meantime, the replay builds a different review and calls the webhook again, as a
//! real server does when its write to etcd conflicts.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use finale_api::json::Json;
use finale_api::service::ServiceReference;
use serde_json::Value;

use crate::registry::{Identity, Page};
use crate::status::{Result, Status};
use crate::store::Key;

/// Where a webhook is served.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Endpoint {
    /// A Service in the cluster.
    Service(ServiceReference),
    /// Any other address.
    Url(String),
}

impl Endpoint {
    pub(crate) fn of(client_config: &Value) -> Self {
        match client_config.get("service") {
            Some(service) => Self::Service(ServiceReference::from_json(service)),
            None => Self::Url(client_config["url"].text().into()),
        }
    }

    /// How Go's HTTP client words a call that failed because of `why`.
    pub(crate) fn post_error(&self, timeout: Duration, why: &str) -> String {
        let url = match self {
            Self::Service(ServiceReference { namespace, name, port, path }) => {
                &format!("https://{name}.{namespace}.svc:{port}{path}")
            }
            Self::Url(url) => url,
        };
        format!("Post \"{url}?timeout={}s\": {why}", timeout.as_secs())
    }
}

/// A call to a webhook, together with the request that waits for it.
///
/// Pass it to [`ControlPlane::resume`](crate::ControlPlane::resume) with the answer, or drop it to
/// abandon the request.
#[derive(Clone, Debug)]
pub struct Callout {
    /// The webhook's name.
    pub webhook: String,
    /// Where to send the call.
    pub endpoint: Endpoint,
    /// How long the API server waits. After that, answer [`CalloutAnswer::Failed`].
    pub timeout: Duration,
    /// The JSON to POST: an AdmissionReview.
    pub body: Bytes,
    pub(crate) uid: String,
    pub(crate) question: Question,
    pub(crate) request: http::Request<Bytes>,
    pub(crate) progress: Progress,
}

/// What came of a [`Callout`].
#[derive(Clone, Debug)]
pub enum CalloutAnswer {
    /// The webhook's response, whatever its status code.
    Response(http::Response<Bytes>),
    /// There was no response, for a reason such as `connection refused`. The webhook's
    /// `failurePolicy` decides what follows.
    Failed(String),
    /// The caller has no way to call this webhook, so the outcome is unknown. The request gets a 501.
    Unsupported,
}

/// What a webhook is asked. Equal questions within one request share an answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Question {
    pub webhook: String,
    pub endpoint: Endpoint,
    pub timeout: Duration,
    /// The JSON of the review, less its uid and what comes from the HTTP request.
    pub review: Arc<str>,
}

/// The state of the request that is being served, which survives its replays.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// When the request arrived. Replays use this time, so that timestamps in a review stay the same.
    pub started: Duration,
    pub warnings: Vec<String>,
    /// Each answer, with the uid of the review that was sent.
    pub answers: BTreeMap<Question, (String, CalloutAnswer)>,
    /// What the server generated for the object that the request creates.
    pub identity: Option<Identity>,
    /// For a deletecollection: the list to answer with, and the objects that are still to be deleted.
    pub deleting: Option<(Page, VecDeque<Key>)>,
}

impl Progress {
    /// Looks up the answer to `question`, or else fails in a way that suspends the request.
    ///
    /// `unreachable` says why a new call is sure to fail, if it is. `unknown` is the 501 for a call
    /// that nobody makes.
    pub(crate) fn call(
        &self,
        question: Question,
        unreachable: Option<String>,
        unknown: Status,
    ) -> Result<Exchange<'_>> {
        let failed =
            |why| Ok(Exchange::Failed(question.endpoint.post_error(question.timeout, why)));
        match (self.answers.get(&question), &unreachable) {
            (Some((uid, CalloutAnswer::Response(response))), _) => {
                Ok(Exchange::Answered { uid, response })
            }
            (Some((_, CalloutAnswer::Failed(why))), _) | (None, Some(why)) => failed(why),
            (Some((_, CalloutAnswer::Unsupported)), _) => Err(unknown),
            (None, None) => Err(unknown.unless_answered(question)),
        }
    }
}

/// The result of a call, as the code that made it sees it.
pub(crate) enum Exchange<'a> {
    /// `uid` is that of the review that was sent.
    Answered { uid: &'a str, response: &'a http::Response<Bytes> },
    /// The error of Go's HTTP client.
    Failed(String),
}
