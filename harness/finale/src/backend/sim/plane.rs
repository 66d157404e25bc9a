//! The one loop that drives the simulator: it serves requests, feeds watches and takes the
//! built-in controllers' steps. Its caller keeps the time.

use std::{collections::BTreeMap, time::Duration};

use finale_sim::{Callout, CalloutAnswer, PendingStep, Reply, WatchId, WatchOutput};

use super::{Latency, TICK};
use crate::{
    api::{
        Request,
        route::{Resource, Route},
    },
    backend::{ControlPlane, ControlPlaneState},
    gate::{BuiltInStep, Command, Input, Ticket},
    plan::BUILT_INS,
};

pub(crate) struct SimulatedPlane {
    simulator: finale_sim::ControlPlane,
    now: Duration,
    /// The simulator's own time when `now` was zero.
    epoch: Duration,
    latency: Latency,
    /// By time of arrival, then rank, then age.
    in_transit: BTreeMap<(Duration, u32, u64), Transit>,
    serial: u64,
    steps_per_round: usize,
    /// The steps that the gate has yet to let through. `None` if the gate is not asked.
    offered: Option<BTreeMap<u64, (PendingStep, Box<BuiltInStep>)>>,
    /// Each open watch, and when the last of its output arrives.
    watches: BTreeMap<WatchId, (Ticket, Duration)>,
}

enum Transit {
    Request(Ticket, Box<Request>),
    CalloutAnswer(Ticket, Box<Callout>, Box<CalloutAnswer>),
    Step(PendingStep, Option<Box<BuiltInStep>>),
    ToGate(Input),
}

impl SimulatedPlane {
    /// `seed` decides the uids and the generated names.
    pub fn new(seed: u64, latency: Latency, epoch: Duration) -> Self {
        Self {
            simulator: finale_sim::ControlPlane::new(seed),
            now: Duration::ZERO,
            epoch,
            latency,
            in_transit: BTreeMap::new(),
            serial: 0,
            steps_per_round: usize::MAX,
            offered: None,
            watches: BTreeMap::new(),
        }
    }

    /// If `is_gated`, each step of a built-in controller waits for the gate's permission.
    pub fn with_gated_steps(self, is_gated: bool) -> Self {
        Self { offered: is_gated.then(BTreeMap::new), ..self }
    }

    /// Limits the steps that one [`advance`](ControlPlane::advance) starts.
    pub fn with_steps_per_round(self, steps_per_round: usize) -> Self {
        Self { steps_per_round, ..self }
    }

    /// The first half of [`advance`](ControlPlane::advance): it feeds no watch and starts no step.
    pub fn deliver(&mut self, now: Duration, to_gate: &mut dyn FnMut(Input)) {
        self.now = now;
        self.simulator.advance(self.epoch + now);
        while let Some(due) = self.in_transit.first_entry().filter(|due| due.key().0 <= now) {
            let transit = due.remove();
            self.arrive(transit, to_gate);
        }
    }

    fn next_timer(&self) -> Option<Duration> {
        self.simulator.next_timer().map(|timer| timer.saturating_sub(self.epoch))
    }

    fn arrive(&mut self, transit: Transit, to_gate: &mut dyn FnMut(Input)) {
        let time = self.epoch + self.now;
        let (ticket, reply) = match transit {
            Transit::ToGate(input) => return to_gate(input),
            Transit::Step(step, gated) => {
                let step = self.simulator.run_pending(time, step);
                if let Some(what) = step.unmodelled() {
                    to_gate(Input::StepUnmodelled {
                        controller: step.controller,
                        what: what.into(),
                    });
                }
                return gated
                    .into_iter()
                    .for_each(|it| to_gate(Input::StepTaken(it, step.to_string())));
            }
            Transit::Request(ticket, request) => (ticket, self.simulator.handle(time, *request)),
            Transit::CalloutAnswer(ticket, callout, answer) => {
                (ticket, self.simulator.resume(time, callout, *answer))
            }
        };
        let at = self.now + self.latency.of_reply();
        let input = match reply {
            Reply::Complete(response) => Input::Reply(ticket, Box::new(response)),
            Reply::Callout(callout) => Input::Callout(ticket, callout),
            Reply::Watch(watch) => {
                self.watches.insert(watch, (ticket, at));
                Input::WatchOpened(ticket)
            }
        };
        self.send_to_gate(at, input, to_gate);
    }

