//! Runs the real binary on the simulator, in throwaway folders.

mod failures;
mod input;
mod serve;
mod snapshots;
mod steps;
mod support;
