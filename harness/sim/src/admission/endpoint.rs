//! Whether the API server could reach a webhook or an aggregated API.

use finale_api::service::{SERVICE_NAME_LABEL, ServiceReference, Unreachable, check_endpoints};

use crate::callout::Endpoint;
use crate::catalog::{ENDPOINT_SLICES, SERVICES};
use crate::registry::Server;
use crate::store::{Key, Span};

impl Server {
    /// Requires that the Service exists, and has a ready endpoint on the port.
    pub fn check_service(&self, reference: &ServiceReference) -> Result<(), Unreachable> {
        let ServiceReference { namespace, name, .. } = reference;
        let service = self.store.get(SERVICES, &Key::new(namespace, name)).map(|it| it.value());
        let Some(port_name) = reference.port_name(service.as_ref())? else { return Ok(()) };
        let slices = self.store.scan(ENDPOINT_SLICES, Span::namespace(namespace));
        let own = slices.filter(|slice| slice.label(SERVICE_NAME_LABEL) == Some(name));
        check_endpoints(&Vec::from_iter(own.map(|slice| slice.value())), port_name)
    }

    /// Why a call to `endpoint` is sure to fail, if the cluster's objects show that it is.
    pub fn unreachable(&self, endpoint: &Endpoint) -> Option<String> {
        let Endpoint::Service(service @ ServiceReference { name, port, .. }) = endpoint else {
            return None;
        };
        Some(match self.check_service(service).err()? {
            Unreachable::ServiceNotFound => format!("service {name:?} not found"),
            Unreachable::PortNotOffered => {
                format!("no service port {port} found for service {name:?}")
            }
            Unreachable::NoSlices | Unreachable::NoReadyEndpoint { .. } => {
                format!("no endpoints available for service {name:?}")
            }
        })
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
