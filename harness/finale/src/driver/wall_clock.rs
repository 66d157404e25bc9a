//! Runs the simulator in real time, which is the only time that a program knows.

use std::{
    sync::mpsc,
    time::{Duration, Instant},
};

use super::{ControlPlaneState, Driver, LONGEST_WAIT, launcher::Launcher, simulator::Simulator};
use crate::{
    backend::sim::simulator_time,
    gate::{Input, Output},
    history::Teardown,
    plan::registry::EntryPoint,
};

pub(crate) struct WallClock {
    began: Instant,
    simulator: Simulator,
    launcher: Launcher,
    from_controllers: mpsc::Receiver<Input>,
}

impl WallClock {
    pub fn new(seed: u64, entries: Vec<EntryPoint>, gates_steps: bool) -> Self {
        let (inputs, from_controllers) = mpsc::channel();
        Self {
            began: Instant::now(),
            simulator: Simulator::new(seed, gates_steps, simulator_time()),
            launcher: Launcher::new(entries, inputs),
            from_controllers,
        }
    }
}

impl Driver for WallClock {
    /// It stands still between inputs, as the simulator's own does.
    fn now(&self) -> Duration {
        self.simulator.now
    }

    fn perform(&mut self, output: Output) {
        match output {
            Output::Launch(instance) => self.launcher.launch(instance),
            Output::Kill { controller } => self.launcher.kill(controller),
            output => self.simulator.perform(output),
        }
    }

    fn next_input(&mut self, deadline: Duration) -> Option<Input> {
        if self.simulator.inputs.is_empty() {
            let wait = self.simulator.due_by(deadline).saturating_sub(self.began.elapsed());
            let first = self.from_controllers.recv_timeout(wait.min(LONGEST_WAIT));
            self.simulator.inputs.extend(first.into_iter().chain(self.from_controllers.try_iter()));
            self.simulator.now = self.began.elapsed();
            self.simulator.run();
        }
        self.simulator.inputs.pop_front()
    }

    fn control_plane(&self) -> ControlPlaneState {
        self.simulator.state()
    }

    fn finish(&mut self) -> Teardown {
        Teardown { programs: self.launcher.finish(), leftovers: Vec::new() }
    }
}
