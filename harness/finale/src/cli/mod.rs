//! The command line.

mod args;
mod bench;
pub(crate) mod cargo_test;
mod console;
mod explore;
mod init;
mod inspect;
mod invocation;
mod kubeconfig_file;
mod lint;
mod progress;
mod reports;
mod run;
mod serve;
mod server;
mod shrink;
mod suite;

use std::{num::NonZeroUsize, process::ExitCode};

pub(crate) use args::{BackendArgs, BackendName, ClusterArgs};
use clap::Parser;
use finale_sys::interrupt;
pub(crate) use invocation::Invocation;

use self::args::{Cli, Command};
use crate::{
    backend::Backend,
    error::{ErrorKind, Failure},
    plan::registry::Registry,
    scenario,
};

pub(crate) fn main(registry: &Registry, invocation: Invocation) -> ExitCode {
    let error_kind = match Cli::parse_from(invocation.adopt()).command {
        Command::Init { folder } => {
            init::init(&folder).err().and_then(|it| fail(ErrorKind::Input, it.message))
        }
        Command::Run(args) => run::run(&args, registry),
        Command::Explore(args) => explore::explore(&args, registry),
        Command::Bench(args) => bench::bench(&args, registry),
        // A signal is the normal way to end `serve`, so it does not set the exit status.
        Command::Serve { kubeconfig, backend } => {
            return status(serve::serve(&backend, &kubeconfig));
        }
        Command::Explain(object) => inspect::explain(&object),
        Command::Capture { object, full } => inspect::capture(&object, full),
        Command::Lint { scenarios, reports } => lint::lint(&scenarios, &reports, registry),
        Command::Schema => {
            console::emit_json(&scenario::json_schema());
            None
        }
        #[cfg(not(feature = "completions"))]
        Command::Completions { .. } => fail(
            ErrorKind::Input,
            crate::util::needs_feature!("`finale completions`", "completions"),
        ),
        #[cfg(feature = "completions")]
        Command::Completions { shell } => {
            let mut command = <Cli as clap::CommandFactory>::command();
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command, "finale", &mut script);
            console::emit(&String::from_utf8_lossy(&script));
            None
        }
    };
    interrupt::exit_status().map_or(status(error_kind), ExitCode::from)
}

fn status(error_kind: Option<ErrorKind>) -> ExitCode {
    ExitCode::from(error_kind.map_or(0, ErrorKind::exit_status))
}

fn jobs(given: Option<NonZeroUsize>) -> usize {
    given.or(std::thread::available_parallelism().ok()).map_or(1, usize::from)
}

/// Reports an error that belongs to no scenario.
fn fail(error_kind: ErrorKind, cause: impl std::fmt::Display) -> Option<ErrorKind> {
    console::complain(&format!("error: {cause}"));
    Some(error_kind)
}

/// Chooses the backend. For a real one, catches signals so that it can be cleaned up.
pub(crate) fn open(backend: &BackendArgs, cluster: &ClusterArgs) -> Result<Backend, Failure> {
    let backend = backend.choose(cluster).map_err(|why| Failure::new(ErrorKind::Input, why))?;
    if matches!(backend, Backend::Real(_)) {
        interrupt::listen().map_err(|cause| {
            Failure::new(ErrorKind::Backend, format!("cannot handle signals: {cause}"))
        })?;
    }
    Ok(backend)
}
