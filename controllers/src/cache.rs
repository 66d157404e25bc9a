//! A reflector with ordered keys, which reports each change with the object's previous state.
//!
//! kube-runtime's own store offers neither, and has no way to read one namespace without a scan.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::stream::{self, BoxStream, StreamExt};
use kube::runtime::watcher::{self, Event, watcher};
use tokio::sync::watch;

use crate::Timers;
use crate::collection::Collection;
use crate::error::status_code;
use crate::object::{Key, Observed};
use crate::progress::{self, CacheState, Progress};

type Objects<T> = BTreeMap<Key, Arc<T>>;

/// The last seen state of every object of one kind. `None` until the first list has ended.
pub(crate) struct Cache<T>(watch::Receiver<Option<Objects<T>>>);

impl<T: Observed> Cache<T> {
    /// A cache, and the stream that fills it while it is polled.
    ///
    /// `trigger` is given an object's old and new state once the cache shows the new one, and the
    /// stream yields the keys that it returns. A relist reports every object, changed or not.
    pub(crate) fn watch<F>(
        collection: &Collection,
        timers: Timers,
        trigger: F,
    ) -> (Self, BoxStream<'static, Key>)
    where
        F: Fn(Option<&T>, Option<&T>) -> Option<Key> + Send + 'static,
    {
        let (objects, reader) = watch::channel(None);
        let reflector = Reflector {
            events: events::<T>(collection),
            collection: collection.clone(),
            objects,
            relisted: Objects::new(),
            trigger,
            timers,
            failures: 0,
            failed: false,
        };
        reflector.report(CacheState::Listing);
        let keys = stream::unfold(reflector, |mut reflector| async move {
            Some((stream::iter(reflector.step().await), reflector))
        });
        (Self(reader), keys.flatten().boxed())
    }

    pub(crate) async fn synced(&self) {
        // This fails only if the watch stream was dropped, which means that the controller is ending.
        let _ = self.0.clone().wait_for(Option::is_some).await;
    }

    pub(crate) fn get(&self, key: &Key) -> Option<Arc<T>> {
        self.0.borrow().as_ref()?.get(key).cloned()
    }

    /// The objects of one namespace, by name.
    pub(crate) fn within(&self, namespace: &str) -> Vec<Arc<T>> {
        let objects = self.0.borrow();
        let from_first = objects.iter().flat_map(|all| all.range(Key::new(namespace, "")..));
        let inside = from_first.take_while(|(key, _)| key.namespace == namespace);
        inside.map(|(_, object)| object.clone()).collect()
    }

    /// The first object, by key, that matches.
    pub(crate) fn find(&self, matches: impl Fn(&T) -> bool) -> Option<Arc<T>> {
        self.0.borrow().as_ref()?.values().find(|object| matches(object)).cloned()
    }
}

/// A trigger for every change to an object, its removal included.
pub(crate) fn any_change<T: Observed>(old: Option<&T>, new: Option<&T>) -> Option<Key> {
    new.or(old).map(|object| object.meta().key.clone())
}

type Events<T> = BoxStream<'static, watcher::Result<Event<<T as Observed>::Wire>>>;

fn events<T: Observed>(collection: &Collection) -> Events<T> {
    watcher(collection.everywhere::<T>(), watcher::Config::default()).boxed()
}

struct Reflector<T: Observed, F> {
    collection: Collection,
    events: Events<T>,
    objects: watch::Sender<Option<Objects<T>>>,
    relisted: Objects<T>,
    trigger: F,
    timers: Timers,
    failures: u32,
    failed: bool,
}

impl<T: Observed, F: Fn(Option<&T>, Option<&T>) -> Option<Key>> Reflector<T, F> {
    async fn step(&mut self) -> Vec<Key> {
        if std::mem::take(&mut self.failed) {
            tokio::time::sleep(self.timers.watch.next(&mut self.failures)).await;
        }
        match self.events.next().await {
            Some(Ok(event)) => self.apply(event),
            Some(Err(error)) => self.recover(&error),
            None => std::future::pending().await,
        }
    }

    fn apply(&mut self, event: Event<T::Wire>) -> Vec<Key> {
        match event {
            Event::Init => self.relisted.clear(),
            Event::InitApply(wire) => {
                let object = T::observe(wire);
                self.relisted.insert(object.meta().key.clone(), Arc::new(object));
            }
            Event::InitDone => {
                let listed = std::mem::take(&mut self.relisted);
                self.report(CacheState::Synced);
                return self.replace(listed);
            }
            Event::Apply(wire) => return self.update(Arc::new(T::observe(wire)), true),
            Event::Delete(wire) => return self.update(Arc::new(T::observe(wire)), false),
        }
        Vec::new()
    }

    fn update(&mut self, object: Arc<T>, exists: bool) -> Vec<Key> {
        if std::mem::take(&mut self.failures) > 0 {
            self.report(CacheState::Synced);
        }
        let key = &object.meta().key;
        let mut old = None;
        self.objects.send_modify(|objects| {
            let objects = objects.get_or_insert_default();
            old = if exists {
                objects.insert(key.clone(), object.clone())
            } else {
                objects.remove(key)
            };
        });
        (self.trigger)(old.as_deref(), exists.then_some(&*object)).into_iter().collect()
    }

    fn replace(&mut self, listed: Objects<T>) -> Vec<Key> {
        let mut old = self.objects.send_replace(Some(listed)).unwrap_or_default();
        let mut keys = Vec::new();
        for (key, new) in self.objects.borrow().iter().flatten() {
            keys.extend((self.trigger)(old.remove(key).as_deref(), Some(new)));
        }
        keys.extend(old.values().filter_map(|gone| (self.trigger)(Some(gone), None)));
        keys
    }

    fn resource(&self) -> String {
        let resource = self.collection.resource();
        format!("{}.{}", resource.plural, resource.group).trim_end_matches('.').to_owned()
    }

    fn report(&self, state: CacheState) {
        progress::report(Progress::Cache { resource: &self.resource(), state });
    }

    fn recover(&mut self, error: &watcher::Error) -> Vec<Key> {
        use watcher::Error::{InitialListFailed, WatchStartFailed};
        self.failed = true;
        let kind = &self.collection.resource().kind;
        match error {
            // The CRD is gone. Start a new watcher, since this one would resume from a resource
            // version of the old CRD's objects.
            InitialListFailed(cause) | WatchStartFailed(cause)
                if status_code(cause) == Some(404) =>
            {
                let crd = self.resource();
                tracing::warn!(kind, "waiting for the CRD {crd} to be installed");
                self.report(CacheState::NotInstalled);
                self.events = events::<T>(&self.collection);
                self.replace(Objects::new())
            }
            _ => {
                tracing::warn!(kind, %error, "watch failed");
                if matches!(error, InitialListFailed(_) | WatchStartFailed(_)) {
                    self.report(CacheState::Failing);
                }
                Vec::new()
            }
        }
    }
}