    fn feed_watches(&mut self, to_gate: &mut dyn FnMut(Input)) {
        while let Some((watch, output)) = self.simulator.next_watch_output() {
            let Some((ticket, last)) = self.watches.get_mut(&watch) else { continue };
            *last = (self.now + self.latency.of_reply()).max(*last);
            let (ticket, at) = (*ticket, *last);
            let input = match output {
                WatchOutput::Line(line) => Input::WatchLine(ticket, line),
                WatchOutput::End => {
                    self.watches.remove(&watch);
                    Input::WatchEnded(ticket)
                }
            };
            self.send_to_gate(at, input, to_gate);
        }
    }

    fn start_step(&mut self, step: PendingStep, to_gate: &mut dyn FnMut(Input)) {
        self.serial += 1;
        let id = self.serial;
        match self.offered.as_mut().and_then(|offered| Some((offered, describe(id, &step)?))) {
            Some((offered, described)) => {
                to_gate(Input::StepReady(described.clone()));
                offered.insert(id, (step, described));
            }
            None => self.send_to_simulator(self.now, Transit::Step(step, None)),
        }
    }

    fn send_to_simulator(&mut self, now: Duration, transit: Transit) {
        self.serial += 1;
        let at = now + self.latency.of_request();
        self.in_transit.insert((at, self.latency.rank(), self.serial), transit);
    }

    fn send_to_gate(&mut self, at: Duration, input: Input, to_gate: &mut dyn FnMut(Input)) {
        if at == self.now {
            return to_gate(input);
        }
        self.serial += 1;
        self.in_transit.insert((at, 0, self.serial), Transit::ToGate(input));
    }
}

impl ControlPlane for SimulatedPlane {
    fn perform(&mut self, now: Duration, command: Command) {
        let transit = match command {
            Command::Forward(ticket, request) => Transit::Request(ticket, request),
            Command::AnswerCallout(ticket, callout, answer) => {
                Transit::CalloutAnswer(ticket, callout, answer)
            }
            Command::TakeStep(id) => match self.offered.as_mut().and_then(|all| all.remove(&id)) {
                Some((step, gated)) => Transit::Step(step, Some(gated)),
                None => return,
            },
            Command::CloseWatch(ticket) => {
                let closed = self.watches.extract_if(.., |_, (open, _)| *open == ticket);
                return closed.for_each(|(watch, _)| self.simulator.close_watch(watch));
            }
        };
        self.send_to_simulator(now, transit);
    }

    fn due_by(&self, deadline: Duration) -> Duration {
        let arrival = self.in_transit.first_key_value().map(|((at, ..), _)| *at);
        self.next_timer().into_iter().chain(arrival).fold(deadline, Duration::min)
    }

    fn advance(&mut self, now: Duration, to_gate: &mut dyn FnMut(Input)) {
        self.deliver(now, to_gate);
        self.feed_watches(to_gate);
        for _ in 0..self.steps_per_round {
            let Some(step) = self.simulator.set_step_aside(0) else { break };
            self.start_step(step, to_gate);
        }
    }

    fn state(&self) -> ControlPlaneState {
        // Requests and replies are not work, or a controller that polls would never let a run settle.
        let is_work = |transit: &Transit| {
            matches!(transit, Transit::Step(..) | Transit::ToGate(Input::WatchLine(..)))
        };
        let next_tick = self.now + TICK;
        if self.in_transit.values().any(is_work) {
            ControlPlaneState::BusyUntil(next_tick)
        } else if self.simulator.is_settled() {
            ControlPlaneState::Settled
        } else {
            ControlPlaneState::BusyUntil(self.next_timer().unwrap_or_default().max(next_tick))
        }
    }
}

/// A step as a fault addresses it, if one can.
fn describe(id: u64, step: &PendingStep) -> Option<Box<BuiltInStep>> {
    let controller = BUILT_INS.iter().position(|name| *name == step.controller())?;
    let (group, plural) = step.resource()?;
    let (namespace, name) = (step.namespace().map(str::to_owned), step.name().map(str::to_owned));
    let route = Route::bare(step.verb(), Resource::new(group, plural), namespace, name);
    Some(Box::new(BuiltInStep { id, controller, route }))
}
