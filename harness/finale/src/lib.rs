#![doc = include_str!("../GUIDE.md")]
#![forbid(unsafe_code)]
// What only an optional feature uses is compiled either way. The default build reports dead code.
#![cfg_attr(
    not(all(feature = "html", feature = "junit", feature = "k3s")),
    allow(dead_code, unused_imports)
)]

mod api;
mod backend;
mod check;
mod cli;
mod driver;
mod error;
mod explore;
mod gate;
mod history;
mod input;
mod inspect;
mod plan;
mod report;
mod runner;
mod scenario;
mod secrets;
mod util;

use std::{path::Path, process::ExitCode, sync::Arc};

pub use backend::sim::Simulator;
pub use plan::registry::{Controller, Error, Settings};
pub use scenario::controller::Behavior;

/// The controllers that scenarios can `use`, and the ways to play those scenarios.
#[derive(Clone, Default)]
pub struct Harness {
    registry: plan::registry::Registry,
}

impl Harness {
    /// A harness with no controllers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Registers a controller. `configure` runs as each scenario that uses it is loaded, and its
    /// error is reported as a problem with that scenario. A name that is registered again is replaced.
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
        runner::prepare_process();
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
        runner::prepare_process();
        match cli::Invocation::through_cargo_test() {
            Some(invocation) => cli::main(&self.registry, invocation),
            None => cli::cargo_test::main(&self.registry, path.as_ref()),
        }
    }
}
