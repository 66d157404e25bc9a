//! Finale's use of the operating system: forks, signals, and the clock and entropy of a simulated run.
//!
//! This crate is a part of `finale`, which pins its version, and has no public API of its own.

#![doc(hidden)]

pub mod interrupt;
pub mod isolation;
pub mod memory;
pub mod reaper;
