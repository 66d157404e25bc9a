//! Runs the simulator and the controllers on one thread and one virtual clock.
//!
//! Each life of a controller has a paused tokio runtime of its own, so that a crash can drop all
//! of its tasks. tokio does not tell when a runtime's next timer is due, and a clock cannot go
//! back, so the runtimes move together in strides that grow while nothing happens. With one
//! controller its timers are exact. With several, a timer may act late by an eighth of the quiet
//! time before it, and never acts early.

use std::{
    collections::BTreeMap,
    sync::{Arc, mpsc},
    time::Duration,
};

use finale_sys::isolation;

use super::{
    ControlPlaneState, Driver,
    paused::Running,
    simulator::{Simulator, TICK},
};
use crate::{
    gate::{Input, Output},
    plan::registry::Task,
};

pub(crate) struct VirtualTime {
    simulator: Simulator,
    last_input: Duration,
    tasks: Vec<Task>,
    running: BTreeMap<usize, Running>,
    from_controllers: (mpsc::Sender<Input>, mpsc::Receiver<Input>),
}

impl VirtualTime {
    pub fn new(seed: u64, tasks: Vec<Task>, gates_steps: bool) -> Self {
        Self {
            simulator: Simulator::new(seed, gates_steps, Duration::ZERO),
            last_input: Duration::ZERO,
            tasks,
            running: BTreeMap::new(),
            from_controllers: mpsc::channel(),
        }
    }

    /// How far the clock may move in one go.
    fn horizon(&self, deadline: Duration) -> Duration {
        let (now, mut horizon) = (self.now(), self.simulator.due_by(deadline));
        if self.running.len() > 1 {
            let stride = Duration::from_millis((now - self.last_input).as_millis() as u64 / 8);
            horizon = horizon.min(now + stride);
        }
        horizon.max(now + TICK)
    }

    fn run_controllers(&mut self, mut horizon: Duration) {
        let mut reached = if self.running.is_empty() { horizon } else { self.now() + TICK };
        for controller in self.running.values() {
            horizon = controller.run(reached, horizon);
            reached = horizon;
        }
        self.simulator.now = reached;
        isolation::set_clock(reached);
        self.simulator.inputs.extend(self.from_controllers.1.try_iter());
    }
}

impl Driver for VirtualTime {
    fn now(&self) -> Duration {
        self.simulator.now
    }

    fn perform(&mut self, output: Output) {
        match output {
            Output::Launch(instance) => {
                let task = Arc::clone(&self.tasks[instance.controller]);
                let running =
                    Running::new(instance, task, self.now(), self.from_controllers.0.clone());
                self.running.insert(instance.controller, running);
                self.last_input = self.now();
            }
            Output::Kill { controller } => drop(self.running.remove(&controller)),
            Output::Stir => self.last_input = self.now(),
            output => self.simulator.perform(output),
        }
    }

    fn next_input(&mut self, deadline: Duration) -> Option<Input> {
        while self.simulator.inputs.is_empty() && self.now() < deadline {
            self.run_controllers(self.horizon(deadline));
            self.simulator.run();
        }
        self.simulator.inputs.pop_front().inspect(|_| self.last_input = self.simulator.now)
    }

    fn control_plane(&self) -> ControlPlaneState {
        self.simulator.state()
    }

    fn is_virtual(&self) -> bool {
        true
    }
}
