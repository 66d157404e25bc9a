//! The gate's own list and watch of each kind in play, from which the history's objects come.

use std::{collections::BTreeSet, time::Duration};

use bytes::Bytes;

use super::{Exchange, Fatal, Gate, Output, Ticket};
use crate::{
    api::{
        Request,
        catalog::Kind,
        object::{Key, Object},
        request,
        route::{Resource, Route, escape},
        status::Status,
    },
    history::Presence,
};

const PAUSE: Duration = Duration::from_millis(25);
const PATIENCE: u32 = 1200;

pub(super) struct Observer {
    version: String,
    state: State,
    /// The resource version to watch on from. Empty before the first list.
    revision: String,
    failures: u32,
    /// Writes that wait for the list.
    waiting: Vec<(Ticket, Request)>,
}

enum State {
    Listing,
    Watching,
    ListAt(Duration),
    WatchAt(Duration),
    /// The server has no such collection, for now.
    Unserved,
    Blind(Status),
}

/// Both event APIs serve the same objects.
pub(super) fn canonical(resource: &Resource) -> Resource {
    if resource.is_events() { Resource::events() } else { resource.clone() }
}

impl Gate {
    /// Starts to watch a collection. Until it is listed, returns the queue of writes that wait.
    pub fn observe(
        &mut self,
        resource: &Resource,
        version: &str,
    ) -> Option<&mut Vec<(Ticket, Request)>> {
        let resource = canonical(resource);
        let observer = self.observers.entry(resource.clone()).or_insert_with(|| Observer {
            version: String::new(),
            state: State::Unserved,
            revision: String::new(),
            failures: 0,
            waiting: Vec::new(),
        });
        if matches!(observer.state, State::Unserved | State::Blind(_)) {
            version.clone_into(&mut observer.version);
            self.list(&resource);
        }
        let observer = self.observers.get_mut(&resource)?;
        observer.is_listing().then_some(&mut observer.waiting)
    }

    /// Each collection in play, with the version that it is read through.
    pub fn observed(&self) -> Vec<(Resource, String)> {
        self.observers
            .iter()
            .map(|(resource, observer)| (resource.clone(), observer.version.clone()))
            .collect()
    }

    /// Whether a collection is being followed (`None` while that is still open), or why it cannot be.
    pub fn is_following(&self, resource: &Resource) -> Option<Result<bool, Status>> {
        match &self.observers.get(&canonical(resource))?.state {
            State::Listing | State::ListAt(_) => None,
            State::Watching | State::WatchAt(_) => Some(Ok(true)),
            State::Unserved => Some(Ok(false)),
            State::Blind(status) => Some(Err(status.clone())),
        }
    }

    /// The resource version up to which a collection has been followed.
    pub fn revision_of(&self, resource: &Resource) -> String {
        self.observers.get(&canonical(resource)).map(|it| it.revision.clone()).unwrap_or_default()
    }

    /// Does what is due, and says when there will be more.
    pub(super) fn tick_observers(&mut self, now: Duration) -> Option<Duration> {
        let due = self
            .observers
            .iter()
            .filter(|(_, observer)| observer.due().is_some_and(|at| at <= now));
        for resource in Vec::from_iter(due.map(|(resource, _)| resource.clone())) {
            match self.observer(&resource).state {
                State::ListAt(_) => self.list(&resource),
                _ => self.watch(&resource),
            }
        }
        self.observers.values().filter_map(Observer::due).min()
    }

