//! A finished run, as plain data.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use serde::{Deserialize, Serialize};

use super::History;
use crate::{
    api::{catalog::Catalog, object::Key},
    error::Failure,
    input::Place,
    plan::Fault,
    scenario::reference::Target,
};

#[derive(Debug)]
pub(crate) struct Run {
    pub history: History,
    pub catalog: Catalog,
    /// What ended the run early, if anything did.
    pub failure: Option<Failure>,
    /// The position of the last top-level step that began.
    pub reached: usize,
    /// For each participant, whether it was running at the end.
    pub running: Vec<bool>,
    /// The actors' states at the end, by their positions among the participants.
    pub actors: BTreeMap<usize, ActorState>,
    pub faults: Vec<FaultRecord>,
    /// How many named holds and lags were still delaying something at the end.
    pub open_holds: usize,
    pub checkpoints: Vec<Checkpoint>,
    pub timings: Vec<StepTiming>,
    pub is_virtual_time: bool,
    /// How long nothing had changed when the run ended.
    pub quiet_for: Duration,
    pub teardown: Teardown,
    /// Empty unless asked for.
    pub trace: String,
}

#[derive(Debug, Default)]
pub(crate) struct ActorState {
    /// Whether the object that its `diesWith` names is missing or deleting.
    pub is_dead: bool,
    pub has_run: bool,
    /// For each object whose last reconcile failed, the error.
    pub errors: BTreeMap<Key, String>,
    /// For each object whose last reconcile stopped at an `expect`, what that expects.
    pub waits: BTreeMap<Key, String>,
}

/// A fault that was armed, and how much it matched.
#[derive(Debug)]
pub(crate) struct FaultRecord {
    pub fault: Fault<Target>,
    pub place: Place,
    /// The phase in which it was armed, and the one in which it was used up or released.
    pub phases: (Option<usize>, Option<usize>),
    /// How many requests or events it was injected into.
    pub hits: u32,
    /// How often its `until` matched.
    pub until_hits: u32,
}

/// The state of a settled cluster before a step. Only explored runs have these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    /// A digest of the surviving objects, or 0 where no other run will be compared with it.
    pub state: u64,
    /// How many named holds and lags were still delaying something.
    pub open_holds: usize,
}

/// What one top-level step cost, including the settling after it.
#[derive(Debug)]
pub(crate) struct StepTiming {
    pub line: usize,
    /// In real time, without the final quiet window.
    pub took: Duration,
    /// The range of the history's changes that it caused.
    pub changes: Range<usize>,
}

/// What was learnt while the programs and the backend were stopped.
#[derive(Debug)]
pub(crate) struct Teardown {
    /// A line for each thing that could not be cleaned up.
    pub leftovers: Vec<String>,
    pub programs: Vec<ProgramRecord>,
}

#[derive(Debug)]
pub(crate) struct ProgramRecord {
    /// The program's position among the controllers.
    pub controller: usize,
    /// The end of what it printed.
    pub output: String,
    pub peak_memory: Option<u64>,
}
