//! Plays an actor: a controller with one worker, whose passes are steps.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    convert::Infallible,
    pin::pin,
    time::Duration,
};

use futures::future::{Either, select, try_join};
use http::Method;
use serde_json::{Value, json};

use super::{
    feed::{self, View},
    stage::Stage,
    steps,
};
use crate::{
    api::{
        object::{Key, Object},
        request::{self, MERGE_PATCH},
        route::escape,
    },
    error::{Check, ErrorKind, Failure},
    history::Who,
    plan::Actor,
    scenario::reference::Target,
};

/// Longer than any retry.
pub(super) const QUIET: Duration = Duration::from_millis(500);
const FIRST_RETRY: Duration = Duration::from_millis(5);
const LONGEST_RETRY: Duration = Duration::from_millis(200);

struct Part<'a> {
    stage: &'a Stage<'a>,
    actor: &'a Actor,
    index: usize,
    who: Who,
    watch: Target,
    with: Vec<(String, Target)>,
}

/// Returns only with a failure that ends the run.
pub(super) async fn play<'a>(
    stage: &'a Stage<'a>,
    actor: &'a Actor,
    index: usize,
) -> Result<(), Failure> {
    let Err(failure) = lives(stage, actor, index).await;
    Err(failure.or_at(&actor.place))
}

async fn lives<'a>(
    stage: &'a Stage<'a>,
    actor: &'a Actor,
    index: usize,
) -> Result<Infallible, Failure> {
    let watch = stage.target(&actor.watch).await?;
    let mut part =
        Part { stage, actor, index, who: Who::Participant(index), watch, with: Vec::new() };
    for (name, objects) in &actor.with {
        part.with.push((name.clone(), stage.target(objects).await?));
    }
    let mut host = None;
    if let Some(object) = &actor.dies_with {
        host = Some(stage.target(object).await?);
    }
    let record = || {
        let mut gate = stage.gate.borrow_mut();
        let is_dead = host.as_ref().is_some_and(|host| {
            let mut members = gate.history.members(host).into_iter();
            !members.any(|record| record.current().is_some_and(|object| !object.meta.deleting()))
        });
        gate.history.participants[index].is_dead = is_dead;
        gate.instance(index).filter(|_| !is_dead)
    };
    loop {
        let born = stage.until(record).await;
        {
            let history = &mut stage.gate.borrow_mut().history;
            history.seen_uids.begin(index);
            history.participants[index].has_lived = true;
        }
        let view = RefCell::default();
        let work = try_join(feed::follow(stage, part.who, &part.watch, &view), part.work(&view));
        let death = stage.until(|| (record() != Some(born)).then_some(()));
        if let Either::Right((Err(failure), _)) = select(pin!(death), pin!(work)).await {
            return Err(failure);
        }
        let mut gate = stage.gate.borrow_mut();
        gate.close_watches(index);
        gate.history.participants[index].stuck_on.clear();
        gate.history.participants[index].waits_for.clear();
    }
}

/// When each object is next looked at.
#[derive(Default)]
struct Agenda {
    due: BTreeMap<Key, Duration>,
    order: BTreeSet<(Duration, Key)>,
    delays: BTreeMap<Key, Duration>,
}

impl Agenda {
    fn add(&mut self, key: Key, at: Duration) {
        if let Some(earlier) = self.due.insert(key.clone(), at) {
            self.order.remove(&(earlier, key.clone()));
        }
        self.order.insert((at, key));
    }

    fn retry(&mut self, key: Key, now: Duration) {
        let delay = self.delays.get(&key).map_or(FIRST_RETRY, |last| LONGEST_RETRY.min(*last * 2));
        self.delays.insert(key.clone(), delay);
        self.add(key, now + delay);
    }

    fn take_due(&mut self, now: Duration) -> Option<Key> {
        self.order.first().filter(|(at, _)| *at <= now)?;
        let (_, key) = self.order.pop_first()?;
        self.due.remove(&key);
        Some(key)
    }
}

