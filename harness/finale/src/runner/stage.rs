//! What steps play on: the gate, its driver and the clock, behind `async` calls.

use std::{
    cell::{Cell, Ref, RefCell},
    collections::{BTreeMap, BTreeSet},
    future::poll_fn,
    pin::pin,
    task::{Context, Poll, Waker},
    time::Duration,
};

use finale_sys::interrupt;
use futures::channel::oneshot;
use serde_json::Value;

use super::Variation;
use crate::{
    api::{Request, catalog::Catalog, route::Resource, status::Status},
    driver::Driver,
    error::{Check, ErrorKind, Failure},
    gate::{Answer, Fatal, Gate, Output, Trace},
    history::{Checkpoint, History, Participant, StepTiming, Timeline, Who},
    plan::Plan,
    scenario::reference::{Reference, Target},
};

/// Longer than the API server's own limit on a request.
const SERVER_PATIENCE: Duration = Duration::from_secs(90);

/// What the server said, if it could be asked.
pub(super) type Reply = Result<Value, Status>;

pub(super) struct Stage<'a> {
    pub plan: &'a Plan,
    pub variation: &'a Variation,
    pub is_virtual: bool,
    pub gate: RefCell<Gate>,
    pub driver: RefCell<Box<dyn Driver>>,
    pub catalog: RefCell<Catalog>,
    /// CRDs that the cluster had before the run.
    pub existing_crds: BTreeSet<String>,
    /// The uids of the CRDs that the garbage collector is known to follow.
    pub collected_crds: RefCell<BTreeSet<String>>,
    /// The activity count at which the cluster last settled.
    pub settled_at: Cell<Option<u64>>,
    /// The gate's count of setbacks at that time.
    pub settled_setbacks: Cell<u64>,
    /// The uid here of each object that was exported from some cluster, by its uid there.
    pub restored: RefCell<BTreeMap<String, String>>,
    pub notes: RefCell<Vec<String>>,
    pub timings: RefCell<Vec<StepTiming>>,
    pub reached: Cell<usize>,
    pub phase_began: Cell<Duration>,
    /// When the last `wait` that has begun ends.
    pub paused_until: Cell<Duration>,
    pub checkpoints: RefCell<Vec<Checkpoint>>,
    wake_at: Cell<Duration>,
}

impl<'a> Stage<'a> {
    pub fn new(
        plan: &'a Plan,
        variation: &'a Variation,
        driver: Box<dyn Driver>,
        existing_crds: BTreeSet<String>,
    ) -> Self {
        let mut gate = Gate::default();
        let controllers = plan.controllers.iter().map(|named| Participant {
            finalizers: named.controller.finalizers.clone(),
            account: named.account.clone(),
            is_program: named.is_program(),
            ..Participant::default()
        });
        let actors = plan.actors.iter().map(|actor| Participant {
            finalizers: actor.finalizer.clone().map(|own| vec![own]),
            account: actor.account.clone(),
            is_actor: true,
            ..Participant::default()
        });
        let named = controllers.chain(actors).zip(plan.participants.clone());
        gate.history.participants = named.map(|(it, name)| Participant { name, ..it }).collect();
        gate.history.timeline = variation.needs_timeline(plan).then(Timeline::default);
        gate.trace = variation.traced.then(Trace::default);
        gate.restarts_ended = plan.checks.waived.contains(&Check::KeepsRunning);
        Self {
            plan,
            variation,
            is_virtual: driver.is_virtual(),
            gate: RefCell::new(gate),
            driver: RefCell::new(driver),
            catalog: RefCell::new(plan.catalog.clone()),
            existing_crds,
            collected_crds: RefCell::default(),
            settled_at: Cell::default(),
            settled_setbacks: Cell::default(),
            restored: RefCell::default(),
            notes: RefCell::default(),
            timings: RefCell::default(),
            reached: Cell::default(),
            phase_began: Cell::default(),
            paused_until: Cell::default(),
            checkpoints: RefCell::default(),
            wake_at: Cell::default(),
        }
    }

    /// Plays `script` to its end. It is polled after every input, so it needs no waker.
    pub fn run(&self, script: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
        let mut script = pin!(script);
        loop {
            if let Some(failure) = self.reason_to_stop() {
                return Err(failure);
            }
            self.wake_at.set(Duration::MAX);
            if let Poll::Ready(result) =
                script.as_mut().poll(&mut Context::from_waker(Waker::noop()))
            {
                return result;
            }
            let (mut gate, mut driver) = (self.gate.borrow_mut(), self.driver.borrow_mut());
            let gate_due = gate.tick(driver.now()).unwrap_or(Duration::MAX);
            let mut deadline = gate_due.min(self.wake_at.get());
            while let Some(output) = gate.next_output() {
                if matches!(output, Output::Stir) {
                    deadline = Duration::ZERO;
                }
                driver.perform(output);
            }
            if let Some(input) = driver.next_input(deadline) {
                gate.receive(driver.now(), input);
            }
        }
    }

