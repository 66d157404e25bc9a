//! Carries out what the faults rule, and keeps the timeline.

use std::time::Duration;

use bytes::Bytes;

use super::{
    Gate, Output, PlaneStep, Ticket,
    faults::{Fate, Ruling},
    requests::Pending,
};
use crate::{
    api::{Request, Response, route::Route, status::Status},
    history::{FaultAction, FaultEvent, Message, Who},
    scenario::fault::{Effect, Side},
};

/// A request, an event or a step, while there is a timeline.
pub(super) struct Watched {
    pub message: Message,
    fate: Fate,
}

/// What a hold has caught.
pub(super) enum Parked {
    Request(Pending, Box<Request>),
    Reply(Pending, Box<Response>),
    Stream(Ticket),
    Step(u64, Box<Watched>),
}

pub(super) enum Passage {
    Free,
    Held,
    /// It goes on, but reads the past at this resource version.
    Stale(String),
    /// It goes no further, and its participant is told this, or nothing.
    Cut(Option<Status>),
}

impl Gate {
    /// Whether a fault has yet to end by itself: a hold, or the time that a crashed one is down.
    pub fn is_disturbed(&self) -> bool {
        self.faults.will_release() || self.is_down_by_fault()
    }

    pub fn release(&mut self, now: Duration, name: &str) {
        self.faults.release_named(name, self.phase);
        self.disturb(now);
    }

    pub(super) fn watch_over(
        &mut self,
        now: Duration,
        who: Who,
        route: impl FnOnce() -> Option<Route>,
    ) -> Option<Box<Watched>> {
        if self.history.timeline.is_none() || matches!(who, Who::Harness | Who::Setup) {
            return None;
        }
        let message = self.message(now, who, route()?);
        Some(Box::new(Watched { fate: self.faults.meet(&message), message }))
    }

    pub(super) fn interfere(
        &mut self,
        now: Duration,
        watched: Option<&mut Watched>,
        side: Side,
    ) -> Passage {
        let Some(Watched { message, fate }) = watched else { return Passage::Free };
        let after = side == Side::After;
        loop {
            match self.faults.rule(now, fate, side) {
                Ruling::Pass => return Passage::Free,
                Ruling::Wait(None) => return Passage::Held,
                Ruling::Wait(Some(effect)) => {
                    self.mark(now, FaultAction::Injected { effect, after, code: 0 }, message);
                    self.disturb(now);
                }
                Ruling::Resume => {
                    self.mark(now, FaultAction::Released, message);
                    self.disturb(now);
                }
                Ruling::Strike(index) => return self.strike(now, index, message),
            }
        }
    }

    fn strike(&mut self, now: Duration, index: usize, message: &Message) -> Passage {
        let armed = &self.faults.armed[index];
        let (effect, code, revision) =
            (armed.fault.effect, armed.fault.code, armed.revision.clone());
        let after = armed.fault.side == Side::After;
        // An outage lasts across steps, so its errors must not keep the cluster from settling.
        if armed.fault.times.is_some() {
            self.disturb(now);
        }
        self.mark(now, FaultAction::Injected { effect, after, code }, message);
        if matches!(effect, Effect::Fail | Effect::Drop | Effect::Expire) {
            self.note_setback(now, index, message);
        }
        match (effect, message.who) {
            (Effect::Replay, _) => Passage::Stale(revision),
            (Effect::Fail, _) => Passage::Cut(Some(Status::injected(code))),
            (Effect::Expire, _) => Passage::Cut(Some(Status::injected(410))),
            (Effect::Crash, Who::Participant(participant)) => {
                self.crash(participant, now + self.faults.downtime(index), Some(message.clone()));
                Passage::Cut(None)
            }
            _ => Passage::Cut(None),
        }
    }

    /// Adds to the timeline, with the server's code and body if it answered. Returns the position.
    pub(super) fn took_effect(
        &mut self,
        now: Duration,
        watched: Option<&mut Watched>,
        answer: Option<(u16, Bytes)>,
    ) -> Option<usize> {
        let (code, body) = answer.unwrap_or_default();
        self.witness(Message { at: now, code, body, ..watched?.message.clone() })
    }

    pub(super) fn step_ready(&mut self, now: Duration, step: PlaneStep) {
        let watched = self.watch_over(now, Who::BuiltIn(step.actor), || Some(step.route));
        self.admit_step(now, step.id, watched);
    }

    pub(super) fn step_taken(&mut self, now: Duration, step: PlaneStep, description: String) {
        let message = self.message(now, Who::BuiltIn(step.actor), step.route);
        self.witness(Message { code: 200, body: description.into(), ..message });
    }

    fn admit_step(&mut self, now: Duration, id: u64, mut watched: Option<Box<Watched>>) {
        match (self.interfere(now, watched.as_deref_mut(), Side::Before), watched) {
            (Passage::Held, Some(watched)) => self.parked.push(Parked::Step(id, watched)),
            _ => self.outputs.push_back(Output::TakeStep(id)),
        }
    }

    /// Lets go of whatever no hold holds any longer.
    pub(super) fn resume(&mut self, now: Duration) {
        while std::mem::take(&mut self.faults.loosened) {
            self.outputs.push_back(Output::Stir);
            for parked in std::mem::take(&mut self.parked) {
                match parked {
                    Parked::Request(pending, request) => self.admit(now, pending, *request),
                    Parked::Reply(pending, response) => self.deliver(now, pending, *response),
                    Parked::Stream(ticket) => self.flush(now, ticket),
                    Parked::Step(id, watched) => self.admit_step(now, id, Some(watched)),
                }
            }
        }
    }

    pub(super) fn mark(&mut self, now: Duration, act: FaultAction, on: &Message) {
        if let Some(timeline) = &mut self.history.timeline {
            let position = timeline.messages.len();
            timeline.fault_events.push(FaultEvent { position, at: now, act, on: on.clone() });
        }
    }

    pub(super) fn disturb(&mut self, now: Duration) {
        self.activity.note(now);
        self.disturbed_at = Some(now);
        self.setbacks.count += 1;
    }

    fn message(&self, now: Duration, who: Who, route: Route) -> Message {
        Message { who, route, at: now, phase: self.phase, body: Bytes::new(), code: 0 }
    }

    fn witness(&mut self, message: Message) -> Option<usize> {
        self.faults.witness(&message);
        let messages = &mut self.history.timeline.as_mut()?.messages;
        messages.push(message);
        Some(messages.len() - 1)
    }
}
