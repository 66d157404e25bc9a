//! The event loop of a run. It moves messages between the gate and the driver, and polls the
//! scenario's `async` code in between.

use std::{
    cell::{Cell, Ref, RefCell, RefMut},
    future::poll_fn,
    pin::pin,
    task::{Context, Poll, Waker},
    time::Duration,
};

use finale_sys::interrupt;

use super::{activity::Activity, backoff::Backoff, supervisor::Supervisor};
use crate::{
    backend::ControlPlaneState,
    driver::{Driver, Event},
    error::{ErrorKind, Failure},
    gate::{Gate, Notice},
    history::{FaultAction, History, Who},
};

/// Steps and actors share it on one thread. None of them may keep a borrow across an `await`.
pub(super) struct Engine {
    state: RefCell<State>,
    /// The earliest deadline of everything that waited during the current poll.
    wake_at: Cell<Duration>,
}

struct State {
    gate: Gate,
    driver: Driver,
    supervisor: Supervisor,
    activity: Activity,
    backoff: Backoff,
    /// Ends the run, whichever step is playing.
    failure: Option<Failure>,
    /// Whether a step or an actor has been given something since it was last polled.
    must_poll: bool,
}

impl Engine {
    pub fn new(gate: Gate, driver: Driver, supervisor: Supervisor) -> Self {
        let (activity, backoff) = Default::default();
        let state =
            State { gate, driver, supervisor, activity, backoff, failure: None, must_poll: false };
        Self { state: RefCell::new(state), wake_at: Cell::default() }
    }

    /// Plays `script` to its end. It is polled after every event, so it needs no waker.
    pub fn run(&self, script: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
        let mut script = pin!(script);
        loop {
            if interrupt::requested() {
                return Err(Failure::new(ErrorKind::Interrupted, "interrupted"));
            }
            if let Some(failure) = self.state.borrow_mut().failure.take() {
                return Err(failure);
            }
            self.wake_at.set(Duration::MAX);
            if let Poll::Ready(end) = script.as_mut().poll(&mut Context::from_waker(Waker::noop()))
            {
                return end;
            }
            self.state.borrow_mut().turn(self.wake_at.get());
        }
    }

    pub fn finish(self) -> (Gate, Driver) {
        let State { gate, driver, .. } = self.state.into_inner();
        (gate, driver)
    }

    pub fn now(&self) -> Duration {
        self.state.borrow().driver.now()
    }

    pub fn is_virtual_time(&self) -> bool {
        self.state.borrow().driver.clock().is_virtual()
    }

    /// Waits for `probe` to give something, for at most `limit`.
    pub async fn within<T>(
        &self,
        limit: Duration,
        mut probe: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        let deadline = self.now().saturating_add(limit);
        poll_fn(|_| match probe() {
            None if self.now() < deadline => {
                self.wake_at.set(self.wake_at.get().min(deadline));
                Poll::Pending
            }
            found => Poll::Ready(found),
        })
        .await
    }

    /// Waits for `probe` to give something.
    pub async fn until<T>(&self, mut probe: impl FnMut() -> Option<T>) -> T {
        poll_fn(|_| probe().map_or(Poll::Pending, Poll::Ready)).await
    }

    pub async fn sleep(&self, duration: Duration) {
        self.within(duration, || None::<()>).await;
    }

    pub fn gate(&self) -> Ref<'_, Gate> {
        Ref::map(self.state.borrow(), |state| &state.gate)
    }

    /// Lets `change` act on the gate, and then reacts to what the gate reports.
    pub fn with_gate(&self, change: impl FnOnce(&mut Gate, Duration)) {
        let state = &mut *self.state.borrow_mut();
        let now = state.driver.now();
        change(&mut state.gate, now);
        state.read_notices(now);
    }

    pub fn history(&self) -> Ref<'_, History> {
        Ref::map(self.gate(), Gate::history)
    }

    pub fn history_mut(&self) -> RefMut<'_, History> {
        RefMut::map(self.state.borrow_mut(), |state| state.gate.history_mut())
    }

    pub fn supervisor(&self) -> Ref<'_, Supervisor> {
        Ref::map(self.state.borrow(), |state| &state.supervisor)
    }

    pub fn activity(&self) -> Ref<'_, Activity> {
        Ref::map(self.state.borrow(), |state| &state.activity)
    }

    pub fn backoff(&self) -> Ref<'_, Backoff> {
        Ref::map(self.state.borrow(), |state| &state.backoff)
    }

    /// Starts the quiet window again.
    pub fn note_activity(&self) {
        let now = self.now();
        self.state.borrow_mut().activity.note(now);
    }

    /// The time since the last activity.
    pub fn quiet_for(&self) -> Duration {
        self.now().saturating_sub(self.activity().last())
    }

    pub fn control_plane_state(&self) -> ControlPlaneState {
        self.state.borrow().driver.control_plane_state()
    }

    pub fn has_real_control_plane(&self) -> bool {
        self.control_plane_state() == ControlPlaneState::Unknown
    }

    pub fn refresh_collector(&self) {
        self.state.borrow_mut().driver.refresh_collector();
    }

    pub fn start(&self, participant: usize) {
        let now = self.now();
        self.state.borrow_mut().start(now, participant);
    }

    /// Requests that the participant has already sent still take effect, as after a real crash.
    pub fn stop(&self, participant: usize) {
        let state = &mut *self.state.borrow_mut();
        state.supervisor.stop(participant);
        state.kill(participant);
    }

    /// Makes an actor reconcile all of its objects again.
    pub fn resync(&self, actor: usize) {
        self.note_activity();
        let state = &mut *self.state.borrow_mut();
        state.supervisor.request_resync(actor);
        state.must_poll = true;
    }
}

