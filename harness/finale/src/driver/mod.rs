//! Drivers connect the gate to a control plane, to the controllers and to a clock.

mod keeper;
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

use crate::gate::{Input, Output};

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
    fn finish(&mut self) -> Remains {
        Remains::default()
    }
}

#[derive(Debug, Default)]
pub(crate) struct Remains {
    /// A line for each thing that could not be cleaned up.
    pub leftovers: Vec<String>,
    pub programs: Vec<Ending>,
}

/// What is known of a program once the run is over.
#[derive(Debug)]
pub(crate) struct Ending {
    /// Its position among the controllers.
    pub controller: usize,
    /// The end of what it printed.
    pub output: String,
    pub peak_memory: Option<u64>,
}

/// Whether the control plane's own controllers have work left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ControlPlaneState {
    Settled,
    BusyUntil(Duration),
    /// A real one does not say, so it has to be inferred.
    Unknown,
}
