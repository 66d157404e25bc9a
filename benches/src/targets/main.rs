//! Measures Finale against its performance targets. `ci/targets` builds and runs it.

mod bare;
mod explore;
mod plot;
mod release;
mod scaling;
mod scorecard;

use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, ValueEnum};
use finale_benches::{Load, Result};

use self::scorecard::Scorecard;

/// Measures each ratio within one run, and fails if a target is missed.
#[derive(Parser)]
struct Arguments {
    /// [default: all]
    parts: Vec<Part>,
    /// Run each measurement once at a small size, and judge nothing
    #[arg(long)]
    small: bool,
    /// Where `scaling` draws time against objects, as SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Only play this load, and print its seconds and peak bytes
    #[arg(long, requires = "count")]
    load: Option<Load>,
    /// The number of objects for --load
    #[arg(long)]
    count: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// finalizer-sweep on a real API server, against a bare client and against kopf
    Release,
    /// Time and memory from 1,000 to 100,000 objects
    Scaling,
    /// reference-protection as Shoots come and go, hardened and original
    Churn,
    /// The same patches over HTTP, to the simulator and to a real API server
    Http,
    /// Exploration on two cores and on one
    Explore,
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    if let Some((load, count)) = arguments.load.zip(arguments.count) {
        scaling::play_here(load, count)?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut scorecard = Scorecard::new(arguments.small);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    for part in if arguments.parts.is_empty() { Part::value_variants() } else { &arguments.parts } {
        match part {
            Part::Release => runtime.block_on(release::compare_clients(&mut scorecard))?,
            Part::Scaling => scaling::measure(&mut scorecard, arguments.plot.as_deref())?,
            Part::Churn => scaling::churn(&mut scorecard)?,
            Part::Http => runtime.block_on(release::simulator_against_real(&mut scorecard))?,
            Part::Explore => explore::measure(&mut scorecard)?,
        }
    }
    Ok(if scorecard.has_missed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
