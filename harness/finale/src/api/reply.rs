//! A response on its way to a client, whose body may be a watch's stream.

use bytes::Bytes;
use futures::{Stream, StreamExt};
use http::{HeaderValue, header::CONTENT_TYPE};
use http_body::Frame;
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};

use super::{Response, request::JSON};

pub(crate) type Reply = http::Response<UnsyncBoxBody<Bytes, kube::Error>>;

/// A `200 OK` with this body.
pub(crate) fn json(body: &serde_json::Value) -> Response {
    let mut response = Response::new(body.to_string().into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
    response
}

pub(crate) fn whole(response: Response) -> Reply {
    response.map(|body| Full::new(body).map_err(|never| match never {}).boxed_unsync())
}

pub(crate) fn streamed(lines: impl Stream<Item = Bytes> + Send + 'static) -> Reply {
    let mut reply = Reply::new(StreamBody::new(lines.map(Frame::data).map(Ok)).boxed_unsync());
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
    reply
}
