//! Runs controllers in real time, each on a thread of its own.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    io,
    pin::pin,
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use futures::{channel::oneshot, future::select};

use super::{Event, Host, Inbox, Instance, link::Link, program::Launcher};
use crate::{
    history::ProgramRecord,
    plan::{Program, registry::EntryPoint},
    util::runtime::block_on,
};

/// How often the runner gets to look for an interrupt.
const MAX_WAIT: Duration = Duration::from_millis(100);

pub(super) struct ThreadHost {
    began: Instant,
    entry_points: Vec<EntryPoint>,
    events: mpsc::Sender<Event>,
    running: BTreeMap<usize, Running>,
    launchers: BTreeMap<usize, Arc<Launcher>>,
}

/// Dropping it kills the controller.
struct Running {
    kill: Option<oneshot::Sender<()>>,
    /// Only a program's thread is joined. A controller that blocks its own must not hang the run.
    program_thread: Option<JoinHandle<()>>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill = None;
        let _ = self.program_thread.take().map(JoinHandle::join);
    }
}

impl ThreadHost {
    pub fn new(entry_points: Vec<EntryPoint>, events: mpsc::Sender<Event>) -> Self {
        let (running, launchers) = Default::default();
        Self { began: Instant::now(), entry_points, events, running, launchers }
    }

    fn launcher(&mut self, controller: usize, program: Arc<Program>) -> io::Result<Arc<Launcher>> {
        Ok(Arc::clone(match self.launchers.entry(controller) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Arc::new(Launcher::new(program)?)),
        }))
    }
}

impl Host for ThreadHost {
    fn now(&self) -> Duration {
        self.began.elapsed()
    }

    fn launch(&mut self, instance: Instance) {
        let (controller, events) = (instance.participant, self.events.clone());
        let link = Link::new(instance, move |event| drop(events.send(event)));
        let (kill, killed) = oneshot::channel();
        let program_thread = match self.entry_points[controller].clone() {
            EntryPoint::Task(task) => {
                thread::spawn(move || {
                    let run = async { drop(select(killed, pin!(link.clone().run(task))).await) };
                    let outcome = link.reporting_panics(|| block_on(run));
                    outcome.unwrap_or_else(|cause| link.report_launch_failure(cause));
                });
                None
            }
            EntryPoint::Program(program) => {
                let launcher = self.launcher(controller, program);
                Some(thread::spawn(move || {
                    let outcome = launcher.and_then(|it| block_on(it.run(link.clone(), killed))?);
                    outcome.unwrap_or_else(|cause| link.report_launch_failure(cause));
                }))
            }
        };
        self.running.insert(controller, Running { kill: Some(kill), program_thread });
    }

    fn kill(&mut self, controller: usize) {
        self.running.remove(&controller);
    }

    fn wait(&mut self, deadline: Duration, inbox: &mut Inbox) {
        inbox.wait(deadline.saturating_sub(self.now()).min(MAX_WAIT));
    }

    fn finish(&mut self) -> Vec<ProgramRecord> {
        self.running.clear();
        let record = |(controller, launcher): (usize, Arc<Launcher>)| ProgramRecord {
            controller,
            output: launcher.output().unwrap_or_else(|why| format!("(it cannot be read: {why})")),
            peak_memory: launcher.peak_memory(),
        };
        std::mem::take(&mut self.launchers).into_iter().map(record).collect()
    }
}
