//! What a run cost. The field names are those of `finale bench --output json`.

mod text;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::history::{Call, Change, History, ObjectRecord, Run, StepTiming, Who};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Figures {
    #[serde(flatten)]
    whole: Rate,
    steps: Vec<StepRate>,
    /// Whether the latencies are in the simulator's virtual time.
    virtual_time: bool,
    /// From an object's deletion until it had gone.
    deletion_latency: Option<Percentiles>,
    /// These are in no latency.
    left_deleting: usize,
    controllers: Vec<Load>,
    /// Of this process, which holds the simulator and any controller that is not a program.
    peak_memory_bytes: Option<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rate {
    objects: usize,
    seconds: f64,
    objects_per_second: Option<f64>,
}

#[derive(Serialize, Deserialize)]
struct StepRate {
    line: usize,
    #[serde(flatten)]
    rate: Rate,
}

/// What one controller or actor asked of the server.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Load {
    name: String,
    requests: BTreeMap<String, usize>,
    requests_per_object: BTreeMap<String, f64>,
    conflicts: usize,
    request_latency: Option<Percentiles>,
    /// Only of a program.
    peak_memory_bytes: Option<u64>,
}

/// In seconds.
#[derive(Serialize, Deserialize)]
struct Percentiles {
    samples: usize,
    p50: f64,
    p90: f64,
    p99: f64,
    max: f64,
}

impl Figures {
    pub fn of(run: &Run, peak_memory_bytes: Option<u64>) -> Self {
        let history = &run.history;
        let steps = run.timings.iter().map(|StepTiming { line, took, changes }| StepRate {
            line: *line,
            rate: Rate::of(history, &history.changes()[changes.clone()], *took),
        });
        let first = run.timings.first().map_or(0, |timing| timing.changes.start);
        let took = run.timings.iter().map(|timing| timing.took).sum();
        let whole = Rate::of(history, &history.changes()[first..], took);
        let loads = (0..history.participants().len()).map(|index| Load::of(run, index, &whole));
        Self {
            controllers: loads.collect(),
            steps: steps.filter(|step| step.rate.objects > 0).collect(),
            deletion_latency: Percentiles::of(deletions(history)),
            left_deleting: history
                .tracked()
                .filter_map(ObjectRecord::current)
                .filter(|it| it.meta.deleting())
                .count(),
            whole,
            virtual_time: run.is_virtual_time,
            peak_memory_bytes,
        }
    }
}

impl Rate {
    fn of(history: &History, changes: &[Change], took: Duration) -> Self {
        let changed = changes.iter().filter(|change| history.is_tracked(&change.object));
        let objects = BTreeSet::from_iter(changed.map(|change| &change.object.meta.uid)).len();
        let seconds = took.as_secs_f64();
        Self {
            objects,
            seconds,
            objects_per_second: (seconds > 0.0).then(|| objects as f64 / seconds),
        }
    }
}

impl Load {
    fn of(run: &Run, index: usize, whole: &Rate) -> Self {
        let calls = run.history.calls().iter().filter(|call| call.who == Who::Participant(index));
        let mut requests = BTreeMap::new();
        calls
            .clone()
            .for_each(|call| *requests.entry(call.route.verb.to_string()).or_default() += 1);
        let shares = requests.iter().map(|(verb, count): (&String, &usize)| {
            (verb.clone(), *count as f64 / whole.objects.max(1) as f64)
        });
        let conflicted = |call: &&Call| call.status().is_some_and(|it| it.reason == "Conflict");
        let program = run.teardown.programs.iter().find(|program| program.controller == index);
        Self {
            name: run.history.participants()[index].name.clone(),
            requests_per_object: shares.collect(),
            conflicts: calls.clone().filter(conflicted).count(),
            request_latency: Percentiles::of(
                calls.filter_map(|call| Some(call.reply.as_ref()?.took)).collect(),
            ),
            peak_memory_bytes: program.and_then(|program| program.peak_memory),
            requests,
        }
    }
}

/// How long each object that had to wait was deleting.
fn deletions(history: &History) -> Vec<Duration> {
    let mut marked = BTreeMap::new();
    let changes = history.changes().iter().filter(|change| change.object.meta.deleting());
    let waits = changes.filter(|change| history.is_tracked(&change.object)).filter_map(|change| {
        let since = *marked.entry(&change.object.meta.uid).or_insert(change.at);
        change.removed.then(|| change.at.saturating_sub(since))
    });
    waits.collect()
}

impl Percentiles {
    fn of(mut times: Vec<Duration>) -> Option<Self> {
        times.sort_unstable();
        let max = times.last()?.as_secs_f64();
        let rank = |percent: usize| times[(times.len() * percent).div_ceil(100) - 1].as_secs_f64();
        Some(Self { samples: times.len(), p50: rank(50), p90: rank(90), p99: rank(99), max })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_the_nearest_rank() {
        let of = |count| Percentiles::of((1..=count).rev().map(Duration::from_secs).collect());
        let all = |it: Percentiles| [it.p50, it.p90, it.p99, it.max];
        assert_eq!(of(200).map(all), Some([100.0, 180.0, 198.0, 200.0]));
        assert_eq!(of(1).map(all), Some([1.0; 4]));
        assert!(of(0).is_none());
    }
}
