//! Sends seeded random sequences of API calls to the simulator and to a real control plane, and compares
//! the replies, the watch events and the settled states. docs/fidelity.md describes the method.

mod call;
mod compare;
mod generate;
mod kind;
mod model;
mod play;
mod real;
mod repeats;
mod shrink;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use clap::builder::RangedU64ValueParser;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::{LocalSet, spawn_blocking};

use crate::call::Call;
use crate::play::Counts;
use crate::real::Real;

/// Sequences mostly wait for the real controllers.
const SEQUENCES_AT_ONCE: usize = 200;

/// Compares the simulator with a real control plane. Exits with 1 if they disagree, and 2 on an error.
#[derive(Parser)]
struct Arguments {
    /// A throwaway control plane on a loopback address. Objects are left behind in it
    #[arg(long, value_name = "FILE")]
    kubeconfig: PathBuf,
    /// How many sequences to play
    #[arg(long, default_value_t = 200, value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    sequences: usize,
    /// How many calls each has
    #[arg(long, default_value_t = 30, value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    calls: usize,
    /// The seed of the first sequence. Each further one takes the next number
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many of the disagreements to shrink, shortest first
    #[arg(long, default_value_t = 3, value_name = "COUNT")]
    shrink: usize,
}

/// Why there is no verdict.
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("cannot read the kubeconfig: {0}")]
    Kubeconfig(#[from] kube::config::KubeconfigError),
    #[error("{0} is not a loopback address, and this test is only for a throwaway control plane")]
    NotLoopback(String),
    #[error("cannot reach the API server: {}", causes(.0))]
    Send(#[from] kube::Error),
    #[error("cannot decode a watch event: {0}")]
    Decode(#[from] serde_json::Error),
    #[error("the API server refused {call}: {reply}")]
    Refused { call: String, reply: Value },
    #[error("gave up waiting for {0}")]
    Wait(String),
}

fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    Vec::from_iter(chain.map(ToString::to_string)).join(": ")
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let (failures, mut failed) = mpsc::unbounded_channel();
    let agreed = LocalSet::new()
        .run_until(async {
            tokio::select! {
                biased;
                Some(error) = failed.recv() => Err(error),
                agreed = run(&arguments, failures) => agreed,
            }
        })
        .await;
    match agreed {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

async fn run(arguments: &Arguments, failures: mpsc::UnboundedSender<Error>) -> Result<bool, Error> {
    let start = Instant::now();
    let real = Real::connect(&arguments.kubeconfig, failures).await?;
    let seeds = (0..arguments.sequences as u64).map(|index| arguments.seed.wrapping_add(index));
    let mut verdicts = stream::iter(seeds)
        // One at a time and on another thread, so that the connections stay served.
        .then(async |seed| {
            let length = arguments.calls;
            let calls = spawn_blocking(move || generate::sequence(seed, length)).await;
            (seed, calls.expect("the generator does not panic"))
        })
        .map(async |(seed, calls)| real.play(&calls).await.map(|verdict| (seed, verdict)))
        .boxed_local()
        .buffer_unordered(SEQUENCES_AT_ONCE);
    let (mut counts, mut disagreements) = (Counts::default(), Vec::new());
    while let Some((seed, verdict)) = verdicts.try_next().await? {
        match verdict {
            Ok(compared) => counts.add(&compared),
            Err(disagreement) => {
                println!(
                    "\n--seed {seed} --sequences 1 --calls {} disagrees:\n{disagreement}",
                    arguments.calls
                );
                disagreements.push((seed, disagreement));
            }
        }
    }
    let agreed = arguments.sequences - disagreements.len();
    summarise(arguments, agreed, &counts, start);

    disagreements.sort_by_key(|(seed, disagreement)| (disagreement.calls.len(), *seed));
    for (seed, disagreement) in disagreements.into_iter().take(arguments.shrink) {
        let length = disagreement.calls.len();
        let play = async |calls: &[Call]| real.play(calls).await;
        let shrunk = shrink::shrink(disagreement, play).await?;
        println!("\nseed {seed}, shrunk from {length} calls to {}:\n{shrunk}", shrunk.calls.len());
    }
    Ok(agreed == arguments.sequences)
}

fn summarise(arguments: &Arguments, agreed: usize, counts: &Counts, start: Instant) {
    let Arguments { sequences, calls, .. } = arguments;
    println!("{agreed} of {sequences} sequences of {calls} calls agree ({:.0?})", start.elapsed());
    let codes =
        Vec::from_iter(counts.replies.iter().map(|(code, count)| format!("{code}: {count}")));
    println!("  {} replies ({})", counts.replies.values().sum::<usize>(), codes.join(", "));
    println!("  {} watch events", counts.events);
    println!("  {} calls needed another order of the simulator's steps", counts.reordered);
    println!("  {} repeated deletes by the real collector", counts.repeats);
    println!("  {} restarts because the real controllers raced or lagged", counts.restarts);
}
