//! The Prometheus metrics.

use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Metrics {
    pub passes: Family<Labels<2>, Counter>,
    pub pass_seconds: Family<Labels<1>, Histogram, fn() -> Histogram>,
    pub writes: Family<Labels<2>, Counter>,
    pub requests: Family<Labels<3>, Counter>,
    pub leader: Gauge,
    registry: Registry,
}

impl Metrics {
    pub fn new() -> Self {
        let mut metrics = Self {
            passes: Family::default(),
            pass_seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.001, 4.0, 9))
            }),
            writes: Family::default(),
            requests: Family::default(),
            leader: Gauge::default(),
            registry: Registry::with_prefix("finale"),
        };
        let Self { passes, pass_seconds, writes, requests, leader, registry } = &mut metrics;
        registry.register("passes", "Passes over an object or a namespace", passes.clone());
        registry.register("pass_duration_seconds", "How long a pass takes", pass_seconds.clone());
        registry.register("writes", "Writes that the API server accepted", writes.clone());
        registry.register("requests", "Requests to the API server", requests.clone());
        registry.register("leader", "Whether this replica runs the controllers", leader.clone());
        metrics
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("a String takes any text");
        text
    }
}
