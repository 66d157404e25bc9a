//! The `Available` condition of APIServices.

use finale_api::json::Json;
use finale_api::route::Verb;
use finale_api::service::{ServiceReference, Unreachable};
use serde_json::Value;

use super::{Controller, Intent, Item, Outcome, Queue, edit_status};
use crate::catalog::{API_SERVICES, ENDPOINT_SLICES, SERVICES};
use crate::condition::Condition;
use crate::registry::Server;
use crate::status::{Result, Status};
use crate::store::{Change, Span};

const UNCHECKED: &str = "FailedDiscoveryCheck";

fn availability(server: &Server, service: &Value) -> Condition {
    let subject = format!("service/{} in {}", service["name"].text(), service["namespace"]);
    let (reason, message) = match server.check_service(&ServiceReference::from_json(service)).err()
    {
        Some(Unreachable::ServiceNotFound) => {
            ("ServiceNotFound", format!("{subject} is not present"))
        }
        Some(Unreachable::PortNotOffered) => {
            ("ServicePortError", format!("{subject} is not listening on port {}", service["port"]))
        }
        Some(Unreachable::NoSlices) => {
            ("EndpointsNotFound", format!("cannot find endpointslices for {subject}"))
        }
        Some(Unreachable::NoReadyEndpoint { port_name }) => (
            "MissingEndpoints",
            format!("endpointslices for {subject} have no addresses with port name {port_name:?}"),
        ),
        None => (UNCHECKED, Status::unmodelled("calls to an aggregated API").message),
    };
    Condition::new("Available", false, reason, message)
}

#[derive(Clone)]
pub struct AvailabilityController;

impl Controller for AvailabilityController {
    type Work = ();

    fn intent(item: &Item, (): &()) -> Intent {
        Intent::new("apiservice-controller", Verb::Delete, item)
    }

    fn observe(&mut self, server: &Server, queue: &mut Queue<()>, changed: &Item, _: &Change) {
        if !matches!(changed.collection, API_SERVICES | SERVICES | ENDPOINT_SLICES) {
            return;
        }
        for registration in server.store.scan(API_SERVICES, Span::default()) {
            if changed.collection == API_SERVICES && changed.uid != registration.uid {
                continue;
            }
            let mut value = registration.value();
            let before = value["status"].clone();
            availability(server, &value["spec"]["service"]).set_on(&mut value, "");
            if value["status"] != before {
                queue.push(&Item::new(API_SERVICES, registration), ());
            }
        }
    }

    fn run(
        &mut self,
        server: &mut Server,
        _: &mut Queue<()>,
        item: &Item,
        (): &(),
    ) -> Result<Outcome> {
        let Some(registration) = item.find(server) else { return Ok(Outcome::nothing_to_do()) };
        let condition = availability(server, &registration.value()["spec"]["service"]);
        edit_status(server, item, |registration, now| condition.set_on(registration, now))?;
        let unmodelled = (condition.reason == UNCHECKED).then(|| condition.message.clone());
        Ok(Outcome { description: condition.message, unmodelled })
    }
}
