//! A controller's connection to the gate.

use std::{convert::Infallible, sync::Arc};

use futures::{StreamExt, channel::oneshot, stream};
use http_body::Frame;
use http_body_util::StreamBody;
use kube::client::Body;

use crate::{
    controller::Entry,
    gate::{Answer, Incarnation, Input},
    panics,
};

#[derive(Clone)]
pub(super) struct Link {
    from: Incarnation,
    send: Arc<dyn Fn(Input) + Send + Sync>,
}

impl Link {
    pub fn new(from: Incarnation, send: impl Fn(Input) + Send + Sync + 'static) -> Self {
        Self { from, send: Arc::new(send) }
    }

    /// Runs the controller, and reports its end if it has one.
    pub async fn run(self, entry: Entry) {
        let how = entry(self.client()).await;
        self.ended(how);
    }

    /// Reports any panic on this thread during `work` as the controller's.
    pub fn on_its_behalf<T>(&self, work: impl FnOnce() -> T) -> T {
        let link = self.clone();
        panics::divert(Arc::new(move |how| link.ended(how)), work)
    }

    pub fn ended(&self, how: String) {
        (self.send)(Input::Ended { controller: self.from, how });
    }

    fn client(&self) -> kube::Client {
        let link = self.clone();
        let service = tower::service_fn(move |request: http::Request<Body>| {
            let link = link.clone();
            async move {
                let (head, body) = request.into_parts();
                let request =
                    Box::new(http::Request::from_parts(head, body.collect_bytes().await?));
                let (answer, answered) = oneshot::channel();
                (link.send)(Input::Request { from: link.from, request, answer });
                let response = match answered.await {
                    Ok(Answer::Complete(response, _)) => {
                        response.map(|body| stream::iter([body]).boxed())
                    }
                    Ok(Answer::Stream(lines)) => http::Response::new(lines.boxed()),
                    // It has been stopped, and must not act on an error that no server sent.
                    Err(oneshot::Canceled) => std::future::pending().await,
                };
                let frame = |chunk| Ok::<_, Infallible>(Frame::data(chunk));
                Ok::<_, kube::Error>(response.map(|chunks| StreamBody::new(chunks.map(frame))))
            }
        });
        kube::Client::new(service, "default")
    }
}