    pub(super) fn observer_replied(
        &mut self,
        now: Duration,
        resource: &Resource,
        reply: Result<&Bytes, Status>,
    ) {
        let crd = self
            .history
            .current(&Key::crd_of(resource))
            .filter(|_| reply.as_ref().is_err_and(|status| status.code == 404));
        let served = crd.and_then(|crd| Kind::defined_by(&crd.value())).map(|kind| kind.version);
        let observer = self.observer(resource);
        if let Some(version) = served.filter(|version| *version != observer.version) {
            observer.version = version;
            return self.list(resource);
        }
        observer.failures = if reply.is_ok() { 0 } else { observer.failures + 1 };
        match (&observer.state, reply) {
            (_, Err(status))
                if observer.failures < PATIENCE && matches!(status.code, 429 | 502) =>
            {
                let at = now + PAUSE;
                observer.state =
                    if observer.is_listing() { State::ListAt(at) } else { State::WatchAt(at) };
            }
            (State::Watching, _) => observer.state = State::ListAt(now + PAUSE),
            (_, Ok(list)) => match self.listed(now, resource, list) {
                Ok(()) => self.watch(resource),
                Err(cause) => self.unreadable(resource, &cause),
            },
            (_, Err(status)) if matches!(status.code, 404 | 405) => {
                observer.state = State::Unserved;
                self.lose_all_but(now, resource, &BTreeSet::new(), Presence::Hidden);
            }
            (_, Err(status)) => observer.state = State::Blind(status),
        }
        let observer = self.observer(resource);
        if !observer.is_listing() {
            for (ticket, request) in std::mem::take(&mut observer.waiting) {
                let route = Route::of(&request);
                self.forward(now, ticket, request, route);
            }
        }
    }

    /// Returns whether the watch is still good.
    pub(super) fn observer_line(
        &mut self,
        now: Duration,
        resource: &Resource,
        line: &Bytes,
    ) -> bool {
        let Some((object, is_gone)) = Object::from_event(resource, line) else {
            self.observer(resource).state = State::ListAt(now + PAUSE);
            return false;
        };
        self.observer(resource).revision.clone_from(&object.meta.resource_version);
        if is_gone {
            self.history.lost(now, &object.key, Presence::Gone, object.meta.revision(), true);
        } else {
            self.history.stored(now, object, true);
        }
        true
    }

    pub(super) fn observer_watch_ended(&mut self, now: Duration, resource: &Resource) {
        self.observer(resource).state = State::WatchAt(now + PAUSE);
    }

    fn listed(
        &mut self,
        now: Duration,
        resource: &Resource,
        reply: &Bytes,
    ) -> serde_json::Result<()> {
        let (objects, revision) = Object::from_list(resource, reply)?;
        let first = std::mem::replace(&mut self.observer(resource).revision, revision).is_empty();
        let listed = objects.iter().map(|object| object.key.clone()).collect();
        for object in objects {
            if first { self.history.found(object) } else { self.history.stored(now, object, false) }
        }
        self.lose_all_but(now, resource, &listed, Presence::Gone);
        Ok(())
    }

    fn lose_all_but(
        &mut self,
        now: Duration,
        resource: &Resource,
        kept: &BTreeSet<Key>,
        presence: Presence,
    ) {
        let lives =
            self.history.records_of(resource).filter(|record| record.presence != Presence::Gone);
        let lost: Vec<_> =
            lives.map(|record| record.last.key.clone()).filter(|key| !kept.contains(key)).collect();
        let revision = self.history.changes.last().map_or(0, |change| change.revision);
        for key in lost {
            self.history.lost(now, &key, presence, revision, false);
        }
    }

    fn unreadable(&mut self, resource: &Resource, cause: &serde_json::Error) {
        self.fatal
            .get_or_insert(Fatal::Backend(format!("cannot read the list of {resource}: {cause}")));
    }

    fn list(&mut self, resource: &Resource) {
        self.read(resource, State::Listing, "");
    }

    fn watch(&mut self, resource: &Resource) {
        let query =
            format!("?watch=true&resourceVersion={}", escape(&self.observer(resource).revision));
        self.read(resource, State::Watching, &query);
    }

    fn read(&mut self, resource: &Resource, state: State, query: &str) {
        let observer = self.observer(resource);
        observer.state = state;
        let request = request::get(&(resource.path(&observer.version, None, None) + query));
        let ticket = self.ticket(Exchange::Observing(resource.clone()));
        self.outputs.push_back(Output::Forward(ticket, Box::new(request)));
    }

    fn observer(&mut self, resource: &Resource) -> &mut Observer {
        self.observers.get_mut(resource).expect("observers are never removed")
    }
}

impl Observer {
    fn is_listing(&self) -> bool {
        matches!(self.state, State::Listing | State::ListAt(_))
    }

    fn due(&self) -> Option<Duration> {
        match self.state {
            State::ListAt(at) | State::WatchAt(at) => Some(at),
            _ => None,
        }
    }
}
