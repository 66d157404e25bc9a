//! Each run has its own process, entropy and clock.

mod ambient;
mod processes;
mod thread_count;

pub use self::{
    ambient::{prepare, seeded, set_clock, stopwatch},
    processes::in_processes,
};

/// Whether a seed replays byte for byte.
pub const IS_EXACT: bool = true;
