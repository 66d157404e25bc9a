//! The `scale` subresource.

use finale_api::json::Json;
use http::Method;
use serde_json::{Value, json};

use super::decode::parse_body;
use super::patch::{Flavour, patched, undecodable};
use super::write::check_uid;
use super::{Payload, Request};
use crate::catalog::Resource;
use crate::registry::{Call, Server};
use crate::status::{Result, Status};
use crate::validation::Report;

/// The keys of the path that a CRD gives under `name`, or else of the built-in kinds' path.
fn path<'a>(resource: &'a Resource, name: &str, builtin: &'a str) -> impl Iterator<Item = &'a str> {
    resource
        .custom
        .as_ref()
        .map_or(builtin, |version| version["subresources"]["scale"][name].text())
        .split('.')
        .skip(1)
}

fn read<'a>(resource: &Resource, object: &'a Value, name: &str, builtin: &str) -> &'a Value {
    path(resource, name, builtin).fold(object, |parent, key| &parent[key])
}

fn selector_text(selector: &Value) -> String {
    if let Some(text) = selector.as_str() {
        return text.to_owned();
    }
    let labels = selector.get("matchLabels").unwrap_or(selector);
    let equalities =
        labels.entries().filter_map(|(key, value)| Some(format!("{key}={}", value.as_str()?)));
    let expressions = selector["matchExpressions"].items().iter().map(|expression| {
        let (key, values) =
            (expression["key"].text(), expression["values"].texts().collect::<Vec<_>>().join(","));
        match expression["operator"].text() {
            "Exists" => key.to_owned(),
            "DoesNotExist" => format!("!{key}"),
            operator => format!("{key} {} ({values})", operator.to_lowercase()),
        }
    });
    equalities.chain(expressions).collect::<Vec<_>>().join(",")
}

fn scale_of(resource: &Resource, object: &Value) -> Value {
    let read = |name, builtin| read(resource, object, name, builtin);
    let observed = read("statusReplicasPath", ".status.replicas").integer();
    let mut scale = json!({"kind": "Scale", "apiVersion": "autoscaling/v1", "metadata": {}, "spec": {}, "status": {"replicas": observed}});
    for key in ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"] {
        scale["metadata"].copy_from(&object["metadata"], key);
    }
    let wanted = read("specReplicasPath", ".spec.replicas").integer();
    if wanted != 0 {
        scale["spec"]["replicas"] = wanted.into();
    }
    if path(resource, "labelSelectorPath", ".spec.selector").next().is_some() {
        scale["status"]["selector"] =
            selector_text(read("labelSelectorPath", ".spec.selector")).into();
    }
    scale
}

impl Server {
    pub(super) fn scale(&mut self, request: &Request, call: Call) -> Result<Payload> {
        let resource = call.resource;
        let current = self.load(&call)?.ok_or_else(|| call.not_found())?;
        let before = scale_of(resource, &current.value);
        let (wanted, options) = match *request.method {
            Method::GET
                if read(resource, &current.value, "specReplicasPath", ".spec.replicas")
                    .is_null() =>
            {
                let keys: Vec<_> = path(resource, "specReplicasPath", "").collect();
                return Err(Status::internal(&format!(
                    "the spec replicas field \".{}\" does not exist",
                    keys.join(".")
                )));
            }
            Method::GET => return Ok(Payload::Json(200, before)),
            Method::PUT => (parse_body(request, resource)?, "UpdateOptions"),
            _ => match Flavour::of(request, resource)? {
                Flavour::Apply => {
                    return Err(Status::unmodelled("server-side apply to the scale subresource"));
                }
                Flavour::Strategic => {
                    (patched(Flavour::Merge, resource, &before, request.body)?, "PatchOptions")
                }
                flavour => (patched(flavour, resource, &before, request.body)?, "PatchOptions"),
            },
        };
        let call = &Call { dry_run: request.write_options(options, false)?.dry_run, ..call };
        let name = wanted["metadata"]["name"].text();
        if name != call.name {
            return Err(Status::bad_request(format!(
                "the name of the object ({name}) does not match the name on the URL ({})",
                call.name
            )));
        }
        let replicas: Option<i32> = serde_json::from_value(wanted["spec"]["replicas"].clone())
            .map_err(|error| undecodable(&wanted, &error.to_string()))?;
        if replicas.is_some_and(i32::is_negative) {
            let mut report = Report::default();
            report.invalid("spec.replicas", replicas, "must be greater than or equal to 0");
            return Err(Status::invalid("autoscaling", "Scale", call.name, &report.0));
        }
        check_uid(call, &wanted, Some(&current))?;

        let mut new = current.value.clone();
        let nested = path(resource, "specReplicasPath", ".spec.replicas")
            .collect::<Vec<_>>()
            .into_iter()
            .rev();
        let change = nested.fold(json!(replicas.unwrap_or(0)), |inner, key| json!({key: inner}));
        if change["spec"].is_null() {
            return Err(Status::unmodelled(
                "a scale subresource whose specReplicasPath is outside .spec",
            ));
        }
        json_patch::merge(&mut new, &change);
        if let Some(version) =
            wanted["metadata"]["resourceVersion"].as_str().filter(|version| !version.is_empty())
        {
            new["metadata"]["resourceVersion"] = version.into();
        }
        self.record_fields(call, Some(&current.value), &mut new);
        Ok(Payload::Json(200, scale_of(resource, &self.update(call, &current, new)?.value())))
    }
}
