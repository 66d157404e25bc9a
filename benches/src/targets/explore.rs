//! Exploration on two cores against one.

use std::{process::Stdio, time::Instant};

use finale_benches::{Result, sibling};

use crate::scorecard::{Scorecard, median};

const SCENARIO: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../scenarios/stuck-namespaces/constraints-cleaned-up.yaml"
);

pub(crate) fn measure(scorecard: &mut Scorecard) -> Result {
    let runs = scorecard.size(1_000);
    let rate = |jobs: &str| -> Result<f64> {
        let (mut command, began) = (sibling("finale")?, Instant::now());
        command.args(["explore", SCENARIO, "--jobs", jobs, "--runs", &runs.to_string()]);
        match command.stdout(Stdio::null()).status()?.success() {
            true => Ok(runs as f64 / began.elapsed().as_secs_f64()),
            false => Err("the exploration failed".into()),
        }
    };
    let rounds: Vec<_> =
        scorecard.rounds(3).map(|_| Ok((rate("1")?, rate("2")?))).collect::<Result<_>>()?;
    println!("       runs a second with one job and with two: {rounds:.0?}");
    scorecard.judge(
        "explore on two cores against one",
        median(rounds.iter().map(|(one, two)| two / one)),
        1.7..,
    );
    Ok(())
}
