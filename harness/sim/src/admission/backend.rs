//! Whether anything stands behind a Service that the API server would call.

use serde_json::Value;

use crate::catalog::{ENDPOINT_SLICES, SERVICES};
use crate::json::Json;
use crate::registry::Server;
use crate::store::{Key, Span};

/// The result of trying to reach a webhook.
pub enum Backend {
    /// The call fails, with this message.
    Missing(String),
    /// A real server would make a network call, whose answer the simulator cannot know.
    Present,
}

/// Why a Service leads nowhere.
pub enum Unreachable {
    ServiceNotFound,
    PortNotOffered,
    NoSlices,
    NoAddresses { port_name: String },
}

impl Server {
    /// Why the service that `reference` names cannot be reached, if it cannot.
    pub fn unreachable(&self, reference: &Value) -> Option<Unreachable> {
        let (namespace, name) = (reference["namespace"].text(), reference["name"].text());
        let Some(service) = self.store.get(SERVICES, &Key::new(namespace, name)) else {
            return Some(Unreachable::ServiceNotFound);
        };
        let spec = &service.value()["spec"];
        if spec["type"] == "ExternalName" {
            return None;
        }
        let number = reference["port"].as_i64().unwrap_or(443);
        let Some(port) = spec["ports"].items().iter().find(|port| port["port"] == number) else {
            return Some(Unreachable::PortNotOffered);
        };
        let slices = self.store.scan(ENDPOINT_SLICES, Span::namespace(namespace));
        let slices: Vec<_> = slices
            .filter(|slice| slice.label("kubernetes.io/service-name") == Some(name))
            .map(|slice| slice.value())
            .collect();
        let serves = |slice: &Value| {
            slice["ports"]
                .items()
                .iter()
                .any(|offered| offered["name"].text() == port["name"].text())
                && slice["endpoints"]
                    .items()
                    .iter()
                    .any(|endpoint| endpoint["conditions"]["ready"] != false)
        };
        if slices.is_empty() {
            return Some(Unreachable::NoSlices);
        }
        (!slices.iter().any(serves))
            .then(|| Unreachable::NoAddresses { port_name: port["name"].text().into() })
    }

    /// Tries the webhook that a `clientConfig` describes.
    pub fn call_webhook(&self, client: &Value, timeout_seconds: i64) -> Backend {
        let service = &client["service"];
        let Some(unreachable) = client.get("service").and_then(|service| self.unreachable(service))
        else {
            return Backend::Present;
        };
        let (name, port) = (service["name"].text(), service["port"].as_i64().unwrap_or(443));
        let why = match unreachable {
            Unreachable::ServiceNotFound => format!("service {name:?} not found"),
            Unreachable::PortNotOffered => {
                format!("no service port {port} found for service {name:?}")
            }
            Unreachable::NoSlices | Unreachable::NoAddresses { .. } => {
                format!("no endpoints available for service {name:?}")
            }
        };
        let (namespace, path) =
            (service["namespace"].text(), service["path"].as_str().unwrap_or("/"));
        Backend::Missing(format!(
            "Post \"https://{name}.{namespace}.svc:{port}{path}?timeout={timeout_seconds}s\": {why}"
        ))
    }

    /// Whether anything is configured that makes the API server call a Service.
    pub fn calls_services(&self) -> bool {
        !self.webhooks.is_empty()
            || self.catalog.aggregated().next().is_some()
            || self
                .catalog
                .definitions()
                .any(|(_, definition)| definition.conversion_webhook.is_some())
    }
}
