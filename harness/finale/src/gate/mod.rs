//! The one place that every request and watch event passes.
//!
//! The gate is a synchronous state machine with no clock and no I/O. A driver feeds it [`Input`]s
//! and carries out its [`Output`]s, so it behaves alike in virtual and in real time.

mod activity;
mod message;
mod observer;
mod trace;

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use bytes::Bytes;
use futures::channel::{mpsc, oneshot};
pub(crate) use message::{Answer, Fatal, Incarnation, Input, Output, Ticket};

pub(crate) use trace::Trace;

use self::{activity::Activity, observer::Observer};
use crate::{
    api::{
        Request, Response,
        route::{Resource, Route},
        status::Refusal,
    },
    backend::REFUSED_HEADER,
    history::{Call, Claim, History, Who},
};

/// A participant's request, from its arrival until its reply begins.
struct Pending {
    who: Who,
    /// Its place in the history, once it has been sent on.
    call: Option<usize>,
    answer: oneshot::Sender<Answer>,
}

enum Exchange {
    Pending(Pending),
    Streaming { who: Who, lines: mpsc::UnboundedSender<Bytes> },
    Observing(Resource),
}

#[derive(Default)]
pub(crate) struct Gate {
    pub history: History,
    pub activity: Activity,
    /// Something that ends the run, whatever step is playing.
    pub fatal: Option<Fatal>,
    pub trace: Option<Trace>,
    exchanges: BTreeMap<Ticket, Exchange>,
    observers: BTreeMap<Resource, Observer>,
    /// How many times each controller has been started.
    starts: BTreeMap<usize, u32>,
    outputs: VecDeque<Output>,
    tickets: u64,
}

impl Gate {
    pub fn next_output(&mut self) -> Option<Output> {
        self.outputs.pop_front()
    }

    pub fn start(&mut self, now: Duration, controller: usize) {
        let start = self.starts.entry(controller).or_default();
        *start += 1;
        self.history.controllers[controller].running = true;
        self.outputs.push_back(Output::Launch(Incarnation { controller, start: *start }));
        self.activity.note(now);
    }

    /// Requests that it has already sent still take effect, as they would after a real crash.
    pub fn stop(&mut self, controller: usize) {
        self.history.controllers[controller].running = false;
        self.outputs.push_back(Output::Kill { controller });
        let its_watches = self.exchanges.extract_if(.., |_, exchange| {
            matches!(exchange, Exchange::Streaming { who, .. } if *who == Who::Controller(controller))
        });
        self.outputs.extend(its_watches.map(|(ticket, _)| Output::Cancel(ticket)));
    }

    pub fn receive(&mut self, now: Duration, input: Input) {
        if let Some(trace) = &mut self.trace {
            trace.input(now, &input);
        }
        let known = self.history.changes.len();
        match input {
            Input::Request { from, request, answer } if self.is_alive(from) => {
                self.submit(now, Who::Controller(from.controller), *request, answer);
            }
            Input::Ended { controller, how } if self.is_alive(controller) => {
                self.fatal.get_or_insert(Fatal::Crashed { controller: controller.controller, how });
            }
            Input::Request { .. } | Input::Ended { .. } => {}
            Input::Reply(ticket, response) => self.reply(now, ticket, *response),
            Input::WatchOpened(ticket) => self.open(now, ticket),
            Input::WatchLine(ticket, line) => self.line(now, ticket, line),
            Input::WatchEnded(ticket) => {
                if let Some(Exchange::Observing(resource)) = self.exchanges.remove(&ticket) {
                    self.observer_watch_ended(now, &resource);
                }
            }
            Input::Fatal(fatal) => self.fatal = self.fatal.take().or(Some(fatal)),
        }
        if self.history.changes[known..].iter().any(|change| self.history.unsettles(&change.object))
        {
            self.activity.note(now);
        }
    }

