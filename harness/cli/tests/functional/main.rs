//! Runs the real binary on the simulator, in throwaway folders.

mod actors;
mod bench;
mod checks;
mod compatibility;
mod explore;
mod exported;
mod failures;
mod faults;
mod habits;
mod identity;
mod input;
mod inspect;
mod layers;
mod limits;
mod manual;
mod programs;
mod properties;
mod reports;
mod secrets;
mod serve;
#[cfg(unix)]
mod serving;
mod snapshots;
mod steps;
mod support;
