//! The simulator on tokio's clock and with no gate, for `finale serve` and [`Simulator`](super::Simulator).

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use bytes::Bytes;
use finale_sim::CalloutAnswer;
use futures::channel::mpsc;
use tokio::{sync::Notify, time::Instant};

use super::{Latency, SimulatedPlane, current_epoch};
use crate::{
    api::{
        Request,
        reply::{self, Reply},
    },
    backend::{ControlPlane, ControlPlaneState},
    gate::{Command, Input, Ticket},
};

/// Requests get a turn after this many steps, so that a large cascade does not block them.
const STEPS_PER_ROUND: usize = 256;
const MAX_IDLE: Duration = Duration::from_secs(3600);

pub(crate) struct LiveSim {
    state: Mutex<State>,
    started: Instant,
    handled: Notify,
    warn: fn(&str),
}

struct State {
    plane: SimulatedPlane,
    tickets: u64,
    watches: BTreeMap<Ticket, mpsc::UnboundedSender<Bytes>>,
}

impl LiveSim {
    pub fn new(warn: fn(&str)) -> Self {
        let plane = SimulatedPlane::new(rand::random(), Latency::default(), current_epoch());
        let plane = plane.with_steps_per_round(STEPS_PER_ROUND);
        let state = Mutex::new(State { plane, tickets: 0, watches: BTreeMap::new() });
        Self { state, started: Instant::now(), handled: Notify::new(), warn }
    }

    /// Leaves the watches to `keep_time`, so that a cache can lag behind its owner's write.
    pub fn handle(&self, request: Request) -> Reply {
        let (state, now) = (&mut *self.state(), self.started.elapsed());
        state.tickets += 1;
        state.plane.perform(now, Command::Forward(Ticket(state.tickets), Box::new(request)));
        self.handled.notify_one();
        loop {
            if let Some(reply) = state.drive(SimulatedPlane::deliver, now, self.warn) {
                return reply;
            }
        }
    }

    /// Runs the control plane's own steps and timers, for ever.
    pub async fn keep_time(self: Arc<Self>) {
        loop {
            match self.catch_up() {
                Duration::ZERO => tokio::task::yield_now().await,
                pause => drop(tokio::time::timeout(pause, self.handled.notified()).await),
            }
        }
    }

    pub fn is_settled(&self) -> bool {
        self.state().plane.state() == ControlPlaneState::Settled
    }

    /// Returns how long there is nothing more to do.
    fn catch_up(&self) -> Duration {
        let (state, now) = (&mut *self.state(), self.started.elapsed());
        state.drive(SimulatedPlane::advance, now, self.warn);
        state.plane.due_by(now + MAX_IDLE).saturating_sub(now)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("the simulator does not panic")
    }
}

impl State {
    /// Returns the reply to the request that is being handled, once there is one.
    fn drive(
        &mut self,
        advance: impl FnOnce(&mut SimulatedPlane, Duration, &mut dyn FnMut(Input)),
        now: Duration,
        warn: fn(&str),
    ) -> Option<Reply> {
        let (mut reply, mut commands) = (None, Vec::new());
        advance(&mut self.plane, now, &mut |input| match input {
            Input::Reply(_, response) => reply = Some(reply::whole(*response)),
            Input::WatchOpened(ticket) => {
                let (sender, lines) = mpsc::unbounded();
                self.watches.insert(ticket, sender);
                reply = Some(reply::streamed(lines));
            }
            Input::WatchLine(ticket, line) => {
                if self.watches.get(&ticket).is_some_and(|it| it.unbounded_send(line).is_err()) {
                    self.watches.remove(&ticket);
                    commands.push(Command::CloseWatch(ticket));
                }
            }
            Input::WatchEnded(ticket) => drop(self.watches.remove(&ticket)),
            Input::Callout(ticket, callout) => {
                let answer = Box::new(CalloutAnswer::Unsupported);
                commands.push(Command::AnswerCallout(ticket, callout, answer));
            }
            Input::StepUnmodelled { controller, what } => {
                warn(&format!("the {controller} is stuck: {what}"));
            }
            Input::StepReady(_) | Input::StepTaken(..) | Input::Failed(_) => {}
        });
        commands.into_iter().for_each(|command| self.plane.perform(now, command));
        reply
    }
}
