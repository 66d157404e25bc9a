//! Runs the real binary on the simulator, in throwaway folders.

mod actors;
mod checks;
mod explore;
mod exported;
mod failures;
mod faults;
mod identity;
mod input;
mod inspect;
mod programs;
mod serve;
#[cfg(unix)]
mod serving;
mod snapshots;
mod steps;
mod support;
