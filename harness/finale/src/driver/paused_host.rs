//! Runs in-process controllers on the runner's thread, in virtual time.
//!
//! Each instance has a paused tokio runtime of its own, so that a crash can drop all of its tasks.
//! tokio does not tell when a runtime's next timer is due, and a clock cannot go back, so the
//! runtimes move together in strides that grow while nothing happens. With one controller its
//! timers are exact. With several, a timer may fire late by an eighth of the quiet time before it,
//! and never fires early.

use std::{
    collections::BTreeMap,
    sync::{Arc, mpsc},
    time::Duration,
};

use finale_sys::isolation;

use super::{Event, Host, Inbox, Instance, paused_runtime::PausedRuntime};
use crate::{backend::sim::TICK, plan::registry::EntryPoint};

pub(super) struct PausedHost {
    now: Duration,
    last_activity: Duration,
    entry_points: Vec<EntryPoint>,
    running: BTreeMap<usize, PausedRuntime>,
    events: mpsc::Sender<Event>,
}

impl PausedHost {
    pub fn new(entry_points: Vec<EntryPoint>, events: mpsc::Sender<Event>) -> Self {
        let now = Duration::ZERO;
        Self { now, last_activity: now, entry_points, running: BTreeMap::new(), events }
    }

    /// How far the clock may move in one go.
    fn horizon(&self, mut deadline: Duration) -> Duration {
        if self.running.len() > 1 {
            let quiet = (self.now - self.last_activity).as_millis() as u64;
            deadline = deadline.min(self.now + Duration::from_millis(quiet / 8));
        }
        deadline.max(self.now + TICK)
    }
}

impl Host for PausedHost {
    fn now(&self) -> Duration {
        self.now
    }

    fn launch(&mut self, instance: Instance) {
        let EntryPoint::Task(task) = &self.entry_points[instance.participant] else {
            unreachable!("`Clock::choose` gives a program real time")
        };
        let runtime = PausedRuntime::new(instance, Arc::clone(task), self.now, self.events.clone());
        self.running.insert(instance.participant, runtime);
        self.note_activity();
    }

    fn kill(&mut self, controller: usize) {
        self.running.remove(&controller);
    }

    fn wait(&mut self, deadline: Duration, inbox: &mut Inbox) {
        let (mut earliest, mut latest) = (self.now + TICK, self.horizon(deadline));
        // The first controller may stop early, and the others then stop at the same time.
        for controller in self.running.values() {
            latest = controller.run(earliest, latest);
            earliest = latest;
        }
        self.now = latest;
        isolation::set_clock(latest);
        inbox.collect();
    }

    fn note_activity(&mut self) {
        self.last_activity = self.now;
    }
}
