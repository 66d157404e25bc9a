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
    ambient::{prepare, seeded, set_clock, stopwatch},
    processes::in_processes,
};
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) use self::{portable::*, threads::on_threads as in_processes};
pub(crate) use threads::on_threads;

/// One piece of work, isolated as [`in_processes`] would.
pub(crate) fn in_process<T>(work: impl Fn() -> T + Sync) -> Result<T, String>
where
    T: Send + serde::Serialize + serde::de::DeserializeOwned,
{
    let mut only = Err("was not started".to_owned());
    in_processes(
        1,
        1,
        |_| work(),
        |_, result| {
            only = result;
            std::ops::ControlFlow::Continue(())
        },
    );
    only
}

/// Lets go of a simulated run's state. Where its process is about to end, freeing it is lost time.
pub(crate) fn discard<T>(state: T) {
    if IS_EXACT {
        std::mem::forget(state);
    }
}

/// Whether a seed replays byte for byte on this platform.
pub(crate) const IS_EXACT: bool = cfg!(all(target_os = "linux", target_env = "gnu"));

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod portable {
    pub(crate) fn prepare() {}

    pub(crate) fn seeded<T>(_seed: u64, work: impl FnOnce() -> T) -> T {
        work()
    }

    pub(crate) fn set_clock(_now: std::time::Duration) {}

    pub(crate) fn stopwatch() -> std::time::Instant {
        std::time::Instant::now()
    }
}
