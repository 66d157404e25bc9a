//! Scenario tests for how Kubernetes controllers delete things.
//!
//! Register your controllers with a [`Harness`], then hand it the command line or a test target:
//!
//! ```no_run
//! use finale::{Controller, Harness};
//!
//! async fn run_operator(client: kube::Client) { /* your controller's main loop */ }
//!
//! fn main() -> std::process::ExitCode {
//!     Harness::new().controller("my-operator", |_| Ok(Controller::new(run_operator))).main()
//! }
//! ```

mod api;
mod backend;
mod bench;
mod cargo_test;
mod cel;
mod check;
mod cli;
mod controller;
mod digest;
mod driver;
mod explore;
mod gate;
mod history;
mod inspect;
mod interrupt;
mod isolation;
mod memory;
mod panics;
mod plan;
mod play;
mod report;
mod results;
mod scenario;
mod serve;
mod simulator;
mod snapshot_file;
mod spelling;
mod verdict;

use std::{path::Path, process::ExitCode, sync::Arc};

pub use controller::{Behavior, Controller, Error, Settings};
pub use simulator::Simulator;

/// The controllers that scenarios can `use`, and the ways to play those scenarios.
#[derive(Clone, Default)]
pub struct Harness {
    registry: controller::Registry,
}

impl Harness {
    /// A harness with no controllers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Registers a controller. `configure` runs as each scenario that uses it is loaded, and its
    /// error is reported as a problem with that scenario.
    #[must_use]
    pub fn controller(
        mut self,
        name: &str,
        configure: impl Fn(&Settings<'_>) -> Result<Controller, Error> + Send + Sync + 'static,
    ) -> Self {
        self.registry.insert(name.to_owned(), Arc::new(configure));
        self
    }

    /// Runs the `finale` command line.
    ///
    /// Call it from a plain `main`, before any thread or runtime is started: each simulated run
    /// gets a fork of this process.
    pub fn main(&self) -> ExitCode {
        isolation::prepare();
        cli::main(&self.registry, cli::Invocation::direct())
    }

    /// Runs each scenario under `path` as a test. Call it from a test target with `harness = false`.
    ///
    /// `FINALE_BACKEND`, `FINALE_IMAGE` and `FINALE_CONTEXT` choose the backend. As with
    /// [`Harness::main`], no thread may have been started.
    ///
    /// The word `finale` gives the target the whole command line, as in
    /// `cargo test --test scenarios -- finale explore scenarios`.
    pub fn test(&self, path: impl AsRef<Path>) -> ExitCode {
        isolation::prepare();
        match cli::Invocation::through_cargo_test() {
            Some(invocation) => cli::main(&self.registry, invocation),
            None => cargo_test::main(&self.registry, path.as_ref()),
        }
    }
}
