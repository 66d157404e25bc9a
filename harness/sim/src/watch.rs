//! Open watches and what they have yet to deliver.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde_json::json;

use crate::api::Format;
use crate::catalog::{CRDS, Resource};
use crate::registry::Server;
use crate::selector::Selector;
use crate::status::{Result, Status};
use crate::store::{Change, CollectionId, Object, Span};

const BOOKMARK_INTERVAL: Duration = Duration::from_secs(60);
/// How long before its timeout a watch gets one last bookmark.
const LAST_BOOKMARK_LEAD: Duration = Duration::from_secs(2);

/// Names one watch. Ids are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WatchId {
    serial: u64,
    collection: CollectionId,
}

/// The next piece of a watch's response body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WatchOutput {
    /// One JSON event, with its trailing newline.
    Line(Bytes),
    /// The server has ended the watch. Nothing follows, and it need not be closed.
    End,
}

#[derive(Clone, Copy)]
pub enum Start {
    /// An ADDED event for each object, and perhaps a bookmark to say that they are over.
    WithState {
        announce_end: bool,
    },
    After(u64),
}

/// What a client asked to watch.
#[derive(Clone)]
pub struct Subscription {
    pub resource: Arc<Resource>,
    pub selector: Selector,
    pub format: Format,
    pub start: Start,
    pub bookmarks: bool,
    pub timeout: Duration,
}

#[derive(Clone)]
struct Watch {
    asked: Box<Subscription>,
    after: u64,
    deadline: Duration,
    timer: Duration,
    headers_sent: bool,
}

fn line(kind: &str, object: &[u8]) -> Bytes {
    [b"{\"type\":\"", kind.as_bytes(), b"\",\"object\":", object, b"}\n"].concat().into()
}

