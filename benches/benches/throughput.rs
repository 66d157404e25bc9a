//! Each controller, namespace teardown and cascading deletion, on the simulator.

#![allow(missing_docs, reason = "criterion's macros define public functions")]

use clap::ValueEnum;
use criterion::{
    BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use finale_benches::{Load, Simulated};

fn throughput(criterion: &mut Criterion) {
    for &load in Load::value_variants() {
        let mut group = criterion.benchmark_group(load.name());
        group.sample_size(10).sampling_mode(SamplingMode::Flat);
        for count in [1_000, 10_000] {
            // Setting up is not timed, and a wrong end state is an error.
            let play =
                |_| Simulated::new().and_then(|cluster| cluster.play(load, count)).unwrap().0;
            group.throughput(Throughput::Elements(count as u64));
            group.bench_function(BenchmarkId::from_parameter(count), |bencher| {
                bencher.iter_custom(|runs| (0..runs).map(play).sum());
            });
        }
    }
}

criterion_group!(benches, throughput);
criterion_main!(benches);