    fn reason_to_stop(&self) -> Option<Failure> {
        if interrupt::requested() {
            return Some(Failure::new(ErrorKind::Interrupted, "interrupted"));
        }
        Some(match self.gate.borrow_mut().fatal.take()? {
            Fatal::Crashed { controller, how } => {
                let named = &self.plan.controllers[controller];
                let way = how.split(':').next().unwrap_or_default();
                Failure::of(Check::KeepsRunning, format!("{} {how}", named.name))
                    .or_at(&named.place)
                    .about(None, named.name.clone(), way)
            }
            Fatal::Unstarted { controller, how } => self.unstarted(controller, &how),
            Fatal::Unmodelled(message) => Failure::new(ErrorKind::Input, message),
            Fatal::Backend(message) => Failure::new(ErrorKind::Backend, message),
        })
    }

    pub fn unstarted(&self, controller: usize, how: &str) -> Failure {
        let named = &self.plan.controllers[controller];
        Failure::new(ErrorKind::Program, format!("{} {how}", named.name)).or_at(&named.place)
    }

    pub fn now(&self) -> Duration {
        self.driver.borrow().now()
    }

    pub fn history(&self) -> Ref<'_, History> {
        Ref::map(self.gate.borrow(), |gate| &gate.history)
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

    pub async fn sleep(&self, span: Duration) {
        self.within(span, || None::<()>).await;
    }

    /// Waits for `probe` to give something.
    pub async fn until<T>(&self, mut probe: impl FnMut() -> Option<T>) -> T {
        poll_fn(|_| probe().map_or(Poll::Pending, Poll::Ready)).await
    }

    /// Sleeps as a step does: the cluster is not at rest before the steps after it have played.
    pub async fn pause(&self, who: Who, span: Duration) {
        self.paused_until.set(self.paused_until.get().max(self.now() + span));
        self.sleep(span).await;
        let mut gate = self.gate.borrow_mut();
        if gate.faults.will_release() || matches!(who, Who::Participant(_)) {
            gate.activity.note(self.now());
        }
    }

    /// Sends a request, and waits for the start of its answer.
    pub async fn ask(&self, who: Who, request: &Request) -> Result<Answer, Failure> {
        let (answer, mut answered) = oneshot::channel();
        self.gate.borrow_mut().submit(self.now(), who, request.clone(), answer);
        loop {
            let began = self.now();
            let answer = self.within(SERVER_PATIENCE, || answered.try_recv().ok().flatten()).await;
            let gate = self.gate.borrow();
            match answer {
                Some(answer) => return Ok(answer),
                None if gate.faults.is_holding() || gate.disturbed_at >= Some(began) => {}
                None => {
                    return Err(silent_server(&format!("{} {}", request.method(), request.uri())));
                }
            }
        }
    }

    /// Sends a request. Returns once the history shows its effect, so that the next step sees it.
    pub async fn call(&self, who: Who, request: Request) -> Result<Reply, Failure> {
        let give_up = self.now() + SERVER_PATIENCE;
        loop {
            let Answer::Complete(response, receipts) = self.ask(who, &request).await? else {
                return Err(silent_server(&format!("{} {}", request.method(), request.uri())));
            };
            match Status::of(&response) {
                Some(status) if status.code == 429 && self.now() < give_up => {
                    self.sleep(Duration::from_millis(50)).await;
                }
                Some(status) if status.is_unreachable() => {
                    return Err(Failure::new(ErrorKind::Backend, status.message));
                }
                Some(status) => return Ok(Err(status)),
                None => {
                    for receipt in &receipts {
                        let seen = || {
                            let gate = self.gate.borrow();
                            let followed = gate
                                .is_following(&receipt.key.resource)
                                .is_none_or(|is| is == Ok(true));
                            (!followed || receipt.is_seen(&gate.history)).then_some(())
                        };
                        let what = || format!("the watch on {}", receipt.key.resource);
                        self.within(SERVER_PATIENCE, seen)
                            .await
                            .ok_or_else(|| silent_server(&what()))?;
                    }
                    return Ok(Ok(serde_json::from_slice(response.body()).unwrap_or_default()));
                }
            }
        }
    }

    /// Makes the history follow a collection. Returns whether the server serves it.
    pub async fn observe(&self, resource: &Resource, version: &str) -> Result<bool, Failure> {
        self.gate.borrow_mut().observe(resource, version);
        let following =
            self.within(SERVER_PATIENCE, || self.gate.borrow().is_following(resource)).await;
        following.ok_or_else(|| silent_server(&format!("the list of {resource}")))?.map_err(
            |status| {
                Failure::new(
                    ErrorKind::Backend,
                    format!("cannot list {resource}, so their state is unknown: {status}"),
                )
            },
        )
    }

    /// Resolves a reference, and follows its kind.
    pub async fn target(&self, reference: &Reference) -> Result<Target, Failure> {
        let target = reference.resolve_in(&self.catalog.borrow());
        let target = target.map_err(|cause| Failure::new(ErrorKind::Input, cause))?;
        self.observe(&target.kind.resource, &target.kind.version).await?;
        Ok(target)
    }
}

fn silent_server(what: &str) -> Failure {
    Failure::new(ErrorKind::Backend, format!("the API server did not answer {what}"))
}
