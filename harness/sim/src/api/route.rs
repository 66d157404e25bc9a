//! Dispatches a request to its handler, by path and method.

use finale_api::names;
use finale_api::route::ResourcePath;
use finale_api::service::ServiceReference;
use http::Method;
use serde_json::{Value, json};

use super::discovery::{Discovery, UNMODELLED};
use super::format::MediaRange;
use super::{Format, Outcome, Payload, Request};
use crate::catalog::{API_SERVICES, BUILTINS, NAMESPACES, Resource, api_version};
use crate::registry::{Call, Server};
use crate::status::{Result, Status};
use crate::store::Key;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

fn page_not_found() -> Outcome {
    Outcome::text(404, "404 page not found\n")
}

/// What an unknown path under `group` gets: a Status only if the group is built in.
fn unknown_in(group: &str) -> Result<Outcome> {
    let built_in = BUILTINS.iter().any(|it| it.group == group)
        || UNMODELLED.iter().any(|it| it.group == group);
    if built_in { Err(Status::no_such_path()) } else { Ok(page_not_found()) }
}

fn version() -> Value {
    json!({
        "major": "1", "minor": "34", "emulationMajor": "1", "emulationMinor": "34",
        "minCompatibilityMajor": "1", "minCompatibilityMinor": "33", "gitVersion": "v1.34.3+finale",
        "gitCommit": "", "gitTreeState": "", "buildDate": "", "goVersion": "", "compiler": "", "platform": "",
    })
}

impl Server {
    pub(super) fn route(&mut self, request: &Request, path: &[&str]) -> Result<Outcome> {
        if let ["apis", group, version, ..] = *path
            && self.catalog.aggregated().any(|(_, g, v)| (g, v) == (group, version))
        {
            return self.call_aggregated(group, version);
        }
        if let Some(target) = ResourcePath::parse(path) {
            return self.route_resource(request, target);
        }
        match *path {
            _ if request.method != Method::GET => Err(Status::method_not_allowed()),
            ["healthz" | "livez" | "readyz"] => Ok(Outcome::text(200, "ok")),
            // kubectl fetches this to validate a `kind: List`, and leaves what it lacks to the server.
            ["openapi", "v2"] => Ok(Outcome::text(200, "")),
            ["version"] => Ok(Outcome::json(&version())),
            ["api" | "apis", ..] | ["openapi", "v3", ..] => self.discover(request, path),
            []
            | [
                "healthz" | "livez" | "readyz" | "openapi" | "metrics" | "logs" | "debug"
                | "openid" | ".well-known",
                ..,
            ] => Err(Status::unmodelled(format_args!("the path /{}", path.join("/")))),
            _ => Ok(page_not_found()),
        }
    }

    fn call_aggregated(&self, group: &str, version: &str) -> Result<Outcome> {
        let key = Key::new("", &format!("{version}.{group}"));
        let registration = self.store.get(API_SERVICES, &key);
        let service =
            registration.map(|it| ServiceReference::from_json(&it.value()["spec"]["service"]));
        match service.map(|service| self.check_service(&service)) {
            Some(Err(_)) => Ok(Outcome::text(503, "service unavailable\n")),
            _ => Err(Status::unmodelled(format_args!(
                "calls to the aggregated API {group}/{version}"
            ))),
        }
    }

