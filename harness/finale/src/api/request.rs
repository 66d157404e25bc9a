//! Builds the requests that Finale itself sends. Paths come from `Resource::path`, already escaped.

use finale_api::query::Query;
use http::{Method, header};
use serde::Serialize;

use super::Request;

pub(crate) const JSON: &str = "application/json";
pub(crate) const MERGE_PATCH: &str = "application/merge-patch+json";
pub(crate) const JSON_PATCH: &str = "application/json-patch+json";
pub(crate) const STRATEGIC_PATCH: &str = "application/strategic-merge-patch+json";
pub(crate) const APPLY_PATCH: &str = "application/apply-patch+yaml";
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
/// Only each object's metadata. An aggregated API that cannot give that sends whole objects.
pub(crate) const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/// As kubectl sends, so that a misspelt field is refused instead of dropped.
pub(crate) const STRICT: &str = "?fieldValidation=Strict";

pub(crate) fn get(path: &str) -> Request {
    get_as(path, JSON)
}

pub(crate) fn get_as(path: &str, accept: &'static str) -> Request {
    let mut request = Request::default();
    // Only a name of tens of kilobytes makes an escaped path invalid, and no object has one.
    *request.uri_mut() = path.parse().unwrap_or_else(|_| http::Uri::from_static("/name-too-long"));
    request.headers_mut().insert(header::ACCEPT, header::HeaderValue::from_static(accept));
    // The server takes the field manager's name from it.
    request.headers_mut().insert(header::USER_AGENT, header::HeaderValue::from_static("finale"));
    request
}

pub(crate) fn write(
    method: Method,
    path: &str,
    media_type: &'static str,
    body: &impl Serialize,
) -> Request {
    let mut request = get(path);
    *request.method_mut() = method;
    *request.body_mut() = serde_json::to_vec(body).expect("JSON values serialise").into();
    request
        .headers_mut()
        .insert(header::CONTENT_TYPE, header::HeaderValue::from_static(media_type));
    request
}

/// Asks for a reply that the gate can read. Clients go by the type of the reply that they get.
pub(crate) fn accept_only_json(request: &mut Request) {
    let headers = request.headers_mut();
    headers.remove(header::ACCEPT_ENCODING);
    let accept = headers.get(header::ACCEPT).and_then(|accept| accept.to_str().ok());
    if let Some(Ok(accept)) = accept.map(|accept| accept.replace(PROTOBUF, JSON).try_into()) {
        headers.insert(header::ACCEPT, accept);
    }
}

/// The same request in JSON, if its body is protobuf.
pub(crate) fn decoded(request: &Request) -> Option<Request> {
    request.headers().get(header::CONTENT_TYPE).filter(|media_type| *media_type == PROTOBUF)?;
    let body = finale_sim::protobuf_as_json(request.body())?;
    let mut request = request.clone().map(|_| body.to_string().into());
    request.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static(JSON));
    Some(request)
}

/// Makes a list read the objects as they were at `revision`.
pub(crate) fn rewind(list: &mut Request, revision: &str) {
    let given = Query::of(list.uri());
    // A server's cache, which answers such a list, ignores `limit` too.
    let kept =
        given.pairs().filter(|(name, _)| !name.starts_with("resourceVersion") && *name != "limit");
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.extend_pairs(kept);
    query.extend_pairs([("resourceVersion", revision), ("resourceVersionMatch", "Exact")]);
    *list.uri_mut() = get(&format!("{}?{}", list.uri().path(), query.finish())).uri().clone();
}
