//! A `kube::Client` with no network behind it.

use bytes::Bytes;
use kube::client::Body;

use super::Request;

/// A client that passes each request to `answer`.
pub(crate) fn over<F, B>(answer: impl Fn(Request) -> F + Clone + Send + 'static) -> kube::Client
where
    F: Future<Output = http::Response<B>> + Send,
    B: http_body::Body<Data = Bytes, Error = kube::Error> + Send + 'static,
{
    let service = tower::service_fn(move |request: http::Request<Body>| {
        let answer = answer.clone();
        async move {
            let (head, body) = request.into_parts();
            let body = body.collect_bytes().await?;
            let reply = answer(Request::from_parts(head, body));
            Ok::<_, kube::Error>(reply.await)
        }
    });
    kube::Client::new(service, "default")
}
