//! Tells from a program's requests that it is silent for some other reason than being done.

use std::{collections::BTreeSet, time::Duration};

use super::Gate;
use crate::{
    api::route::{Resource, Route, Verb},
    history::{Message, Who},
};

/// Longer than the 15 s after which client-go takes over the Lease of a leader that has died.
const STANDBY: Duration = Duration::from_secs(20);
/// Longer than the minute after which kopf tries a handler again.
const RETRY: Duration = Duration::from_secs(70);

/// One life of a program.
#[derive(Default)]
pub(super) struct Pace {
    started: Duration,
    first_request: Option<Duration>,
    /// Every sort of request for objects that it has sent, but for Leases and Events.
    asked: BTreeSet<(Resource, Verb)>,
    has_read_lease: bool,
    has_written_lease: bool,
    /// What a fault has cut short, and it has not asked for since.
    setback: Option<Setback>,
}

struct Setback {
    resource: Resource,
    fault: usize,
    at: Duration,
}

impl Pace {
    pub fn new(started: Duration) -> Self {
        Self { started, ..Self::default() }
    }

    pub fn has_called(&self) -> bool {
        self.first_request.is_some()
    }

    fn is_starting(&self, now: Duration) -> bool {
        let is_at_work = !self.asked.is_empty() && (self.has_written_lease || !self.has_read_lease);
        self.first_request.is_none_or(|first| !is_at_work && now < first + STANDBY)
    }
}

impl Gate {
    /// Whether a program is still starting, or has yet to retry after a fault.
    pub fn awaits_program(&self, now: Duration) -> bool {
        self.paces.values().any(|pace| {
            let setback = pace.setback.as_ref().filter(|setback| now < setback.at + RETRY);
            pace.is_starting(now)
                || setback.is_some_and(|setback| !self.faults.armed[setback.fault].is_outage())
        })
    }

    /// The first program that has sent nothing yet, and when it was started.
    pub fn silent_program(&self) -> Option<(usize, Duration)> {
        let mut silent = self.paces.iter().filter(|(_, pace)| !pace.has_called());
        silent.next().map(|(participant, pace)| (*participant, pace.started))
    }

    pub(super) fn note_request(&mut self, now: Duration, participant: usize, route: Option<Route>) {
        let Some(pace) = self.paces.get_mut(&participant) else { return };
        let mut is_news = !pace.has_called();
        pace.first_request.get_or_insert(now);
        if let Some(Route { resource, verb, .. }) = route {
            let retried = pace.setback.take_if(|setback| setback.resource == resource);
            is_news |= retried.is_some_and(|setback| !self.faults.armed[setback.fault].is_outage());
            if resource.is_leases() {
                pace.has_read_lease |= verb == Verb::Get;
                is_news |= verb.writes() && !std::mem::replace(&mut pace.has_written_lease, true);
            } else if !resource.is_events() {
                is_news |= pace.asked.insert((resource, verb));
            }
        }
        if is_news {
            self.activity.note(now);
        }
    }

    pub(super) fn note_setback(&mut self, at: Duration, fault: usize, on: &Message) {
        let resource = on.route.resource.clone();
        if let Who::Participant(participant) = on.who
            && let Some(pace) = self.paces.get_mut(&participant).filter(|_| !resource.is_events())
        {
            pace.setback = Some(Setback { resource, fault, at });
        }
    }
}
