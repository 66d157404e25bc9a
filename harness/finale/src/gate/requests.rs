//! Passes a request to the server, and its reply back.

use std::time::Duration;

use futures::channel::oneshot;

use super::{
    Answer, Exchange, Fatal, Gate, Output, Ticket,
    interference::{Parked, Passage, Watched},
    observer,
};
use crate::{
    api::{
        Request, Response,
        object::Head,
        request,
        route::{Route, Verb},
        status::{REFUSED_HEADER, Status},
    },
    history::{Call, Participant, Receipt, SeenAt, Who},
    scenario::fault::Side,
};

/// A participant's request, from its arrival until its reply begins.
pub(super) struct Pending {
    pub who: Who,
    pub seen_at: Option<SeenAt>,
    pub watched: Option<Box<Watched>>,
    pub answer: oneshot::Sender<Answer>,
    /// Its place in the history, once it has been sent on.
    call: Option<usize>,
}

impl Gate {
    pub fn submit(
        &mut self,
        now: Duration,
        who: Who,
        mut request: Request,
        answer: oneshot::Sender<Answer>,
    ) {
        if let Who::Participant(index) = who
            && let Participant { name, account: Some(account), .. } =
                &self.history.participants[index]
            && !account.sign(&mut request)
        {
            let why =
                format!("{name} impersonates someone, which it cannot with a `serviceAccount`");
            self.fatal.get_or_insert(Fatal::Unmodelled(why));
            return;
        }
        let seen_at = match who {
            Who::Participant(index) => self.history.seen_uids.seen_at(index),
            _ => None,
        };
        let watched = self.watch_over(now, who, || addressed(&request));
        self.admit(now, Pending { who, seen_at, watched, answer, call: None }, request);
    }

    pub(super) fn admit(&mut self, now: Duration, mut pending: Pending, mut request: Request) {
        match self.interfere(now, pending.watched.as_deref_mut(), Side::Before) {
            Passage::Free => {}
            Passage::Held => return self.parked.push(Parked::Request(pending, Box::new(request))),
            Passage::Stale(revision) => request::rewind(&mut request, &revision),
            Passage::Cut(status) => {
                self.took_effect(now, pending.watched.as_deref_mut(), None);
                return refuse(pending, status);
            }
        }
        let who = pending.who;
        let ticket = self.ticket(Exchange::Pending(pending));
        if let Some(trace) = &mut self.trace {
            trace.request(now, ticket, who, &request);
        }
        if who != Who::Harness {
            self.activity.request_began(now);
        }
        let route = Route::of(&request);
        // A write waits until its kind is watched, so that the object's state before it is known.
        if let Some(route) = route.as_ref().filter(|route| route.verb.writes())
            && let Some(waiting) = self.observe(&route.resource, &route.version)
        {
            return waiting.push((ticket, request));
        }
        self.forward(now, ticket, request, route);
    }

    pub(super) fn forward(
        &mut self,
        now: Duration,
        ticket: Ticket,
        request: Request,
        route: Option<Route>,
    ) {
        if let Some((route, Exchange::Pending(pending))) =
            route.zip(self.exchanges.get_mut(&ticket))
        {
            pending.call = Some(self.history.calls.len());
            self.history.calls.push(Call {
                who: pending.who,
                at: now,
                took: None,
                route,
                changes_before: self.history.changes.len(),
                status: None,
                guarded: false,
                receipts: Vec::new(),
                seen_at: pending.seen_at,
                message: None,
            });
        }
        self.outputs.push_back(Output::Forward(ticket, Box::new(request)));
    }

    pub(super) fn reply(&mut self, now: Duration, ticket: Ticket, response: Response) {
        let status = Status::of(&response);
        if let Some(status) = status.as_ref().filter(|status| status.code == 501) {
            self.fatal.get_or_insert(Fatal::Unmodelled(status.message.clone()));
        }
        match self.exchanges.remove(&ticket) {
            Some(Exchange::Observing(resource)) => {
                self.observer_replied(now, &resource, status.map_or(Ok(response.body()), Err));
            }
            Some(Exchange::Pending(mut pending)) => {
                if pending.who != Who::Harness {
                    self.activity.request_ended(now);
                }
                let answer = (response.status().as_u16(), response.body().clone());
                let message = self.took_effect(now, pending.watched.as_deref_mut(), Some(answer));
                if let Some(call) = pending.call {
                    self.history.calls[call].message = message;
                    self.record(now, call, &response, status);
                }
                self.deliver(now, pending, response);
            }
            _ => {}
        }
    }

    pub(super) fn deliver(&mut self, now: Duration, mut pending: Pending, response: Response) {
        let receipts = pending.call.map(|call| self.history.calls[call].receipts.clone());
        let receipts = receipts.unwrap_or_default();
        let passage = self.interfere(now, pending.watched.as_deref_mut(), Side::After);
        // A writer whose reply is lost is still no stranger to what it wrote.
        if let Some(seen_at) = pending.seen_at
            && (matches!(passage, Passage::Free) || !receipts.is_empty())
        {
            self.history.seen_uids.show(seen_at, response.body());
        }
        match passage {
            Passage::Held => self.parked.push(Parked::Reply(pending, Box::new(response))),
            Passage::Cut(status) => refuse(pending, status),
            _ => drop(pending.answer.send(Answer::Complete(Box::new(response), receipts))),
        }
    }

    fn record(&mut self, now: Duration, call: usize, response: &Response, status: Option<Status>) {
        let Call { who, route, .. } = &self.history.calls[call];
        let is_participant = matches!(who, Who::Participant(_));
        let mut receipts = Vec::new();
        if route.verb.writes() && status.is_some() {
            if let Who::Participant(index) = *who {
                self.setbacks.note_refusal(index, route, self.activity.count);
            }
        } else if route.verb.writes() && !route.dry_run {
            receipts = Receipt::read(route, &observer::canonical(&route.resource), response.body());
        }
        for receipt in receipts.iter().filter(|_| *who != Who::Harness) {
            // The watch may have shown this write before the object was known to matter.
            let first = self.history.touched.insert(receipt.key.clone());
            let chatter = receipt.key.resource.is_events() || receipt.key.resource.is_leases();
            if (first && !chatter) || !is_participant {
                self.activity.note(now);
            }
        }
        let call = &mut self.history.calls[call];
        call.guarded = response.headers().contains_key(REFUSED_HEADER);
        call.took = Some(now.saturating_sub(call.at));
        call.status = status;
        call.receipts = receipts;
    }
}

/// With no refusal, the sender has crashed and hears nothing.
fn refuse(pending: Pending, status: Option<Status>) {
    if let Some(status) = status {
        let _ = pending.answer.send(Answer::Complete(Box::new(status.into_response()), vec![]));
    }
}

/// The route, with the name that a creation has only in its body.
fn addressed(request: &Request) -> Option<Route> {
    let mut route = Route::of(request)?;
    if route.verb == Verb::Create && route.name.is_none() {
        let decoded = request::decoded(request);
        let body = decoded.as_ref().unwrap_or(request).body();
        let meta = serde_json::from_slice::<Head>(body).unwrap_or_default().metadata;
        let generated = || meta.generate_name.map(|prefix| prefix + "*");
        route.name = Some(meta.name).filter(|name| !name.is_empty()).or_else(generated);
    }
    Some(route)
}
