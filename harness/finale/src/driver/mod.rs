//! Joins the three things that a run needs from outside: a clock, a control plane, and a host
//! for the controllers under test.

mod clock;
mod event;
mod link;
mod paused_host;
mod paused_runtime;
mod program;
mod thread_host;

use std::time::Duration;

pub(crate) use self::{
    clock::Clock,
    event::{Event, Instance},
};
use self::{event::Inbox, paused_host::PausedHost, thread_host::ThreadHost};
use crate::{
    backend::{
        Backend, ControlPlane, ControlPlaneState, Preexisting, RemotePlane,
        sim::{self, Latency, SimulatedPlane, TICK},
    },
    error::Failure,
    gate::Command,
    history::{ProgramRecord, Teardown},
    plan::Plan,
};

pub(crate) struct Driver {
    clock: Clock,
    // Dropped in this order, so that no program outlives its server.
    host: Box<dyn Host>,
    control_plane: Box<dyn ControlPlane>,
    inbox: Inbox,
}

/// Runs the controllers under test, and lets time pass for them.
trait Host {
    /// The time since the run began.
    fn now(&self) -> Duration;

    fn launch(&mut self, instance: Instance);

    /// Returns once the controller, and any process that it started, has gone.
    fn kill(&mut self, controller: usize);

    /// Lets time pass until `deadline`, or until an event comes. It may return sooner.
    fn wait(&mut self, deadline: Duration, inbox: &mut Inbox);

    /// Says that the controllers have just been given something to react to.
    fn note_activity(&mut self) {}

    /// Kills the programs, and returns a record of each.
    fn finish(&mut self) -> Vec<ProgramRecord> {
        Vec::new()
    }
}

impl Driver {
    /// `gates_steps` makes the simulator's own controllers ask the gate before each step.
    pub fn start(
        backend: &Backend,
        plan: &Plan,
        seed: u64,
        gates_steps: bool,
    ) -> Result<(Self, Preexisting), Failure> {
        let (clock, inbox) = (Clock::choose(backend, plan), Inbox::default());
        let (control_plane, preexisting): (Box<dyn ControlPlane>, _) = match backend {
            Backend::Sim => {
                let epoch = if clock.is_virtual() { Duration::ZERO } else { sim::current_epoch() };
                let plane = SimulatedPlane::new(seed, Latency::seeded(seed), epoch);
                (Box::new(plane.with_gated_steps(gates_steps)), Preexisting::default())
            }
            Backend::Real(real) => {
                let events = inbox.sender();
                let to_gate = move |input| drop(events.send(Event::ControlPlane(input)));
                let (plane, preexisting) = RemotePlane::start(real, plan, to_gate)?;
                (Box::new(plane), preexisting)
            }
        };
        Ok((Self::new(clock, control_plane, plan, inbox), preexisting))
    }

    /// A driver in virtual time, for a test that brings its own control plane.
    #[cfg(test)]
    pub fn with_control_plane(control_plane: impl ControlPlane + 'static, plan: &Plan) -> Self {
        Self::new(Clock::Virtual, Box::new(control_plane), plan, Inbox::default())
    }

    fn new(clock: Clock, control_plane: Box<dyn ControlPlane>, plan: &Plan, inbox: Inbox) -> Self {
        let host: Box<dyn Host> = match clock {
            Clock::Virtual => Box::new(PausedHost::new(plan.entry_points(), inbox.sender())),
            Clock::Real => Box::new(ThreadHost::new(plan.entry_points(), inbox.sender())),
        };
        Self { clock, host, control_plane, inbox }
    }

    pub fn clock(&self) -> Clock {
        self.clock
    }

    /// The time since the run began.
    pub fn now(&self) -> Duration {
        self.host.now()
    }

    pub fn perform(&mut self, command: Command) {
        self.control_plane.perform(self.host.now(), command);
    }

    pub fn launch(&mut self, instance: Instance) {
        self.host.launch(instance);
    }

    pub fn kill(&mut self, controller: usize) {
        self.host.kill(controller);
    }

    /// Says that the participants were given something by other means than an [`Event`].
    pub fn note_activity(&mut self) {
        self.host.note_activity();
    }

    /// Lets time pass until something happens. Returns `None` at `deadline`, and in real time
    /// also sooner, so that the caller can look for an interrupt.
    pub fn next_event(&mut self, deadline: Duration) -> Option<Event> {
        match self.clock {
            Clock::Virtual => {
                while self.inbox.is_empty() && self.now() < deadline {
                    self.wait(deadline);
                }
            }
            Clock::Real if self.inbox.is_empty() => self.wait(deadline),
            Clock::Real => {}
        }
        self.inbox.pop().inspect(|_| self.host.note_activity())
    }

    fn wait(&mut self, deadline: Duration) {
        self.host.wait(self.control_plane.due_by(deadline), &mut self.inbox);
        let to_gate = &mut |input| self.inbox.push(Event::ControlPlane(input));
        self.control_plane.advance(self.host.now(), to_gate);
    }

    pub fn control_plane_state(&self) -> ControlPlaneState {
        match self.control_plane.state() {
            ControlPlaneState::Unknown => ControlPlaneState::Unknown,
            _ if self.inbox.has_news() => ControlPlaneState::BusyUntil(self.now() + TICK),
            state => state,
        }
    }

    pub fn refresh_collector(&mut self) {
        self.control_plane.refresh_collector();
    }

    pub fn finish(mut self) -> Teardown {
        let programs = self.host.finish();
        Teardown { programs, leftovers: self.control_plane.stop() }
    }
}
