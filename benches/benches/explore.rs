//! Explored runs per second, on one core.

use std::{
    env,
    process::{Command, ExitCode},
};

use criterion::{Criterion, SamplingMode, Throughput};
use finale_benches as _;

const RUNS: u64 = 50;
const SCENARIOS: [&str; 2] =
    ["stuck-namespaces/constraints-cleaned-up", "shared-references/handover"];
/// Exploration forks, so it needs a process with no other thread: this program again.
const AS_FINALE: &str = "FINALE_BENCH_AS_FINALE";

fn explore(scenario: &str) {
    let path = format!("{}/../scenarios/{scenario}.yaml", env!("CARGO_MANIFEST_DIR"));
    let mut command = Command::new(env::current_exe().unwrap());
    command.env(AS_FINALE, "1").args([
        "explore",
        &path,
        "--jobs",
        "1",
        "--runs",
        &RUNS.to_string(),
    ]);
    let report = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(report.contains(&format!("1 passed, 0 failed, {RUNS} runs")), "{report}");
}

fn main() -> ExitCode {
    if env::var_os(AS_FINALE).is_some() {
        return finale_cli::harness().main();
    }
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("explore");
    group.sample_size(10).sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(RUNS));
    for scenario in SCENARIOS {
        group.bench_function(scenario, |bencher| bencher.iter(|| explore(scenario)));
    }
    group.finish();
    criterion.final_summary();
    ExitCode::SUCCESS
}
