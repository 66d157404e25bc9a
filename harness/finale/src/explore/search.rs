//! Chooses the next run to try.
//!
//! The aimed search keeps each run that showed something new, and tries it again with more faults:
//! around its writes, and toward orders of two messages that no run has shown.

use std::collections::{HashMap, HashSet};

use clap::ValueEnum;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus, seq::IndexedRandom};

use super::{
    injection::Injection,
    mutator::{Mutation, Mutator},
    point::Point,
    trial::Trial,
};
use crate::{api::route::Verb, plan::Party, util::digest::digest};

/// How far apart two messages may be for their order to count.
const REACH: usize = 16;
const MAX_FAULTS: usize = 6;
/// Bounds the kept runs, since every run is a fork of the process that holds them.
const MAX_KEPT_POINTS: usize = 20_000;
/// How often a choice is made again because it has been tried.
const ATTEMPTS: usize = 8;

type Random = Xoshiro256PlusPlus;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Strategy {
    /// Around writes, and toward orderings not yet seen
    #[default]
    Aimed,
    /// Any faults at any points, for comparison
    Uniform,
}

struct Kept {
    trial: Trial,
    points: Vec<Point>,
    /// How promising each point is.
    weights: Vec<f64>,
    /// How promising the run is, until it has been built on often.
    promise: f64,
    picks: u32,
}

impl Kept {
    fn worth(&self) -> f64 {
        self.promise / f64::from(8 + self.picks).powi(2)
    }
}

pub(super) struct Search<'a> {
    strategy: Strategy,
    mutator: Mutator<'a>,
    /// The undisturbed run comes first, and stays.
    kept: Vec<Kept>,
    usual: HashSet<u64>,
    /// Each kind of write that has succeeded, and the least cost of the faults that led to it.
    writes: HashMap<u64, u32>,
    tried: HashSet<u64>,
    pub orderings: HashSet<u64>,
}

/// Each pair of nearby messages that could have raced, in the order in which they came.
pub(super) fn orderings(points: &[Point]) -> impl Iterator<Item = u64> {
    points.iter().enumerate().flat_map(|(index, point)| {
        let earlier = points[index.saturating_sub(REACH)..index].iter();
        earlier.filter(|other| other.could_race(point)).map(|other| ordering(other, point))
    })
}

fn ordering(first: &Point, second: &Point) -> u64 {
    first.id.rotate_left(17).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ second.id
}

impl<'a> Search<'a> {
    pub fn new(strategy: Strategy, mutator: Mutator<'a>, undisturbed: Vec<Point>) -> Self {
        let mut search = Self {
            strategy,
            mutator,
            kept: Vec::new(),
            usual: undisturbed.iter().map(|point| point.id).collect(),
            writes: HashMap::new(),
            tried: HashSet::new(),
            orderings: orderings(&undisturbed).collect(),
        };
        search.keep(Trial::default(), undisturbed);
        search
    }

    /// Takes in a run that passed, and had something new when its batch began.
    pub fn learn(&mut self, trial: Trial, points: Vec<Point>) {
        self.orderings.extend(orderings(&points));
        if self.strategy == Strategy::Aimed && trial.injections.len() < MAX_FAULTS {
            self.keep(trial, points);
        }
    }

    pub fn propose(&mut self, seed: u64) -> Trial {
        let random = &mut Random::seed_from_u64(seed);
        let mut trial = Trial::default();
        for _ in 0..ATTEMPTS {
            trial = match self.strategy {
                Strategy::Aimed => self.aimed(random),
                Strategy::Uniform => self.uniform(random),
            };
            if self.tried.insert(digest(&trial)) {
                return trial;
            }
        }
        Trial { seed: timing(random), ..trial }
    }

    fn uniform(&self, random: &mut Random) -> Trial {
        let mut trial = Trial::plain(timing(random));
        let points = &self.kept[0].points;
        for _ in 0..random.random_range(1..=3) {
            let Some(point) = points.choose(random) else { break };
            let Some(&(chosen, _)) = self.mutator.at(point).choose(random) else { continue };
            let others = Vec::from_iter(points.iter().filter(|other| other.phase == point.phase));
            let until = others.choose(random).copied().filter(|other| other.id != point.id);
            let until = until.filter(|_| random.random_bool(0.5));
            trial.injections.extend(self.mutator.make(chosen, point, until, random));
        }
        trial
    }

