//! Runs passes over keys on kube-runtime's scheduler, with a backoff for each key.
//!
//! kube-runtime only reconciles what is in its store, so it would skip a removed object and could
//! not take a namespace as the unit of work. The store here holds a ticket for each key with work.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use kube::api::ObjectMeta;
use kube::runtime::controller::{self, Action, applier};
use kube::runtime::reflector::{ObjectRef, store::Writer};
use kube::runtime::watcher::Event;
use tokio::time::Instant;

use crate::Timers;
use crate::error::Error;
use crate::object::Key;
use crate::progress::{self, Progress};

/// When a key needs another pass, if nothing triggers one sooner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Next {
    /// Never.
    Idle,
    /// After a fixed time.
    After(Duration),
    /// After the key's backoff, as if the pass had failed.
    Backoff,
    /// After the key's backoff, but at most `Timers::revisit`. For checking the effect of a write.
    Soon,
}

/// A controller. No two passes over one key overlap.
pub(crate) trait Reconciler: Send + Sync + 'static {
    fn pass(&self, key: &Key) -> impl Future<Output = Result<Next, Error>> + Send;
}

/// Makes a pass for each key that the triggers yield, `workers` at a time, until dropped.
pub(crate) async fn run<R: Reconciler>(
    reconciler: R,
    triggers: Vec<BoxStream<'static, Key>>,
    workers: u16,
    timers: Timers,
) {
    let mut passes = passes(reconciler, triggers, workers, timers);
    while passes.next().await.is_some() {}
}

fn passes<R: Reconciler>(
    reconciler: R,
    triggers: Vec<BoxStream<'static, Key>>,
    workers: u16,
    timers: Timers,
) -> BoxStream<'static, ()> {
    let mut store = Writer::default();
    store.apply_watcher_event(&Event::InitDone);
    let reader = store.as_reader();
    let tickets = Arc::new(Mutex::new(Tickets { store, open: BTreeMap::new() }));
    let requests = stream::select_all(triggers).map({
        let tickets = tickets.clone();
        move |key| Ok::<_, Infallible>(lock(&tickets).trigger(key))
    });
    let pass = move |ticket: Arc<Ticket>, reconciler: Arc<R>| {
        let tickets = tickets.clone();
        async move {
            let key = Key::of(&ticket.0);
            lock(&tickets).begin(&key);
            let began = Instant::now();
            let outcome = reconciler.pass(&key).await;
            progress::report(Progress::Pass { took: began.elapsed(), failed: outcome.is_err() });
            let next = outcome.unwrap_or_else(|error| {
                tracing::warn!(%key, %error, "pass failed");
                Next::Backoff
            });
            Ok::<_, Infallible>(lock(&tickets).end(key, next, timers))
        }
        .boxed()
    };
    let config = controller::Config::default().concurrency(workers);
    applier(pass, |_, never, _| match *never {}, Arc::new(reconciler), reader, requests, config)
        .map(drop)
        .boxed()
}

/// Locks a mutex and ignores poisoning, for state that a panic cannot leave inconsistent.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Tickets {
    store: Writer<Ticket>,
    open: BTreeMap<Key, KeyState>,
}

#[derive(Default)]
struct KeyState {
    triggered: bool,
    failures: u32,
}

impl Tickets {
    fn trigger(&mut self, key: Key) -> ObjectRef<Ticket> {
        let ticket = Ticket::new(&key);
        let request = ObjectRef::from_obj(&ticket);
        let state = self.open.entry(key).or_insert_with(|| {
            self.store.apply_watcher_event(&Event::Apply(ticket));
            KeyState::default()
        });
        state.triggered = true;
        request
    }

    fn begin(&mut self, key: &Key) {
        if let Some(state) = self.open.get_mut(key) {
            state.triggered = false;
        }
    }

    fn end(&mut self, key: Key, next: Next, timers: Timers) -> Action {
        let Some(state) = self.open.get_mut(&key) else { return Action::await_change() };
        match next {
            Next::Backoff => Action::requeue(timers.retry.next(&mut state.failures)),
            Next::Soon => {
                Action::requeue(timers.retry.next(&mut state.failures).min(timers.revisit))
            }
            Next::After(delay) => {
                state.failures = 0;
                Action::requeue(delay)
            }
            Next::Idle if state.triggered => {
                state.failures = 0;
                Action::await_change()
            }
            Next::Idle => {
                self.open.remove(&key);
                self.store.apply_watcher_event(&Event::Delete(Ticket::new(&key)));
                Action::await_change()
            }
        }
    }
}

/// A key in the shape that kube-runtime schedules. It is never sent to the server.
#[derive(Clone)]
struct Ticket(ObjectMeta);

impl Ticket {
    fn new(key: &Key) -> Self {
        Self(ObjectMeta {
            namespace: Some(key.namespace.clone()),
            name: Some(key.name.clone()),
            ..Default::default()
        })
    }
}

impl kube::Resource for Ticket {
    type DynamicType = ();
    type Scope = kube::core::NamespaceResourceScope;

    fn kind((): &()) -> Cow<'_, str> {
        "Ticket".into()
    }

    fn group((): &()) -> Cow<'_, str> {
        "".into()
    }

    fn version((): &()) -> Cow<'_, str> {
        "v1".into()
    }

    fn plural((): &()) -> Cow<'_, str> {
        "tickets".into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.0
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.0
    }
}