/// The lines already printed for one change, so that watches with the same view share them.
type Printed = Vec<((&'static str, u64, Format), Bytes)>;

impl Watch {
    fn print(&mut self, server: &Server, kind: &str, object: &Object) -> Result<Bytes> {
        let Subscription { resource, format, .. } = &*self.asked;
        let now =
            if matches!(format, Format::Table { .. }) { server.timestamp() } else { String::new() };
        let headers = !std::mem::replace(&mut self.headers_sent, true);
        Ok(line(kind, &format.object(resource, object, &now, headers)?))
    }

    /// The event that `change` is to this watch, if any.
    fn event(
        &mut self,
        server: &Server,
        change: &Change,
        printed: &mut Printed,
    ) -> Result<Option<Bytes>> {
        let Subscription { resource, selector, format, .. } = &*self.asked;
        let selected =
            |state: &Option<Arc<Object>>| state.clone().filter(|object| selector.matches(object));
        let (kind, stored) = match (selected(&change.old), selected(&change.new)) {
            _ if change.version <= self.after => return Ok(None),
            (None, None) => return Ok(None),
            (None, Some(new)) => ("ADDED", new),
            (Some(_), Some(new)) => ("MODIFIED", new),
            (Some(old), None) => ("DELETED", old),
        };
        let view = (kind, resource.form, format.clone());
        if let Some((_, line)) =
            printed.iter().find(|(known, _)| *known == view && self.headers_sent)
        {
            return Ok(Some(line.clone()));
        }
        let shareable = self.headers_sent;
        let object = server.present(resource, &stored)?;
        let line = match kind {
            "DELETED" => self.print(server, kind, &object.at_version(change.version))?,
            _ => self.print(server, kind, &object)?,
        };
        if shareable {
            printed.push((view, line.clone()));
        }
        Ok(Some(line))
    }

    fn bookmark(&mut self, server: &Server, ends_initial_events: bool) -> Result<Bytes> {
        let resource = &self.asked.resource;
        let mut object =
            json!({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": {}});
        if ends_initial_events {
            object["metadata"]["annotations"] = json!({"k8s.io/initial-events-end": "true"});
        }
        if resource.custom.is_none() {
            // Prints the zero values that typed clients require.
            resource.schema().prune(&mut object);
        }
        self.print(server, "BOOKMARK", &Object::encode(&object, server.store.version(), 0))
    }

    fn catch_up(&mut self, server: &Server, mut emit: impl FnMut(Bytes)) -> Result<()> {
        let resource = self.asked.resource.clone();
        match self.asked.start {
            Start::WithState { announce_end } => {
                for stored in server
                    .store
                    .scan(resource.collection, Span::namespace(&self.asked.selector.namespace))
                {
                    if self.asked.selector.matches(stored) {
                        emit(self.print(server, "ADDED", &*server.present(&resource, stored)?)?);
                    }
                }
                if announce_end {
                    emit(self.bookmark(server, true)?);
                }
            }
            Start::After(version) => {
                let built_at = server
                    .catalog
                    .definition(resource.collection)
                    .map_or(0, |definition| definition.built_at);
                let oldest = built_at.max(server.store.oldest_version(resource.collection));
                let changes = server
                    .store
                    .changes_after(resource.collection, version)
                    .filter(|_| version >= oldest);
                for change in changes.ok_or_else(|| {
                    Status::expired(format!("too old resource version: {version} ({oldest})"))
                })? {
                    self.event(server, change, &mut Printed::new())?.map(&mut emit);
                }
            }
        }
        Ok(())
    }

    fn next_timer(&self, now: Duration) -> Duration {
        let last_bookmark = self.deadline.saturating_sub(LAST_BOOKMARK_LEAD);
        if self.asked.bookmarks && now < last_bookmark {
            last_bookmark.min(now + BOOKMARK_INTERVAL)
        } else {
            self.deadline
        }
    }
}

#[derive(Clone, Default)]
pub struct Watches {
    open: BTreeMap<CollectionId, BTreeMap<WatchId, Watch>>,
    timers: BTreeSet<(Duration, WatchId)>,
    output: VecDeque<(WatchId, WatchOutput)>,
    opened: u64,
}

impl Watches {
    pub fn open(&mut self, server: &Server, asked: Box<Subscription>) -> WatchId {
        self.opened += 1;
        let id = WatchId { serial: self.opened, collection: asked.resource.collection };
        let after = match asked.start {
            Start::WithState { .. } => server.store.version(),
            Start::After(version) => version,
        };
        let deadline = server.now.saturating_add(asked.timeout);
        let mut watch = Watch { asked, after, deadline, timer: deadline, headers_sent: false };
        match watch.catch_up(server, |line| self.output.push_back((id, WatchOutput::Line(line)))) {
            Ok(()) => self.keep(id, watch, server.now),
            Err(error) => self.fail(id, &error),
        }
        id
    }

    fn keep(&mut self, id: WatchId, mut watch: Watch, now: Duration) {
        watch.timer = watch.next_timer(now);
        self.timers.insert((watch.timer, id));
        self.open.entry(id.collection).or_default().insert(id, watch);
    }

    fn take(&mut self, id: WatchId) -> Option<Watch> {
        let watch = self.open.get_mut(&id.collection)?.remove(&id)?;
        self.timers.remove(&(watch.timer, id));
        Some(watch)
    }

    fn end(&mut self, id: WatchId) {
        self.take(id);
        self.output.push_back((id, WatchOutput::End));
    }

    fn fail(&mut self, id: WatchId, failure: &Status) {
        self.output.push_back((
            id,
            WatchOutput::Line(line("ERROR", failure.to_json().to_string().as_bytes())),
        ));
        self.end(id);
    }

    /// Forgets a watch, and what it had yet to deliver.
    pub fn close(&mut self, id: WatchId) {
        self.take(id);
        self.output.retain(|(owner, _)| *owner != id);
    }

    pub fn next_output(&mut self) -> Option<(WatchId, WatchOutput)> {
        self.output.pop_front()
    }

    pub fn announce(&mut self, server: &Server, change: &Change) {
        let (mut printed, mut failed) = (Printed::new(), Vec::new());
        for (id, watch) in self.open.get_mut(&change.collection).into_iter().flatten() {
            match watch.event(server, change, &mut printed) {
                Ok(line) => self.output.extend(line.map(|line| (*id, WatchOutput::Line(line)))),
                Err(failure) => failed.push((*id, failure)),
            }
        }
        for (id, failure) in failed {
            self.fail(id, &failure);
        }
        if change.collection == CRDS {
            self.end_outdated(server, change.object().key.name());
        }
    }

    /// Ends the watches on a custom resource whose definition has changed or gone.
    fn end_outdated(&mut self, server: &Server, crd_name: &str) {
        let Some(collection) = server.catalog.collection_of(crd_name) else { return };
        let versions = server
            .catalog
            .definition(collection)
            .map_or(&[][..], |definition| &definition.versions);
        let watches = self.open.get(&collection).into_iter().flatten();
        let outdated = watches.filter(|(_, watch)| {
            versions.iter().all(|version| version.form != watch.asked.resource.form)
        });
        for id in outdated.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.end(id);
        }
    }

    pub fn next_timer(&self) -> Option<Duration> {
        self.timers.first().map(|(at, _)| *at)
    }

    /// Sends the bookmarks and ends the watches that are due.
    pub fn advance(&mut self, server: &Server) {
        while let Some(&(at, id)) = self.timers.first().filter(|(at, _)| *at <= server.now) {
            let mut watch = self.take(id).expect("every timer belongs to an open watch");
            if at == watch.deadline {
                self.end(id);
                continue;
            }
            if server.store.version() > watch.after
                && let Ok(line) = watch.bookmark(server, false)
            {
                self.output.push_back((id, WatchOutput::Line(line)));
            }
            self.keep(id, watch, server.now);
        }
    }
}
