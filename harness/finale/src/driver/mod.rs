//! Drivers connect the gate to a control plane, to the controllers and to a clock.

mod latency;
mod link;
mod paused;
mod real_time;
mod virtual_time;

use std::time::Duration;

pub(crate) use real_time::RealTime;
pub(crate) use virtual_time::VirtualTime;

use crate::gate::{Input, Output};

pub(crate) trait Driver {
    /// The time since the run began.
    fn now(&self) -> Duration;

    fn perform(&mut self, output: Output);

    /// Lets time pass until something happens. Returns `None` at `deadline`, or sooner.
    fn next_input(&mut self, deadline: Duration) -> Option<Input>;

    fn control_plane(&self) -> ControlPlaneState;

    /// Asks for the garbage collector to learn of new CRDs soon.
    fn refresh_collector(&mut self) {}

    /// Ends the run. Returns a line for each thing that could not be cleaned up.
    fn finish(&mut self) -> Vec<String> {
        Vec::new()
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
