//! Reconciles a namespace at a time. Caches only trigger a pass; writes are based on live lists.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use kube::Client;
use tokio::time::{Instant, sleep};

use super::decide::{self, Namespace, Plan};
use super::shoot::{Referent, Shoot};
use super::{Cached, FINALIZER, Live};
use crate::cache::Cache;
use crate::collection::{Collection, attempt_all, fan_out};
use crate::error::{Error, found};
use crate::events::{Note, Recorder};
use crate::object::{Key, Meta, Observed};
use crate::queue::{self, Next, Reconciler, lock};
use crate::{Behavior, Timers, finalizer};

/// A namespace up to this size is cheap enough to list at once.
const SMALL: u32 = 32;
/// A larger namespace is listed once it has had no change for this long, times its object count.
const DEBOUNCE_PER_OBJECT: Duration = Duration::from_micros(100);
/// If the changes never pause, it is listed after this long, times its object count.
const LONGEST_WAIT_PER_OBJECT: Duration = Duration::from_millis(2);

pub(super) async fn run(client: &Client, timers: Timers) {
    let live = Live::new(client);
    let changes = Changes::default();
    let (shoots, shoot_watch) = Cache::watch(&live.shoots, timers, {
        let changes = changes.clone();
        move |old, new| changes.shoot(old, new)
    });
    let watch_referents = |kind: &Collection| {
        let changes = changes.clone();
        Cache::watch(kind, timers, move |old, new| changes.referent(old, new))
    };
    let (secrets, secret_watch) = watch_referents(&live.secrets);
    let (config_maps, config_map_watch) = watch_referents(&live.config_maps);
    let events = Recorder::new(client, &live.shoots, "shoot-reference", timers);
    let cached = Cached { shoots, secrets, config_maps };
    let controller = Controller { live, cached, changes, events, timers };
    let triggers = vec![shoot_watch, secret_watch, config_map_watch];
    queue::run(controller, triggers, Behavior::Hardened.workers(5), timers).await;
}

/// The namespaces that have changed since their last pass, each with whether a reference changed.
#[derive(Clone, Default)]
struct Changes(Arc<Mutex<BTreeMap<String, bool>>>);

impl Changes {
    fn shoot(&self, old: Option<&Shoot>, new: Option<&Shoot>) -> Option<Key> {
        let state = |s: &Shoot| (deletion_state(&s.meta), s.is_finished());
        let same_references = (old.into_iter().flat_map(Shoot::all_references))
            .eq(new.into_iter().flat_map(Shoot::all_references));
        let changed = !same_references || old.map(state) != new.map(state);
        let namespace = &new.or(old)?.meta.key.namespace;
        changed.then(|| self.note(namespace, !same_references && new.is_some()))
    }

    fn referent(&self, old: Option<&Referent>, new: Option<&Referent>) -> Option<Key> {
        let state = |r: &Referent| (deletion_state(&r.meta), r.has_role);
        let namespace = &new.or(old)?.meta.key.namespace;
        (old.map(state) != new.map(state)).then(|| self.note(namespace, false))
    }

    fn note(&self, namespace: &str, references_changed: bool) -> Key {
        *lock(&self.0).entry(namespace.to_owned()).or_default() |= references_changed;
        Key::new("", namespace)
    }

    fn take(&self, namespace: &str) -> Option<bool> {
        lock(&self.0).remove(namespace)
    }
}

/// All that a plan reads from an object's metadata.
fn deletion_state(meta: &Meta) -> (bool, bool) {
    (meta.deleting, meta.has(FINALIZER))
}

struct Controller {
    live: Live,
    cached: Cached,
    changes: Changes,
    events: Recorder,
    timers: Timers,
}

