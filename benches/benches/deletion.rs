//! How long the simulator takes to tear down a namespace and to collect a tree of dependents.

#![allow(missing_docs, reason = "criterion's macros define public functions")]

use std::time::Duration;

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use finale_sim::{ControlPlane, Reply};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use serde_json::{Value, json};

const NAMESPACE: &str = "/api/v1/namespaces/load";
const OBJECTS: &str = "/api/v1/namespaces/load/configmaps";

struct Cluster {
    plane: ControlPlane,
    now: Duration,
}

impl Cluster {
    /// A namespace of `count` ConfigMaps, each but the first owned by a random earlier one.
    fn with_tree(count: usize) -> Self {
        let mut cluster = Self { plane: ControlPlane::new(1), now: Duration::ZERO };
        cluster.call("POST", "/api/v1/namespaces", &json!({"metadata": {"name": "load"}}));
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut owners: Vec<Value> = Vec::new();
        for index in 0..count {
            let name = format!("object-{index}");
            let owner = Vec::from_iter((index > 0).then(|| &owners[random.random_range(0..index)]));
            let created = cluster.call(
                "POST",
                OBJECTS,
                &json!({"metadata": {"name": name, "ownerReferences": owner}}),
            );
            let uid = &created["metadata"]["uid"];
            owners.push(json!({"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": uid, "blockOwnerDeletion": true}));
        }
        cluster.settle();
        assert_eq!(cluster.remaining(), count);
        cluster
    }

    fn call(&mut self, method: &str, path: &str, body: &Value) -> Value {
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header("content-type", "application/json");
        match self.plane.handle(self.now, request.body(body.to_string().into()).unwrap()) {
            Reply::Complete(reply) if reply.status().is_success() => {
                serde_json::from_slice(reply.body()).unwrap()
            }
            _ => panic!("{method} {path} was refused"),
        }
    }

    fn settle(&mut self) {
        while !self.plane.is_settled() {
            if self.plane.ready_steps() > 0 {
                self.plane.run_step(self.now, 0);
            } else {
                self.now = self.plane.next_timer().unwrap();
                self.plane.advance(self.now);
            }
        }
    }

    fn remaining(&mut self) -> usize {
        self.call("GET", OBJECTS, &Value::Null)["items"].as_array().unwrap().len()
    }
}

fn deletion(criterion: &mut Criterion) {
    let root = format!("{OBJECTS}/object-0");
    for (name, path, propagation) in [
        ("namespace teardown", NAMESPACE, "Background"),
        ("background cascade", &root, "Background"),
        ("foreground cascade", &root, "Foreground"),
    ] {
        let mut group = criterion.benchmark_group(name);
        for count in [1_000, 10_000] {
            let delete = |cluster: &mut Cluster| {
                cluster.call("DELETE", path, &json!({"propagationPolicy": propagation}));
                cluster.settle();
                assert_eq!(
                    cluster.remaining(),
                    0,
                    "the run must not time a deletion that did nothing"
                );
            };
            group.sample_size(10).throughput(Throughput::Elements(count as u64));
            group.bench_function(BenchmarkId::from_parameter(count), |bencher| {
                bencher.iter_batched_ref(
                    || Cluster::with_tree(count),
                    delete,
                    BatchSize::PerIteration,
                );
            });
        }
    }
}

criterion_group!(benches, deletion);
criterion_main!(benches);
