//! Answers a write as the server would if it went well, without sending it.

use http::{Method, Request, Response};
use kube::client::Body;
use serde_json::json;

pub(crate) fn answer(write: Request<Body>) -> Response<Body> {
    let reply = match *write.method() {
        Method::PATCH => json!({"metadata": {}}),
        Method::DELETE => json!({"apiVersion": "v1", "kind": "Status", "status": "Success"}),
        _ => return Response::new(write.into_body()),
    };
    Response::new(reply.to_string().into_bytes().into())
}
