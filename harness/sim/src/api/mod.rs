//! The HTTP surface of the API server.

mod decode;
mod discovery;
mod eviction;
mod format;
mod json_patch;
mod options;
mod patch;
mod rbac;
mod read;
mod route;
mod scale;
mod suspend;
mod write;

use std::mem;
use std::sync::Arc;

use bytes::Bytes;
use finale_api::query::Query;
use finale_api::route::with_segments;
use http::header::{ACCEPT, CONTENT_TYPE, HeaderName, USER_AGENT, WARNING};
use http::{HeaderValue, Method, Response, StatusCode};
use serde_json::Value;

pub use format::Format;

use crate::callout::{Callout, Progress};
use crate::catalog::Resource;
use crate::registry::{Page, Server};
use crate::status::{Result, Status};
use crate::store::Object;
use crate::watch::Subscription;

const JSON: &str = "application/json";
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
const BODY_LIMIT: usize = 3 * 1024 * 1024;

/// What the handlers need of a request.
struct Request<'a> {
    method: &'a Method,
    query: Query<'a>,
    accept: &'a str,
    /// Without its parameters.
    content_type: &'a str,
    user_agent: &'a str,
    body: &'a [u8],
}

impl Request<'_> {
    fn manager(&self) -> &str {
        let names = [
            self.query.text("fieldManager"),
            self.user_agent.split('/').next().unwrap_or_default(),
        ];
        names.into_iter().find(|name| !name.is_empty()).unwrap_or("unknown")
    }
}

/// A handler's result, before it is put in the format that the client asked for.
enum Payload {
    Object(u16, Arc<Object>),
    List(Page),
    Json(u16, Value),
    Watch(Box<Subscription>),
}

impl Payload {
    fn render(self, resource: &Resource, format: &Format, server: &Server) -> Result<Outcome> {
        // Only tables show ages.
        let now =
            if matches!(format, Format::Table { .. }) { server.timestamp() } else { String::new() };
        let (code, body) = match self {
            Self::Object(code, object) => (code, format.object(resource, &object, &now, true)?),
            Self::List(page) => (200, format.list(resource, page, &now)?),
            Self::Json(code, value) => (code, value.to_string().into()),
            Self::Watch(subscription) => return Ok(Outcome::Watch(subscription)),
        };
        Ok(Outcome::Body { code, content_type: JSON, body })
    }
}

enum Outcome {
    Body { code: u16, content_type: &'static str, body: Bytes },
    Watch(Box<Subscription>),
}

impl Outcome {
    fn json(value: &Value) -> Self {
        Self::Body { code: 200, content_type: JSON, body: value.to_string().into() }
    }

    fn text(code: u16, text: &'static str) -> Self {
        Self::Body { code, content_type: "text/plain; charset=utf-8", body: text.into() }
    }
}

pub enum Served {
    Complete(Response<Bytes>),
    Watch(Box<Subscription>),
    Callout(Box<Callout>),
}

impl Server {
    /// Serves a new request, or replays one that was suspended.
    pub fn serve(&mut self, request: http::Request<Bytes>, progress: Progress) -> Served {
        let now = mem::replace(&mut self.now, progress.started);
        self.progress = progress;
        let outcome = self.try_serve(&request);
        self.now = now;
        let progress = mem::take(&mut self.progress);
        let (code, content_type, body) = match outcome {
            Err(Status { question: Some(question), .. }) => {
                return Served::Callout(Box::new(self.suspend(request, progress, *question)));
            }
            Ok(Outcome::Watch(subscription)) => return Served::Watch(subscription),
            Ok(Outcome::Body { code, content_type, body }) => (code, content_type, body),
            Err(error) => (error.code, JSON, error.to_json().to_string().into()),
        };
        let mut response = Response::new(body);
        *response.status_mut() =
            StatusCode::from_u16(code).expect("status codes have three digits");
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        for warning in progress.warnings {
            // As on a real server, a warning that cannot be a header is dropped.
            if let Ok(value) = HeaderValue::try_from(format!("299 - {warning:?}")) {
                headers.append(WARNING, value);
            }
        }
        Served::Complete(response)
    }

    fn try_serve(&mut self, request: &http::Request<Bytes>) -> Result<Outcome> {
        let account = rbac::Account::impersonated(request.headers())?;
        if request.body().len() > BODY_LIMIT {
            return Err(Status::new(
                413,
                "RequestEntityTooLarge",
                format!("Request entity too large: limit is {BODY_LIMIT}"),
            ));
        }
        let header = |name: HeaderName| {
            request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
        };
        let parts = Request {
            method: request.method(),
            query: Query::of(request.uri()),
            accept: header(ACCEPT),
            content_type: header(CONTENT_TYPE).split(';').next().unwrap_or_default().trim(),
            user_agent: header(USER_AGENT),
            body: request.body(),
        };
        with_segments(request.uri(), |path| {
            if let Some(account) = account {
                self.authorize(&parts, account, path)?;
            }
            self.route(&parts, path)
        })
    }
}
