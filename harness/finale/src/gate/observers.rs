//! The gate's own list and watch of each kind in play, which give the history its objects.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use bytes::Bytes;

use super::{Command, Outbox, Ticket};
use crate::{
    api::{
        Request,
        catalog::Kind,
        object::{Key, Object},
        request,
        route::{Resource, escape},
        status::Status,
    },
    error::ErrorKind,
    history::{History, Presence},
};

const RETRY_DELAY: Duration = Duration::from_millis(25);
/// Thirty seconds of retries, while the server is busy or unreachable.
const MAX_RETRIES: u32 = 1200;

#[derive(Default)]
pub(super) struct Observers {
    by_resource: BTreeMap<Resource, Observer>,
    /// The collection that each open list or watch is for.
    reads: BTreeMap<Ticket, Resource>,
}

/// Whether the history follows a collection.
#[derive(Debug, PartialEq)]
pub(crate) enum Following {
    /// The collection has yet to be listed.
    Pending,
    Yes,
    /// The server has no such collection, for now.
    Unserved,
    Failed(Status),
}

struct Observer {
    resource: Resource,
    version: String,
    state: State,
    /// The resource version to watch from. Empty before the first list.
    revision: String,
    failures: u32,
    /// The writes that wait for the list.
    waiting: Vec<(Ticket, Request)>,
}

enum State {
    Listing,
    Watching,
    ListAt(Duration),
    WatchAt(Duration),
    Unserved,
    Failed(Status),
}

/// The name that a collection is observed under. Both event APIs serve the same objects.
pub(super) fn canonical(resource: &Resource) -> Resource {
    if resource.is_events() { Resource::events() } else { resource.clone() }
}

impl Observers {
    /// Starts to observe a collection. Until it is listed, returns the queue of writes that wait.
    pub fn observe(
        &mut self,
        resource: &Resource,
        version: &str,
        outbox: &mut Outbox,
    ) -> Option<&mut Vec<(Ticket, Request)>> {
        let observer =
            self.by_resource.entry(canonical(resource)).or_insert_with_key(Observer::new);
        if matches!(observer.state, State::Unserved | State::Failed(_)) {
            version.clone_into(&mut observer.version);
            observer.read(State::Listing, &mut self.reads, outbox);
        }
        observer.is_listing().then_some(&mut observer.waiting)
    }

    pub fn collections(&self) -> Vec<(Resource, String)> {
        let observers = self.by_resource.values();
        observers.map(|observer| (observer.resource.clone(), observer.version.clone())).collect()
    }

    pub fn following(&self, resource: &Resource) -> Following {
        match self.by_resource.get(&canonical(resource)).map(|observer| &observer.state) {
            None | Some(State::Listing | State::ListAt(_)) => Following::Pending,
            Some(State::Watching | State::WatchAt(_)) => Following::Yes,
            Some(State::Unserved) => Following::Unserved,
            Some(State::Failed(status)) => Following::Failed(status.clone()),
        }
    }

    /// The resource version up to which a collection has been followed.
    pub fn revision(&self, resource: &Resource) -> String {
        let observer = self.by_resource.get(&canonical(resource));
        observer.map(|observer| observer.revision.clone()).unwrap_or_default()
    }

    /// Sends the retries that are due, and returns when the next one is.
    pub fn tick(&mut self, now: Duration, outbox: &mut Outbox) -> Option<Duration> {
        let mut next = None;
        for observer in self.by_resource.values_mut() {
            match observer.state {
                State::ListAt(at) | State::WatchAt(at) if at > now => {
                    next = Some(at.min(next.unwrap_or(at)));
                }
                State::ListAt(_) => observer.read(State::Listing, &mut self.reads, outbox),
                State::WatchAt(_) => observer.read(State::Watching, &mut self.reads, outbox),
                _ => {}
            }
        }
        next
    }

