//! The simulator, and the messages on their way between it and the gate. Its driver keeps the time.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use finale_sim::{ControlPlane, PendingStep, Reply, WatchId, WatchOutput};

use super::{ControlPlaneState, latency::Latency};
use crate::{
    api::{
        Request,
        route::{Resource, Route, Verb},
    },
    gate::{Fatal, Input, Output, PlaneStep, Ticket},
    plan::BUILT_INS,
};

/// The least that a request takes. Were it nothing, an endless fight would stop a virtual clock.
pub(super) const TICK: Duration = Duration::from_millis(1);

enum Transit {
    Request(Ticket, Box<Request>),
    Step(PendingStep, Option<Box<PlaneStep>>),
    ToGate(Input),
}

pub(super) struct Simulator {
    /// Since the run began.
    pub now: Duration,
    /// What has reached the gate.
    pub inputs: VecDeque<Input>,
    /// The control plane's own time when the run began.
    epoch: Duration,
    plane: ControlPlane,
    latency: Latency,
    /// By time of arrival, then rank, then age.
    in_transit: BTreeMap<(Duration, u32, u64), Transit>,
    serial: u64,
    /// The control plane's steps that the gate has yet to let through, if it is asked at all.
    offered: Option<BTreeMap<u64, (PendingStep, Box<PlaneStep>)>>,
    /// Each open watch, and when the last of its output arrives.
    watches: BTreeMap<WatchId, (Ticket, Duration)>,
}

impl Simulator {
    pub fn new(seed: u64, gates_steps: bool, epoch: Duration) -> Self {
        Self {
            now: Duration::ZERO,
            inputs: VecDeque::new(),
            epoch,
            plane: ControlPlane::new(seed),
            latency: Latency::new(seed),
            in_transit: BTreeMap::new(),
            serial: 0,
            offered: gates_steps.then(BTreeMap::new),
            watches: BTreeMap::new(),
        }
    }

    /// When it next has something to do, or `deadline` if that is sooner.
    pub fn due_by(&self, deadline: Duration) -> Duration {
        let arrival = self.in_transit.first_key_value().map(|((at, ..), _)| *at);
        self.next_timer().into_iter().chain(arrival).fold(deadline, Duration::min)
    }

    fn next_timer(&self) -> Option<Duration> {
        self.plane.next_timer().map(|timer| timer.saturating_sub(self.epoch))
    }

    /// Carries out an output that is for the control plane.
    pub fn perform(&mut self, output: Output) {
        match output {
            Output::Forward(ticket, request) => {
                self.send_to_plane(Transit::Request(ticket, request))
            }
            Output::Cancel(ticket) => {
                for (watch, _) in self.watches.extract_if(.., |_, (open, _)| *open == ticket) {
                    self.plane.close_watch(watch);
                }
            }
            Output::TakeStep(id) => {
                if let Some((step, gated)) = self.offered.as_mut().and_then(|all| all.remove(&id)) {
                    self.send_to_plane(Transit::Step(step, Some(gated)));
                }
            }
            Output::Launch(_) | Output::Kill { .. } | Output::Stir => {}
        }
    }

    pub fn state(&self) -> ControlPlaneState {
        // Requests and replies are the gate's to count, which lets a controller poll for ever.
        let is_work = |transit: &Transit| {
            matches!(transit, Transit::Step(..) | Transit::ToGate(Input::WatchLine(..)))
        };
        let is_news = |input: &Input| !matches!(input, Input::Request { .. } | Input::Reply(..));
        let next_tick = self.now + TICK;
        if self.inputs.iter().any(is_news) || self.in_transit.values().any(is_work) {
            ControlPlaneState::BusyUntil(next_tick)
        } else if self.plane.is_settled() {
            ControlPlaneState::Settled
        } else {
            ControlPlaneState::BusyUntil(self.next_timer().unwrap_or_default().max(next_tick))
        }
    }

    /// Does what is due.
    pub fn run(&mut self) {
        self.plane.advance(self.epoch + self.now);
        while let Some(due) = self.in_transit.first_entry().filter(|due| due.key().0 <= self.now) {
            match due.remove() {
                Transit::Request(ticket, request) => self.serve(ticket, *request),
                Transit::Step(step, gated) => self.take_step(step, gated),
                Transit::ToGate(input) => self.inputs.push_back(input),
            }
        }
        while let Some((watch, output)) = self.plane.next_watch_output() {
            let Some((ticket, last)) = self.watches.get_mut(&watch) else { continue };
            *last = (self.now + self.latency.delay()).max(*last);
            let (ticket, at) = (*ticket, *last);
            match output {
                WatchOutput::Line(line) => self.send_to_gate(at, Input::WatchLine(ticket, line)),
                WatchOutput::End => {
                    self.watches.remove(&watch);
                    self.send_to_gate(at, Input::WatchEnded(ticket));
                }
            }
        }
        while let Some(step) = self.plane.set_step_aside(0) {
            self.offer(step);
        }
    }

    fn serve(&mut self, ticket: Ticket, request: Request) {
        let at = self.now + self.latency.delay();
        let input = match self.plane.handle(self.epoch + self.now, request) {
            Reply::Complete(response) => Input::Reply(ticket, Box::new(response)),
            Reply::Watch(watch) => {
                self.watches.insert(watch, (ticket, at));
                Input::WatchOpened(ticket)
            }
        };
        self.send_to_gate(at, input);
    }

    fn offer(&mut self, step: PendingStep) {
        self.serial += 1;
        let id = self.serial;
        match self.offered.as_mut().and_then(|offered| Some((offered, describe(id, &step)?))) {
            Some((offered, described)) => {
                self.inputs.push_back(Input::StepReady(described.clone()));
                offered.insert(id, (step, described));
            }
            None => self.send_to_plane(Transit::Step(step, None)),
        }
    }

    fn take_step(&mut self, step: PendingStep, gated: Option<Box<PlaneStep>>) {
        let step = self.plane.run_pending(self.epoch + self.now, step);
        let status = step.unmodelled().map(|status| format!("{}: {status}", step.actor));
        self.inputs.extend(status.map(Fatal::Unmodelled).map(Input::Fatal));
        self.inputs.extend(gated.map(|gated| Input::StepTaken(gated, step.to_string())));
    }

    fn send_to_plane(&mut self, transit: Transit) {
        self.serial += 1;
        let at = self.now + TICK + self.latency.delay();
        self.in_transit.insert((at, self.latency.rank(), self.serial), transit);
    }

    fn send_to_gate(&mut self, at: Duration, input: Input) {
        if at == self.now {
            return self.inputs.push_back(input);
        }
        self.serial += 1;
        self.in_transit.insert((at, 0, self.serial), Transit::ToGate(input));
    }
}

/// A step as faults address it, if they can.
fn describe(id: u64, step: &PendingStep) -> Option<Box<PlaneStep>> {
    let actor = BUILT_INS.iter().position(|name| *name == step.actor())?;
    let (group, plural) = step.resource()?;
    let (namespace, name) = (step.namespace().map(str::to_owned), step.name().map(str::to_owned));
    let route = Route::bare(Verb::Delete, Resource::new(group, plural), namespace, name);
    Some(Box::new(PlaneStep { id, actor, route }))
}