    fn aimed(&mut self, random: &mut Random) -> Trial {
        let indexes = Vec::from_iter(0..self.kept.len());
        let index =
            indexes.choose_weighted(random, |at| self.kept[*at].worth()).map_or(0, |at| *at);
        let index = if random.random_bool(0.2) { 0 } else { index };
        self.kept[index].picks += 1;
        let parent = &self.kept[index];
        let mut trial = parent.trial.clone();
        // With its parent's timing, a run is the same as its parent up to the new fault.
        if random.random_bool(0.25) {
            trial.seed = timing(random);
        }
        let positions = Vec::from_iter(0..parent.points.len());
        for _ in 0..=u8::from(random.random_bool(0.4)) {
            let Ok(&position) = positions.choose_weighted(random, |at| parent.weights[*at]) else {
                return Trial::plain(timing(random));
            };
            // Holds end in the order in which they were armed.
            let last = trial.injections.len();
            let at = if random.random_bool(0.7) { last } else { random.random_range(0..=last) };
            trial.injections.splice(at..at, self.aim_at(&parent.points[position..], random));
        }
        trial
    }

    /// Faults for the first of `points`.
    fn aim_at(&self, points: &[Point], random: &mut Random) -> Vec<Injection> {
        let (point, mutations) = (&points[0], self.mutator.at(&points[0]));
        let Ok(&(chosen, _)) = mutations.choose_weighted(random, |(_, weight)| *weight) else {
            return Vec::new();
        };
        let later = points[1..].iter().take(2 * REACH).filter(|other| other.could_race(point));
        let unseen =
            Vec::from_iter(later.filter(|it| !self.orderings.contains(&ordering(it, point))));
        let is_bounded = matches!(chosen, Mutation::Delay(_)) && random.random_bool(0.4);
        let until = unseen.choose(random).copied().filter(|_| is_bounded);
        self.mutator.make(chosen, point, until, random)
    }

    /// Whether this is a write that has never succeeded under faults as mild as these.
    fn is_new_write(&mut self, point: &Point, cost: u32) -> bool {
        if !(point.verb.writes()
            && point.code / 100 == 2
            && matches!(point.by, Party::Participant(_)))
        {
            return false;
        }
        let class = digest((point.phase, point.by, point.verb, &point.object));
        let least = self.writes.entry(class).or_insert(u32::MAX);
        cost < std::mem::replace(least, cost.min(*least))
    }

    fn keep(&mut self, trial: Trial, points: Vec<Point>) {
        // A crash or an error makes new orderings of retries, few of which lead anywhere.
        let cost = |injection: &Injection| if injection.effect.delays() { 2 } else { 6 };
        let cost: u32 = trial.injections.iter().map(cost).product();
        let new_writes = Vec::from_iter(points.iter().map(|point| self.is_new_write(point, cost)));
        let promise = if new_writes.contains(&true) { 100.0 } else { 1.0 } / f64::from(cost);

        let mut racing = HashSet::<_>::from_iter(points.iter().map(|point| point.phase));
        racing.retain(|phase| self.mutator.has_racing_steps(*phase));
        let weight = |(point, is_new_write): (&Point, bool)| {
            let is_racing = racing.contains(&point.phase);
            let own = match (point.by, point.verb) {
                (Party::Steps, _) if is_racing => 8.0,
                (Party::Steps, _) => 0.5,
                (Party::BuiltIn(_), _) => 1.0,
                (_, Verb::See) if point.is_notable => 5.0,
                (_, Verb::Get | Verb::List) => 2.0 / f64::from(point.nth),
                (_, verb) if verb.writes() && point.code < 400 => 10.0,
                _ => 1.0,
            };
            let boosts = [
                is_racing,
                is_new_write && !trial.injections.is_empty(),
                !self.usual.contains(&point.id),
                trial.injections.iter().any(|injection| injection.phase == point.phase),
            ];
            boosts.iter().filter(|applies| **applies).fold(own, |weight, _| weight * 3.0)
        };
        let weights = points.iter().zip(new_writes).map(weight).collect();
        self.kept.push(Kept { trial, points, weights, promise, picks: 0 });
        let size = |kept: &[Kept]| kept.iter().map(|each| each.points.len()).sum::<usize>();
        while self.kept.len() > 2 && size(&self.kept) > MAX_KEPT_POINTS {
            let worth = |at: &usize| self.kept[*at].worth();
            let least = (1..self.kept.len() - 1).min_by(|a, b| worth(a).total_cmp(&worth(b)));
            self.kept.remove(least.unwrap_or(1));
        }
    }
}

/// Short, since a report may ask for it to be typed.
fn timing(random: &mut Random) -> u64 {
    random.random_range(1..1_000_000_000)
}
