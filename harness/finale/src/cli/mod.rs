//! The command line.

mod args;
mod console;
mod explore;
mod run;
mod serve;

use std::{num::NonZeroUsize, path::PathBuf, process::ExitCode};

pub(crate) use args::{BackendArgs, BackendName, ClusterArgs};
use clap::Parser;

use self::args::{Cli, Command};
use crate::{
    check::failure::Fault,
    controller::Registry,
    interrupt,
    plan::{Kinds, Plan},
    scenario::{self, find},
};

pub(crate) fn main(registry: &Registry) -> ExitCode {
    let fault = match Cli::parse().command {
        Command::Run(args) => run::run(&args, registry),
        Command::Explore(args) => explore::explore(&args, registry),
        // A signal is how it is meant to end.
        Command::Serve { kubeconfig, backend } => {
            return status(serve::serve(&backend, &kubeconfig));
        }
        Command::Lint { paths } => lint(&paths, registry),
        Command::Schema => {
            console::print(&format!("{:#}", scenario::json_schema()));
            None
        }
    };
    interrupt::exit_status().map_or(status(fault), ExitCode::from)
}

fn status(fault: Option<Fault>) -> ExitCode {
    ExitCode::from(fault.map_or(0, |fault| fault as u8))
}

fn jobs(given: Option<NonZeroUsize>) -> usize {
    given.or(std::thread::available_parallelism().ok()).map_or(1, usize::from)
}

/// Reports an error that belongs to no scenario.
fn fail(fault: Fault, cause: impl std::fmt::Display) -> Option<Fault> {
    console::complain(&format!("error: {cause}"));
    Some(fault)
}

fn lint(paths: &[PathBuf], registry: &Registry) -> Option<Fault> {
    let (plans, invalid) = load(paths, registry, Kinds::Declared);
    console::print(&format!("{} valid, {invalid} invalid", plans.len()));
    (invalid > 0).then_some(Fault::Input)
}

/// Returns the valid scenarios, and how many others it has reported.
fn load(paths: &[PathBuf], registry: &Registry, kinds: Kinds) -> (Vec<Plan>, usize) {
    let (mut plans, mut invalid) = (Vec::new(), 0);
    for source in find::scenarios(paths) {
        match source.and_then(|source| Plan::load(&source, registry, kinds)) {
            Ok(plan) => plans.push(plan),
            Err(problem) => {
                console::complain(&format!("{problem}\n"));
                invalid += 1;
            }
        }
    }
    (plans, invalid)
}
