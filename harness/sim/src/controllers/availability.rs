//! The `Available` condition of APIServices.

use serde_json::Value;

use super::{API_SERVER, Controllers, Done, Item, Work, nothing_to_do};
use crate::admission::Unreachable;
use crate::catalog::{self, API_SERVICES};
use crate::condition::Condition;
use crate::json::Json;

use crate::registry::{Call, Server};
use crate::status::Failure;
use crate::store::Span;

fn availability(server: &Server, service: &Value) -> Condition {
    let subject = format!("service/{} in {}", service["name"].text(), service["namespace"]);
    let (reason, message) = match server.unreachable(service) {
        Some(Unreachable::ServiceNotFound) => {
            ("ServiceNotFound", format!("{subject} is not present"))
        }
        Some(Unreachable::PortNotOffered) => {
            ("ServicePortError", format!("{subject} is not listening on port {}", service["port"]))
        }
        Some(Unreachable::NoSlices) => {
            ("EndpointsNotFound", format!("cannot find endpointslices for {subject}"))
        }
        Some(Unreachable::NoAddresses { port_name }) => (
            "MissingEndpoints",
            format!("endpointslices for {subject} have no addresses with port name {port_name:?}"),
        ),
        None => ("FailedDiscoveryCheck", Failure::unmodelled("calls to an aggregated API").message),
    };
    Condition::new("Available", false, reason, message)
}

impl Controllers {
    pub(super) fn observe_backends(&mut self, server: &Server, changed: &Item) {
        for registration in server.store.scan(API_SERVICES, Span::default()) {
            if changed.collection == API_SERVICES && changed.uid != registration.uid {
                continue;
            }
            let mut value = registration.value();
            let before = value["status"].clone();
            availability(server, &value["spec"]["service"]).set_on(&mut value, "");
            if value["status"] != before {
                self.agenda.push(&Item::new(API_SERVICES, registration), Work::CheckAvailability);
            }
        }
    }
}

pub fn check(server: &mut Server, item: &Item) -> Done {
    let Some(registration) = item.find(server) else { return nothing_to_do() };
    let (condition, now) =
        (availability(server, &registration.value()["spec"]["service"]), server.timestamp());
    let call = Call::by(API_SERVER, catalog::builtin(API_SERVICES), &item.key).through("status");
    server.edit(&call, |registration| condition.set_on(registration, &now))?;
    Ok(condition.message)
}