    pub fn submit(
        &mut self,
        now: Duration,
        who: Who,
        request: Request,
        answer: oneshot::Sender<Answer>,
    ) {
        let ticket = self.ticket(Exchange::Pending(Pending { who, call: None, answer }));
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

    fn is_alive(&self, incarnation: Incarnation) -> bool {
        self.history.controllers[incarnation.controller].running
            && self.starts.get(&incarnation.controller) == Some(&incarnation.start)
    }

    fn ticket(&mut self, exchange: Exchange) -> Ticket {
        self.tickets += 1;
        self.exchanges.insert(Ticket(self.tickets), exchange);
        Ticket(self.tickets)
    }

    fn forward(&mut self, now: Duration, ticket: Ticket, request: Request, route: Option<Route>) {
        if let Some((route, Exchange::Pending(pending))) =
            route.zip(self.exchanges.get_mut(&ticket))
        {
            pending.call = Some(self.history.calls.len());
            self.history.calls.push(Call {
                who: pending.who,
                at: now,
                route,
                changes_before: self.history.changes.len(),
                refusal: None,
                guarded: false,
                claims: Vec::new(),
            });
        }
        self.outputs.push_back(Output::Forward(ticket, Box::new(request)));
    }

    fn reply(&mut self, now: Duration, ticket: Ticket, response: Response) {
        let refusal = Refusal::of(&response);
        if let Some(refusal) = refusal.as_ref().filter(|refusal| refusal.code == 501) {
            self.fatal.get_or_insert(Fatal::Unmodelled(refusal.message.clone()));
        }
        match self.exchanges.remove(&ticket) {
            Some(Exchange::Observing(resource)) => {
                self.observer_replied(now, &resource, refusal.map_or(Ok(response.body()), Err));
            }
            Some(Exchange::Pending(Pending { who, call, answer })) => {
                if who != Who::Harness {
                    self.activity.request_ended(now);
                }
                let claims = call.map(|call| self.record(now, call, &response, refusal));
                let _ =
                    answer.send(Answer::Complete(Box::new(response), claims.unwrap_or_default()));
            }
            _ => {}
        }
    }

    fn record(
        &mut self,
        now: Duration,
        call: usize,
        response: &Response,
        refusal: Option<Refusal>,
    ) -> Vec<Claim> {
        let Call { who, route, .. } = &self.history.calls[call];
        let mut claims = Vec::new();
        if refusal.is_none() && route.verb.writes() && !route.dry_run {
            claims = Claim::read(route, &observer::canonical(&route.resource), response.body());
        }
        for claim in claims.iter().filter(|_| *who != Who::Harness) {
            // The watch may have shown this write before the object was known to matter.
            let first = self.history.touched.insert(claim.key.clone());
            let chatter = claim.key.resource.is_events() || claim.key.resource.is_leases();
            if (first && !chatter) || !matches!(who, Who::Controller(_)) {
                self.activity.note(now);
            }
        }
        let call = &mut self.history.calls[call];
        call.guarded = response.headers().contains_key(REFUSED_HEADER);
        call.refusal = refusal;
        call.claims.clone_from(&claims);
        claims
    }

    fn open(&mut self, now: Duration, ticket: Ticket) {
        let Some(exchange) = self.exchanges.get_mut(&ticket) else { return };
        let Exchange::Pending(Pending { who, .. }) = *exchange else { return };
        let (lines, receiver) = mpsc::unbounded();
        if let Exchange::Pending(pending) =
            std::mem::replace(exchange, Exchange::Streaming { who, lines })
        {
            self.activity.request_ended(now);
            let _ = pending.answer.send(Answer::Stream(receiver));
        }
    }

    fn line(&mut self, now: Duration, ticket: Ticket, line: Bytes) {
        let keep_open = match self.exchanges.get(&ticket) {
            Some(Exchange::Streaming { lines, .. }) => lines.unbounded_send(line).is_ok(),
            Some(Exchange::Observing(resource)) => {
                self.observer_line(now, &resource.clone(), &line)
            }
            _ => return,
        };
        if !keep_open {
            self.exchanges.remove(&ticket);
            self.outputs.push_back(Output::Cancel(ticket));
        }
    }
}
