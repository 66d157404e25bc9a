//! The simulator on tokio's clock, with no gate before it.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use bytes::Bytes;
use finale_sim::{ControlPlane, EPOCH_SECONDS, WatchId, WatchOutput};
use futures::{StreamExt, channel::mpsc};
use http::{HeaderValue, header};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use tokio::{sync::Notify, time::Instant};

use crate::{
    api::{Request, request::JSON},
    backend::listener::{Reply, whole},
};

/// How many steps the control plane takes before requests get their turn.
const STEPS_IN_A_ROW: usize = 256;

/// The time to give the simulator, for its timestamps to be today's.
pub(crate) fn simulator_time() -> Duration {
    let epoch = UNIX_EPOCH + Duration::from_secs(EPOCH_SECONDS);
    SystemTime::now().duration_since(epoch).unwrap_or_default()
}

struct State {
    plane: ControlPlane,
    watches: BTreeMap<WatchId, mpsc::UnboundedSender<Bytes>>,
}

pub(crate) struct LiveSim {
    state: Mutex<State>,
    /// One moment on the simulator's clock and on ours.
    start: (Duration, Instant),
    handled: Notify,
}

impl LiveSim {
    pub fn new() -> Self {
        let state = State { plane: ControlPlane::new(rand::random()), watches: BTreeMap::new() };
        Self {
            state: Mutex::new(state),
            start: (simulator_time(), Instant::now()),
            handled: Notify::new(),
        }
    }

    pub fn handle(&self, request: Request) -> Reply {
        let mut state = self.state();
        let reply = state.plane.handle(self.now(), request);
        self.handled.notify_one();
        match reply {
            finale_sim::Reply::Complete(response) => whole(response),
            finale_sim::Reply::Watch(watch) => {
                let (sender, lines) = mpsc::unbounded();
                state.watches.insert(watch, sender);
                let mut reply = Reply::new(BodyExt::boxed_unsync(StreamBody::new(
                    lines.map(Frame::data).map(Ok),
                )));
                reply.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(JSON));
                reply
            }
        }
    }

    /// Runs the control plane's own steps and timers, and feeds the watches.
    pub async fn keep_time(self: Arc<Self>, warn: fn(&str)) {
        loop {
            match self.catch_up(warn) {
                Duration::ZERO => tokio::task::yield_now().await,
                pause => drop(tokio::time::timeout(pause, self.handled.notified()).await),
            }
        }
    }

    /// Returns how long there is nothing more to do.
    fn catch_up(&self, warn: fn(&str)) -> Duration {
        let (State { plane, watches }, now) = (&mut *self.state(), self.now());
        plane.advance(now);
        for _ in 0..STEPS_IN_A_ROW {
            if plane.ready_steps() > 0 {
                let step = plane.run_step(now, 0);
                if let Some(status) = step.unmodelled() {
                    warn(&format!("the {} is stuck: {status}", step.actor));
                }
            }
        }
        while let Some((watch, output)) = plane.next_watch_output() {
            let is_open = match output {
                WatchOutput::Line(line) => {
                    watches.get(&watch).is_some_and(|client| client.unbounded_send(line).is_ok())
                }
                WatchOutput::End => false,
            };
            if !is_open {
                watches.remove(&watch);
                plane.close_watch(watch);
            }
        }
        match plane.ready_steps() {
            0 => plane
                .next_timer()
                .map_or(Duration::from_secs(3600), |timer| timer.saturating_sub(now)),
            _ => Duration::ZERO,
        }
    }

    pub fn is_settled(&self) -> bool {
        self.state().plane.is_settled()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("the simulator does not panic")
    }

    fn now(&self) -> Duration {
        self.start.0 + self.start.1.elapsed()
    }
}
