//! How time and memory grow with the number of objects, on the simulator.

use std::path::Path;

use clap::ValueEnum;
use finale_benches::{Load, Result, Simulated, peak_memory, sibling};
use finale_controllers::Behavior;

use crate::{
    plot,
    scorecard::{Scorecard, mebibytes, median},
};

const SIZES: [usize; 3] = [1_000, 10_000, 100_000];

pub(crate) fn play_here(load: Load, count: usize) -> Result {
    let simulated = Simulated::new()?;
    let (took, _) = simulated.play(load, count)?;
    println!("[{}, {}]", took.as_secs_f64(), peak_memory(std::process::id())?);
    // Skip the destructors: freeing 100,000 objects is slow.
    std::mem::forget(simulated);
    Ok(())
}

/// Runs the load in a process of its own, so that the peak memory is this load's.
fn play_apart(load: Load, count: usize) -> Result<(f64, u64)> {
    let mut command = sibling("finale-targets")?;
    command.args(["--load", &load.name(), "--count", &count.to_string()]);
    Ok(serde_json::from_slice(&command.stderr(std::process::Stdio::inherit()).output()?.stdout)?)
}

pub(crate) fn measure(scorecard: &mut Scorecard, plot: Option<&Path>) -> Result {
    let (sizes, mut lines) = (SIZES.map(|size| scorecard.size(size)), Vec::new());
    for &load in Load::value_variants() {
        let (mut times, mut peak) = ([const { Vec::new() }; 3], 0);
        // The small sizes come before and after the large one, to even out drift in the machine's speed.
        for round in scorecard.rounds(7) {
            for at in (0..sizes.len()).filter(|at| *at < 2 || round == scorecard.rounds(7).end / 2)
            {
                let (took, bytes) = play_apart(load, sizes[at])?;
                times[at].push(took);
                peak = peak.max(bytes);
            }
        }
        let (name, times) = (load.name(), times.map(median));
        println!("       {name}: {times:.4?} s for {sizes:?} objects");
        for at in 1..sizes.len() {
            scorecard.judge(
                &format!("{name}, {} against {}", sizes[at], sizes[at - 1]),
                times[at] / times[at - 1],
                ..=12.0,
            );
        }
        scorecard.judge(&format!("{name}, peak MiB"), mebibytes(peak), ..=1024.0);
        lines.push((name, Vec::from_iter(sizes.map(|size| size as f64).into_iter().zip(times))));
    }
    plot.map_or(Ok(()), |path| plot::draw(path, &lines))
}

pub(crate) fn churn(scorecard: &mut Scorecard) -> Result {
    let sizes = [scorecard.size(200), scorecard.size(2_000)];
    for behavior in [Behavior::Hardened, Behavior::Original] {
        let mut rounds = Vec::new();
        for _ in scorecard.rounds(5) {
            let [few, many] = sizes.map(|count| Simulated::new()?.churn_shoots(count, behavior));
            rounds.push([few?.as_secs_f64(), many?.as_secs_f64()]);
        }
        let [few, many] = [0, 1].map(|at| median(rounds.iter().map(|round| round[at])));
        println!(
            "       {behavior:?}: {few:.4} s and {many:.4} s for {sizes:?} Shoots, {:.1} times",
            many / few
        );
        if behavior == Behavior::Hardened {
            scorecard.judge("ten times the Shoots in one namespace", many / few, ..=12.0);
        }
    }
    Ok(())
}
