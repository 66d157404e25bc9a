//! One sequence's share of the real control plane.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use http::Method;
use serde_json::{Value, json};
use tokio::sync::{SemaphorePermit, oneshot};
use tokio::task::AbortHandle;
use tokio::time::sleep;

use super::Real;
use crate::Error;
use crate::call::{Call, JSON, MERGE, Request};
use crate::kind::{CONTAINERS, CRD, Kind, NAMESPACE};
use crate::play::Subject;

const POLL: Duration = Duration::from_millis(50);

pub struct Tenant<'a> {
    real: &'a Rc<Real>,
    namespace: String,
    /// The kind that the sequence has defined, and its watch.
    private: Option<(Kind, AbortHandle)>,
    /// A permit to delete a namespace or a CRD, which limits how many terminate at once.
    turn: Option<SemaphorePermit<'a>>,
    started: bool,
    /// The server has given up on a terminating CRD, as it does each minute and the simulator never does.
    pub outlasted_cleanup: bool,
}

impl<'a> Tenant<'a> {
    pub fn new(real: &'a Rc<Real>) -> Self {
        let namespace = real.fresh_name();
        real.inboxes.borrow_mut().insert(namespace.clone(), Vec::new());
        Self {
            real,
            namespace,
            private: None,
            turn: None,
            started: false,
            outlasted_cleanup: false,
        }
    }

    /// Removes what would keep the real controllers busy: a CRD, and a namespace that is stuck.
    pub async fn leave(self) -> Result<(), Error> {
        self.real.inboxes.borrow_mut().remove(&self.namespace);
        let send =
            async |call| self.real.connection.expect(&call, &self.namespace, &[404, 409]).await;
        if let Some((kind, watch)) = &self.private {
            watch.abort();
            let list = send(Call::new(Method::GET, *kind, kind.everywhere())).await?;
            let objects = list["items"].as_array().into_iter().flatten();
            for name in objects.filter_map(|object| object["metadata"]["name"].as_str()) {
                let release = json!({"metadata": {"finalizers": null}});
                send(Call::on(Method::PATCH, *kind, name).with(MERGE, release)).await?;
                send(Call::on(Method::DELETE, *kind, name)).await?;
            }
            send(Call::on(Method::DELETE, CRD, &kind.definition_name())).await?;
        }
        let finalize = Call::on(Method::PUT, NAMESPACE, "$NS").through("finalize");
        send(finalize.with(JSON, NAMESPACE.object("$NS"))).await.map(drop)
    }
}

impl Subject for Tenant<'_> {
    fn namespace(&self) -> &str {
        &self.namespace
    }

    async fn send(&mut self, call: &Call, request: Request) -> Result<Value, Error> {
        if CONTAINERS.contains(&call.kind) && call.method == Method::DELETE && self.turn.is_none() {
            let workers = if call.kind == CRD {
                &self.real.crd_workers
            } else {
                &self.real.namespace_workers
            };
            self.turn = workers.acquire().await.ok();
        }
        // A CRD goes in at once, so that the collector learns of it along with the shared ones.
        if call.defines().is_none() && !std::mem::replace(&mut self.started, true) {
            self.catch_up(BTreeSet::new()).await?;
        }
        let reply = self.real.connection.exchange(request).await?;
        if let Some(kind) = call.defines().filter(|_| reply["code"] == 201) {
            self.private = Some((kind, self.real.watch(kind, &self.namespace).await?));
            self.real.canary(kind, &self.namespace).await?;
        }
        Ok(reply)
    }

    fn events(&mut self) -> Vec<Value> {
        let mut inboxes = self.real.inboxes.borrow_mut();
        let events = inboxes.get_mut(&self.namespace).map(std::mem::take).unwrap_or_default();
        let conditions =
            events.iter().filter_map(|it| it["object"]["status"]["conditions"].as_array());
        self.outlasted_cleanup |=
            conditions.flatten().any(|it| it["reason"] == "InstanceDeletionCheck");
        events
    }

    async fn more_events(&self) {
        while self.real.inboxes.borrow().get(&self.namespace).is_none_or(Vec::is_empty) {
            sleep(POLL).await;
        }
    }

    async fn catch_up(&mut self, kinds: BTreeSet<Kind>) -> Result<(), Error> {
        let (sender, done) = oneshot::channel();
        self.real.waiters.send((kinds, sender)).ok();
        done.await.map_err(|_| Error::Wait("the garbage collector".into()))
    }
}
