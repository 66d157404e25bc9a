//! Passes a request to the server, and its reply back.

use std::time::Duration;

use futures::channel::oneshot;

use super::{
    Answer, Command, Exchange, Gate, Held, Notice, Ticket,
    faults::{Decision, Intercepted},
    observers,
};
use crate::{
    api::{
        Request, Response,
        object::Head,
        request,
        route::{Route, Verb},
        status::{REFUSED_HEADER, Status},
    },
    error::ErrorKind,
    history::{Call, CallReply, Participant, Receipt, SeenAt, Who},
    scenario::fault::Side,
};

/// A request, from its arrival at the gate until its reply begins.
pub(super) struct Pending {
    pub who: Who,
    pub seen_at: Option<SeenAt>,
    pub intercepted: Option<Box<Intercepted>>,
    pub answer: oneshot::Sender<Answer>,
    /// Its position among the history's calls, once it has been forwarded.
    call: Option<usize>,
}

impl Pending {
    fn fail(self, status: Status) {
        let _ = self.answer.send(Answer::Complete(Box::new(status.into_response()), Vec::new()));
    }
}

impl Gate {
    /// Takes a request. If its sender crashes first, `answer` is dropped.
    pub fn submit(
        &mut self,
        now: Duration,
        who: Who,
        mut request: Request,
        answer: oneshot::Sender<Answer>,
    ) {
        let mut seen_at = None;
        if let Who::Participant(index) = who {
            let Participant { name, account, .. } = &self.history.participants()[index];
            if account.as_ref().is_some_and(|account| !account.impersonate(&mut request)) {
                let summary =
                    format!("{name} impersonates someone, which it cannot with a `serviceAccount`");
                return self.outbox.abort(ErrorKind::Input, summary);
            }
            seen_at = self.history.seen_uids().now(index);
        }
        let intercepted = self.intercept(now, who, || named_route(&request));
        self.admit(now, Pending { who, seen_at, intercepted, answer, call: None }, request);
    }

    pub(super) fn admit(&mut self, now: Duration, mut pending: Pending, mut request: Request) {
        match self.decide(now, pending.intercepted.as_deref_mut(), Side::Before) {
            Decision::Pass => {}
            Decision::Hold => return self.held.push(Held::Request(pending, Box::new(request))),
            Decision::Rewind(revision) => request::rewind(&mut request, &revision),
            decision => {
                self.took_effect(now, pending.intercepted.as_deref(), Default::default());
                if let Decision::Fail(status) = decision {
                    pending.fail(status);
                }
                return;
            }
        }
        let ticket = self.outbox.ticket();
        self.trace.request(now, ticket, pending.who, &request);
        if pending.who != Who::Harness {
            self.outbox.notify(Notice::RequestSent);
        }
        self.exchanges.insert(ticket, Exchange::Pending(pending));
        let route = Route::of(&request);
        // A write waits until its kind is listed, so that the object's state before it is known.
        if let Some(route) = route.as_ref().filter(|route| route.verb.writes())
            && let Some(waiting) =
                self.observers.observe(&route.resource, &route.version, &mut self.outbox)
        {
            return waiting.push((ticket, request));
        }
        self.forward(now, ticket, request, route);
    }

    fn forward(&mut self, now: Duration, ticket: Ticket, request: Request, route: Option<Route>) {
        if let Some(route) = route
            && let Some(Exchange::Pending(pending)) = self.exchanges.get_mut(&ticket)
        {
            pending.call = Some(self.history.record_call(now, pending.who, route, pending.seen_at));
        }
        self.outbox.send(Command::Forward(ticket, Box::new(request)));
    }

    pub(super) fn reply(&mut self, now: Duration, ticket: Ticket, response: Response) {
        let status = Status::of(&response);
        // The simulator answers 501 to what it does not model, and then no verdict can be trusted.
        if let Some(Status { code: 501, message, .. }) = &status {
            self.outbox.abort(ErrorKind::Input, message.clone());
        }
        let Some(Exchange::Pending(pending)) = self.exchanges.remove(&ticket) else {
            let reply = status.map_or(Ok(response.body()), Err);
            let writes =
                self.observers.reply(now, ticket, reply, &mut self.history, &mut self.outbox);
            for (ticket, request) in writes {
                let route = Route::of(&request);
                self.forward(now, ticket, request, route);
            }
            return;
        };
        if pending.who != Who::Harness {
            self.outbox.notify(Notice::RequestAnswered);
        }
        let answer = (response.status().as_u16(), response.body().clone());
        let position = self.took_effect(now, pending.intercepted.as_deref(), answer);
        if let Some(call) = pending.call {
            let reply = CallReply {
                took: now.saturating_sub(self.history.calls()[call].at),
                is_from_guard: response.headers().contains_key(REFUSED_HEADER),
                receipts: self.record_write(call, &response),
                status,
                position,
            };
            self.history.record_reply(call, reply);
        }
        self.deliver(now, pending, response);
    }

    /// If the call is a write, records which objects it touched, and returns its receipts.
    fn record_write(&mut self, call: usize, response: &Response) -> Vec<Receipt> {
        let &Call { who, ref route, .. } = &self.history.calls()[call];
        let is_refused = !response.status().is_success();
        if let (Who::Participant(participant), true) = (who, route.verb.writes() && is_refused) {
            self.outbox.notify(Notice::WriteRefused { participant, route: route.clone() });
        }
        if !route.verb.writes() || is_refused || route.dry_run {
            return Vec::new();
        }
        let resource = observers::canonical(&route.resource);
        let receipts = Receipt::read(route, &resource, response.body());
        for receipt in receipts.iter().filter(|_| who != Who::Harness) {
            // The watch may have shown this write before the object was known to matter.
            let is_first = self.history.record_touched(receipt.key.clone());
            let is_news = is_first && !resource.is_events() && !resource.is_leases();
            if is_news || !matches!(who, Who::Participant(_)) {
                self.outbox.notify(Notice::Changed);
            }
        }
        receipts
    }

    pub(super) fn deliver(&mut self, now: Duration, mut pending: Pending, response: Response) {
        let receipts = pending.call.map(|call| self.history.calls()[call].receipts().to_vec());
        let receipts = receipts.unwrap_or_default();
        let decision = self.decide(now, pending.intercepted.as_deref_mut(), Side::After);
        // The uid of an object that a participant wrote counts as seen even if the reply is lost.
        if let Some(seen_at) = pending.seen_at
            && (matches!(decision, Decision::Pass) || !receipts.is_empty())
        {
            self.history.record_seen_json(seen_at, response.body());
        }
        match decision {
            Decision::Hold => self.held.push(Held::Reply(pending, Box::new(response))),
            Decision::Fail(status) => pending.fail(status),
            Decision::Drop | Decision::Crash(_) => {}
            Decision::Pass | Decision::Rewind(_) => {
                let _ = pending.answer.send(Answer::Complete(Box::new(response), receipts));
            }
        }
    }
}

/// The request's route. For a create, it has the name that is only in the body.
fn named_route(request: &Request) -> Option<Route> {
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
