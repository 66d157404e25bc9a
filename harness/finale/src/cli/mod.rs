//! The command line.

mod args;
mod bench;
mod console;
mod explore;
mod init;
mod inspect;
mod invocation;
mod lint;
mod reports;
mod run;
mod serve;
mod shrink;
mod suite;

use std::{num::NonZeroUsize, process::ExitCode};

pub(crate) use args::{BackendArgs, BackendName, ClusterArgs};
use clap::{CommandFactory, Parser};
pub(crate) use invocation::Invocation;

use self::args::{Cli, Command};
use crate::{check::failure::Fault, controller::Registry, interrupt, play::Backend, scenario};

pub(crate) fn main(registry: &Registry, invocation: Invocation) -> ExitCode {
    let fault = match Cli::parse_from(invocation.adopt()).command {
        Command::Init { folder } => {
            init::init(&folder).err().and_then(|it| fail(Fault::Input, it.message))
        }
        Command::Run(args) => run::run(&args, registry),
        Command::Explore(args) => explore::explore(&args, registry),
        Command::Bench(args) => bench::bench(&args, registry),
        // A signal is how it is meant to end.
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
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "finale", &mut script);
            console::emit(&String::from_utf8_lossy(&script));
            None
        }
    };
    interrupt::exit_status().map_or(status(fault), ExitCode::from)
}

fn status(fault: Option<Fault>) -> ExitCode {
    ExitCode::from(fault.map_or(0, Fault::exit_status))
}

fn jobs(given: Option<NonZeroUsize>) -> usize {
    given.or(std::thread::available_parallelism().ok()).map_or(1, usize::from)
}

/// Reports an error that belongs to no scenario.
fn fail(fault: Fault, cause: impl std::fmt::Display) -> Option<Fault> {
    console::complain(&format!("error: {cause}"));
    Some(fault)
}

/// Chooses the backend, and sees to it that a signal leaves nothing of it behind.
pub(crate) fn open(
    backend: &BackendArgs,
    cluster: &ClusterArgs,
) -> Result<Backend, (Fault, String)> {
    let backend = backend.choose(cluster).map_err(|why| (Fault::Input, why.to_owned()))?;
    if matches!(backend, Backend::Real(_)) {
        interrupt::listen()
            .map_err(|cause| (Fault::Backend, format!("cannot handle signals: {cause}")))?;
    }
    Ok(backend)
}
