//! The one place that every request and watch event passes.
//!
//! The gate is a synchronous state machine with no clock and no I/O. A driver feeds it [`Input`]s
//! and carries out its [`Output`]s, so it behaves alike in virtual and in real time.

mod activity;
mod faults;
mod interference;
mod lives;
mod message;
mod observer;
mod pace;
mod requests;
mod setbacks;
mod streams;
mod trace;

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use self::{
    activity::Activity, faults::Faults, interference::Parked, lives::Lives, observer::Observer,
    pace::Pace, requests::Pending, setbacks::Setbacks, streams::Stream,
};
pub(crate) use self::{
    faults::ArmedFault,
    message::{Answer, Fatal, Input, Instance, Output, PlaneStep, Ticket},
    trace::Trace,
};
use crate::{
    api::route::{Resource, Route},
    history::{History, Who},
};

enum Exchange {
    Pending(Pending),
    Streaming(Stream),
    Observing(Resource),
}

#[derive(Default)]
pub(crate) struct Gate {
    pub history: History,
    pub activity: Activity,
    pub faults: Faults,
    /// The top-level step that began the play since the cluster last settled.
    pub phase: Option<usize>,
    /// Something that ends the run, whatever step is playing.
    pub fatal: Option<Fatal>,
    pub trace: Option<Trace>,
    /// Whether a controller that ends is started again, instead of ending the run.
    pub restarts_ended: bool,
    /// When a fault last acted.
    pub disturbed_at: Option<Duration>,
    pub setbacks: Setbacks,
    exchanges: BTreeMap<Ticket, Exchange>,
    observers: BTreeMap<Resource, Observer>,
    lives: Lives,
    /// Of the programs that are running.
    paces: BTreeMap<usize, Pace>,
    parked: Vec<Parked>,
    outputs: VecDeque<Output>,
    tickets: u64,
}

impl Gate {
    pub fn next_output(&mut self) -> Option<Output> {
        self.outputs.pop_front()
    }

    /// Whether it has let a step of the control plane through that the driver has yet to hear of.
    pub fn owes_step(&self) -> bool {
        self.outputs.iter().any(|output| matches!(output, Output::TakeStep(_)))
    }

    /// Gives the actors a turn that no input has brought about.
    pub fn stir(&mut self, now: Duration) {
        self.outputs.push_back(Output::Stir);
        self.activity.note(now);
    }

    /// Does what is due, and says when there will be more.
    pub fn tick(&mut self, now: Duration) -> Option<Duration> {
        self.faults.expire(now, self.phase);
        self.resume(now);
        let due = [self.restart_due(now), self.tick_observers(now), self.faults.next_expiry()];
        due.into_iter().flatten().min()
    }

    pub fn receive(&mut self, now: Duration, input: Input) {
        if let Some(trace) = &mut self.trace {
            trace.input(now, &input);
        }
        let known = self.history.changes.len();
        match input {
            Input::Request { from, request, answer } if self.is_alive(from) => {
                if self.paces.contains_key(&from.controller) {
                    self.note_request(now, from.controller, Route::of(&request));
                }
                self.submit(now, Who::Participant(from.controller), *request, answer);
            }
            Input::Ended { controller, how } if self.is_alive(controller) => {
                self.ended(now, controller.controller, how);
            }
            Input::Request { .. } | Input::Ended { .. } => {}
            Input::Reply(ticket, response) => self.reply(now, ticket, *response),
            Input::WatchOpened(ticket) => self.open(now, ticket),
            Input::WatchLine(ticket, line) => self.line(now, ticket, Some(line)),
            Input::WatchEnded(ticket) => self.line(now, ticket, None),
            Input::StepReady(step) => self.step_ready(now, *step),
            Input::StepTaken(step, description) => self.step_taken(now, *step, description),
            Input::Fatal(fatal) => self.fatal = self.fatal.take().or(Some(fatal)),
        }
        if self.history.changes[known..]
            .iter()
            .any(|change| self.history.affects_settling(&change.object))
        {
            self.activity.note(now);
        }
    }

    fn ticket(&mut self, exchange: Exchange) -> Ticket {
        self.tickets += 1;
        self.exchanges.insert(Ticket(self.tickets), exchange);
        Ticket(self.tickets)
    }
}
