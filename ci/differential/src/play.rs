//! Plays one sequence on both control planes, and finds where they first disagree.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use http::Method;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use crate::Error;
use crate::call::{self, Call, Events, Request, Seen};
use crate::compare::{Comparison, Difference, Pairs};
use crate::kind::{CONTAINERS, Kind, SEQUENCE_LABEL};
use crate::model::{Model, Order, Outcome};
use crate::repeats;

/// How many orders of its controllers' steps the simulator may try, to do what the real ones did.
const ORDERS: Order = 200;
/// How long the real server must be silent before an order with fewer events is tried.
const PATIENCE: Duration = Duration::from_secs(10);
/// The same, when a controller that runs on a timer is involved.
const PATIENCE_WITH_TIMERS: Duration = Duration::from_secs(45);
/// How long it may be silent before that counts as a disagreement.
const TIMEOUT: Duration = Duration::from_secs(90);
/// How long nothing may happen after the last call, if a namespace or a CRD is being deleted.
const LAST_WAIT: Duration = Duration::from_secs(9);

/// The control plane that the simulator is compared with, as one sequence sees it.
pub trait Subject {
    fn namespace(&self) -> &str;

    async fn send(&mut self, call: &Call, request: Request) -> Result<Value, Error>;

    /// The events that have arrived since the last time.
    fn events(&mut self) -> Vec<Value>;

    /// Returns once there are events to take.
    async fn more_events(&self);

    /// Returns once the watches and the garbage collector have dealt with every write to these kinds.
    async fn catch_up(&mut self, kinds: BTreeSet<Kind>) -> Result<(), Error>;
}

#[derive(Debug)]
pub struct Disagreement {
    /// The calls up to and including the one that showed it.
    pub calls: Vec<Call>,
    pub difference: Box<Difference>,
    /// Events differ where real workers race, which they do in finer steps than the simulator's.
    pub raced: bool,
    /// The two replies, or the two sets of events in brief.
    context: [String; 2],
}

impl fmt::Display for Disagreement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, call) in self.calls.iter().enumerate() {
            writeln!(f, "  {:2}. {call}", index + 1)?;
        }
        let Difference { path, simulated, real } = &*self.difference;
        writeln!(f, "  differs at {path}\n    simulated: {simulated}\n    real:      {real}")?;
        writeln!(
            f,
            "  within\n    simulated: {}\n    real:      {}",
            self.context[0], self.context[1]
        )
    }
}

/// What was compared and found equal.
#[derive(Debug, Default)]
pub struct Counts {
    pub replies: BTreeMap<u64, usize>,
    pub events: usize,
    /// Calls after which the real controllers acted in another order than the simulator's first.
    pub reordered: usize,
    /// Plays that were given up because the real controllers raced or lagged.
    pub restarts: usize,
    /// Deletes that the real collector sent a second time.
    pub repeats: usize,
}

impl Counts {
    pub fn add(&mut self, other: &Self) {
        for (code, count) in &other.replies {
            *self.replies.entry(*code).or_default() += count;
        }
        self.events += other.events;
        self.reordered += other.reordered;
        self.restarts += other.restarts;
        self.repeats += other.repeats;
    }
}

pub type Verdict = Result<Counts, Disagreement>;

/// Plays `calls`, then checks that nothing more happens and that both sides list the same objects.
pub async fn play(calls: &[Call], subject: &mut impl Subject) -> Result<Verdict, Error> {
    let mut game = Game {
        model: Model::new(subject.namespace()),
        subject,
        played: Vec::new(),
        seen: Seen::default(),
        pairs: Pairs::default(),
        counts: Counts::default(),
    };
    for call in calls {
        if let Some(disagreement) = game.step(call).await? {
            return Ok(Err(disagreement));
        }
    }
    let is_closing = |object: &Value| {
        Kind::of(object).is_some_and(|kind| CONTAINERS.contains(&kind))
            && object["metadata"]["deletionTimestamp"].is_string()
    };
    if game.seen.live().any(is_closing) {
        sleep(LAST_WAIT).await;
    }
    let kinds: BTreeSet<_> = calls.iter().map(|call| call.kind).collect();
    game.subject.catch_up(kinds.clone()).await?;
    for kind in kinds {
        let mut list = Call::new(Method::GET, kind, kind.collection());
        if !kind.namespaced {
            list = list.query(&format!("labelSelector={SEQUENCE_LABEL}%3D$NS"));
        }
        if let Some(disagreement) = game.step(&list).await? {
            return Ok(Err(disagreement));
        }
    }
    Ok(Ok(game.counts))
}

struct Game<'a, S> {
    subject: &'a mut S,
    model: Model,
    played: Vec<Call>,
    /// The real side's events.
    seen: Seen,
    pairs: Pairs,
    counts: Counts,
}

