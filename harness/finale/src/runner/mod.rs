//! Plays a plan against a backend.

mod actor;
mod apply;
mod crd;
mod discover;
mod edit;
mod evidence;
mod expect;
mod faults;
mod feed;
pub(crate) mod job;
mod owed;
mod restore;
mod script;
mod settle;
mod stage;
mod steps;

use std::collections::BTreeSet;

use finale_sys::isolation;

use self::stage::Stage;
use crate::{
    backend::Backend,
    driver::{Driver, RealTime, VirtualTime, WallClock},
    error::Failure,
    history::Run,
    plan::{Plan, Step, registry::EntryPoint},
};

/// What sets one run of a plan apart from another.
#[derive(Debug, Default)]
pub(crate) struct Variation {
    pub seed: u64,
    /// Faults and releases, each to be played before the top-level step at this position.
    pub added: Vec<(usize, Step)>,
    /// Events are best effort, so after an added error or crash none is owed.
    pub may_lose_events: bool,
    /// Keeps a timeline and checkpoints.
    pub is_explored: bool,
    pub traced: bool,
}

impl Variation {
    fn needs_timeline(&self, plan: &Plan) -> bool {
        self.is_explored || plan.faults().next().is_some()
    }
}

/// Runs `work`, which plays `plan`, with seeded entropy and a virtual clock where it can have them.
pub(crate) fn isolated<T: Send>(
    plan: &Plan,
    backend: &Backend,
    seed: u64,
    work: impl FnOnce() -> T + Send,
) -> T {
    match (backend, plan.program()) {
        (Backend::Sim, None) => isolation::seeded(seed, work),
        _ => work(),
    }
}

/// Fails only if the run could not begin.
pub(crate) fn play(plan: &Plan, backend: &Backend, variation: &Variation) -> Result<Run, Failure> {
    let (driver, existing_crds): (Box<dyn Driver>, _) = match backend {
        Backend::Sim => (simulated(plan, variation), BTreeSet::new()),
        Backend::Real(real) => {
            faults::check_for_real_backend(plan)?;
            let (driver, existing_crds) = RealTime::start(real, plan)?;
            (Box::new(driver), existing_crds)
        }
    };
    let stage = Stage::new(plan, variation, driver, existing_crds);
    let failure = stage.run(script::play(&stage)).err();
    let (gate, mut driver) = (stage.gate.into_inner(), stage.driver.into_inner());
    let quiet_for = driver.now() - gate.activity.last;
    Ok(Run {
        history: gate.history,
        catalog: stage.catalog.into_inner(),
        failure,
        reached: stage.reached.get(),
        open_holds: gate.faults.open_holds(),
        faults: gate.faults.armed,
        checkpoints: stage.checkpoints.into_inner(),
        timings: stage.timings.into_inner(),
        quiet_for,
        teardown: driver.finish(),
        notes: stage.notes.into_inner(),
        trace: gate.trace.unwrap_or_default().0,
    })
}

fn simulated(plan: &Plan, variation: &Variation) -> Box<dyn Driver> {
    let (seed, gates_steps) = (variation.seed, variation.needs_timeline(plan));
    let task = |entry| match entry {
        EntryPoint::Task(task) => Some(task),
        EntryPoint::Program(_) => None,
    };
    match plan.entry_points().into_iter().map(task).collect() {
        Some(tasks) => Box::new(VirtualTime::new(seed, tasks, gates_steps)),
        None => Box::new(WallClock::new(seed, plan.entry_points(), gates_steps)),
    }
}

/// Builds the process-wide tables before any run does, so that every run finds them the same.
pub(crate) fn prepare_process() {
    isolation::prepare(finale_sim::EPOCH_SECONDS, || {
        crate::scenario::cel::prepare();
        finale_sim::prepare();
    });
}
