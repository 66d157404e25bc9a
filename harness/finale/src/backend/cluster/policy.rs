//! The guard's reasons to refuse, and the rules that can be checked without reading the cluster.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::api::{
    Request,
    route::{Resource, Route, Verb},
};

/// Why a request may not go to the cluster.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Denial {
    #[error("{0} was not created by this run")]
    Foreign(String),
    #[error("this write to {root} would reach {foreign}, which was not created by this run")]
    Cascade { root: String, foreign: String },
    #[error("{0} act on the whole cluster")]
    ClusterWide(Resource),
    #[error("a CRD with a conversion webhook can stall the whole cluster's garbage collector")]
    ConversionWebhook,
    #[error(
        "{resource} act on their neighbours, and this run did not create namespace {namespace}"
    )]
    ForeignNamespace { resource: Resource, namespace: String },
    #[error("the effect of {0} cannot be checked")]
    Unclassified(String),
    #[error("cannot see what this write would reach: {0}")]
    Blind(String),
}

/// The route of a write that can be checked, or `None` for a read.
pub(super) fn classify(request: &Request) -> Result<Option<Route>, Denial> {
    let (method, path) = (request.method(), request.uri().path());
    let unclassified = || Denial::Unclassified(format!("{method} {path}"));
    let Some(route) = Route::of(request) else {
        return if method.is_safe() { Ok(None) } else { Err(unclassified()) };
    };
    let known = match (route.verb, route.name.is_some(), route.subresource.as_deref()) {
        // `exec`, `attach`, `portforward` and `proxy` act even on a GET.
        (Verb::Get | Verb::List | Verb::Watch, _, None | Some("status" | "scale" | "log")) => {
            return Ok(None);
        }
        (Verb::Create, false, None) | (Verb::Delete, true, None) => true,
        // The server has no such verb for namespaces, so the guard must not supply one.
        (Verb::DeleteCollection, false, None) => !route.resource.is_namespaces(),
        (Verb::Update | Verb::Patch, true, None | Some("status" | "scale" | "finalize")) => true,
        _ => false,
    };
    // Refuse a path that the server might parse differently from the guard.
    let subresource = route.subresource.as_ref().map(|name| format!("/{name}"));
    let plain = self::path(&route) + &subresource.unwrap_or_default();
    if !known || !percent_decode_str(path).eq(percent_decode_str(&plain)) {
        return Err(unclassified());
    }
    allow_resource(&route.resource)?;
    Ok(Some(route))
}

/// The path of the route's object or collection, without its subresource.
pub(super) fn path(route: &Route) -> String {
    route.resource.path(&route.version, route.namespace.as_deref(), route.name.as_deref())
}

/// Refuses APIServices, webhook configurations and admission policies.
pub(super) fn allow_resource(resource: &Resource) -> Result<(), Denial> {
    match &*resource.group {
        "apiregistration.k8s.io" | "admissionregistration.k8s.io" => {
            Err(Denial::ClusterWide(resource.clone()))
        }
        _ => Ok(()),
    }
}

pub(super) fn allow_content(resource: &Resource, object: &Value) -> Result<(), Denial> {
    if resource.is_crds() && object["spec"]["conversion"]["strategy"] == "Webhook" {
        return Err(Denial::ConversionWebhook);
    }
    Ok(())
}

/// Whether the control plane lets such an object adopt, scale or restrict others in its namespace.
pub(super) fn acts_on_neighbours(resource: &Resource) -> bool {
    matches!(
        (&*resource.group, &*resource.plural),
        ("", "replicationcontrollers" | "resourcequotas" | "limitranges")
            | ("apps", "deployments" | "replicasets" | "statefulsets" | "daemonsets")
            | ("batch", "jobs" | "cronjobs")
            | ("autoscaling", "horizontalpodautoscalers")
            | ("policy", "poddisruptionbudgets")
            | ("networking.k8s.io", "networkpolicies")
            | ("discovery.k8s.io", "endpointslices")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(line: &str) -> Result<Option<Verb>, Denial> {
        let (method, uri) = line.split_once(' ').unwrap();
        let request = http::Request::builder().method(method).uri(uri).body(Default::default());
        classify(&request.unwrap()).map(|route| route.map(|route| route.verb))
    }

    #[test]
    fn reads_pass_and_ordinary_writes_are_checked() {
        for (line, verb) in [
            ("GET /version", None),
            ("GET /apis/apiregistration.k8s.io/v1/apiservices?watch=1", None),
            ("GET /api/v1/namespaces/a/pods/p/log", None),
            ("POST /api/v1/namespaces/a/pods", Some(Verb::Create)),
            ("PUT /api/v1/namespaces/a/finalize", Some(Verb::Update)),
            ("PATCH /apis/x.y/v1/zs/system:a/status?force=true", Some(Verb::Patch)),
            ("DELETE /apis/x.y/v1/zs/system%3Aa", Some(Verb::Delete)),
            ("DELETE /api/v1/namespaces/a/pods", Some(Verb::DeleteCollection)),
        ] {
            assert_eq!(verdict(line), Ok(verb), "{line}");
        }
    }

    #[test]
    fn what_cannot_be_checked_is_refused() {
        for line in [
            "PUT /debug/flags/v",
            "POST /api/v1/namespaces/a/pods/p/eviction",
            "POST /api/v1/namespaces/a/pods/p",
            "GET /api/v1/namespaces/a/pods/p/exec",
            "GET /api/v1/nodes/n/proxy/run",
            "PATCH /api/v1/namespaces/a/pods",
            "PUT /api/v1/namespaces/a/pods/p/status/more",
            "DELETE /api/v1/namespaces/a/pods/",
            "DELETE /api/v1/namespaces",
        ] {
            assert!(matches!(verdict(line), Err(Denial::Unclassified(_))), "{line}");
        }
    }

    #[test]
    fn what_acts_on_the_whole_cluster_is_refused() {
        for line in [
            "POST /apis/apiregistration.k8s.io/v1/apiservices",
            "POST /apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
            "PATCH /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/p",
        ] {
            assert!(matches!(verdict(line), Err(Denial::ClusterWide(_))), "{line}");
        }
        let crd = serde_json::json!({"spec": {"conversion": {"strategy": "Webhook"}}});
        assert_eq!(allow_content(&Resource::crds(), &crd), Err(Denial::ConversionWebhook));
    }
}
