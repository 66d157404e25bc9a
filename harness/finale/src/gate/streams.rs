//! Passes a watch's events to its participant, in their order.

use std::{collections::VecDeque, time::Duration};

use bytes::Bytes;
use futures::channel::mpsc;

use super::{
    Answer, Exchange, Gate, Output, Ticket,
    interference::{Parked, Passage, Watched},
    requests::Pending,
};
use crate::{
    api::{
        object::{Head, WatchEvent},
        route::{Resource, Route, Verb},
    },
    history::{SeenAt, Who},
    scenario::fault::Side,
};

pub(super) struct Stream {
    pub who: Who,
    seen_at: Option<SeenAt>,
    /// Known only where there is a timeline.
    resource: Option<Resource>,
    lines: mpsc::UnboundedSender<Bytes>,
    /// What has yet to be delivered. `None` is the watch's end.
    backlog: VecDeque<Option<Bytes>>,
    /// The first of the backlog, while a lag holds it.
    held: Option<Box<Watched>>,
}

impl Gate {
    pub(super) fn open(&mut self, now: Duration, ticket: Ticket) {
        if !matches!(self.exchanges.get(&ticket), Some(Exchange::Pending(_))) {
            return;
        }
        let Some(Exchange::Pending(pending)) = self.exchanges.remove(&ticket) else { return };
        let Pending { who, seen_at, mut watched, answer, .. } = pending;
        self.activity.request_ended(now);
        self.took_effect(now, watched.as_deref_mut(), Some((200, Bytes::new())));
        let resource = watched.map(|watched| watched.message.route.resource);
        let (lines, receiver) = mpsc::unbounded();
        let _ = answer.send(Answer::Stream(receiver));
        let stream = Stream { who, seen_at, resource, lines, backlog: [].into(), held: None };
        self.exchanges.insert(ticket, Exchange::Streaming(stream));
    }

    /// Takes a watch's next line, or with `None` its end.
    pub(super) fn line(&mut self, now: Duration, ticket: Ticket, line: Option<Bytes>) {
        match self.exchanges.get_mut(&ticket) {
            Some(Exchange::Streaming(stream)) => {
                stream.backlog.push_back(line);
                if stream.held.is_none() {
                    self.flush(now, ticket);
                }
            }
            Some(Exchange::Observing(resource)) => {
                let resource = resource.clone();
                match line {
                    Some(line) if self.observer_line(now, &resource, &line) => return,
                    Some(_) => {}
                    None => self.observer_watch_ended(now, &resource),
                }
                self.exchanges.remove(&ticket);
                self.outputs.push_back(Output::Cancel(ticket));
            }
            _ => {}
        }
    }

    pub(super) fn flush(&mut self, now: Duration, ticket: Ticket) {
        let Some(Exchange::Streaming(mut stream)) = self.exchanges.remove(&ticket) else { return };
        if self.drain(now, ticket, &mut stream) {
            self.exchanges.insert(ticket, Exchange::Streaming(stream));
        } else {
            self.outputs.push_back(Output::Cancel(ticket));
        }
    }

    /// Returns whether the watch stays open.
    fn drain(&mut self, now: Duration, ticket: Ticket, stream: &mut Stream) -> bool {
        while let Some(next) = stream.backlog.front().cloned() {
            let Some(line) = next.filter(|_| !stream.lines.is_closed()) else { return false };
            let route = || seen(stream.resource.as_ref()?, &line);
            let mut watched =
                stream.held.take().or_else(|| self.watch_over(now, stream.who, route));
            match self.interfere(now, watched.as_deref_mut(), Side::Before) {
                Passage::Held => {
                    stream.held = watched;
                    self.parked.push(Parked::Stream(ticket));
                    return true;
                }
                Passage::Cut(status) => {
                    if let Some(status) = status {
                        let _ = stream.lines.unbounded_send(status.into_watch_line());
                    }
                    return false;
                }
                _ => {}
            }
            self.took_effect(now, watched.as_deref_mut(), Some((200, line.clone())));
            if let Some(seen_at) = stream.seen_at {
                self.history.seen_uids.show(seen_at, &line);
            }
            stream.backlog.pop_front();
            let _ = stream.lines.unbounded_send(line);
        }
        true
    }
}

/// What an event is about. Bookmarks and errors are about no object.
fn seen(resource: &Resource, line: &[u8]) -> Option<Route> {
    let meta = serde_json::from_slice::<WatchEvent<Head>>(line).ok()?.object.metadata;
    let name = Some(meta.name).filter(|name| !name.is_empty())?;
    Some(Route::bare(Verb::See, resource.clone(), meta.namespace, Some(name)))
}
