//! A controller's connection to the gate.

use std::sync::Arc;

use bytes::Bytes;
use futures::{
    StreamExt,
    channel::oneshot,
    stream::{self, BoxStream},
};
use http::{HeaderValue, header::CONTENT_TYPE};
use http_body::Frame;
use http_body_util::StreamBody;

use crate::{
    api::{Request, client, request::JSON},
    gate::{Answer, Input, Instance},
    plan::registry::Task,
    util::panics,
};

type Chunks = StreamBody<BoxStream<'static, Result<Frame<Bytes>, kube::Error>>>;

#[derive(Clone)]
pub(super) struct Link {
    from: Instance,
    send: Arc<dyn Fn(Input) + Send + Sync>,
}

impl Link {
    pub fn new(from: Instance, send: impl Fn(Input) + Send + Sync + 'static) -> Self {
        Self { from, send: Arc::new(send) }
    }

    /// Runs the controller, and reports its end if it has one.
    pub async fn run(self, task: Task) {
        let how = task(self.client()).await;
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

    /// Hands the gate a request, and waits for the start of its reply.
    pub fn exchange(
        &self,
        request: Request,
    ) -> impl Future<Output = http::Response<Chunks>> + use<> {
        let (answer, answered) = oneshot::channel();
        (self.send)(Input::Request { from: self.from, request: Box::new(request), answer });
        async {
            let response = match answered.await {
                Ok(Answer::Complete(response, _)) => {
                    response.map(|body| stream::iter([body]).boxed())
                }
                Ok(Answer::Stream(lines)) => {
                    let mut response = http::Response::new(lines.boxed());
                    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
                    response
                }
                // It has been stopped, and must not act on an error that no server sent.
                Err(oneshot::Canceled) => std::future::pending().await,
            };
            response
                .map(|chunks| StreamBody::new(chunks.map(|chunk| Ok(Frame::data(chunk))).boxed()))
        }
    }

    fn client(&self) -> kube::Client {
        let link = self.clone();
        client::over(move |request| link.exchange(request))
    }
}
