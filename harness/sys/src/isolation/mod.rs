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

pub use threads::on_threads;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use self::ambient::prepare;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use self::ambient::seeded;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use self::ambient::set_clock;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use self::ambient::stopwatch;
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub use self::portable::*;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use self::processes::in_processes;
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub use self::threads::on_threads as in_processes;

/// One piece of work, isolated as [`in_processes`] would.
pub fn in_process<T>(work: impl Fn() -> T + Sync) -> Result<T, String>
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
pub fn discard<T>(state: T) {
    if IS_EXACT {
        std::mem::forget(state);
    }
}

/// Whether a seed replays byte for byte on this platform.
pub const IS_EXACT: bool = cfg!(all(target_os = "linux", target_env = "gnu"));

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod portable {
    pub fn prepare(_epoch_seconds: u64, _build_tables: impl FnOnce()) {}

    pub fn seeded<T>(_seed: u64, work: impl FnOnce() -> T) -> T {
        work()
    }

    pub fn set_clock(_now: std::time::Duration) {}

    pub fn stopwatch() -> std::time::Instant {
        std::time::Instant::now()
    }
}
