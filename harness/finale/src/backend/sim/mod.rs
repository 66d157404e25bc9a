//! The simulator as a backend.

mod handle;
mod live;

pub use self::handle::Simulator;
pub(crate) use self::live::{LiveSim, simulator_time};
