//! GET: one object, a list, or the start of a watch.

use std::time::Duration;

use serde_json::json;

use super::{Answer, Format, Request};
use crate::registry::{Call, Page, PageRequest, Server};
use crate::selector::{FieldSelector, LabelSelector, Selector};
use crate::status::{Failure, Result};
use crate::watch::{Start, Subscription};

/// A real server ends a watch that names no timeout after 30 to 60 minutes.
const DEFAULT_WATCH_TIMEOUT: Duration = Duration::from_secs(30 * 60);

fn selector(request: &Request, call: &Call) -> Result<Selector> {
    Ok(Selector {
        namespace: call.namespace.into(),
        labels: LabelSelector::parse(request.query.text("labelSelector"))?,
        fields: FieldSelector::parse(call.resource, request.query.text("fieldSelector"))?,
    })
}

impl Server {
    /// The `resourceVersion` option, if the store has reached it.
    fn reached_version(&self, request: &Request) -> Result<u64> {
        let (wanted, current) = (request.query.version()?, self.store.version());
        if wanted <= current {
            return Ok(wanted);
        }
        Err(Failure::new(
            504,
            "Timeout",
            format!("Timeout: Too large resource version: {wanted}, current: {current}"),
        )
        .with_details(json!({"retryAfterSeconds": 1}))
        .with_cause(
            json!({"reason": "ResourceVersionTooLarge", "message": "Too large resource version"}),
        ))
    }

    pub(super) fn get(&self, request: &Request, call: Call) -> Result<Answer> {
        self.reached_version(request)?;
        let stored = self
            .store
            .get(call.resource.collection, &call.key())
            .ok_or_else(|| call.not_found())?;
        Ok(Answer::Object(200, self.present(call.resource, stored)?))
    }

    pub(super) fn read_page(&self, request: &Request, call: &Call) -> Result<Page> {
        let query = &request.query;
        let selector = selector(request, call)?;
        let limit = query
            .number("limit")?
            .and_then(|limit| usize::try_from(limit).ok())
            .filter(|limit| *limit > 0);
        query.check_list_options(false)?;
        query.version().map_err(|failure| {
            Failure::bad_request(format!("invalid resource version: {failure}"))
        })?;
        let (version, token) = (self.reached_version(request)?, query.text("continue"));
        if version > 0 && !token.is_empty() {
            return Err(Failure::bad_request(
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
    ) -> Result<Answer> {
        let query = &request.query;
        let selector = selector(request, &call)?;
        let timeout =
            query.number("timeoutSeconds")?.and_then(|seconds| u64::try_from(seconds).ok());
        query.check_list_options(true)?;
        let bookmarks = query.flag("allowWatchBookmarks") == Some(true);
        let start = match (query.flag("sendInitialEvents"), query.version()?) {
            (Some(true), _) => Start::WithState { announce_end: bookmarks },
            (None, 0) => Start::WithState { announce_end: false },
            (Some(false), 0) => Start::After(self.store.version()),
            (_, version) => Start::After(version),
        };
        Ok(Answer::Watch(Box::new(Subscription {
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