impl Reconciler for Controller {
    async fn pass(&self, key: &Key) -> Result<Next, Error> {
        let namespace = &key.name;
        // A stale cache could show a new referent as protected when it has just been released.
        let references_changed = self.debounce(namespace).await;
        if !references_changed {
            let cached = self.cached_view(namespace);
            let plan = decide::plan(&cached);
            if !plan.has_writes() {
                self.report(&plan).await;
                return Ok(Next::Idle);
            }
        }
        if let Err(error) = self.converge(namespace).await {
            self.changes.note(namespace, true);
            return Err(error);
        }
        // A watch that relists can skip a state that the live lists showed, and then triggers no
        // pass. So requeue until the caches too show nothing to write.
        Ok(Next::After(self.timers.revisit))
    }
}

impl Controller {
    /// Lets a burst of changes end, and returns whether any of them was to a reference.
    ///
    /// A pass costs as much as the namespace is large. Waiting in proportion keeps the number of
    /// passes in a burst constant, and so the whole cost linear.
    async fn debounce(&self, namespace: &str) -> bool {
        let mut references_changed = self.changes.take(namespace).unwrap_or_default();
        let size = u32::try_from(self.cached_view(namespace).len()).unwrap_or(u32::MAX);
        let deadline = Instant::now() + LONGEST_WAIT_PER_OBJECT * size;
        while size > SMALL && Instant::now() < deadline {
            sleep((DEBOUNCE_PER_OBJECT * size).min(self.timers.debounce)).await;
            let Some(more) = self.changes.take(namespace) else { break };
            references_changed |= more;
        }
        references_changed
    }

    fn cached_view(&self, namespace: &str) -> Namespace {
        Namespace {
            shoots: self.cached.shoots.within(namespace),
            secrets: self.cached.secrets.within(namespace),
            config_maps: self.cached.config_maps.within(namespace),
        }
    }

    async fn converge(&self, namespace: &str) -> Result<(), Error> {
        // Shoots are listed last, which leaves the least time for a new reference to appear
        // before its referent is released.
        let view = Namespace {
            secrets: list(&self.live.secrets, namespace).await?,
            config_maps: list(&self.live.config_maps, namespace).await?,
            shoots: list(&self.live.shoots, namespace).await?,
        };
        let plan = decide::plan(&view);
        let releases = (plan.release_referents.iter())
            .map(|(kind, referent)| finalizer::remove(self.live.of(*kind), referent, FINALIZER));
        let released = attempt_all(releases.collect()).await;
        let protected = self.protect(&plan).await;
        self.report(&plan).await;
        released?;
        let releases = (plan.release_shoots.iter())
            .map(|shoot| finalizer::remove(&self.live.shoots, shoot, FINALIZER));
        attempt_all(releases.collect()).await.and(protected)
    }

    /// Protects Shoots, and then the referents of those that are protected.
    async fn protect(&self, plan: &Plan<'_>) -> Result<(), Error> {
        let shoots = &plan.protect_shoots;
        let writes = shoots.iter().map(|shoot| finalizer::add(&self.live.shoots, shoot, FINALIZER));
        let results = fan_out(writes.collect()).await;
        let failed: BTreeSet<_> = (shoots.iter().zip(&results))
            .filter_map(|(shoot, result)| result.is_err().then_some(&shoot.key))
            .collect();
        let writes = (plan.protect_referents.iter())
            .filter(|wanted| wanted.holders.iter().any(|shoot| !failed.contains(&shoot.key)))
            .map(|wanted| finalizer::add(self.live.of(wanted.kind), wanted.referent, FINALIZER))
            .collect();
        let referent_results = fan_out(writes).await;
        results.into_iter().chain(referent_results).try_for_each(|result| found(result).map(drop))
    }

    async fn report(&self, plan: &Plan<'_>) {
        let events = plan.unprotectable.iter().map(|(shoot, kind, referent)| {
            let message = format!(
                "{kind:?} {} is already being deleted and cannot be protected.",
                referent.key
            );
            self.events.emit_once(shoot, Note::warning("UnprotectableReference", message))
        });
        fan_out(events.collect()).await;
    }
}

/// A 404 is an error, not an empty list: Shoots that cannot be listed may still have references.
async fn list<T: Observed>(kind: &Collection, namespace: &str) -> Result<Vec<Arc<T>>, Error> {
    Ok(kind.list(namespace, None).await?.into_iter().map(Arc::new).collect())
}