impl Part<'_> {
    async fn work(&self, view: &RefCell<View>) -> Result<Infallible, Failure> {
        let stage = self.stage;
        let (mut agenda, mut known) = (Agenda::default(), stage.history().changes.len());
        let resyncs = || stage.history().participants[self.index].resyncs;
        let mut resynced = resyncs();
        loop {
            let now = stage.now();
            let mut changed = std::mem::take(&mut view.borrow_mut().changed);
            if self.others_changed(&mut known)
                | (std::mem::replace(&mut resynced, resyncs()) != resyncs())
            {
                changed.extend(
                    view.borrow().objects.values().map(|it| (it.clone(), Some(it.clone()))),
                );
            }
            for (object, old) in changed {
                if self.is_woken(&object, old.as_deref())? {
                    agenda.add(object.key.clone(), now);
                }
            }
            let Some(key) = agenda.take_due(now) else {
                let wait = agenda.order.first().map_or(Duration::MAX, |(at, _)| *at - now);
                let has_news = || {
                    !view.borrow().changed.is_empty()
                        || stage.history().changes.len() > known
                        || resyncs() != resynced
                };
                stage.within(wait, || has_news().then_some(())).await;
                continue;
            };
            self.note_outcome(&key, None);
            let Some(object) = view.borrow().objects.get(&key).cloned() else { continue };
            match self.pass(&object).await {
                Ok(()) => drop(agenda.delays.remove(&key)),
                Err(failure) if failure.error_kind == ErrorKind::Check => {
                    self.note_outcome(&key, Some(&failure));
                    agenda.retry(key, stage.now());
                }
                Err(failure) => return Err(failure),
            }
        }
    }

    fn note_outcome(&self, key: &Key, failure: Option<&Failure>) {
        let own = &mut self.stage.gate.borrow_mut().history.participants[self.index];
        own.stuck_on.remove(key);
        own.waits_for.remove(key);
        let Some(failure) = failure else { return };
        // An `expect` is how an actor waits.
        match failure.mismatches.first() {
            Some(unmet) => own
                .waits_for
                .insert(key.clone(), format!("expects {} to be {}", unmet.label, unmet.expected)),
            None => own.stuck_on.insert(key.clone(), failure.summary.clone()),
        };
    }

    fn is_woken(&self, object: &Object, old: Option<&Object>) -> Result<bool, Failure> {
        let old = old.filter(|old| old.meta.uid == object.meta.uid);
        let Some((filter, old)) = self.actor.filter.as_ref().zip(old) else { return Ok(true) };
        let variables =
            [("object".to_owned(), object.value()), ("oldObject".to_owned(), old.value())];
        filter.is_true(&variables).map_err(|cause| unjudged("filter", object, &cause.to_string()))
    }

    fn others_changed(&self, known: &mut usize) -> bool {
        let changes = &self.stage.history().changes;
        let mut news = changes[std::mem::replace(known, changes.len())..].iter();
        news.any(|change| {
            self.with.iter().any(|(_, target)| target.matches_key(&change.object.key))
        })
    }

    async fn pass(&self, object: &Object) -> Result<(), Failure> {
        let Actor { finalizer, when, steps, cleanup, .. } = self.actor;
        let variables = self.variables(object);
        if let Some(when) = when {
            let holds = when
                .is_true(&variables)
                .map_err(|cause| unjudged("when", object, &cause.to_string()));
            if !holds? {
                return Ok(());
            }
        }
        let (meta, held) = (&object.meta, object.meta.finalizers.iter());
        let (steps, finalizers) = match finalizer {
            None => (steps.as_slice(), None),
            Some(own) => match (meta.deleting(), meta.has_finalizer(own)) {
                (false, false) => (&[][..], Some(Vec::from_iter(held.chain([own])))),
                (false, true) => (steps.as_slice(), None),
                (true, true) => (&cleanup[..], Some(held.filter(|name| *name != own).collect())),
                (true, false) => return Ok(()),
            },
        };
        let steps = self.actor.expand(steps, variables).map_err(Failure::from)?;
        steps::sequence(self.stage, Some(self.who), &steps).await?;
        let Some(finalizers) = finalizers else { return Ok(()) };
        let metadata = json!({"finalizers": finalizers, "resourceVersion": meta.resource_version});
        let manager = escape(&self.stage.plan.participants[self.index]);
        let path = format!("{}?fieldManager={manager}", object.key.path(&self.watch.kind.version));
        let patch =
            request::write(Method::PATCH, &path, MERGE_PATCH, &json!({"metadata": metadata}));
        let reply = self.stage.call(self.who, patch).await?;
        reply.map(drop).map_err(|status| Failure::of(Check::Refused, status))
    }

    fn variables(&self, object: &Object) -> Vec<(String, Value)> {
        let history = &mut self.stage.gate.borrow_mut().history;
        let mut variables = vec![("object".to_owned(), object.value())];
        for (name, target) in &self.with {
            let members = history.members(target).into_iter().filter_map(|record| record.current());
            let members = Vec::from_iter(members.cloned());
            members
                .iter()
                .for_each(|member| history.seen_uids.show_uid(self.index, &member.meta.uid));
            variables.push((name.clone(), members.iter().map(|member| member.value()).collect()));
        }
        variables
    }
}

fn unjudged(key: &str, object: &Object, cause: &str) -> Failure {
    Failure::new(ErrorKind::Input, format!("cannot judge `{key}` for {}: {cause}", object.label()))
}