    fn discover(&self, request: &Request, path: &[&str]) -> Result<Outcome> {
        let discovery = Discovery::new(&self.catalog);
        let wants_aggregated = MediaRange::list(request.accept).any(|range| {
            range.is_json()
                && range.target() == ("apidiscovery.k8s.io", "v2", "APIGroupDiscoveryList")
        });
        let (group, document) = match *path {
            [root] if wants_aggregated => {
                let body = discovery.aggregated(root == "api").to_string().into();
                return Ok(Outcome::Body { code: 200, content_type: AGGREGATED, body });
            }
            ["api"] => (
                "",
                Some(
                    json!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []}),
                ),
            ),
            ["apis"] => ("", Some(discovery.group_list())),
            ["api", version] => ("", discovery.resource_list("", version)),
            ["apis", group] => (group, discovery.group(group)),
            ["apis", group, version] => (group, discovery.resource_list(group, version)),
            ["openapi", "v3"] => ("", Some(discovery.openapi_index())),
            ["openapi", "v3", "api", version] => ("", discovery.openapi_document("", version)),
            ["openapi", "v3", "apis", group, version] => {
                (group, discovery.openapi_document(group, version))
            }
            _ => return Ok(page_not_found()),
        };
        document.map_or_else(|| unknown_in(group), |document| Ok(Outcome::json(&document)))
    }

    fn route_resource(&mut self, request: &Request, target: ResourcePath) -> Result<Outcome> {
        let ResourcePath { group, version, .. } = target;
        if target.plural == "watch" && target.namespace.is_empty() {
            return Err(Status::unmodelled("the deprecated /watch/ paths"));
        }
        let Some(resource) = self.catalog.find(group, version, target.plural).cloned() else {
            if version == "v1"
                && UNMODELLED.iter().any(|it| it.group == group && it.plural == target.plural)
            {
                return Err(Status::unmodelled(format_args!(
                    "{} in {}",
                    target.plural,
                    api_version(group, version)
                )));
            }
            return unknown_in(group);
        };
        let reads_collection = target.name.is_empty() && request.method == Method::GET;
        if resource.namespaced == target.namespace.is_empty()
            && !(resource.namespaced && reads_collection)
        {
            let listable =
                resource.custom.is_none() && resource.namespaced && target.name.is_empty();
            return if listable { Err(Status::method_not_allowed()) } else { unknown_in(group) };
        }
        for (part, text) in [("Name", target.name), ("Namespace", target.namespace)] {
            if let Some(problem) = names::path_segment(text).first() {
                return Err(Status::bad_request(format!(
                    "{part} parameter invalid: {text:?}: {problem}"
                )));
            }
        }
        if let Some(warning) = resource.deprecation() {
            self.warn(warning);
        }
        let call = Call {
            resource: &resource,
            namespace: target.namespace,
            name: target.name,
            subresource: target.subresource,
            manager: request.manager(),
            dry_run: false,
        };
        let format = Format::negotiate(request.accept, request.query.text("includeObject"))?;
        let answer = self.dispatch(request, call, &format)?;
        answer.render(&resource, &format, self)
    }

    fn dispatch(&mut self, request: &Request, call: Call, format: &Format) -> Result<Payload> {
        let (resource, named) = (call.resource, !call.name.is_empty());
        let method = request.method.as_str();
        match (call.subresource, method) {
            (None, "GET") if named => self.get(request, call),
            (None, "GET") if request.query.flag("watch") == Some(true) => {
                self.subscribe(request, call, format)
            }
            (None, "GET") => self.read_page(request, &call).map(Payload::List),
            (None, "POST") if !named || resource.custom.is_some() => self.post(request, call),
            (None, "PUT") if named => self.put(request, call),
            (None, "PATCH") if named => self.patch(request, call),
            (None, "PUT" | "PATCH") if resource.custom.is_some() => {
                Err(Status::bad_request("name must be provided"))
            }
            (None, "DELETE") if named => self.delete_one(request, call),
            (None, "DELETE") if resource.collection != NAMESPACES => {
                self.delete_collection(request, call)
            }
            (Some(name), _) if !resource.has_subresource(name) => {
                Err(if resource.custom.is_some() {
                    call.not_found()
                } else {
                    Status::no_such_path()
                })
            }
            (Some("status"), "GET") => self.get(request, call),
            (Some("status"), "PATCH") => self.patch(request, call),
            (Some("status" | "finalize"), "PUT") => self.put(request, call),
            (Some("scale"), "GET" | "PUT" | "PATCH") => self.scale(request, call),
            (Some("eviction"), "POST") => self.evict(request, call),
            (None | Some("status" | "finalize" | "scale" | "eviction"), _) => {
                Err(wrong_method(resource, method))
            }
            (Some(name), _) => {
                Err(Status::unmodelled(format_args!("the subresource {}/{name}", resource.plural)))
            }
        }
    }
}

fn wrong_method(resource: &Resource, method: &str) -> Status {
    match method {
        _ if resource.custom.is_none() => Status::method_not_allowed(),
        "POST" => Status::verb_not_supported(resource, "create"),
        other => Status::verb_not_supported(resource, &other.to_lowercase()),
    }
}
