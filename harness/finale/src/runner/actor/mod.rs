//! Plays an actor: a controller with one worker, whose reconcile is a list of steps.

mod informer;
mod queue;

use std::{cell::RefCell, collections::BTreeMap, convert::Infallible, pin::pin, time::Duration};

use futures::future::{Either, select, try_join};
use http::Method;
use serde_json::{Value, json};

use self::{informer::Cache, queue::Queue};
use super::steps::{self, Context};
use crate::{
    api::{
        object::{Key, Object},
        request::{self, MERGE_PATCH},
        route::escape,
    },
    error::{Check, ErrorKind, Failure},
    history::{ActorState, Who},
    plan::Actor,
    scenario::reference::Target,
};

/// An actor's quiet window, which is longer than any of its retries.
pub(super) const QUIET: Duration = Duration::from_millis(500);

struct Worker<'a> {
    context: &'a Context<'a>,
    actor: &'a Actor,
    index: usize,
    who: Who,
    watch: Target,
    with: Vec<(String, Target)>,
}

/// Returns only with a failure that ends the run.
pub(super) async fn play(
    context: &Context<'_>,
    actor: &Actor,
    index: usize,
    state: &mut ActorState,
) -> Result<(), Failure> {
    let Err(failure) = supervise(context, actor, index, state).await;
    Err(failure.or_at(&actor.place))
}

/// Runs the worker whenever the actor is started and the object that its `diesWith` names exists.
async fn supervise(
    context: &Context<'_>,
    actor: &Actor,
    index: usize,
    ActorState { is_dead, has_run, errors, waits }: &mut ActorState,
) -> Result<Infallible, Failure> {
    let Context { engine, client, .. } = context;
    let (who, watch) = (Who::Participant(index), client.target(&actor.watch).await?);
    let mut worker = Worker { context, actor, index, who, watch, with: Vec::new() };
    for (name, objects) in &actor.with {
        worker.with.push((name.clone(), client.target(objects).await?));
    }
    let mut dies_with = None;
    if let Some(object) = &actor.dies_with {
        dies_with = Some(client.target(object).await?);
    }
    let mut current_instance = || {
        *is_dead = dies_with.as_ref().is_some_and(|target| {
            engine.history().existing_members(target).all(|object| object.meta.deleting())
        });
        engine.supervisor().instance(index).filter(|_| !*is_dead)
    };
    loop {
        let instance = engine.until(&mut current_instance).await;
        engine.history_mut().record_start(index);
        *has_run = true;
        {
            let cache = RefCell::default();
            let informer = informer::run(client, who, &worker.watch, &cache);
            let work = try_join(informer, worker.run(&cache, errors, waits));
            let stopped = engine.until(|| (current_instance() != Some(instance)).then_some(()));
            if let Either::Right((Err(failure), _)) = select(pin!(stopped), pin!(work)).await {
                return Err(failure);
            }
        }
        engine.with_gate(|gate, _| gate.close_watches(index));
        errors.clear();
        waits.clear();
    }
}

