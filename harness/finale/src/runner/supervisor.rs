//! Keeps track of which participants are running, and decides what follows when one exits.

use std::time::Duration;

use super::readiness::Readiness;
use crate::{
    driver::Instance,
    error::{Check, ErrorKind, Failure},
    gate::Faults,
    history::Message,
    input::Place,
    plan::Plan,
};

/// Sooner than a kubelet would restart it, so that one that exits at once still lets a run settle.
const RESTART_DELAY: Duration = Duration::from_secs(1);

pub(super) struct Supervisor {
    participants: Vec<Supervised>,
    /// Whether the scenario waives `keeps-running`.
    restarts_on_exit: bool,
}

struct Supervised {
    name: String,
    place: Place,
    role: Role,
    state: State,
    starts: u32,
    resyncs: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    InProcess,
    Program,
    Actor,
}

enum State {
    Stopped,
    /// Only a program has a readiness.
    Running(Option<Readiness>),
    /// `crashed_on` is the message that a `crash` fault hit. One that exited by itself has none.
    Restarting {
        at: Duration,
        crashed_on: Option<Box<Message>>,
    },
}

impl Supervisor {
    pub fn new(plan: &Plan) -> Self {
        let controllers = plan.controllers.iter().map(|named| {
            (&named.place, if named.is_program() { Role::Program } else { Role::InProcess })
        });
        let actors = plan.actors.iter().map(|actor| (&actor.place, Role::Actor));
        let all = controllers.chain(actors).zip(plan.participants.clone());
        let participants = all.map(|((place, role), name)| Supervised {
            name,
            place: place.clone(),
            role,
            state: State::Stopped,
            starts: 0,
            resyncs: 0,
        });
        let restarts_on_exit = plan.checks.waived.contains(&Check::KeepsRunning);
        Self { participants: participants.collect(), restarts_on_exit }
    }

    /// Returns the instance for the driver to launch. An actor needs none: the runner plays it.
    pub fn start(&mut self, now: Duration, participant: usize) -> Option<Instance> {
        let Supervised { role, state, starts, .. } = &mut self.participants[participant];
        *starts += 1;
        *state = State::Running((*role == Role::Program).then(|| Readiness::new(now)));
        (*role != Role::Actor).then_some(Instance { participant, number: *starts })
    }

    pub fn stop(&mut self, participant: usize) {
        self.participants[participant].state = State::Stopped;
    }

    /// Schedules the restart of a participant that a `crash` fault hit.
    pub fn crashed(&mut self, participant: usize, restart_at: Duration, on: Box<Message>) {
        if let state @ State::Running(_) = &mut self.participants[participant].state {
            *state = State::Restarting { at: restart_at, crashed_on: Some(on) };
        }
    }

    /// Schedules the restart of a controller that exited, unless its exit fails the run.
    pub fn exited(&mut self, now: Duration, controller: usize, how: &str) -> Result<(), Failure> {
        let Supervised { name, place, state, starts, .. } = &mut self.participants[controller];
        if *starts == 1 && matches!(state, State::Running(Some(it)) if it.silent_since().is_some())
        {
            let how = format!("{how} before it contacted the API server");
            return Err(self.start_failure(controller, &how));
        }
        if !self.restarts_on_exit {
            let symptom = how.split(':').next().unwrap_or_default();
            let failure = Failure::of(Check::KeepsRunning, format!("{name} {how}"));
            return Err(failure.or_at(place).about(None, name.clone(), symptom));
        }
        *state = State::Restarting { at: now + RESTART_DELAY, crashed_on: None };
        Ok(())
    }

    /// The failure of a controller that never got as far as doing its work.
    pub fn start_failure(&self, controller: usize, how: &str) -> Failure {
        let Supervised { name, place, .. } = &self.participants[controller];
        Failure::new(ErrorKind::Program, format!("{name} {how}")).or_at(place)
    }

    /// The participant's current instance, if it is running.
    pub fn instance(&self, participant: usize) -> Option<Instance> {
        let Supervised { state, starts, .. } = &self.participants[participant];
        matches!(state, State::Running(_)).then_some(Instance { participant, number: *starts })
    }

    pub fn is_current(&self, instance: Instance) -> bool {
        self.instance(instance.participant) == Some(instance)
    }

    /// For each participant, whether it is running.
    pub fn running(&self) -> impl Iterator<Item = bool> {
        self.participants.iter().map(|it| matches!(it.state, State::Running(_)))
    }

    pub fn request_resync(&mut self, actor: usize) {
        self.participants[actor].resyncs += 1;
    }

    /// How many `resync` steps have named the actor.
    pub fn resyncs(&self, actor: usize) -> u32 {
        self.participants[actor].resyncs
    }

    /// A participant whose restart is due, with the message at which a fault crashed it.
    pub fn take_due_restart(&mut self, now: Duration) -> Option<(usize, Option<Box<Message>>)> {
        self.participants.iter_mut().enumerate().find_map(|(index, it)| match &mut it.state {
            State::Restarting { at, crashed_on } if *at <= now => Some((index, crashed_on.take())),
            _ => None,
        })
    }

    pub fn next_restart(&self) -> Option<Duration> {
        self.restarts().map(|(at, _)| at).min()
    }

    pub fn last_restart(&self) -> Option<Duration> {
        self.restarts().map(|(at, _)| at).max()
    }

    pub fn is_down_by_fault(&self) -> bool {
        self.restarts().any(|(_, is_by_fault)| is_by_fault)
    }

    fn restarts(&self) -> impl Iterator<Item = (Duration, bool)> {
        self.participants.iter().filter_map(|it| match &it.state {
            State::Restarting { at, crashed_on } => Some((*at, crashed_on.is_some())),
            _ => None,
        })
    }

    /// The readiness of a program that is running.
    pub fn readiness(&mut self, participant: usize) -> Option<&mut Readiness> {
        match &mut self.participants[participant].state {
            State::Running(readiness) => readiness.as_mut(),
            _ => None,
        }
    }

    /// Whether a program is still starting, or has yet to retry after a fault.
    pub fn awaits_program(&self, now: Duration, faults: &Faults) -> bool {
        self.programs().any(|(_, readiness)| !readiness.is_ready(now, faults))
    }

    /// The first program that has sent no request yet, and when it was started.
    pub fn silent_program(&self) -> Option<(usize, Duration)> {
        self.programs().find_map(|(index, readiness)| Some((index, readiness.silent_since()?)))
    }

    fn programs(&self) -> impl Iterator<Item = (usize, &Readiness)> {
        self.participants.iter().enumerate().filter_map(|(index, it)| match &it.state {
            State::Running(readiness) => Some((index, readiness.as_ref()?)),
            _ => None,
        })
    }
}
