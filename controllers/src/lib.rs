//! Five Kubernetes finalizer controllers on kube-runtime.
//!
//! Each module has a `Config` and a `run` function. `run` works until its future is dropped, spawns
//! no task, and takes all its timers from tokio's clock.
//!
//! ```no_run
//! use finale_controllers::reference_protection;
//!
//! # async fn example(client: kube::Client) {
//! reference_protection::run(client, reference_protection::Config::default()).await;
//! # }
//! ```

pub mod app_release;
pub mod constraint_cleanup;
pub mod finalizer_sweep;
pub mod module_removal;
pub mod reference_protection;

mod cache;
mod collection;
mod discovery;
mod error;
mod events;
mod finalizer;
mod kinds;
mod object;
mod progress;
mod queue;
#[cfg(test)]
mod testing;
mod timers;

pub use progress::{Action, CacheState, Progress, with_progress};
pub use timers::Timers;

/// Which of a controller's two behaviours runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Behavior {
    /// The upstream outcome in ordinary cases, with every race closed that the API can close.
    #[default]
    Hardened,
    /// The upstream controller's requests, reads, workers and triggers, races included.
    Original,
}

impl Behavior {
    /// How many passes may run at once, given the upstream controller's count.
    fn workers(self, upstream: u16) -> u16 {
        match self {
            // kube-runtime polls every running pass on each wake-up, so more is slower.
            Self::Hardened => 32,
            Self::Original => upstream,
        }
    }
}
