//! The interface between the gate and a control plane, whether simulated or real.

use std::time::Duration;

use crate::gate::{Command, Input};

/// Times are counted from the start of the run.
pub(crate) trait ControlPlane {
    fn perform(&mut self, now: Duration, command: Command);

    /// When [`advance`](Self::advance) will next have work, or `deadline` if that is sooner.
    fn due_by(&self, deadline: Duration) -> Duration {
        deadline
    }

    /// Does the work that is due, and passes on what has reached the gate. A real control plane
    /// needs no such call: it sends its inputs from its own thread.
    fn advance(&mut self, _now: Duration, _to_gate: &mut dyn FnMut(Input)) {}

    fn state(&self) -> ControlPlaneState;

    /// Asks the garbage collector to look for new CRDs soon.
    fn refresh_collector(&mut self) {}

    /// Shuts down, and returns a line for each thing that could not be cleaned up.
    fn stop(&mut self) -> Vec<String> {
        Vec::new()
    }
}

/// Whether the control plane's own controllers have work left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ControlPlaneState {
    Settled,
    BusyUntil(Duration),
    /// A real control plane does not say, so the runner infers it from the objects.
    Unknown,
}
