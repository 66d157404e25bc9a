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
mod owed;
mod restore;
mod script;
mod settle;
mod stage;
mod steps;

use std::{collections::BTreeSet, ops::Range, time::Duration};

use serde::{Deserialize, Serialize};

use self::stage::Stage;
use crate::{
    api::catalog::Catalog,
    backend::Real,
    check::failure::Failure,
    controller::Entry,
    driver::{Driver, RealTime, Remains, VirtualTime, WallClock},
    gate::Armed,
    history::History,
    isolation,
    plan::{Kinds, Plan, Step},
};

#[derive(Clone, Debug)]
pub(crate) enum Backend {
    Sim,
    Real(Real),
}

impl Backend {
    pub fn kinds(&self) -> Kinds {
        if matches!(self, Self::Real(Real::Cluster { .. })) {
            Kinds::Discovered
        } else {
            Kinds::Declared
        }
    }
}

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

/// How things stood as a step began on a settled cluster, or as the run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    /// A digest of the surviving objects, or 0 where no other run will be compared with it.
    pub state: u64,
    /// How many holds and lags had outlasted a step.
    pub carried: usize,
}

/// What one top-level step cost, with all that followed from it.
#[derive(Debug)]
pub(crate) struct Lap {
    pub line: usize,
    /// In real time, without the quiet window that showed it to be over.
    pub took: Duration,
    /// Its part of the history's changes.
    pub changes: Range<usize>,
}

#[derive(Debug)]
pub(crate) struct Run {
    pub history: History,
    pub catalog: Catalog,
    pub failure: Option<Failure>,
    /// The position of the last top-level step that began.
    pub reached: usize,
    pub faults: Vec<Armed>,
    pub checkpoints: Vec<Checkpoint>,
    pub laps: Vec<Lap>,
    /// How many holds and lags that outlast a step were in force at the end.
    pub carried: usize,
    /// How long nothing had changed when the run ended.
    pub quiet_for: Duration,
    pub remains: Remains,
    /// What steps did that the scenario may not have meant.
    pub notes: Vec<String>,
    /// Empty unless asked for.
    pub trace: String,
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
        carried: gate.faults.carried(),
        faults: gate.faults.armed,
        checkpoints: stage.checkpoints.into_inner(),
        laps: stage.laps.into_inner(),
        quiet_for,
        remains: driver.finish(),
        notes: stage.notes.into_inner(),
        trace: gate.trace.unwrap_or_default().0,
    })
}

fn simulated(plan: &Plan, variation: &Variation) -> Box<dyn Driver> {
    let (seed, gates_steps) = (variation.seed, variation.needs_timeline(plan));
    let task = |entry| match entry {
        Entry::Task(task) => Some(task),
        Entry::Program(_) => None,
    };
    match plan.entries().into_iter().map(task).collect() {
        Some(tasks) => Box::new(VirtualTime::new(seed, tasks, gates_steps)),
        None => Box::new(WallClock::new(seed, plan.entries(), gates_steps)),
    }
}
