//! List, a page at a time.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use finale_api::json;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Server;
use crate::catalog::Resource;
use crate::selector::Selector;
use crate::status::{Result, Status};
use crate::store::{Key, Object, Span};

#[derive(Default)]
pub struct PageRequest<'a> {
    pub limit: Option<usize>,
    /// The `continue` token; empty for the first page.
    pub token: &'a str,
    /// The resource version to list at, if not the latest.
    pub exact_version: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Page {
    pub objects: Vec<Arc<Object>>,
    /// The list's `metadata`.
    pub metadata: Value,
}

/// What a `continue` token holds.
#[derive(Serialize, Deserialize)]
struct Position {
    version: u64,
    after: String,
    /// Carried along so that only the first page has to count.
    remaining: Option<usize>,
}

impl Position {
    fn decode(token: &str) -> Result<Self> {
        let invalid = |why: String| {
            Status::bad_request(format!("invalid continue token: continue key is not valid: {why}"))
        };
        let bytes =
            BASE64_URL_SAFE_NO_PAD.decode(token).map_err(|error| invalid(error.to_string()))?;
        serde_json::from_slice(&bytes).map_err(|error| invalid(error.to_string()))
    }

    fn encode(&self) -> String {
        let mut bytes = Vec::new();
        json::write(&mut bytes, self);
        BASE64_URL_SAFE_NO_PAD.encode(bytes)
    }
}

impl Server {
    pub fn list(
        &self,
        resource: &Resource,
        selector: &Selector,
        request: &PageRequest,
    ) -> Result<Page> {
        let position =
            (!request.token.is_empty()).then(|| Position::decode(request.token)).transpose()?;
        let past = position.as_ref().map(|position| position.version).or(request.exact_version);
        let version = past.unwrap_or(self.store.version());
        let mut page =
            Page { objects: Vec::new(), metadata: json!({"resourceVersion": version.to_string()}) };
        let one_place = !resource.namespaced || !selector.namespace.is_empty();
        if let Some(name) = selector.fields.name().filter(|_| one_place && past.is_none()) {
            let found = self.store.get(resource.collection, &Key::new(&selector.namespace, name));
            if let Some(stored) = found.filter(|stored| selector.matches(stored)) {
                page.objects.push(self.present(resource, stored)?);
            }
            return Ok(page);
        }

        let span = Span {
            namespace: &selector.namespace,
            after: position.as_ref().map(|position| position.after.as_str()),
        };
        let mut candidates = self.store.scan_at(resource.collection, span, version).ok_or_else(|| {
            Status::expired(match position {
                Some(_) => "The provided continue parameter is too old to display a consistent list result. \
                            You can start a new list without the continue parameter.",
                None => "The resourceVersion for the provided list is too old.",
            })
        })?;
        let matching = candidates.by_ref().filter(|stored| selector.matches(stored));
        for stored in matching.take(request.limit.unwrap_or(usize::MAX)) {
            page.objects.push(self.present(resource, stored)?);
        }
        if let (Some(last), Some(_)) = (page.objects.last(), candidates.next()) {
            let known =
                position.and_then(|position| position.remaining?.checked_sub(page.objects.len()));
            let remaining =
                selector.is_empty().then(|| known.unwrap_or_else(|| 1 + candidates.count()));
            page.metadata["continue"] =
                Position { version, after: last.key.as_str().into(), remaining }.encode().into();
            if let Some(remaining) = remaining {
                page.metadata["remainingItemCount"] = remaining.into();
            }
        }
        Ok(page)
    }
}
