//! Starts, stops and restarts the participants.

use std::{collections::BTreeMap, time::Duration};

use super::{Exchange, Fatal, Gate, Instance, Output, Pace};
use crate::history::{FaultAction, Message, Who};

/// As a kubelet would, but sooner, so that one that ends at once still lets a run settle.
const RESTART_AFTER_END: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Lives {
    /// How many times each participant has been started.
    starts: BTreeMap<usize, u32>,
    /// When each crashed one comes back, and the request at which a fault crashed it.
    restarts: BTreeMap<usize, (Duration, Option<Message>)>,
}

impl Gate {
    pub fn start(&mut self, now: Duration, participant: usize) {
        let start = self.lives.starts.entry(participant).or_default();
        *start += 1;
        let instance = Instance { controller: participant, start: *start };
        let state = &mut self.history.participants[participant];
        state.running = true;
        if state.is_program {
            self.paces.insert(participant, Pace::new(now));
        }
        self.outputs.push_back(if state.is_actor {
            Output::Stir
        } else {
            Output::Launch(instance)
        });
        self.history.seen_uids.begin(participant);
        self.activity.note(now);
    }

    /// Requests that it has already sent still take effect, as they would after a real crash.
    pub fn stop(&mut self, participant: usize) {
        self.history.participants[participant].running = false;
        self.lives.restarts.remove(&participant);
        self.paces.remove(&participant);
        self.outputs.push_back(Output::Kill { controller: participant });
        self.close_watches(participant);
    }

    pub fn close_watches(&mut self, participant: usize) {
        let its_watches = self.exchanges.extract_if(.., |_, exchange| matches!(exchange, Exchange::Streaming(stream) if stream.who == Who::Participant(participant)));
        self.outputs.extend(its_watches.map(|(ticket, _)| Output::Cancel(ticket)));
    }

    /// Which of its lives a participant is in, unless it is stopped.
    pub fn instance(&self, participant: usize) -> Option<Instance> {
        let start = *self.lives.starts.get(&participant)?;
        let running = self.history.participants[participant].running;
        running.then_some(Instance { controller: participant, start })
    }

    pub(super) fn is_alive(&self, instance: Instance) -> bool {
        self.instance(instance.controller) == Some(instance)
    }

    pub(super) fn ended(&mut self, now: Duration, controller: usize, how: String) {
        let has_called = self.paces.get(&controller).is_none_or(Pace::has_called);
        if !has_called && self.lives.starts[&controller] == 1 {
            let how = format!("{how} before it contacted the API server");
            self.fatal.get_or_insert(Fatal::Unstarted { controller, how });
        } else if self.restarts_ended {
            self.crash(controller, now + RESTART_AFTER_END, None);
        } else {
            self.fatal.get_or_insert(Fatal::Crashed { controller, how });
        }
    }

    pub(super) fn crash(&mut self, participant: usize, back_at: Duration, on: Option<Message>) {
        if self.history.participants[participant].running {
            self.stop(participant);
            self.lives.restarts.insert(participant, (back_at, on));
        }
    }

    /// When the last of the crashed participants comes back.
    pub fn down_until(&self) -> Option<Duration> {
        self.lives.restarts.values().map(|(at, _)| *at).max()
    }

    pub fn is_down_by_fault(&self) -> bool {
        self.lives.restarts.values().any(|(_, struck)| struck.is_some())
    }

    /// Starts those that are due, and says when the next one is.
    pub(super) fn restart_due(&mut self, now: Duration) -> Option<Duration> {
        let due = Vec::from_iter(self.lives.restarts.extract_if(.., |_, (at, _)| *at <= now));
        for (participant, (_, on)) in due {
            self.start(now, participant);
            if let Some(on) = on {
                self.mark(now, FaultAction::Restarted, &on);
                self.disturb(now);
            }
        }
        self.lives.restarts.values().map(|(at, _)| *at).min()
    }
}
