//! Runs pieces of work in parallel, isolated from each other.
//!
//! A simulated run replays exactly only if nothing around it varies. On Linux with glibc, its thread
//! gets seeded entropy and a virtual clock, and it gets a process of its own, which resets the
//! counters that tokio, futures and the controllers keep in statics. Elsewhere, and with the
//! `portable` feature, runs are plain threads.

#[cfg_attr(
    all(target_os = "linux", target_env = "gnu", not(feature = "portable")),
    path = "linux/mod.rs"
)]
#[cfg_attr(
    not(all(target_os = "linux", target_env = "gnu", not(feature = "portable"))),
    path = "portable.rs"
)]
mod platform;
mod threads;

use std::{io, ops::ControlFlow, process::ExitStatus};

use serde::{Serialize, de::DeserializeOwned};

pub use self::{
    platform::{IS_EXACT, in_processes, prepare, seeded, set_clock, stopwatch},
    threads::on_threads,
};

/// Why a piece of work has no result. The text follows a subject such as "the run".
#[derive(Debug, thiserror::Error)]
pub enum ProcessError {
    /// The work never began, so this says nothing about it.
    #[error("could not be started: {0}")]
    Fork(#[from] ForkError),
    /// The work ended its process, for example by aborting or by overflowing its stack.
    #[error("ended without a verdict ({0})")]
    Ended(ExitStatus),
    /// As [`Self::Ended`], but the exit status is unknown.
    #[error("could not be waited for: {0}")]
    Wait(#[source] io::Error),
}

/// Why this process cannot be forked.
#[derive(Debug, thiserror::Error)]
pub enum ForkError {
    /// The child would inherit any lock that one of these named threads holds.
    #[error(
        "the simulator forks for each run, which is unsafe while other threads are running ({}).\n\
         Call `Harness::main` or `Harness::test` from a plain `fn main`, without `#[tokio::main]`, \
         and start no thread before it or while configuring a controller.\n\
         A test target needs `harness = false`.",
        .0.join(", ")
    )]
    OtherThreads(Vec<String>),
    /// `/proc` is not readable.
    #[error("cannot count this process's threads in /proc: {0}")]
    CountThreads(#[source] io::Error),
    /// The system is out of processes, memory or file descriptors.
    #[error("cannot fork: {0}")]
    System(#[from] io::Error),
}

/// Runs one piece of work as [`in_processes`] does.
pub fn in_process<T>(work: impl Fn() -> T + Sync) -> Result<T, ProcessError>
where
    T: Send + Serialize + DeserializeOwned,
{
    let mut only = None;
    let keep = |_, result| {
        only = Some(result);
        ControlFlow::Continue(())
    };
    in_processes(1, 1, |_| work(), keep);
    only.expect("`done` is called for each piece of work")
}

/// Drops a simulated run's state, or leaks it if the run's process is about to exit, which is faster.
pub fn discard<T>(state: T) {
    if IS_EXACT {
        std::mem::forget(state);
    }
}
