//! Adds the holds that make a failure show whatever the timing.
//!
//! A run that fails and one that passes differ in the order of some two messages. A hold that
//! keeps the early one back until the other has happened makes that order certain.

use std::collections::BTreeMap;

use super::{
    draft::Draft,
    injection::Injection,
    point::{self, Point},
    shrinker::{Sample, Shrinker},
};
use crate::{
    api::route::Verb,
    plan::{Party, Plan},
    scenario::fault::{Address, Effect},
};

const MAX_HOLDS: usize = 8;
/// For each hold that is added: how many passing runs are compared with a failing one, and how many holds that
/// each comparison suggests are tried.
const COMPARISONS: usize = 4;
const CANDIDATES: usize = 60;
/// A message that came too early is held until each of this many that it overtook, in turn.
const WAITS: usize = 4;

/// `draft` fails with `seed`. Returns it with holds added, and the seeds with which it still passes.
pub(super) fn stabilise(
    shrinker: &Shrinker<'_>,
    mut draft: Draft,
    mut seed: u64,
) -> (Draft, Vec<u64>) {
    let timings = Vec::from_iter(shrinker.timings());
    let Some(mut sample) = shrinker.sample(&draft) else { return (draft, timings) };
    let mut misses = shrinker.misses(&sample, &timings, false);
    for _ in 0..MAX_HOLDS {
        seed = shrinker.timings().find(|timing| !misses.contains(timing)).unwrap_or(seed);
        // A real backend cannot order its own steps, so those are the last resort.
        let attempts = [false, true].into_iter().flat_map(|orders_control_plane| {
            misses.iter().take(COMPARISONS).map(move |miss| (*miss, orders_control_plane))
        });
        let mut better = attempts.filter_map(|(miss, orders_control_plane)| {
            let holds = candidates(shrinker, &sample.plan, seed, miss, orders_control_plane)?;
            best(shrinker, &draft, holds, [miss, seed], misses.len())
        });
        let Some(held) = better.next() else { break };
        (draft, sample, misses) = held;
    }
    (draft, misses)
}

/// The hold that leaves the fewest misses, if one leaves no more than there are.
fn best(
    shrinker: &Shrinker<'_>,
    draft: &Draft,
    holds: Vec<Injection>,
    must_fail: [u64; 2],
    most_misses: usize,
) -> Option<(Draft, Sample, Vec<u64>)> {
    let mut best: Option<(Draft, Sample, Vec<u64>)> = None;
    for hold in holds.into_iter().take_while(|_| !shrinker.is_exhausted()) {
        let held = draft.with(&[hold]);
        let Some(sample) = shrinker.sample(&held) else { continue };
        if !shrinker.misses(&sample, &must_fail, true).is_empty() {
            continue;
        }
        let misses = shrinker.misses(&sample, &Vec::from_iter(shrinker.timings()), false);
        if misses.is_empty() {
            return Some((held, sample, misses));
        }
        if misses.len() < best.as_ref().map_or(most_misses + 1, |(.., misses)| misses.len()) {
            best = Some((held, sample, misses));
        }
    }
    best
}

fn candidates(
    shrinker: &Shrinker<'_>,
    plan: &Plan,
    failing: u64,
    passing: u64,
    orders_control_plane: bool,
) -> Option<Vec<Injection>> {
    let runs =
        shrinker.play(plan, &[failing, passing], |judgement| point::of(judgement.run), |_| false);
    let [(_, Ok(failing)), (_, Ok(passing))] = runs.as_slice() else { return None };
    let positions = |points: &[Point]| {
        BTreeMap::from_iter(points.iter().enumerate().map(|(position, point)| (point.id, position)))
    };
    let (in_failing, in_passing) = (positions(failing), positions(passing));
    let is_built_in = |point: &Point| matches!(point.by, Party::BuiltIn(_));
    let holds = passing.iter().enumerate().flat_map(|(position, early)| {
        let should_follow = &failing[..in_failing.get(&early.id).copied().unwrap_or(failing.len())];
        let mut overtaken = Vec::from_iter(should_follow.iter().rev().filter(|other| {
            other.could_race(early) && in_passing.get(&other.id).is_none_or(|at| *at > position)
        }));
        overtaken.sort_by_key(|other| !other.verb.writes());
        let until_settled = (!overtaken.is_empty()).then_some(None);
        let ends = until_settled.into_iter().chain(overtaken.into_iter().take(WAITS).map(Some));
        ends.filter(move |until| {
            (is_built_in(early) || until.is_some_and(is_built_in)) == orders_control_plane
        })
        .map(move |until| hold(plan, early, until))
    });
    Some(holds.take(CANDIDATES).collect())
}

fn hold(plan: &Plan, point: &Point, until: Option<&Point>) -> Injection {
    let (effect, on) = match point.address(plan) {
        on if point.verb == Verb::See => (Effect::Lag, Address { verb: None, ..on }),
        on => (Effect::Hold, on),
    };
    Injection { until: until.map(|it| it.address(plan)), ..Injection::new(point.phase, effect, on) }
}
