//! The armed faults, and what they do to each request and watch event.

use std::time::Duration;

use bytes::Bytes;

use super::{Notice, Outbox};
use crate::{
    api::{route::Route, status::Status},
    history::{FaultAction, FaultRecord, History, Message, Who},
    input::Place,
    plan::Fault,
    scenario::{
        fault::{Effect, Side},
        reference::Target,
    },
};

/// The API server gives up on a request after this long, so none can arrive later.
const MAX_HOLD: Duration = Duration::from_secs(60);
const DEFAULT_DOWNTIME: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Faults {
    armed: Vec<Armed>,
    phase: Option<usize>,
    /// Whether a hold has ended since the gate last looked at what is held.
    has_released: bool,
}

struct Armed {
    record: FaultRecord,
    /// For a `replay`, the resource version to go back to.
    revision: String,
    /// How many messages it has matched, counting those before its `nth`.
    matched: u32,
    holding_since: Option<Duration>,
    is_released: bool,
}

/// A message at the gate, with the faults that have yet to act on it.
pub(super) struct Intercepted {
    pub message: Message,
    faults: Vec<usize>,
    /// The side on which it is being held.
    held: Option<Side>,
}

/// What the gate does with a message.
pub(super) enum Decision {
    Pass,
    Hold,
    /// Passes a list, but reads the objects as they were at this resource version.
    Rewind(String),
    /// Answers with this error instead.
    Fail(Status),
    /// Ends the watch with no error.
    Drop,
    /// Drops the message, since this participant has crashed.
    Crash(usize),
}

impl Armed {
    fn is_holding(&self) -> bool {
        self.holding_since.is_some() && !self.is_released
    }

    /// Whether it is holding something, and no later `release` step is needed to end that.
    fn will_release(&self) -> bool {
        self.is_holding() && self.record.fault.name.is_none()
    }

    /// When a hold that has caught something times out.
    fn expiry(&self) -> Option<Duration> {
        let fault = &self.record.fault;
        let span = fault.duration.or(fault.name.is_none().then_some(MAX_HOLD));
        Some(self.holding_since.filter(|_| !self.is_released)? + span?)
    }
}

impl Faults {
    pub fn is_holding(&self) -> bool {
        self.armed.iter().any(Armed::is_holding)
    }

    /// Whether a hold is in force that will end within the current step.
    pub fn will_release(&self) -> bool {
        self.armed.iter().any(Armed::will_release)
    }

    /// Whether a hold is in force that ends once everything else is quiet.
    pub fn awaits_quiet(&self) -> bool {
        self.first_awaiting_quiet().is_some()
    }

    /// How many named holds and lags, which outlast a step, are delaying something.
    pub fn open_holds(&self) -> usize {
        self.armed.iter().filter(|armed| armed.is_holding() && !armed.will_release()).count()
    }

    /// Whether a fault hits every match until the scenario releases it.
    pub fn is_outage(&self, fault: usize) -> bool {
        self.armed[fault].record.fault.times.is_none() && !self.armed[fault].is_released
    }

    pub fn into_records(self) -> Vec<FaultRecord> {
        self.armed.into_iter().map(|armed| armed.record).collect()
    }

    pub(super) fn begin_phase(&mut self, position: usize) {
        self.phase = Some(position);
    }

    pub(super) fn arm(&mut self, fault: Fault<Target>, place: Place, revision: String) {
        self.armed.push(Armed {
            record: FaultRecord {
                fault,
                place,
                phases: (self.phase, None),
                hits: 0,
                until_hits: 0,
            },
            revision,
            matched: 0,
            holding_since: None,
            is_released: false,
        });
    }

    /// A message of the current phase that has no reply yet.
    pub(super) fn message(&self, at: Duration, who: Who, route: Route) -> Message {
        Message { who, route, at, phase: self.phase, body: Bytes::new(), code: 0 }
    }

    /// Counts a message that has reached the gate, and picks the faults that hit it.
    pub(super) fn intercept(&mut self, message: Message) -> Intercepted {
        let mut faults = Vec::new();
        for (index, Armed { record, matched, is_released, .. }) in self.armed.iter_mut().enumerate()
        {
            let Fault { on, times, effect, .. } = &record.fault;
            let applies = *effect != Effect::Replay || message.route.accepts_stale;
            if *is_released || !applies || !on.matches(message.party(), &message.route) {
                continue;
            }
            *matched += 1;
            if *matched >= on.nth && times.is_none_or(|times| record.hits < times) {
                record.hits += 1;
                faults.push(index);
                if Some(record.hits) == *times && !effect.delays() {
                    record.phases.1 = message.phase;
                }
            }
        }
        Intercepted { message, faults, held: None }
    }

