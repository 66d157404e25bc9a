//! Drivers connect the gate to a control plane, to the controllers and to a clock.

mod latency;
mod launcher;
mod link;
mod paused;
mod program;
mod real_time;
mod simulator;
mod virtual_time;
mod wall_clock;

use std::time::Duration;

pub(crate) use real_time::RealTime;
pub(crate) use virtual_time::VirtualTime;
pub(crate) use wall_clock::WallClock;

use crate::{
    gate::{Input, Output},
    history::Teardown,
};

/// In real time, how often the caller gets to look for an interrupt.
const LONGEST_WAIT: Duration = Duration::from_millis(100);

pub(crate) trait Driver {
    /// The time since the run began.
    fn now(&self) -> Duration;

    fn perform(&mut self, output: Output);

    /// Lets time pass until something happens. Returns `None` at `deadline`, or sooner.
    fn next_input(&mut self, deadline: Duration) -> Option<Input>;

    fn control_plane(&self) -> ControlPlaneState;

    /// Whether waiting is free.
    fn is_virtual(&self) -> bool {
        false
    }

    /// Asks for the garbage collector to learn of new CRDs soon.
    fn refresh_collector(&mut self) {}

    /// Ends the run.
    fn finish(&mut self) -> Teardown {
        Teardown::default()
    }
}

/// Whether the control plane's own controllers have work left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ControlPlaneState {
    Settled,
    BusyUntil(Duration),
    /// A real one does not say, so it has to be inferred.
    Unknown,
}