impl State {
    /// Does what is due, then waits for one event or until `wake_at`.
    fn turn(&mut self, wake_at: Duration) {
        let now = self.driver.now();
        let gate_due = self.gate.tick(now);
        self.read_notices(now);
        self.restart_due(now);
        while let Some(command) = self.gate.next_command() {
            self.driver.perform(command);
        }
        let due = [gate_due, self.supervisor.next_restart()];
        let mut deadline = due.into_iter().flatten().fold(wake_at, Duration::min);
        if std::mem::take(&mut self.must_poll) {
            self.driver.note_activity();
            deadline = Duration::ZERO;
        }
        if let Some(event) = self.driver.next_event(deadline) {
            let now = self.driver.now();
            self.receive(now, event);
            self.read_notices(now);
        }
    }

    fn receive(&mut self, now: Duration, event: Event) {
        match event {
            Event::ControlPlane(input) => self.gate.receive(now, input),
            Event::Request { from, request, answer } if self.supervisor.is_current(from) => {
                let readiness = self.supervisor.readiness(from.participant);
                if readiness.is_some_and(|it| it.note_request(now, &request, self.gate.faults())) {
                    self.activity.note(now);
                }
                self.gate.submit(now, Who::Participant(from.participant), *request, answer);
            }
            Event::Exited { instance, how } if self.supervisor.is_current(instance) => {
                match self.supervisor.exited(now, instance.participant, &how) {
                    Ok(()) => self.kill(instance.participant),
                    Err(failure) => self.fail(failure),
                }
            }
            // An instance that has been stopped can have sent these just before.
            Event::Request { .. } | Event::Exited { .. } => {}
            Event::LaunchFailed { instance, cause } => {
                let how = format!("could not be started: {cause}");
                self.fail(self.supervisor.start_failure(instance.participant, &how));
            }
        }
    }

    fn read_notices(&mut self, now: Duration) {
        while let Some(notice) = self.gate.next_notice() {
            match notice {
                Notice::RequestSent => self.activity.request_began(now),
                Notice::RequestAnswered => self.activity.request_ended(now),
                Notice::Changed => self.activity.note(now),
                Notice::WriteRefused { participant, route } => {
                    self.backoff.note_refusal(participant, route, self.activity.count());
                }
                Notice::FaultActed => self.note_fault(now),
                Notice::RetryNeeded { participant, resource, fault } => {
                    if let Some(readiness) = self.supervisor.readiness(participant) {
                        readiness.expect_retry(now, resource, fault);
                    }
                }
                Notice::Crashed { participant, downtime, on } => {
                    self.supervisor.crashed(participant, now + downtime, on);
                    self.kill(participant);
                }
                Notice::Resumed => self.must_poll = true,
                Notice::Abort(failure) => self.fail(failure),
            }
        }
    }

    fn start(&mut self, now: Duration, participant: usize) {
        match self.supervisor.start(now, participant) {
            Some(controller) => self.driver.launch(controller),
            None => self.must_poll = true,
        }
        self.gate.history_mut().record_start(participant);
        self.activity.note(now);
    }

    fn restart_due(&mut self, now: Duration) {
        while let Some((participant, crashed_on)) = self.supervisor.take_due_restart(now) {
            self.start(now, participant);
            if let Some(message) = crashed_on {
                self.gate.history_mut().record_fault_event(now, FaultAction::Restarted, &message);
                self.note_fault(now);
            }
        }
    }

    fn kill(&mut self, participant: usize) {
        self.driver.kill(participant);
        self.gate.close_watches(participant);
    }

    fn note_fault(&mut self, now: Duration) {
        self.activity.note(now);
        self.backoff.note_fault(now);
    }

    fn fail(&mut self, failure: Failure) {
        self.failure.get_or_insert(failure);
    }
}