    /// Counts a message that has taken effect, and ends the holds whose `until` it completes.
    pub(super) fn count_until(&mut self, message: &Message) {
        for index in 0..self.armed.len() {
            let FaultRecord { fault, until_hits, .. } = &mut self.armed[index].record;
            let Some(until) = &fault.until else { continue };
            if until.matches(message.party(), &message.route) {
                *until_hits += 1;
                if *until_hits == until.nth {
                    self.release(index, message.phase);
                }
            }
        }
    }

    /// Applies a message's faults on one side of the server: first its holds, then one other fault.
    pub(super) fn decide(
        &mut self,
        now: Duration,
        Intercepted { message, faults, held }: &mut Intercepted,
        side: Side,
        history: &mut History,
        outbox: &mut Outbox,
    ) -> Decision {
        let after = side == Side::After;
        if let Some(effect) = self.start_holds(now, faults, side) {
            if held.replace(side) != Some(side) {
                let action = FaultAction::Injected { effect, after, code: 0 };
                history.record_fault_event(now, action, message);
                outbox.notify(Notice::FaultActed);
            }
            return Decision::Hold;
        }
        if held.take().is_some() {
            history.record_fault_event(now, FaultAction::Released, message);
            outbox.notify(Notice::FaultActed);
        }
        let is_due = |index: &usize| {
            let fault = &self.armed[*index].record.fault;
            fault.side == side && !fault.effect.delays()
        };
        let Some(position) = faults.iter().position(is_due) else { return Decision::Pass };
        let index = faults.remove(position);
        let Fault { effect, code, .. } = self.armed[index].record.fault;
        history.record_fault_event(now, FaultAction::Injected { effect, after, code }, message);
        self.inject(index, message, outbox)
    }

    /// Returns the effect of the last of `faults` that delays the message, if any does.
    fn start_holds(&mut self, now: Duration, faults: &[usize], side: Side) -> Option<Effect> {
        let mut delay = None;
        for &index in faults {
            let Armed { record, holding_since, is_released, .. } = &mut self.armed[index];
            if record.fault.side == side && record.fault.effect.delays() && !*is_released {
                holding_since.get_or_insert(now);
                delay = Some(record.fault.effect);
            }
        }
        delay
    }

    fn inject(&self, index: usize, message: &Message, outbox: &mut Outbox) -> Decision {
        let Armed { record: FaultRecord { fault, .. }, revision, .. } = &self.armed[index];
        // An outage lasts across steps, so its errors must not keep the cluster from settling.
        if fault.times.is_some() {
            outbox.notify(Notice::FaultActed);
        }
        if let (Effect::Fail | Effect::Drop | Effect::Expire, Who::Participant(participant)) =
            (fault.effect, message.who)
        {
            let resource = message.route.resource.clone();
            outbox.notify(Notice::RetryNeeded { participant, resource, fault: index });
        }
        match (fault.effect, message.who) {
            (Effect::Replay, _) => Decision::Rewind(revision.clone()),
            (Effect::Fail, _) => Decision::Fail(Status::injected(fault.code)),
            (Effect::Expire, _) => Decision::Fail(Status::injected(410)),
            (Effect::Crash, Who::Participant(participant)) => {
                let downtime = fault.duration.unwrap_or(DEFAULT_DOWNTIME);
                let on = Box::new(message.clone());
                outbox.notify(Notice::Crashed { participant, downtime, on });
                Decision::Crash(participant)
            }
            _ => Decision::Drop,
        }
    }

    pub(super) fn release_named(&mut self, name: &str) {
        self.release_where(|armed| armed.record.fault.name.as_deref() == Some(name));
    }

    pub(super) fn release_on_quiet(&mut self) {
        if let Some(index) = self.first_awaiting_quiet() {
            self.release(index, self.phase);
        }
    }

    /// Ends the holds whose time is up.
    pub(super) fn expire(&mut self, now: Duration) {
        self.release_where(|armed| armed.expiry().is_some_and(|at| at <= now));
    }

    pub(super) fn next_expiry(&self) -> Option<Duration> {
        self.armed.iter().filter_map(Armed::expiry).min()
    }

    /// Whether a hold has ended since the last call.
    pub(super) fn take_released(&mut self) -> bool {
        std::mem::take(&mut self.has_released)
    }

    fn first_awaiting_quiet(&self) -> Option<usize> {
        let awaits_quiet =
            |armed: &Armed| armed.will_release() && armed.record.fault.duration.is_none();
        self.armed.iter().position(awaits_quiet)
    }

    fn release_where(&mut self, is_chosen: impl Fn(&Armed) -> bool) {
        for index in 0..self.armed.len() {
            if !self.armed[index].is_released && is_chosen(&self.armed[index]) {
                self.release(index, self.phase);
            }
        }
    }

    fn release(&mut self, index: usize, phase: Option<usize>) {
        let Armed { record, is_released, .. } = &mut self.armed[index];
        *is_released = true;
        record.phases.1 = record.phases.1.or(phase);
        self.has_released = true;
    }
}
