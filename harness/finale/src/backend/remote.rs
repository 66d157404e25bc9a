//! A real control plane, behind a connection that runs on a thread of its own.

use std::{
    collections::BTreeMap,
    rc::Rc,
    sync::mpsc,
    thread::{self, JoinHandle},
    time::Duration,
};

use bytes::BytesMut;
use futures::{StreamExt, channel::mpsc as channel};
use http_body_util::BodyExt;
use tokio::task::JoinSet;

use super::{ControlPlane, ControlPlaneState, Planned, Preexisting, Real, Server};
use crate::{
    api::{
        Request,
        route::{Route, Verb},
        status::Status,
    },
    error::Failure,
    gate::{Command, Input, Ticket},
    plan::Plan,
    util::runtime::block_on,
};

/// How long the writes that are still in flight at the end of a run may take.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct RemotePlane {
    tasks: channel::UnboundedSender<Task>,
    thread: Option<JoinHandle<Vec<String>>>,
}

enum Task {
    Perform(Command),
    RefreshCollector,
}

impl RemotePlane {
    /// Starts the server, and checks that `plan` can be played on it.
    pub fn start(
        real: &Real,
        plan: &Plan,
        to_gate: impl Fn(Input) + Send + 'static,
    ) -> Result<(Self, Preexisting), Failure> {
        let manifests = plan.manifests().filter(|_| matches!(real, Real::Cluster { .. }));
        let planned =
            manifests.map(|it| Planned { object: it.value(), place: it.place.to_string() });
        let planned = Vec::from_iter(planned);
        let crds = Vec::from_iter(plan.crds.iter().map(|crd| crd.value()));
        let (real, (ready, is_ready)) = (real.clone(), mpsc::channel());
        let (tasks, received) = channel::unbounded();
        let connect = async move || {
            let server = match Server::start(&real).await {
                Ok(server) => server,
                Err(cause) => {
                    let _ = ready.send(Err(Failure::backend(cause)));
                    return Vec::new();
                }
            };
            let admitted = server.admit(&planned, &crds).await;
            let _ = ready.send(admitted.map_err(Failure::input));
            serve(server, received, Rc::new(to_gate)).await
        };
        let thread = Some(thread::spawn(move || block_on(connect()).unwrap_or_default()));
        let plane = Self { tasks, thread };
        let unstarted = |_| Failure::backend("the backend did not start");
        Ok((plane, is_ready.recv().map_err(unstarted)??))
    }
}

impl ControlPlane for RemotePlane {
    fn perform(&mut self, _: Duration, command: Command) {
        let _ = self.tasks.unbounded_send(Task::Perform(command));
    }

    fn state(&self) -> ControlPlaneState {
        ControlPlaneState::Unknown
    }

    fn refresh_collector(&mut self) {
        let _ = self.tasks.unbounded_send(Task::RefreshCollector);
    }

    fn stop(&mut self) -> Vec<String> {
        self.tasks.close_channel();
        self.thread.take().and_then(|thread| thread.join().ok()).unwrap_or_default()
    }
}

impl Drop for RemotePlane {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Carries out tasks until there are no more, then stops the server.
async fn serve(
    server: Server,
    mut tasks: channel::UnboundedReceiver<Task>,
    to_gate: Rc<dyn Fn(Input)>,
) -> Vec<String> {
    let server = Rc::new(server);
    let (mut exchanges, mut reads) = (JoinSet::new(), BTreeMap::new());
    while let Some(task) = tasks.next().await {
        while let Some(ended) = exchanges.try_join_next() {
            ended.ok().and_then(|ticket| reads.remove(&ticket));
        }
        match task {
            Task::Perform(Command::Forward(ticket, request)) => {
                let verb = Route::of(&request).map(|route| route.verb);
                let (server, to_gate) = (Rc::clone(&server), Rc::clone(&to_gate));
                let handle = exchanges.spawn_local(async move {
                    let is_watch = verb == Some(Verb::Watch);
                    let last = exchange(&server, ticket, *request, is_watch, &*to_gate).await;
                    to_gate(last.unwrap_or_else(|cause| {
                        Input::Reply(ticket, Box::new(Status::unreachable(&cause).into_response()))
                    }));
                    ticket
                });
                if !verb.is_some_and(Verb::writes) {
                    reads.insert(ticket, handle);
                }
            }
            Task::Perform(Command::CloseWatch(ticket)) => {
                reads.remove(&ticket).inspect(|watch| watch.abort());
            }
            // Only the simulator asks for these.
            Task::Perform(Command::TakeStep(_) | Command::AnswerCallout(..)) => {}
            // Later requests wait for this, so that none of them meets the old collector.
            Task::RefreshCollector => {
                if let Err(cause) = server.refresh_collector().await {
                    to_gate(Input::Failed(cause.to_string()));
                }
            }
        }
    }
    reads.values().for_each(|read| read.abort());
    // The `cluster` backend has to learn what the last writes created.
    let drained = async { while exchanges.join_next().await.is_some() {} };
    let _ = tokio::time::timeout(DRAIN_TIMEOUT, drained).await;
    exchanges.shutdown().await;
    match Rc::into_inner(server) {
        Some(server) => server.stop().await,
        None => Vec::new(),
    }
}

/// Sends a request, and returns the input that ends the exchange.
async fn exchange(
    server: &Server,
    ticket: Ticket,
    request: Request,
    is_watch: bool,
    to_gate: &dyn Fn(Input),
) -> Result<Input, kube::Error> {
    let (head, mut body) = server.send(request).await?.into_parts();
    if !is_watch || !head.status.is_success() {
        let response = http::Response::from_parts(head, body.collect_bytes().await?);
        return Ok(Input::Reply(ticket, Box::new(response)));
    }
    to_gate(Input::WatchOpened(ticket));
    let mut unsent = BytesMut::new();
    while let Some(Ok(frame)) = body.frame().await {
        unsent.extend_from_slice(&frame.into_data().unwrap_or_default());
        while let Some(end) = memchr::memchr(b'\n', &unsent) {
            to_gate(Input::WatchLine(ticket, unsent.split_to(end + 1).freeze()));
        }
    }
    Ok(Input::WatchEnded(ticket))
}
