//! A controller's connection to the runner.

use std::sync::Arc;

use futures::channel::oneshot;

use super::{Event, Instance};
use crate::{
    api::{
        Request, client,
        reply::{self, Reply},
    },
    gate::Answer,
    plan::registry::Task,
    util::panics,
};

#[derive(Clone)]
pub(super) struct Link {
    instance: Instance,
    send: Arc<dyn Fn(Event) + Send + Sync>,
}

impl Link {
    pub fn new(instance: Instance, send: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { instance, send: Arc::new(send) }
    }

    /// Runs the controller, and reports if it returns.
    pub async fn run(self, task: Task) {
        let link = self.clone();
        let how = task(client::over(move |request| link.exchange(request))).await;
        self.report_exit(how);
    }

    /// Reports any panic on this thread during `work` as the controller's.
    pub fn reporting_panics<T>(&self, work: impl FnOnce() -> T) -> T {
        let link = self.clone();
        panics::divert(Arc::new(move |how| link.report_exit(how)), work)
    }

    pub fn report_exit(&self, how: String) {
        (self.send)(Event::Exited { instance: self.instance, how });
    }

    pub fn report_launch_failure(&self, cause: std::io::Error) {
        (self.send)(Event::LaunchFailed { instance: self.instance, cause });
    }

    /// Sends a request to the gate, and waits for the start of its reply.
    pub fn exchange(&self, request: Request) -> impl Future<Output = Reply> + use<> {
        let (answer, answered) = oneshot::channel();
        (self.send)(Event::Request { from: self.instance, request: Box::new(request), answer });
        async {
            match answered.await {
                Ok(Answer::Complete(response, _)) => reply::whole(*response),
                Ok(Answer::Stream(lines)) => reply::streamed(lines),
                // The controller has been stopped, and must not act on an error that no server sent.
                Err(oneshot::Canceled) => std::future::pending().await,
            }
        }
    }
}
