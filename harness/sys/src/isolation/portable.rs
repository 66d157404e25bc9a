//! Runs share the process, its entropy and its clock.

use std::time::{Duration, Instant};

pub use super::threads::on_threads as in_processes;

/// Whether a seed replays byte for byte.
pub const IS_EXACT: bool = false;

/// Does nothing, since no state is seeded.
pub fn prepare(_epoch_seconds: u64, _build_tables: impl FnOnce() + Send) {}

/// Runs `work` with the system's entropy and clock.
pub fn seeded<T: Send>(_seed: u64, work: impl FnOnce() -> T + Send) -> T {
    work()
}

/// Does nothing, since std's clock stays real.
pub fn set_clock(_now: Duration) {}

/// The real time.
pub fn stopwatch() -> Instant {
    Instant::now()
}
