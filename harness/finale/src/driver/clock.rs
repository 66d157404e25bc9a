//! Chooses between virtual and real time. No other code makes that choice.

use finale_sys::isolation;

use crate::{backend::Backend, plan::Plan};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clock {
    /// Time jumps whenever everything waits, so waiting is free and a seed decides the whole run.
    Virtual,
    Real,
}

impl Clock {
    /// A real server and a program both read the system's clock, so either forces real time.
    pub fn choose(backend: &Backend, plan: &Plan) -> Self {
        match (backend, plan.program()) {
            (Backend::Sim, None) => Self::Virtual,
            _ => Self::Real,
        }
    }

    pub fn is_virtual(self) -> bool {
        self == Self::Virtual
    }

    /// Runs `work`, which plays a run. In virtual time its randomness comes from `seed`, and the
    /// system's clock shows it the run's time.
    pub fn enter<T: Send>(self, seed: u64, work: impl FnOnce() -> T + Send) -> T {
        match self {
            Self::Virtual => isolation::seeded(seed, work),
            Self::Real => work(),
        }
    }
}
