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

/// The worst that befell any scenario, or else the error that kept the command from its work.
type CommandResult = Result<Option<ErrorKind>, Failure>;

pub(crate) fn main(registry: &Registry, invocation: Invocation) -> ExitCode {
    let result = match Cli::parse_from(invocation.adopt()).command {
        Command::Init { folder } => {
            init::init(&folder).map(|()| None).map_err(|it| Failure::input(it.message))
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
            Ok(None)
        }
        #[cfg(not(feature = "completions"))]
        Command::Completions { .. } => {
            Err(Failure::input(crate::util::needs_feature!("`finale completions`", "completions")))
        }
        #[cfg(feature = "completions")]
        Command::Completions { shell } => {
            let mut command = <Cli as clap::CommandFactory>::command();
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command, "finale", &mut script);
            console::emit(&String::from_utf8_lossy(&script));
            Ok(None)
        }
    };
    let status = status(result);
    interrupt::exit_status().map_or(status, ExitCode::from)
}

fn status(result: CommandResult) -> ExitCode {
    let error_kind = result.unwrap_or_else(|failure| fail(failure.error_kind, &failure.summary));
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
    let backend = backend.choose(cluster).map_err(Failure::input)?;
    if matches!(backend, Backend::Real(_)) {
        catch_signals()?;
    }
    Ok(backend)
}

fn catch_signals() -> Result<(), Failure> {
    interrupt::listen().map_err(|cause| Failure::backend(format!("cannot handle signals: {cause}")))
}