impl Worker<'_> {
    async fn run(
        &self,
        cache: &RefCell<Cache>,
        errors: &mut BTreeMap<Key, String>,
        waits: &mut BTreeMap<Key, String>,
    ) -> Result<Infallible, Failure> {
        let engine = self.context.engine;
        let (mut queue, mut known) = (Queue::default(), engine.history().changes().len());
        let resyncs = || engine.supervisor().resyncs(self.index);
        let mut resynced = resyncs();
        loop {
            let now = engine.now();
            let mut changed = std::mem::take(&mut cache.borrow_mut().changed);
            let is_resync = std::mem::replace(&mut resynced, resyncs()) != resyncs();
            if self.others_changed(&mut known) || is_resync {
                let objects = &cache.borrow().objects;
                changed.extend(objects.values().map(|it| (it.clone(), Some(it.clone()))));
            }
            for (object, old) in changed {
                if self.passes_filter(&object, old.as_deref())? {
                    queue.add(object.key.clone(), now);
                }
            }
            let Some(key) = queue.take_due(now) else {
                let wait = queue.next_due().map_or(Duration::MAX, |at| at - now);
                let has_news = || {
                    !cache.borrow().changed.is_empty()
                        || engine.history().changes().len() > known
                        || resyncs() != resynced
                };
                engine.within(wait, || has_news().then_some(())).await;
                continue;
            };
            errors.remove(&key);
            waits.remove(&key);
            let Some(object) = cache.borrow().objects.get(&key).cloned() else { continue };
            match self.reconcile(&object).await {
                Ok(()) => queue.forget(&key),
                Err(failure) if failure.error_kind == ErrorKind::Check => {
                    // An unmet `expect` is how an actor waits, so it is no error.
                    match failure.mismatches.first() {
                        Some(unmet) => {
                            let wait = format!("expects {} to be {}", unmet.label, unmet.expected);
                            waits.insert(key.clone(), wait)
                        }
                        None => errors.insert(key.clone(), failure.summary.clone()),
                    };
                    queue.retry(key, engine.now());
                }
                Err(failure) => return Err(failure),
            }
        }
    }

    fn passes_filter(&self, object: &Object, old: Option<&Object>) -> Result<bool, Failure> {
        let old = old.filter(|old| old.meta.uid == object.meta.uid);
        let Some((filter, old)) = self.actor.filter.as_ref().zip(old) else { return Ok(true) };
        let variables =
            [("object".to_owned(), object.value()), ("oldObject".to_owned(), old.value())];
        filter.is_true(&variables).map_err(|cause| evaluation_failure("filter", object, cause))
    }

    /// Whether an object of the actor's `with` has changed since the change at `known`.
    fn others_changed(&self, known: &mut usize) -> bool {
        let history = self.context.engine.history();
        let changes = history.changes();
        let mut news = changes[std::mem::replace(known, changes.len())..].iter();
        news.any(|change| {
            self.with.iter().any(|(_, target)| target.matches_key(&change.object.key))
        })
    }

    async fn reconcile(&self, object: &Object) -> Result<(), Failure> {
        let Actor { finalizer, when, steps, cleanup, .. } = self.actor;
        let variables = self.variables(object);
        if let Some(when) = when {
            let applies =
                when.is_true(&variables).map_err(|cause| evaluation_failure("when", object, cause));
            if !applies? {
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
        steps::sequence(self.context, Some(self.who), &steps).await?;
        let Some(finalizers) = finalizers else { return Ok(()) };
        let metadata = json!({"finalizers": finalizers, "resourceVersion": meta.resource_version});
        let manager = escape(&self.context.plan.participants[self.index]);
        let path = format!("{}?fieldManager={manager}", object.key.path(&self.watch.kind.version));
        let patch =
            request::write(Method::PATCH, &path, MERGE_PATCH, &json!({"metadata": metadata}));
        let reply = self.context.client.call(self.who, patch).await?;
        reply.map(drop).map_err(|status| Failure::of(Check::Refused, status))
    }

    fn variables(&self, object: &Object) -> Vec<(String, Value)> {
        let mut history = self.context.engine.history_mut();
        let mut variables = vec![("object".to_owned(), object.value())];
        for (name, target) in &self.with {
            let members = Vec::from_iter(history.existing_members(target).cloned());
            if let Some(seen_at) = history.seen_uids().now(self.index) {
                members
                    .iter()
                    .for_each(|it| history.record_seen_uid(seen_at, it.meta.uid.as_bytes()));
            }
            variables.push((name.clone(), members.iter().map(|member| member.value()).collect()));
        }
        variables
    }
}

fn evaluation_failure(key: &str, object: &Object, cause: impl std::fmt::Display) -> Failure {
    Failure::input(format!("cannot evaluate `{key}` for {}: {cause}", object.label()))
}
