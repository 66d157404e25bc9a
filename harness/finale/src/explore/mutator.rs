//! The faults that a real cluster could have at each point of a run, and how promising each is.

use std::ops::RangeInclusive;

use rand::{Rng, RngExt, seq::IndexedRandom};
use serde::{Deserialize, Serialize};

use super::{injection::Injection, point::Point};
use crate::{
    api::route::Verb,
    history::Run,
    plan::{Action, Party, Plan},
    scenario::fault::{Address, Effect, Side},
};

/// How many later steps a lag may outlast, not counting those that only expect.
const LONGEST_LAG: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mutation {
    Delay(Side),
    /// A lag that outlasts its step.
    LongLag,
    Fail(Side),
    Crash(Side),
    /// A crash, after which the first list comes from a server that is behind.
    TimeTravel,
    Drop,
    Expire,
}

/// What the undisturbed run shows about where faults may go.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct FaultConstraints {
    /// The scenario's own faults count a party's requests, which others would upset.
    reserved: Vec<(Party, RangeInclusive<usize>)>,
    /// The lists that accept an outdated reply.
    stale_lists: Vec<(Party, String)>,
}

impl FaultConstraints {
    pub fn of(run: &Run) -> Self {
        let reserved = run.faults.iter().flat_map(|record| {
            let phases = record.phases.0.unwrap_or(0)..=record.phases.1.unwrap_or(usize::MAX);
            let patterns = std::iter::once(&record.fault.on).chain(&record.fault.until);
            patterns.map(move |pattern| (pattern.by, phases.clone()))
        });
        let messages = run.history.messages().iter();
        let lists = messages.filter(|message| {
            message.route.verb == Verb::List && message.route.accepts_stale && message.code == 200
        });
        let lists =
            lists.filter_map(|list| Some((list.party()?, run.catalog.address(&list.route)?)));
        Self { reserved: reserved.collect(), stale_lists: lists.collect() }
    }

    fn is_reserved(&self, party: Party, phases: RangeInclusive<usize>) -> bool {
        self.reserved.iter().any(|(by, taken)| {
            *by == party && taken.start() <= phases.end() && phases.start() <= taken.end()
        })
    }
}

pub(super) struct Mutator<'a> {
    pub plan: &'a Plan,
    pub constraints: FaultConstraints,
}

impl Mutator<'_> {
    /// Each with its weight in an aimed search.
    pub fn at(&self, point: &Point) -> Vec<(Mutation, f64)> {
        use Mutation::{Crash, Delay, Drop, Expire, Fail, LongLag, TimeTravel};
        use Side::{After, Before};
        if point.code == 0 || self.constraints.is_reserved(point.by, point.phase..=point.phase) {
            return Vec::new();
        }
        let Party::Participant(index) = point.by else { return vec![(Delay(Before), 1.0)] };
        let mut mutations = match point.verb {
            Verb::See => vec![(Delay(Before), 3.0), (LongLag, 8.0), (Drop, 0.3), (Expire, 0.7)],
            Verb::Watch => vec![(Delay(Before), 1.0), (Fail(Before), 1.0)],
            Verb::Get | Verb::List => vec![
                (Delay(Before), 2.0),
                (Delay(After), 2.0),
                (Fail(Before), 1.0),
                (Crash(Before), 0.3),
            ],
            _ => vec![
                (Delay(Before), 6.0),
                (Delay(After), 0.5),
                (Fail(Before), 0.7),
                (Fail(After), 0.7),
                (Crash(Before), 0.7),
                (Crash(After), 1.0),
                (TimeTravel, 1.0),
            ],
        };
        // An actor is no controller under test, so it is spared what it was never written for.
        let travels = index < self.plan.controllers.len() && !self.stale_lists(point).is_empty();
        mutations.retain(|(each, _)| match each {
            LongLag => !self.releases(point).is_empty(),
            TimeTravel => travels,
            Fail(After) => point.code < 400,
            _ => true,
        });
        mutations
    }

    /// The faults for one mutation. A delay lasts until `until`, or else until the cluster settles.
    pub fn make(
        &self,
        chosen: Mutation,
        point: &Point,
        until: Option<&Point>,
        random: &mut impl Rng,
    ) -> Vec<Injection> {
        let at_point = |effect| Injection::new(point.phase, effect, point.address(self.plan));
        let on_watch = |effect| {
            let on = Address { verb: None, ..point.address(self.plan) };
            Injection::new(point.phase, effect, on)
        };
        let until = until.map(|until| until.address(self.plan));
        vec![match chosen {
            Mutation::Delay(_) if point.verb == Verb::See => {
                Injection { until, ..on_watch(Effect::Lag) }
            }
            Mutation::Delay(side) => Injection { side, until, ..at_point(Effect::Hold) },
            Mutation::LongLag => {
                let ends = self.releases(point);
                let release =
                    if random.random_bool(0.5) { ends.last() } else { ends.choose(random) };
                let release = release.copied();
                Injection { release, ..on_watch(Effect::Lag) }
            }
            Mutation::Fail(side) => {
                let codes: &[u16] = if side == Side::After { &[504] } else { &[500, 503, 429] };
                Injection { side, code: codes.choose(random).copied(), ..at_point(Effect::Fail) }
            }
            Mutation::Crash(side) => Injection { side, ..at_point(Effect::Crash) },
            Mutation::Drop => on_watch(Effect::Drop),
            Mutation::Expire => on_watch(Effect::Expire),
            Mutation::TimeTravel => {
                let crash = Injection { side: Side::After, ..at_point(Effect::Crash) };
                let object = self.stale_lists(point).choose(random).copied().cloned();
                let object = object.unwrap_or_default();
                let on = Address { verb: None, object, nth: None, ..crash.on.clone() };
                let phase = self.phase_of(random.random_range(0..=point.phase));
                return vec![Injection::new(phase, Effect::Replay, on), crash];
            }
        }]
    }

    /// Whether the scenario lets steps race in this phase.
    pub fn has_racing_steps(&self, phase: usize) -> bool {
        let steps = self.plan.steps[phase..].split_inclusive(|step| step.settles).next();
        let steps = steps.into_iter().flatten().flat_map(|step| step.with_nested());
        steps.filter(|step| matches!(step.action, Action::Apply(_) | Action::Edit { .. })).count()
            > 1
    }

    fn phase_of(&self, position: usize) -> usize {
        self.plan.steps[..position].iter().rposition(|step| step.settles).map_or(0, |last| last + 1)
    }

    fn stale_lists(&self, point: &Point) -> Vec<&String> {
        let is_free = !self.constraints.is_reserved(point.by, 0..=point.phase);
        let own = self.constraints.stale_lists.iter().filter(|(by, _)| *by == point.by && is_free);
        own.map(|(_, objects)| objects).collect()
    }

    /// Where a lag from this point could end: after each later phase that does more than expect.
    fn releases(&self, point: &Point) -> Vec<usize> {
        let mut end = point.phase;
        let phases = self.plan.steps[end..].split_inclusive(|step| step.settles).map(|steps| {
            end += steps.len();
            (end, steps.iter().any(|step| !matches!(step.action, Action::Expect { .. })))
        });
        let ends = phases.skip(1).filter_map(|(end, acts)| acts.then_some(end));
        let is_free = |end: &usize| !self.constraints.is_reserved(point.by, point.phase..=end - 1);
        ends.take(LONGEST_LAG).take_while(is_free).collect()
    }
}