    /// Takes the reply to one of its own reads. Returns the writes that need wait no longer.
    pub fn reply(
        &mut self,
        now: Duration,
        ticket: Ticket,
        reply: Result<&Bytes, Status>,
        history: &mut History,
        outbox: &mut Outbox,
    ) -> Vec<(Ticket, Request)> {
        let resource = self.reads.remove(&ticket);
        let Some(observer) = resource.and_then(|resource| self.by_resource.get_mut(&resource))
        else {
            return Vec::new();
        };
        // The CRD may have stopped serving the version that was asked for.
        if reply.as_ref().is_err_and(|status| status.code == 404)
            && let Some(crd) = history.current(&Key::crd_of(&observer.resource))
            && let Some(Kind { version, .. }) = Kind::defined_by(&crd.value())
            && version != observer.version
        {
            observer.version = version;
            observer.read(State::Listing, &mut self.reads, outbox);
            return Vec::new();
        }
        observer.failures = if reply.is_ok() { 0 } else { observer.failures + 1 };
        let retry = now + RETRY_DELAY;
        match (&observer.state, reply) {
            (_, Err(Status { code: 429 | 502, .. })) if observer.failures < MAX_RETRIES => {
                observer.state = if observer.is_listing() {
                    State::ListAt(retry)
                } else {
                    State::WatchAt(retry)
                };
            }
            (State::Watching, _) => observer.state = State::ListAt(retry),
            (_, Ok(list)) => match observer.record_list(now, list, history) {
                Ok(()) => observer.read(State::Watching, &mut self.reads, outbox),
                Err(cause) => {
                    let summary = format!("cannot read the list of {}: {cause}", observer.resource);
                    outbox.abort(ErrorKind::Backend, summary);
                }
            },
            (_, Err(Status { code: 404 | 405, .. })) => {
                observer.state = State::Unserved;
                observer.record_missing(now, &BTreeSet::new(), Presence::Hidden, history);
            }
            (_, Err(status)) => observer.state = State::Failed(status),
        }
        if observer.is_listing() { Vec::new() } else { std::mem::take(&mut observer.waiting) }
    }

    /// Takes the next line of one of its own watches, or with `None` the watch's end.
    pub fn watch_line(
        &mut self,
        now: Duration,
        ticket: Ticket,
        line: Option<Bytes>,
        history: &mut History,
        outbox: &mut Outbox,
    ) {
        let resource = self.reads.get(&ticket);
        let Some(observer) = resource.and_then(|resource| self.by_resource.get_mut(resource))
        else {
            return;
        };
        observer.state = match line.map(|line| Object::from_event(&observer.resource, &line)) {
            Some(Some((object, is_gone))) => {
                observer.revision.clone_from(&object.meta.resource_version);
                return if is_gone {
                    let revision = object.meta.revision();
                    history.record_removal(now, &object.key, Presence::Gone, revision, true)
                } else {
                    history.record_state(now, object, true)
                };
            }
            // After an error event, such as 410 Expired, only a new list is safe.
            Some(None) => State::ListAt(now + RETRY_DELAY),
            None => State::WatchAt(now + RETRY_DELAY),
        };
        self.reads.remove(&ticket);
        outbox.send(Command::CloseWatch(ticket));
    }
}

impl Observer {
    fn new(resource: &Resource) -> Self {
        Self {
            resource: resource.clone(),
            version: String::new(),
            state: State::Unserved,
            revision: String::new(),
            failures: 0,
            waiting: Vec::new(),
        }
    }

    fn is_listing(&self) -> bool {
        matches!(self.state, State::Listing | State::ListAt(_))
    }

    /// Sends a watch if `state` is `Watching`, and otherwise a list.
    fn read(&mut self, state: State, reads: &mut BTreeMap<Ticket, Resource>, outbox: &mut Outbox) {
        let mut path = self.resource.path(&self.version, None, None);
        if matches!(state, State::Watching) {
            path += &format!("?watch=true&resourceVersion={}", escape(&self.revision));
        }
        self.state = state;
        let ticket = outbox.ticket();
        reads.insert(ticket, self.resource.clone());
        outbox.send(Command::Forward(ticket, Box::new(request::get(&path))));
    }

    fn record_list(
        &mut self,
        now: Duration,
        list: &Bytes,
        history: &mut History,
    ) -> serde_json::Result<()> {
        let (objects, revision) = Object::from_list(&self.resource, list)?;
        let is_first = std::mem::replace(&mut self.revision, revision).is_empty();
        let listed = objects.iter().map(|object| object.key.clone()).collect();
        for object in objects {
            if is_first {
                history.record_initial(object);
            } else {
                history.record_state(now, object, false);
            }
        }
        self.record_missing(now, &listed, Presence::Gone, history);
        Ok(())
    }

    /// Records the removal of each known object that is not among `listed`.
    fn record_missing(
        &self,
        now: Duration,
        listed: &BTreeSet<Key>,
        presence: Presence,
        history: &mut History,
    ) {
        let known = history.records_of(&self.resource).filter(|it| it.presence != Presence::Gone);
        let missing = known.map(|record| &record.last.key).filter(|key| !listed.contains(key));
        let revision = history.changes().last().map_or(0, |change| change.revision);
        for key in Vec::from_iter(missing.cloned()) {
            history.record_removal(now, &key, presence, revision, false);
        }
    }
}
