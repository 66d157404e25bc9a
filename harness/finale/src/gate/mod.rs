//! The one place that every request and watch event passes.
//!
//! The gate records the traffic in the history and injects the armed faults. It is a synchronous
//! state machine with no clock and no I/O, so it behaves alike in virtual and in real time: its
//! owner feeds it [`Input`]s, carries out its [`Command`]s and reads its [`Notice`]s.

mod faults;
mod message;
mod observers;
mod requests;
mod trace;
mod watches;

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use bytes::Bytes;
use finale_sim::CalloutAnswer;

pub(crate) use self::{
    faults::Faults,
    message::{Answer, BuiltInStep, Command, Input, Notice, Ticket},
    observers::Following,
};
use self::{
    faults::{Decision, Intercepted},
    observers::Observers,
    requests::Pending,
    trace::Trace,
    watches::Watch,
};
use crate::{
    api::{
        Request, Response,
        route::{Resource, Route},
    },
    error::{ErrorKind, Failure},
    history::{History, Message, Who},
    input::Place,
    plan::Fault,
    scenario::{fault::Side, reference::Target},
};

pub(crate) struct Gate {
    history: History,
    faults: Faults,
    observers: Observers,
    /// The requests that await a reply, and the open watches.
    exchanges: BTreeMap<Ticket, Exchange>,
    held: Vec<Held>,
    outbox: Outbox,
    trace: Trace,
}

enum Exchange {
    Pending(Pending),
    Watch(Watch),
}

/// What a `hold` or a `lag` is delaying.
enum Held {
    Request(Pending, Box<Request>),
    Reply(Pending, Box<Response>),
    Watch(Ticket),
    Step(u64, Box<Intercepted>),
}

#[derive(Default)]
struct Outbox {
    commands: VecDeque<Command>,
    notices: VecDeque<Notice>,
    tickets: u64,
}

impl Outbox {
    fn ticket(&mut self) -> Ticket {
        self.tickets += 1;
        Ticket(self.tickets)
    }

    fn send(&mut self, command: Command) {
        self.commands.push_back(command);
    }

    fn notify(&mut self, notice: Notice) {
        self.notices.push_back(notice);
    }

    fn abort(&mut self, kind: ErrorKind, summary: String) {
        self.notify(Notice::Abort(Failure::new(kind, summary)));
    }
}

impl Gate {
    pub fn new(history: History, is_traced: bool) -> Self {
        Self {
            history,
            faults: Faults::default(),
            observers: Observers::default(),
            exchanges: BTreeMap::new(),
            held: Vec::new(),
            outbox: Outbox::default(),
            trace: Trace::new(is_traced),
        }
    }

