//! The API client of the scenario's steps and actors. Its requests pass the gate like any others.

use std::{
    cell::{Ref, RefCell},
    sync::Arc,
    time::Duration,
};

use futures::channel::oneshot;
use serde_json::Value;

use super::engine::Engine;
use crate::{
    api::{
        Request,
        catalog::{Catalog, Kind},
        route::Resource,
        status::Status,
    },
    error::Failure,
    gate::{Answer, Following},
    history::{Receipt, Who},
    scenario::reference::{Reference, Target},
};

/// Longer than the API server's own limit on a request.
const TIMEOUT: Duration = Duration::from_secs(90);
const THROTTLED_DELAY: Duration = Duration::from_millis(50);

/// The server's answer: an object, or an API error.
pub(super) type Reply = Result<Value, Status>;

pub(super) struct Client<'a> {
    pub engine: &'a Engine,
    catalog: RefCell<Catalog>,
}

impl<'a> Client<'a> {
    pub fn new(engine: &'a Engine, catalog: Catalog) -> Self {
        Self { engine, catalog: RefCell::new(catalog) }
    }

    pub fn catalog(&self) -> Ref<'_, Catalog> {
        self.catalog.borrow()
    }

    pub fn into_catalog(self) -> Catalog {
        self.catalog.into_inner()
    }

    pub fn learn(&self, kind: Kind) {
        self.catalog.borrow_mut().learn(kind);
    }

    /// The kind that a manifest names.
    pub fn kind(&self, group: &str, name: &str) -> Result<Arc<Kind>, Failure> {
        self.catalog().exact(group, name).map_err(Failure::input)
    }

    /// Sends a request, and waits for the start of its answer.
    pub async fn send(&self, who: Who, request: &Request) -> Result<Answer, Failure> {
        let (engine, (answer, mut answered)) = (self.engine, oneshot::channel());
        engine.with_gate(|gate, now| gate.submit(now, who, request.clone(), answer));
        loop {
            let began = engine.now();
            if let Some(answer) =
                engine.within(TIMEOUT, || answered.try_recv().ok().flatten()).await
            {
                return Ok(answer);
            }
            // A fault may be what delays it.
            if !engine.gate().faults().is_holding() && engine.backoff().last_fault() < Some(began) {
                return Err(unanswered(format!("{} {}", request.method(), request.uri())));
            }
        }
    }

    /// Sends a request. Returns once the history shows its effect, so that the next step sees it.
    pub async fn call(&self, who: Who, request: Request) -> Result<Reply, Failure> {
        let deadline = self.engine.now() + TIMEOUT;
        loop {
            let Answer::Complete(response, receipts) = self.send(who, &request).await? else {
                return Err(unanswered(format!("{} {}", request.method(), request.uri())));
            };
            match Status::of(&response) {
                Some(status) if status.code == 429 && self.engine.now() < deadline => {
                    self.engine.sleep(THROTTLED_DELAY).await;
                }
                Some(status) if status.is_unreachable() => {
                    return Err(Failure::backend(status.message));
                }
                Some(status) => return Ok(Err(status)),
                None => {
                    for receipt in &receipts {
                        self.wait_until_seen(receipt).await?;
                    }
                    return Ok(Ok(serde_json::from_slice(response.body()).unwrap_or_default()));
                }
            }
        }
    }

    async fn wait_until_seen(&self, receipt: &Receipt) -> Result<(), Failure> {
        let resource = &receipt.key.resource;
        let seen = || {
            let gate = self.engine.gate();
            let is_watched =
                matches!(gate.following(resource), Following::Pending | Following::Yes);
            (!is_watched || receipt.is_seen(gate.history())).then_some(())
        };
        let seen = self.engine.within(TIMEOUT, seen).await;
        seen.ok_or_else(|| unanswered(format!("the watch on {resource}")))
    }

    /// Makes the history follow a collection. Returns whether the server serves it.
    pub async fn observe(&self, resource: &Resource, version: &str) -> Result<bool, Failure> {
        self.engine.with_gate(|gate, _| gate.observe(resource, version));
        let following = || self.engine.gate().following(resource);
        self.engine.within(TIMEOUT, || (following() != Following::Pending).then_some(())).await;
        match following() {
            Following::Yes => Ok(true),
            Following::Unserved => Ok(false),
            Following::Pending => Err(unanswered(format!("the list of {resource}"))),
            Following::Failed(status) => Err(Failure::backend(format!(
                "cannot list {resource}, so their state is unknown: {status}"
            ))),
        }
    }

    /// Resolves a reference, and follows its kind.
    pub async fn target(&self, reference: &Reference) -> Result<Target, Failure> {
        let target = reference.resolve_in(&self.catalog());
        let target = target.map_err(Failure::input)?;
        self.observe(&target.kind.resource, &target.kind.version).await?;
        Ok(target)
    }
}

fn unanswered(what: String) -> Failure {
    Failure::backend(format!("the API server did not answer {what}"))
}