impl<S: Subject> Game<'_, S> {
    async fn step(&mut self, call: &Call) -> Result<Option<Disagreement>, Error> {
        let before = self.model.clone();
        let expected = self.model.play(call, 0);
        let request = call.request(self.subject.namespace(), &self.seen);
        let reply = self.subject.send(call, request).await?;
        if let Err(difference) = self.pairs.compare(&expected.reply, &reply) {
            let context = [&expected.reply, &reply].map(Value::to_string);
            return Ok(Some(self.disagreement(call, difference.under("reply"), context)));
        }
        *self.counts.replies.entry(reply["code"].as_u64().unwrap_or(0)).or_default() += 1;
        self.follow(call, before, expected).await
    }

    /// Waits until the real events are those of some order of the simulator's steps, and stay so.
    async fn follow(
        &mut self,
        call: &Call,
        before: Model,
        first: Outcome,
    ) -> Result<Option<Disagreement>, Error> {
        let mut untried = 1..if first.had_choice { ORDERS } else { 1 };
        let mut candidates = vec![(0, first.events)];
        let mut events = Events::new();
        let mut heard = Instant::now();
        // A stray event after a call that should cause none is caught by a later call.
        let mut caught_up = candidates[0].1.is_empty();
        let (order, pairs) = loop {
            for event in self.subject.events() {
                call::record(&mut events, event);
                (heard, caught_up) = (Instant::now(), false);
            }
            self.counts.repeats += events.values_mut().map(repeats::fold).sum::<usize>();
            let patient =
                heard.elapsed() < if first.waited { PATIENCE_WITH_TIMERS } else { PATIENCE };
            // `Some` if the real events begin some order, with that order if they complete it.
            let mut fit = None;
            let mut index = 0;
            while let Some((order, expected)) = candidates.get(index) {
                let mut pairs = self.pairs.clone();
                if begins(&mut pairs, expected, &events).is_ok() {
                    let complete = count(expected) == count(&events);
                    fit = Some(complete.then_some((*order, pairs)));
                    if complete || patient {
                        break;
                    }
                }
                index += 1;
                while let Some(order) =
                    (index == candidates.len()).then(|| untried.next()).flatten()
                {
                    let other = before.clone().play(call, order).events;
                    if candidates.iter().all(|(_, known)| !alike(known, &other)) {
                        candidates.push((order, other));
                    }
                    tokio::task::yield_now().await;
                }
            }
            match fit {
                Some(Some(found)) if caught_up => break found,
                Some(Some(_)) => {
                    let objects = events.values().flatten().map(|event| &event["object"]);
                    self.subject.catch_up(objects.filter_map(Kind::of).collect()).await?;
                    caught_up = true;
                }
                Some(None) if heard.elapsed() < TIMEOUT => {
                    let _ = timeout(Duration::from_secs(1), self.subject.more_events()).await;
                }
                _ => return Ok(Some(self.events_differ(call, &candidates, &events))),
            }
        };
        if order != 0 {
            self.model = before;
            self.model.play(call, order);
            self.counts.reordered += 1;
        }
        self.pairs = pairs;
        self.counts.events += count(&events);
        self.seen.extend(&events);
        self.played.push(call.clone());
        Ok(None)
    }

    fn events_differ(
        &self,
        call: &Call,
        candidates: &[(Order, Events)],
        events: &Events,
    ) -> Disagreement {
        let expected = &candidates[0].1;
        let difference =
            begins(&mut self.pairs.clone(), expected, events).err().unwrap_or_else(|| {
                Difference::new(&count(expected).into(), &count(events).into())
                    .under("count at timeout")
            });
        let deleted_twice = events.values().any(|events| events.windows(2).any(regains_finalizer));
        let context = [expected, events].map(brief);
        let raced = deleted_twice || candidates.len() > 1;
        Disagreement { raced, ..self.disagreement(call, difference.under("events"), context) }
    }

    fn disagreement(
        &self,
        call: &Call,
        difference: Box<Difference>,
        context: [String; 2],
    ) -> Disagreement {
        let calls = self.played.iter().chain([call]).cloned().collect();
        Disagreement { calls, difference, raced: false, context }
    }
}

fn count(events: &Events) -> usize {
    events.values().map(Vec::len).sum()
}

/// Whether, from one event to the next, an object that is being deleted gets a finalizer.
fn regains_finalizer(pair: &[Value]) -> bool {
    let [before, after] = [0, 1].map(|index| &pair[index]["object"]["metadata"]);
    let held = |metadata: &Value| metadata["finalizers"].as_array().map_or(0, Vec::len);
    before["deletionTimestamp"].is_string() && held(after) > held(before)
}

/// Whether two orders differ only in how their writes are numbered.
fn alike(one: &Events, other: &Events) -> bool {
    count(one) == count(other) && begins(&mut Pairs::default(), one, other).is_ok()
}

/// Checks that each object's real events are the first of those expected.
fn begins(pairs: &mut Pairs, expected: &Events, real: &Events) -> Comparison {
    for (id, events) in real {
        for (index, event) in events.iter().enumerate() {
            let expected = expected.get(id).and_then(|events| events.get(index));
            let compared = pairs.compare(expected.unwrap_or(&Value::Null), event);
            compared.map_err(|difference| difference.under(index).under(id))?;
        }
    }
    Ok(())
}

fn brief(events: &Events) -> String {
    let lines = events.iter().flat_map(|(id, events)| events.iter().map(move |event| (id, event)));
    let lines = lines.map(|(id, event)| {
        let metadata = &event["object"]["metadata"];
        let owners = metadata["ownerReferences"].as_array().into_iter().flatten();
        let summary = json!({
            "deleting": metadata["deletionTimestamp"].is_string(),
            "finalizers": metadata["finalizers"],
            "owners": owners.map(|it| json!([it["name"], it["blockOwnerDeletion"]])).collect::<Value>(),
        });
        format!("\n      {} {id} {summary}", event["type"].as_str().unwrap_or_default())
    });
    lines.collect()
}
