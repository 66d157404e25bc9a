//! The simulator as a backend.

mod handle;
mod latency;
mod live;
mod plane;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use self::handle::Simulator;
pub(crate) use self::{
    latency::{Latency, TICK},
    live::LiveSim,
    plane::SimulatedPlane,
};

/// The epoch to give the simulator for its timestamps to be today's.
pub(crate) fn current_epoch() -> Duration {
    let origin = UNIX_EPOCH + Duration::from_secs(finale_sim::EPOCH_SECONDS);
    SystemTime::now().duration_since(origin).unwrap_or_default()
}
