//! Runs a real control plane's connection on a thread of its own.

use std::{
    collections::{BTreeMap, BTreeSet},
    pin::pin,
    rc::Rc,
    sync::mpsc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use bytes::BytesMut;
use futures::{
    FutureExt, StreamExt,
    channel::{mpsc as commands, oneshot},
    future::select,
};
use http_body_util::BodyExt;

use super::{
    ControlPlaneState, Driver, LONGEST_WAIT,
    launcher::{Launcher, block_on},
};
use crate::{
    api::{
        Request,
        route::{Route, Verb},
        status::Status,
    },
    backend::{Planned, Real, Server},
    error::{ErrorKind, Failure},
    gate::{Fatal, Input, Output, Ticket},
    history::Teardown,
    plan::Plan,
};

enum Command {
    /// A watch closes when the sender of the last field is dropped.
    Send(Ticket, Box<Request>, oneshot::Receiver<()>),
    RefreshCollector,
}

pub(crate) struct RealTime {
    began: Instant,
    launcher: Launcher,
    /// Dropping one of these ends its watch.
    watches: BTreeMap<Ticket, oneshot::Sender<()>>,
    commands: commands::UnboundedSender<Command>,
    inputs: mpsc::Receiver<Input>,
    connection: Option<JoinHandle<Vec<String>>>,
}

impl RealTime {
    /// Also returns the CRDs that the cluster already has, and that the run must leave alone.
    pub fn start(real: &Real, plan: &Plan) -> Result<(Self, BTreeSet<String>), Failure> {
        let planned = plan
            .manifests()
            .map(|each| Planned { object: each.value(), place: each.place.to_string() });
        let planned: Vec<_> = planned.filter(|_| matches!(real, Real::Cluster { .. })).collect();
        let brought: Vec<_> = plan.crds.iter().map(|crd| crd.value()).collect();
        let (ready, is_ready) = mpsc::channel();
        let (commands, received) = commands::unbounded();
        let inputs = mpsc::channel();
        let (real, to_gate) = (real.clone(), inputs.0.clone());
        let connect = async move || {
            let server = match Server::start(&real).await {
                Ok(server) => server,
                Err(cause) => {
                    let _ = ready.send(Err(Failure::new(ErrorKind::Backend, cause)));
                    return Vec::new();
                }
            };
            let admitted = server.admit(&planned, &brought).await;
            let _ = ready.send(admitted.map_err(|cause| Failure::new(ErrorKind::Input, cause)));
            serve(server, received, to_gate).await
        };
        let connection = Some(thread::spawn(move || block_on(connect()).unwrap_or_default()));
        let mut driver = Self {
            began: Instant::now(),
            launcher: Launcher::new(plan.entry_points(), inputs.0),
            watches: BTreeMap::new(),
            commands,
            inputs: inputs.1,
            connection,
        };
        let existing = is_ready
            .recv()
            .map_err(|_| Failure::new(ErrorKind::Backend, "the backend did not start"))??;
        driver.began = Instant::now();
        Ok((driver, existing))
    }
}

impl Driver for RealTime {
    fn now(&self) -> Duration {
        self.began.elapsed()
    }

    fn perform(&mut self, output: Output) {
        match output {
            Output::Forward(ticket, request) => {
                let (close, closed) = oneshot::channel();
                self.watches.insert(ticket, close);
                let _ = self.commands.unbounded_send(Command::Send(ticket, request, closed));
            }
            Output::Cancel(ticket) => drop(self.watches.remove(&ticket)),
            Output::Launch(instance) => self.launcher.launch(instance),
            Output::Kill { controller } => self.launcher.kill(controller),
            Output::TakeStep(_) | Output::Stir => {}
        }
    }

    fn next_input(&mut self, deadline: Duration) -> Option<Input> {
        let wait = deadline.saturating_sub(self.now()).min(LONGEST_WAIT);
        let input = self.inputs.recv_timeout(wait).ok()?;
        if let Input::Reply(ticket, _) | Input::WatchEnded(ticket) = &input {
            self.watches.remove(ticket);
        }
        Some(input)
    }

    fn control_plane(&self) -> ControlPlaneState {
        ControlPlaneState::Unknown
    }

    fn refresh_collector(&mut self) {
        let _ = self.commands.unbounded_send(Command::RefreshCollector);
    }

    fn finish(&mut self) -> Teardown {
        let programs = self.launcher.finish();
        self.watches.clear();
        self.commands.close_channel();
        let leftovers = self.connection.take().and_then(|thread| thread.join().ok());
        Teardown { leftovers: leftovers.unwrap_or_default(), programs }
    }
}

impl Drop for RealTime {
    fn drop(&mut self) {
        self.finish();
    }
}

/// Carries out commands until there are no more, then stops the server.
async fn serve(
    server: Server,
    mut commands: commands::UnboundedReceiver<Command>,
    gate: mpsc::Sender<Input>,
) -> Vec<String> {
    let server = Rc::new(server);
    let mut tasks = tokio::task::JoinSet::new();
    while let Some(command) = commands.next().await {
        while tasks.try_join_next().is_some() {}
        let (server, gate) = (Rc::clone(&server), gate.clone());
        match command {
            Command::Send(ticket, request, closed) => {
                tasks.spawn_local(async move {
                    exchange(&server, ticket, *request, closed, &gate).await
                });
            }
            // Later requests wait for it, so that none of them meets the old collector.
            Command::RefreshCollector => {
                if let Err(cause) = server.refresh_collector().await {
                    let _ = gate.send(Input::Fatal(Fatal::Backend(cause.to_string())));
                }
            }
        }
    }
    // The `cluster` backend has to learn what the last writes created.
    let drained = async { while tasks.join_next().await.is_some() {} };
    let _ = tokio::time::timeout(Duration::from_secs(10), drained).await;
    tasks.shutdown().await;
    match Rc::into_inner(server) {
        Some(server) => server.stop().await,
        None => Vec::new(),
    }
}

async fn exchange(
    server: &Server,
    ticket: Ticket,
    request: Request,
    closed: oneshot::Receiver<()>,
    gate: &mpsc::Sender<Input>,
) {
    let verb = Route::of(&request).map(|route| route.verb);
    let send = |input| drop(gate.send(input));
    let reply = async {
        let (head, mut body) = server.send(request).await?.into_parts();
        if verb != Some(Verb::Watch) || !head.status.is_success() {
            let response = http::Response::from_parts(head, body.collect_bytes().await?);
            return Ok(Input::Reply(ticket, Box::new(response)));
        }
        send(Input::WatchOpened(ticket));
        let mut unsent = BytesMut::new();
        while let Some(Ok(frame)) = body.frame().await {
            unsent.extend_from_slice(&frame.into_data().unwrap_or_default());
            while let Some(end) = unsent.iter().position(|&byte| byte == b'\n') {
                send(Input::WatchLine(ticket, unsent.split_to(end + 1).freeze()));
            }
        }
        Ok(Input::WatchEnded(ticket))
    };
    let delivery = reply.map(|reply: Result<_, kube::Error>| {
        send(reply.unwrap_or_else(|cause| {
            Input::Reply(ticket, Box::new(Status::unreachable(&cause).into_response()))
        }));
    });
    if verb.is_some_and(Verb::writes) {
        delivery.await;
    } else {
        select(closed, pin!(delivery)).await;
    }
}
