//! Runs many pieces of work side by side, each as independent of the others as it needs to be.
//!
//! A simulated run replays exactly only if nothing around it varies. Hash keys, jitter and the
//! wall clock are taken over on its thread (`ambient`). Counters that tokio, futures and the
//! controllers keep in statics are reset by giving it a process of its own (`processes`).

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod ambient;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod processes;
mod threads;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) use self::{
    ambient::{prepare, seeded, set_clock},
    processes::in_processes,
};
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) use self::{portable::*, threads::on_threads as in_processes};
pub(crate) use threads::on_threads;

/// Whether a seed replays byte for byte on this platform.
pub(crate) const IS_EXACT: bool = cfg!(all(target_os = "linux", target_env = "gnu"));

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod portable {
    pub(crate) fn prepare() {}

    pub(crate) fn seeded<T>(_seed: u64, work: impl FnOnce() -> T) -> T {
        work()
    }

    pub(crate) fn set_clock(_now: std::time::Duration) {}
}
