//! The `eviction` subresource, which is a delete unless a PodDisruptionBudget applies.

use serde_json::json;

use super::decode::parse_body;
use super::options::delete_options;
use super::{Payload, Request};
use crate::catalog::DISRUPTION_BUDGETS;
use crate::condition::Condition;
use crate::registry::{Call, Server};
use crate::status::{Result, Status};
use crate::store::Span;

impl Server {
    pub(super) fn evict(&mut self, request: &Request, call: Call) -> Result<Payload> {
        let dry_run = request.write_options("CreateOptions", false)?.dry_run;
        let eviction = parse_body(request, call.resource)?;
        self.require_open_namespace(&call, call.name)?;
        if eviction["metadata"]["name"] != call.name {
            return Err(Status::bad_request("name in URL does not match name in Eviction object"));
        }
        if self.store.scan(DISRUPTION_BUDGETS, Span::namespace(call.namespace)).next().is_some() {
            return Err(Status::unmodelled(
                "eviction from a namespace that has a PodDisruptionBudget",
            ));
        }
        if !self.webhooks.is_empty() {
            return Err(Status::unmodelled("eviction in a cluster that has admission webhooks"));
        }
        let given = eviction.get("deleteOptions").filter(|options| !options.is_null());
        let (options, dry_run_in_body) =
            delete_options(given.cloned().unwrap_or_else(|| json!({})))?;
        let pod = Call { subresource: None, dry_run: dry_run || dry_run_in_body, ..call };
        if options.version.is_some() {
            return Err(Status::unmodelled("eviction with a resourceVersion precondition"));
        }
        if !pod.dry_run {
            let now = self.timestamp();
            let condition = Condition::new(
                "DisruptionTarget",
                true,
                "EvictionByEvictionAPI",
                "Eviction API: evicting",
            );
            let current = self.load(&pod)?.ok_or_else(|| pod.not_found())?;
            let mut marked = current.value.clone();
            condition.set_on(&mut marked, &now);
            pod.resource.schema().prune(&mut marked);
            self.update(&pod.through("status"), &current, marked)?;
        }
        self.delete(&pod, &options)?;
        Ok(Payload::Json(
            201,
            json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "code": 201}),
        ))
    }
}