    /// Returns the history, the faults and the trace.
    pub fn finish(self) -> (History, Faults, String) {
        (self.history, self.faults, self.trace.into_text())
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn history_mut(&mut self) -> &mut History {
        &mut self.history
    }

    pub fn faults(&self) -> &Faults {
        &self.faults
    }

    pub fn next_command(&mut self) -> Option<Command> {
        self.outbox.commands.pop_front()
    }

    pub fn next_notice(&mut self) -> Option<Notice> {
        self.outbox.notices.pop_front()
    }

    /// Whether a built-in controller's step has been let through, and its command is still unread.
    pub fn has_unsent_step(&self) -> bool {
        self.outbox.commands.iter().any(|command| matches!(command, Command::TakeStep(_)))
    }

    /// Starts to list and watch a collection, so that the history has its objects.
    pub fn observe(&mut self, resource: &Resource, version: &str) {
        self.observers.observe(resource, version, &mut self.outbox);
    }

    /// Each observed collection, with the version that it is read through.
    pub fn observed(&self) -> Vec<(Resource, String)> {
        self.observers.collections()
    }

    pub fn following(&self, resource: &Resource) -> Following {
        self.observers.following(resource)
    }

    /// Starts a phase: the play from the top-level step at `position` until the cluster settles.
    pub fn begin_phase(&mut self, position: usize) {
        self.faults.begin_phase(position);
    }

    pub fn arm(&mut self, fault: Fault<Target>, place: Place) {
        let revision = self.observers.revision(&fault.on.object.kind.resource);
        self.faults.arm(fault, place, revision);
    }

    pub fn release(&mut self, name: &str) {
        self.faults.release_named(name);
        self.outbox.notify(Notice::FaultActed);
    }

    /// Ends the first hold that lasts until everything else is quiet.
    pub fn release_on_quiet(&mut self) {
        self.faults.release_on_quiet();
    }

    /// Does what is due, and returns when there will be more to do.
    pub fn tick(&mut self, now: Duration) -> Option<Duration> {
        self.faults.expire(now);
        while self.faults.take_released() {
            self.outbox.notify(Notice::Resumed);
            for held in std::mem::take(&mut self.held) {
                match held {
                    Held::Request(pending, request) => self.admit(now, pending, *request),
                    Held::Reply(pending, response) => self.deliver(now, pending, *response),
                    Held::Watch(ticket) => self.flush(now, ticket),
                    Held::Step(id, intercepted) => self.admit_step(now, id, Some(intercepted)),
                }
            }
        }
        let retry = self.observers.tick(now, &mut self.outbox);
        retry.into_iter().chain(self.faults.next_expiry()).min()
    }

    pub fn receive(&mut self, now: Duration, input: Input) {
        self.trace.input(now, &input);
        let known = self.history.changes().len();
        match input {
            Input::Reply(ticket, response) => self.reply(now, ticket, *response),
            Input::WatchOpened(ticket) => self.watch_opened(now, ticket),
            Input::WatchLine(ticket, line) => self.watch_line(now, ticket, Some(line)),
            Input::WatchEnded(ticket) => self.watch_line(now, ticket, None),
            // No participant serves webhooks, so the simulator will answer the request with a 501.
            Input::Callout(ticket, callout) => {
                let answer = Box::new(CalloutAnswer::Unsupported);
                self.outbox.send(Command::AnswerCallout(ticket, callout, answer));
            }
            Input::Failed(cause) => self.outbox.abort(ErrorKind::Backend, cause),
            Input::StepReady(step) => {
                let BuiltInStep { id, controller, route } = *step;
                let intercepted = self.intercept(now, Who::BuiltIn(controller), || Some(route));
                self.admit_step(now, id, intercepted);
            }
            Input::StepTaken(step, description) => {
                let message = self.faults.message(now, Who::BuiltIn(step.controller), step.route);
                self.record_message(Message { code: 200, body: description.into(), ..message });
            }
            Input::StepUnmodelled { controller, what } => {
                self.outbox.abort(ErrorKind::Input, format!("{controller}: {what}"));
            }
        }
        let mut news = self.history.changes()[known..].iter();
        if news.any(|change| self.history.affects_settling(&change.object)) {
            self.outbox.notify(Notice::Changed);
        }
    }

    fn admit_step(&mut self, now: Duration, id: u64, mut intercepted: Option<Box<Intercepted>>) {
        match (self.decide(now, intercepted.as_deref_mut(), Side::Before), intercepted) {
            (Decision::Hold, Some(intercepted)) => self.held.push(Held::Step(id, intercepted)),
            _ => self.outbox.send(Command::TakeStep(id)),
        }
    }

    /// Matches a message against the armed faults. Without a timeline there are none, so the
    /// route is not even computed.
    fn intercept(
        &mut self,
        now: Duration,
        who: Who,
        route: impl FnOnce() -> Option<Route>,
    ) -> Option<Box<Intercepted>> {
        if self.history.timeline().is_none() || matches!(who, Who::Harness | Who::Setup) {
            return None;
        }
        Some(Box::new(self.faults.intercept(self.faults.message(now, who, route()?))))
    }

    fn decide(&mut self, now: Duration, message: Option<&mut Intercepted>, side: Side) -> Decision {
        let Some(message) = message else { return Decision::Pass };
        let decision = self.faults.decide(now, message, side, &mut self.history, &mut self.outbox);
        if let Decision::Crash(participant) = decision {
            self.close_watches(participant);
        }
        decision
    }

    /// Adds a message to the timeline, with the server's code and body. Returns its position.
    fn took_effect(
        &mut self,
        now: Duration,
        intercepted: Option<&Intercepted>,
        (code, body): (u16, Bytes),
    ) -> Option<usize> {
        self.record_message(Message { at: now, code, body, ..intercepted?.message.clone() })
    }

    fn record_message(&mut self, message: Message) -> Option<usize> {
        self.faults.count_until(&message);
        self.history.record_message(message)
    }
}
