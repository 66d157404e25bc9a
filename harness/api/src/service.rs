//! Whether the API server could reach the Service of a webhook or an aggregated API.

use serde_json::Value;

use crate::json::Json;

/// The label that ties an EndpointSlice to its Service.
pub const SERVICE_NAME_LABEL: &str = "kubernetes.io/service-name";

/// A webhook's `clientConfig.service`, or an APIService's `spec.service`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ServiceReference {
    pub namespace: String,
    pub name: String,
    pub port: i64,
    pub path: String,
}

/// Why a call to a Service would fail.
#[derive(Debug, PartialEq, Eq)]
pub enum Unreachable {
    ServiceNotFound,
    PortNotOffered,
    NoSlices,
    NoReadyEndpoint { port_name: String },
}

impl ServiceReference {
    pub fn from_json(reference: &Value) -> Self {
        Self {
            namespace: reference["namespace"].text().into(),
            name: reference["name"].text().into(),
            port: reference["port"].as_i64().unwrap_or(443),
            path: reference["path"].as_str().unwrap_or("/").into(),
        }
    }

    /// The name of the referenced port in `service`, to pass to [`check_endpoints`].
    /// It is `None` for an ExternalName Service, which has no endpoints to check.
    pub fn port_name(&self, service: Option<&Value>) -> Result<Option<String>, Unreachable> {
        let spec = &service.ok_or(Unreachable::ServiceNotFound)?["spec"];
        if spec["type"] == "ExternalName" {
            return Ok(None);
        }
        let port = spec["ports"].items().iter().find(|port| port["port"] == self.port);
        Ok(Some(port.ok_or(Unreachable::PortNotOffered)?["name"].text().into()))
    }
}

/// Requires that one of a Service's EndpointSlices has a ready endpoint on the named port.
pub fn check_endpoints(slices: &[Value], port_name: String) -> Result<(), Unreachable> {
    let is_ready = |endpoint: &Value| endpoint["conditions"]["ready"] != false;
    let serves = |slice: &Value| {
        slice["ports"].items().iter().any(|port| port["name"].text() == port_name)
            && slice["endpoints"].items().iter().any(is_ready)
    };
    match slices {
        [] => Err(Unreachable::NoSlices),
        _ if slices.iter().any(serves) => Ok(()),
        _ => Err(Unreachable::NoReadyEndpoint { port_name }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_service_must_offer_the_port() {
        let reference = ServiceReference::from_json(&json!({"namespace": "a", "name": "b"}));
        let port_name = |spec| reference.port_name(Some(&json!({"spec": spec})));
        assert_eq!(reference.port_name(None), Err(Unreachable::ServiceNotFound));
        assert_eq!(port_name(json!({"ports": [{"port": 80}]})), Err(Unreachable::PortNotOffered));
        assert_eq!(port_name(json!({"ports": [{"port": 443, "name": "s"}]})), Ok(Some("s".into())));
        assert_eq!(port_name(json!({"type": "ExternalName"})), Ok(None));
    }

    #[test]
    fn an_endpoint_counts_only_if_it_is_ready_and_on_the_port() {
        let slice = |port: &str, ready: Value| json!({"ports": [{"name": port}], "endpoints": [{"conditions": {"ready": ready}}]});
        let check = |slices: &[Value]| check_endpoints(slices, "hook".into());
        assert_eq!(check(&[]), Err(Unreachable::NoSlices));
        assert_eq!(check(&[slice("hook", Value::Null)]), Ok(()));
        assert_eq!(
            check(&[slice("metrics", true.into()), slice("hook", false.into())]),
            Err(Unreachable::NoReadyEndpoint { port_name: "hook".into() })
        );
    }
}
