//! The command line.

mod args;
mod console;
mod explore;
mod inspect;
mod invocation;
mod run;
mod serve;

use std::{num::NonZeroUsize, process::ExitCode};

pub(crate) use args::{BackendArgs, BackendName, ClusterArgs};
use clap::Parser;

pub(crate) use invocation::Invocation;

use self::args::{Cli, Command, Scenarios};
use crate::{
    check::failure::Fault,
    controller::Registry,
    interrupt,
    plan::{Kinds, Plan},
    scenario::{self, find},
};

pub(crate) fn main(registry: &Registry, invocation: Invocation) -> ExitCode {
    let fault = match Cli::parse_from(invocation.adopt()).command {
        Command::Run(args) => run::run(&args, registry),
        Command::Explore(args) => explore::explore(&args, registry),
        // A signal is how it is meant to end.
        Command::Serve { kubeconfig, backend } => {
            return status(serve::serve(&backend, &kubeconfig));
        }
        Command::Explain(object) => inspect::explain(&object),
        Command::Capture { object, full } => inspect::capture(&object, full),
        Command::Lint(scenarios) => lint(&scenarios, registry),
        Command::Schema => {
            console::print(&format!("{:#}", scenario::json_schema()));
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

fn lint(scenarios: &Scenarios, registry: &Registry) -> Option<Fault> {
    let (plans, invalid) = load(scenarios, registry, Kinds::Declared);
    console::print(&format!("{} valid, {invalid} invalid", plans.len()));
    (invalid > 0).then_some(Fault::Input)
}

/// Returns the valid scenarios, and how many others it has reported.
fn load(scenarios: &Scenarios, registry: &Registry, kinds: Kinds) -> (Vec<Plan>, usize) {
    let (mut plans, mut invalid) = (Vec::new(), 0);
    let admit = |plan: Plan| match plan.program().filter(|_| scenarios.no_exec) {
        Some(program) => {
            Err(program.place.problem("this starts a program, which --no-exec forbids"))
        }
        None => Ok(plan),
    };
    for source in find::scenarios(&scenarios.paths) {
        match source.and_then(|source| Plan::load(&source, registry, kinds)).and_then(admit) {
            Ok(plan) => plans.push(plan),
            Err(problem) => {
                console::complain(&format!("{problem}\n"));
                invalid += 1;
            }
        }
    }
    (plans, invalid)
}
