//! Runs the real binary on the simulator, in throwaway folders.

mod actors;
mod checks;
mod explore;
mod failures;
mod faults;
mod input;
mod serve;
mod snapshots;
mod steps;
mod support;
