//! Starts and kills controllers in real time, each on a thread of its own.

use std::{
    collections::{BTreeMap, btree_map},
    io,
    pin::pin,
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
};

use futures::{channel::oneshot, future::select};
use tokio::{runtime::Builder, task::LocalSet};

use super::{link::Link, program::Berth};
use crate::{
    gate::{Fatal, Input, Instance},
    history::ProgramRecord,
    plan::registry::EntryPoint,
};

pub(super) struct Launcher {
    entries: Vec<EntryPoint>,
    inputs: mpsc::Sender<Input>,
    lives: BTreeMap<usize, Life>,
    berths: BTreeMap<usize, Arc<Berth>>,
}

struct Life {
    /// Dropping it ends the controller.
    kill: Option<oneshot::Sender<()>>,
    /// Only a program's. A controller that blocks its own thread must not hang the run.
    awaited: Option<JoinHandle<()>>,
}

impl Drop for Life {
    fn drop(&mut self) {
        self.kill = None;
        let _ = self.awaited.take().map(JoinHandle::join);
    }
}

impl Launcher {
    pub fn new(entries: Vec<EntryPoint>, inputs: mpsc::Sender<Input>) -> Self {
        Self { entries, inputs, lives: BTreeMap::new(), berths: BTreeMap::new() }
    }

    pub fn launch(&mut self, instance: Instance) {
        let (controller, inputs) = (instance.controller, self.inputs.clone());
        let link = Link::new(instance, move |input| drop(inputs.send(input)));
        let inputs = self.inputs.clone();
        let unstarted = move |cause: io::Error| {
            let how = format!("could not be started: {cause}");
            let _ = inputs.send(Input::Fatal(Fatal::Unstarted { controller, how }));
        };
        let (kill, killed) = oneshot::channel();
        let awaited = match self.entries[controller].clone() {
            EntryPoint::Task(task) => {
                thread::spawn(move || {
                    let life = async {
                        select(killed, pin!(link.clone().run(task))).await;
                    };
                    link.on_its_behalf(|| block_on(life)).unwrap_or_else(unstarted);
                });
                None
            }
            EntryPoint::Program(program) => {
                let berth = match self.berths.entry(controller) {
                    btree_map::Entry::Occupied(known) => Arc::clone(known.get()),
                    btree_map::Entry::Vacant(new) => match Berth::new(program) {
                        Ok(berth) => Arc::clone(new.insert(Arc::new(berth))),
                        Err(cause) => return unstarted(cause),
                    },
                };
                let life =
                    move || block_on(berth.run(link, killed)).flatten().unwrap_or_else(unstarted);
                Some(thread::spawn(life))
            }
        };
        self.lives.insert(controller, Life { kill: Some(kill), awaited });
    }

    /// Returns once a program and its children have gone.
    pub fn kill(&mut self, controller: usize) {
        self.lives.remove(&controller);
    }

    /// Kills them all.
    pub fn finish(&mut self) -> Vec<ProgramRecord> {
        self.lives.clear();
        let endings =
            std::mem::take(&mut self.berths).into_iter().map(|(controller, berth)| ProgramRecord {
                controller,
                output: berth
                    .output()
                    .unwrap_or_else(|cause| format!("(it cannot be read: {cause})")),
                peak_memory: berth.peak_memory(),
            });
        endings.collect()
    }
}

pub(super) fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    Ok(LocalSet::new().block_on(&Builder::new_current_thread().enable_all().build()?, work))
}
