//! What steps play on: the gate, its driver and the clock, behind `async` calls.

use std::{
    cell::{Cell, Ref, RefCell},
    collections::BTreeSet,
    future::poll_fn,
    pin::pin,
    task::{Context, Poll, Waker},
    time::Duration,
};

use futures::channel::oneshot;
use serde_json::Value;

use crate::{
    api::{Request, catalog::Catalog, route::Resource, status::Refusal},
    check::failure::{Failure, Fault},
    driver::Driver,
    gate::{Answer, Fatal, Gate},
    history::{History, Participant, Who},
    interrupt,
    plan::Plan,
    scenario::reference::{Reference, Target},
};

/// Longer than the API server's own limit on a request.
const SERVER_PATIENCE: Duration = Duration::from_secs(90);

/// What the server said, if it could be asked.
pub(super) type Reply = Result<Value, Refusal>;

pub(super) struct Stage<'a> {
    pub plan: &'a Plan,
    pub gate: RefCell<Gate>,
    pub driver: RefCell<Box<dyn Driver>>,
    pub catalog: RefCell<Catalog>,
    /// CRDs that the cluster had before the run.
    pub existing_crds: BTreeSet<String>,
    /// The uids of the CRDs that the garbage collector is known to follow.
    pub collected_crds: RefCell<BTreeSet<String>>,
    /// The activity count at which the cluster last settled.
    pub settled_at: Cell<Option<u64>>,
    wake_at: Cell<Duration>,
}

impl<'a> Stage<'a> {
    pub fn new(plan: &'a Plan, driver: Box<dyn Driver>, existing_crds: BTreeSet<String>) -> Self {
        let mut gate = Gate::default();
        gate.history.controllers.extend(plan.controllers.iter().map(|named| Participant {
            name: named.name.clone(),
            finalizers: named.controller.finalizers.clone(),
            running: false,
        }));
        Self {
            plan,
            gate: RefCell::new(gate),
            driver: RefCell::new(driver),
            catalog: RefCell::new(plan.catalog.clone()),
            existing_crds,
            collected_crds: RefCell::default(),
            settled_at: Cell::default(),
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
            while let Some(output) = gate.next_output() {
                driver.perform(output);
            }
            if let Some(input) = driver.next_input(gate_due.min(self.wake_at.get())) {
                gate.receive(driver.now(), input);
            }
        }
    }

    fn reason_to_stop(&self) -> Option<Failure> {
        if interrupt::requested() {
            return Some(Failure::new(Fault::Interrupted, "interrupted"));
        }
        Some(match self.gate.borrow_mut().fatal.take()? {
            Fatal::Crashed { controller, how } => {
                let named = &self.plan.controllers[controller];
                Failure::new(Fault::Check, format!("{} {how}", named.name)).or_at(&named.place)
            }
            Fatal::Unmodelled(message) => Failure::new(Fault::Input, message),
            Fatal::Backend(message) => Failure::new(Fault::Backend, message),
        })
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
        let deadline = self.now() + limit;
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

    /// Sends a request. Returns once the history shows its effect, so that the next step sees it.
    pub async fn call(&self, who: Who, request: Request) -> Result<Reply, Failure> {
        let give_up = self.now() + SERVER_PATIENCE;
        loop {
            let (answer, mut answered) = oneshot::channel();
            self.gate.borrow_mut().submit(self.now(), who, request.clone(), answer);
            let answer = self.within(SERVER_PATIENCE, || answered.try_recv().ok().flatten()).await;
            let Some(Answer::Complete(response, claims)) = answer else {
                return Err(silent_server(&format!("{} {}", request.method(), request.uri())));
            };
            match Refusal::of(&response) {
                Some(refusal) if refusal.code == 429 && self.now() < give_up => {
                    self.sleep(Duration::from_millis(50)).await;
                }
                Some(refusal) if refusal.code == 502 => {
                    return Err(Failure::new(Fault::Backend, refusal.message));
                }
                Some(refusal) => return Ok(Err(refusal)),
                None => {
                    for claim in &claims {
                        let seen = || {
                            let gate = self.gate.borrow();
                            let followed = gate
                                .is_following(&claim.key.resource)
                                .is_none_or(|is| is == Ok(true));
                            (!followed || claim.is_seen(&gate.history)).then_some(())
                        };
                        let what = || format!("the watch on {}", claim.key.resource);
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
            |refusal| {
                Failure::new(
                    Fault::Backend,
                    format!("cannot list {resource}, so their state is unknown: {refusal}"),
                )
            },
        )
    }

    /// Resolves a reference, and follows its kind.
    pub async fn target(&self, reference: &Reference) -> Result<Target, Failure> {
        let kind =
            self.catalog.borrow().resolve(&reference.kind).map_err(|cause| cause.to_string());
        let target = kind.and_then(|kind| reference.resolve(kind));
        let target = target.map_err(|cause| Failure::new(Fault::Input, cause))?;
        self.observe(&target.kind.resource, &target.kind.version).await?;
        Ok(target)
    }
}

fn silent_server(what: &str) -> Failure {
    Failure::new(Fault::Backend, format!("the API server did not answer {what}"))
}
