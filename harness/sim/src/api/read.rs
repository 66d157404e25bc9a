//! GET: one object, a list, or the start of a watch.

use std::time::Duration;

use finale_api::selector::LabelSelector;
use serde_json::json;

use super::{Format, Payload, Request};
use crate::registry::{Call, Page, PageRequest, Server};
use crate::selector::{FieldSelector, Selector};
use crate::status::{Result, Status};
use crate::watch::{Start, Subscription};

/// A real server ends a watch that names no timeout after 30 to 60 minutes.
const DEFAULT_WATCH_TIMEOUT: Duration = Duration::from_secs(30 * 60);

fn selector(request: &Request, call: &Call) -> Result<Selector> {
    Ok(Selector {
        namespace: call.namespace.into(),
        labels: LabelSelector::parse(request.query.text("labelSelector"))
            .map_err(|error| Status::bad_request(error.to_string()))?,
        fields: FieldSelector::parse(call.resource, request.query.text("fieldSelector"))?,
    })
}

impl Server {
    /// The `resourceVersion` option, if the store has reached it.
    fn reached_version(&self, request: &Request) -> Result<u64> {
        let (wanted, current) = (request.version()?, self.store.version());
        if wanted <= current {
            return Ok(wanted);
        }
        Err(Status::new(
            504,
            "Timeout",
            format!("Timeout: Too large resource version: {wanted}, current: {current}"),
        )
        .with_details(json!({"retryAfterSeconds": 1}))
        .with_cause(
            json!({"reason": "ResourceVersionTooLarge", "message": "Too large resource version"}),
        ))
    }

    pub(super) fn get(&self, request: &Request, call: Call) -> Result<Payload> {
        self.reached_version(request)?;
        let stored = self
            .store
            .get(call.resource.collection, &call.key())
            .ok_or_else(|| call.not_found())?;
        Ok(Payload::Object(200, self.present(call.resource, stored)?))
    }

    pub(super) fn read_page(&self, request: &Request, call: &Call) -> Result<Page> {
        let query = &request.query;
        let selector = selector(request, call)?;
        let limit = request
            .number("limit")?
            .and_then(|limit| usize::try_from(limit).ok())
            .filter(|limit| *limit > 0);
        request.check_list_options(false)?;
        request
            .version()
            .map_err(|error| Status::bad_request(format!("invalid resource version: {error}")))?;
        let (version, token) = (self.reached_version(request)?, query.text("continue"));
        if version > 0 && !token.is_empty() {
            return Err(Status::bad_request(
                "specifying resource version is not allowed when using continue",
            ));
        }
        let from_cache = query.text("resourceVersion") == "0" && token.is_empty();
        let exact = match query.text("resourceVersionMatch") {
            "" => version > 0 && limit.is_some(),
            matching => matching == "Exact",
        };
        let page = PageRequest {
            limit: limit.filter(|_| !from_cache),
            token,
            exact_version: exact.then_some(version),
        };
        self.list(call.resource, &selector, &page)
    }

    pub(super) fn subscribe(
        &self,
        request: &Request,
        call: Call,
        format: &Format,
    ) -> Result<Payload> {
        let query = &request.query;
        let selector = selector(request, &call)?;
        let timeout =
            request.number("timeoutSeconds")?.and_then(|seconds| u64::try_from(seconds).ok());
        request.check_list_options(true)?;
        let bookmarks = query.flag("allowWatchBookmarks") == Some(true);
        let start = match (query.flag("sendInitialEvents"), request.version()?) {
            (Some(true), _) => Start::WithState { announce_end: bookmarks },
            (None, 0) => Start::WithState { announce_end: false },
            (Some(false), 0) => Start::After(self.store.version()),
            (_, version) => Start::After(version),
        };
        Ok(Payload::Watch(Box::new(Subscription {
            resource: call.resource.clone(),
            selector,
            format: format.clone(),
            start,
            bookmarks,
            timeout: timeout
                .filter(|seconds| *seconds > 0)
                .map_or(DEFAULT_WATCH_TIMEOUT, Duration::from_secs),
        })))
    }
}
