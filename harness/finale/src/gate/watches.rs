//! Passes a watch's events to its participant, in order.

use std::{collections::VecDeque, time::Duration};

use bytes::Bytes;
use futures::channel::mpsc;

use super::{
    Answer, Command, Exchange, Gate, Held, Notice, Ticket,
    faults::{Decision, Intercepted},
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

pub(super) struct Watch {
    who: Who,
    seen_at: Option<SeenAt>,
    /// Known only where there is a timeline.
    resource: Option<Resource>,
    lines: mpsc::UnboundedSender<Bytes>,
    /// What has yet to be delivered. `None` is the watch's end.
    backlog: VecDeque<Option<Bytes>>,
    /// The first event of the backlog, while a `lag` holds it.
    held: Option<Box<Intercepted>>,
}

impl Gate {
    /// Closes a participant's watches, as when its process ends.
    pub fn close_watches(&mut self, participant: usize) {
        let is_its = |_: &Ticket, exchange: &mut Exchange| match exchange {
            Exchange::Watch(watch) => watch.who == Who::Participant(participant),
            Exchange::Pending(_) => false,
        };
        for (ticket, _) in self.exchanges.extract_if(.., is_its) {
            self.outbox.send(Command::CloseWatch(ticket));
        }
    }

    pub(super) fn watch_opened(&mut self, now: Duration, ticket: Ticket) {
        let Some(Exchange::Pending(pending)) = self.exchanges.remove(&ticket) else { return };
        let Pending { who, seen_at, intercepted, answer, .. } = pending;
        self.outbox.notify(Notice::RequestAnswered);
        self.took_effect(now, intercepted.as_deref(), (200, Bytes::new()));
        let resource = intercepted.map(|intercepted| intercepted.message.route.resource);
        let (lines, receiver) = mpsc::unbounded();
        let _ = answer.send(Answer::Stream(receiver));
        let watch = Watch { who, seen_at, resource, lines, backlog: [].into(), held: None };
        self.exchanges.insert(ticket, Exchange::Watch(watch));
    }

    /// Takes a watch's next line, or with `None` its end.
    pub(super) fn watch_line(&mut self, now: Duration, ticket: Ticket, line: Option<Bytes>) {
        let Some(Exchange::Watch(watch)) = self.exchanges.get_mut(&ticket) else {
            let Self { observers, history, outbox, .. } = self;
            return observers.watch_line(now, ticket, line, history, outbox);
        };
        watch.backlog.push_back(line);
        if watch.held.is_none() {
            self.flush(now, ticket);
        }
    }

    pub(super) fn flush(&mut self, now: Duration, ticket: Ticket) {
        let Some(Exchange::Watch(mut watch)) = self.exchanges.remove(&ticket) else { return };
        if self.deliver_backlog(now, ticket, &mut watch) {
            self.exchanges.insert(ticket, Exchange::Watch(watch));
        } else {
            self.outbox.send(Command::CloseWatch(ticket));
        }
    }

    /// Returns whether the watch stays open.
    fn deliver_backlog(&mut self, now: Duration, ticket: Ticket, watch: &mut Watch) -> bool {
        while let Some(next) = watch.backlog.front().cloned() {
            let Some(line) = next.filter(|_| !watch.lines.is_closed()) else { return false };
            let route = || event_route(watch.resource.as_ref()?, &line);
            let mut event = watch.held.take().or_else(|| self.intercept(now, watch.who, route));
            match self.decide(now, event.as_deref_mut(), Side::Before) {
                Decision::Pass | Decision::Rewind(_) => {}
                Decision::Hold => {
                    watch.held = event;
                    self.held.push(Held::Watch(ticket));
                    return true;
                }
                Decision::Fail(status) => {
                    let _ = watch.lines.unbounded_send(status.into_watch_line());
                    return false;
                }
                Decision::Drop | Decision::Crash(_) => return false,
            }
            self.took_effect(now, event.as_deref(), (200, line.clone()));
            if let Some(seen_at) = watch.seen_at {
                self.history.record_seen_json(seen_at, &line);
            }
            watch.backlog.pop_front();
            let _ = watch.lines.unbounded_send(line);
        }
        true
    }
}

/// The object that a watch event is about. Bookmarks and errors have none.
fn event_route(resource: &Resource, line: &[u8]) -> Option<Route> {
    let meta = serde_json::from_slice::<WatchEvent<Head>>(line).ok()?.object.metadata;
    let name = Some(meta.name).filter(|name| !name.is_empty())?;
    Some(Route::bare(Verb::See, resource.clone(), meta.namespace, Some(name)))
}
