//! Runs `finale-operator` on a real control plane: as its ServiceAccount, and through failures.

mod control_plane;
mod failures;
mod rbac;
mod replica;

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use clap::{Parser, ValueEnum};
use finale_benches::{Load, Result};

use self::failures::Disruption;

/// Longer than the 30 s that a failed watch can wait.
const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Parser)]
struct Arguments {
    /// The number of objects for each of the five controllers, in the proofs of failure
    #[arg(long, default_value_t = 250)]
    objects: usize,
    /// Only the proofs whose names contain this
    #[arg(default_value = "")]
    filter: String,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    prove(Arguments::parse()).await.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

async fn prove(Arguments { objects, filter }: Arguments) -> Result {
    for load in Load::CONTROLLERS {
        if let name = format!("rbac {}", load.name())
            && name.contains(&filter)
        {
            println!("{name}: {}", rbac::prove(load).await?);
        }
    }
    for &disruption in Disruption::value_variants() {
        if let name = format!("{disruption:?}")
            && name.contains(&filter)
        {
            println!("{name}: {}", failures::prove(disruption, objects).await?);
        }
    }
    Ok(())
}

/// Tries until `attempt` succeeds, and gives its last error if it does not in time.
async fn eventually<T>(pause: Duration, mut attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let began = Instant::now();
    loop {
        match attempt().await {
            Err(_) if began.elapsed() < TIMEOUT => tokio::time::sleep(pause).await,
            outcome => return outcome,
        }
    }
}

fn ensure(holds: bool, otherwise: impl Into<finale::Error>) -> Result {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}
