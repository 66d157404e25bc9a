//! The armed faults, and what they do to each request and watch event.

use std::time::Duration;

use crate::{
    history::Message,
    input::Place,
    plan::Fault,
    scenario::{
        fault::{Effect, Side},
        reference::Target,
    },
};

/// The API server gives up on a request after this long, so none arrives later.
const LONGEST_HOLD: Duration = Duration::from_secs(60);
const DEFAULT_DOWNTIME: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(crate) struct ArmedFault {
    pub fault: Fault<Target>,
    pub place: Place,
    /// The phases from its arming until it could no longer strike.
    pub phases: (Option<usize>, Option<usize>),
    pub struck: u32,
    /// For a replay, the resource version to go back to.
    pub revision: String,
    /// How often its `until` has matched.
    pub awaited: u32,
    matched: u32,
    holding_since: Option<Duration>,
    released: bool,
}

impl ArmedFault {
    /// When a hold that has caught something ends with time alone.
    fn expiry(&self) -> Option<Duration> {
        let span = self.fault.duration.or(self.fault.name.is_none().then_some(LONGEST_HOLD));
        Some(self.holding_since.filter(|_| !self.released)? + span?)
    }

    /// Whether it strikes every match, for as long as the scenario says.
    pub(super) fn is_outage(&self) -> bool {
        self.fault.times.is_none() && !self.released
    }

    fn is_holding(&self) -> bool {
        self.holding_since.is_some() && !self.released
    }
}

/// The faults that have yet to act on one request or event.
#[derive(Debug, Default)]
pub(super) struct Fate {
    faults: Vec<usize>,
    /// The side on which it has been reported as held.
    held: Option<Side>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ruling {
    Pass,
    /// With the effect, the first time.
    Wait(Option<Effect>),
    Resume,
    Strike(usize),
}

#[derive(Debug, Default)]
pub(crate) struct Faults {
    pub armed: Vec<ArmedFault>,
    /// A hold has ended, so what waits should be looked at again.
    pub(super) loosened: bool,
}

impl Faults {
    pub fn arm(
        &mut self,
        fault: Fault<Target>,
        place: Place,
        phase: Option<usize>,
        revision: String,
    ) {
        self.armed.push(ArmedFault {
            fault,
            place,
            phases: (phase, None),
            struck: 0,
            revision,
            matched: 0,
            awaited: 0,
            holding_since: None,
            released: false,
        });
    }

    /// Counts a request or an event that has reached the gate.
    pub(super) fn meet(&mut self, message: &Message) -> Fate {
        let mut fate = Fate::default();
        for (index, armed) in self.armed.iter_mut().enumerate() {
            let Fault { on, times, effect, .. } = &armed.fault;
            let applies = *effect != Effect::Replay || message.route.accepts_stale;
            if armed.released || !applies || !on.matches(message.party(), &message.route) {
                continue;
            }
            armed.matched += 1;
            if armed.matched >= on.nth && times.is_none_or(|times| armed.struck < times) {
                armed.struck += 1;
                fate.faults.push(index);
                if Some(armed.struck) == *times && !effect.delays() {
                    armed.phases.1 = message.phase;
                }
            }
        }
        fate
    }

    /// Counts a request or an event that has taken effect, for the holds that wait for one.
    pub(super) fn witness(&mut self, message: &Message) {
        for index in 0..self.armed.len() {
            let armed = &mut self.armed[index];
            if let Some(until) = armed
                .fault
                .until
                .as_ref()
                .filter(|until| until.matches(message.party(), &message.route))
            {
                armed.awaited += 1;
                if armed.awaited == until.nth {
                    self.release(index, message.phase);
                }
            }
        }
    }

    /// What happens next on one side of a request. Holds come first, and then one other fault.
    pub(super) fn rule(&mut self, now: Duration, fate: &mut Fate, side: Side) -> Ruling {
        let mut waits = None;
        for &index in &fate.faults {
            let armed = &mut self.armed[index];
            if armed.fault.side == side && armed.fault.effect.delays() && !armed.released {
                armed.holding_since.get_or_insert(now);
                waits = Some(armed.fault.effect);
            }
        }
        if let Some(effect) = waits {
            return Ruling::Wait((fate.held.replace(side) != Some(side)).then_some(effect));
        }
        if fate.held.take().is_some() {
            return Ruling::Resume;
        }
        let strikes = |index: &usize| {
            let fault = &self.armed[*index].fault;
            fault.side == side && !fault.effect.delays()
        };
        let position = fate.faults.iter().position(strikes);
        position.map_or(Ruling::Pass, |position| Ruling::Strike(fate.faults.remove(position)))
    }

    pub(super) fn downtime(&self, index: usize) -> Duration {
        self.armed[index].fault.duration.unwrap_or(DEFAULT_DOWNTIME)
    }

    fn release(&mut self, index: usize, phase: Option<usize>) {
        let armed = &mut self.armed[index];
        armed.released = true;
        armed.phases.1 = armed.phases.1.or(phase);
        self.loosened = true;
    }

    fn release_where(&mut self, phase: Option<usize>, chosen: impl Fn(&ArmedFault) -> bool) {
        for index in 0..self.armed.len() {
            if !self.armed[index].released && chosen(&self.armed[index]) {
                self.release(index, phase);
            }
        }
    }

    pub fn release_named(&mut self, name: &str, phase: Option<usize>) {
        self.release_where(phase, |armed| armed.fault.name.as_deref() == Some(name));
    }

    /// Ends the holds whose time is up.
    pub(super) fn expire(&mut self, now: Duration, phase: Option<usize>) {
        self.release_where(phase, |armed| armed.expiry().is_some_and(|at| at <= now));
    }

    pub(super) fn next_expiry(&self) -> Option<Duration> {
        self.armed.iter().filter_map(ArmedFault::expiry).min()
    }

    /// The first hold that waits for everything else to come to rest.
    pub fn awaiting_rest(&self) -> Option<usize> {
        self.armed.iter().position(|armed| {
            armed.is_holding() && armed.fault.name.is_none() && armed.fault.duration.is_none()
        })
    }

    pub fn release_at_rest(&mut self, phase: Option<usize>) {
        if let Some(index) = self.awaiting_rest() {
            self.release(index, phase);
        }
    }

    /// Whether a hold is in force that will end within this step.
    pub fn will_release(&self) -> bool {
        self.armed.iter().any(|armed| armed.is_holding() && armed.fault.name.is_none())
    }

    pub fn is_holding(&self) -> bool {
        self.armed.iter().any(ArmedFault::is_holding)
    }

    /// How many holds are in force that outlast a step.
    pub fn open_holds(&self) -> usize {
        self.armed.iter().filter(|armed| armed.is_holding() && armed.fault.name.is_some()).count()
    }
}
