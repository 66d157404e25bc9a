//! Finale's use of the operating system: forks, signals, and a simulated run's clock and entropy.
//!
//! All of Finale's unsafe code is here, behind safe functions. The crate is an internal part of
//! `finale`, which pins its version, and it has no stable API.

#![doc(hidden)]

pub mod interrupt;
pub mod isolation;
pub mod memory;
pub mod reaper;
