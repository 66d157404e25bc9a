//! A finished run, as plain data.

use std::{ops::Range, time::Duration};

use serde::{Deserialize, Serialize};

use super::History;
use crate::{api::catalog::Catalog, error::Failure, gate::ArmedFault};

/// How things stood as a step began on a settled cluster, or as the run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    /// A digest of the surviving objects, or 0 where no other run will be compared with it.
    pub state: u64,
    /// How many holds and lags had outlasted a step.
    pub open_holds: usize,
}

/// What one top-level step cost, with all that followed from it.
#[derive(Debug)]
pub(crate) struct StepTiming {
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
    pub faults: Vec<ArmedFault>,
    pub checkpoints: Vec<Checkpoint>,
    pub timings: Vec<StepTiming>,
    /// How many holds and lags that outlast a step were in force at the end.
    pub open_holds: usize,
    /// How long nothing had changed when the run ended.
    pub quiet_for: Duration,
    pub teardown: Teardown,
    /// What steps did that the scenario may not have meant.
    pub notes: Vec<String>,
    /// Empty unless asked for.
    pub trace: String,
}

#[derive(Debug, Default)]
pub(crate) struct Teardown {
    /// A line for each thing that could not be cleaned up.
    pub leftovers: Vec<String>,
    pub programs: Vec<ProgramRecord>,
}

/// What is known of a program once the run is over.
#[derive(Debug)]
pub(crate) struct ProgramRecord {
    /// Its position among the controllers.
    pub controller: usize,
    /// The end of what it printed.
    pub output: String,
    pub peak_memory: Option<u64>,
}
