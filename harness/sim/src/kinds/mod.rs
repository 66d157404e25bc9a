//! Each kind's own rules: what the server fills in, resets and refuses.

mod api_service;
mod config;
pub mod crd;
pub mod event;
mod namespace;
pub mod pod;
mod service;
mod traits;
mod workload;

use finale_api::json::{Json, same_except};
use serde_json::{Value, json};

pub use namespace::NAME_LABEL as NAMESPACE_NAME_LABEL;
pub use service::Allocations;
pub use traits::Traits;

use crate::catalog::Resource;
use crate::registry::{Call, Server};
use crate::status::{Result, Status};
use crate::validation::Report;

/// Fills in and resets what the server does on a create.
pub fn prepare_create(server: &Server, resource: &Resource, object: &mut Value) -> Result<()> {
    if resource.traits.counts_generations {
        object["metadata"]["generation"] = 1.into();
    }
    let kind = resource.builtin_kind();
    // A kubelet registers its Node together with the status.
    if resource.has_subresource("status") && kind != "Node" {
        object.unset("status");
    }
    match kind {
        "APIService" => api_service::prepare_create(server, object)?,
        "CustomResourceDefinition" => crd::record_stored_version(object),
        "DaemonSet" => workload::count_template(object, None),
        "Job" => workload::generate_job_selector(object),
        "Namespace" => namespace::prepare_create(object),
        "PersistentVolume" => {
            object["status"] =
                json!({"phase": "Pending", "lastPhaseTransitionTime": server.timestamp()})
        }
        "PersistentVolumeClaim" => object["status"] = json!({"phase": "Pending"}),
        "Pod" => pod::prepare_create(object),
        "Service" => server.allocations.assign(object, None)?,
        _ => {}
    }
    if resource.custom.is_none() && resource.has_subresource("status") {
        // Pruning gives the empty status its zero values, as Go's serialisation does.
        resource.schema().prune(object);
    }
    Ok(())
}

/// Resets the fields that this endpoint may not change, and increments `generation`.
pub fn prepare_update(server: &Server, call: &Call, new: &mut Value, old: &Value) -> Result<()> {
    let (resource, kind) = (call.resource, call.resource.builtin_kind());
    if call.subresource == Some("status") {
        keep_all_but_status(resource, new, old);
        if kind == "Pod" && new["status"]["qosClass"].is_null() {
            new["status"].copy_from(&old["status"], "qosClass");
        }
        if kind == "ResourceQuota" && !new["status"]["hard"].is_null() {
            return Err(Status::unmodelled("the enforcement of ResourceQuotas"));
        }
        return Ok(());
    }
    if resource.has_subresource("status") {
        new.copy_from(old, "status");
    }
    match kind {
        "CustomResourceDefinition" => crd::record_stored_version(new),
        "DaemonSet" => workload::count_template(new, Some(old)),
        "Namespace" if call.subresource.is_none() => new.copy_from(old, "spec"),
        "Service" => server.allocations.assign(new, Some(old))?,
        _ => {}
    }
    let differs = |key: &str| new["metadata"][key] != old["metadata"][key];
    let changed = || match kind {
        "PriorityClass" => false,
        "Deployment" if differs("annotations") => true,
        "EndpointSlice" if differs("labels") => true,
        _ => !same_except(new, old, &["metadata"]),
    };
    if resource.traits.counts_generations && changed() {
        new["metadata"]["generation"] =
            old["metadata"]["generation"].integer().saturating_add(1).into();
    }
    Ok(())
}

fn keep_all_but_status(resource: &Resource, new: &mut Value, old: &Value) {
    let keys: Vec<_> = new.entries().chain(old.entries()).map(|(key, _)| key.to_owned()).collect();
    for key in keys.iter().filter(|key| !matches!(key.as_str(), "metadata" | "status")) {
        new.copy_from(old, key);
    }
    // An applied null is invalid only if it replaces something.
    if new["status"].is_null() && old["status"].is_null() {
        new.unset("status");
    }
    for key in resource.traits.status_ignores {
        new["metadata"].copy_from(&old["metadata"], key);
    }
}

/// Checks everything but the metadata. `old` is absent for a create.
pub fn validate(report: &mut Report, call: &Call, new: &Value, old: Option<&Value>) {
    let resource = call.resource;
    let status_of = old.filter(|_| call.subresource == Some("status"));
    match (resource.builtin_kind(), status_of) {
        ("", Some(old)) => report.0.extend(resource.schema().validate_status(new, old)),
        ("", None) => report.0.extend(resource.schema().validate(new, old)),
        ("CustomResourceDefinition", Some(_)) => crd::validate_stored_versions(report, new),
        ("Namespace", Some(_)) => namespace::validate_status(report, new),
        (_, Some(_)) => {}
        ("APIService", _) => api_service::validate(report, new),
        ("ConfigMap", _) => config::validate_config_map(report, new, old),
        ("CustomResourceDefinition", _) => crd::validate(report, new, old),
        ("CronJob", _) if old.is_none() && call.name.len() > 52 => {
            report.invalid("metadata.name", call.name, "must be no more than 52 characters");
        }
        ("Event", _) => event::validate(report, new, old),
        ("Namespace", _) => namespace::validate(report, new, old),
        ("Pod", _) => pod::validate(report, new, old),
        ("RoleBinding" | "ClusterRoleBinding", _)
            if old.is_some_and(|old| old["roleRef"] != new["roleRef"]) =>
        {
            report.invalid("roleRef", new["roleRef"].clone(), "cannot change roleRef");
        }
        ("Secret", _) => config::validate_secret(report, new, old),
        ("Service", _) => service::validate(report, new, old),
        (kind @ ("DaemonSet" | "Deployment" | "Job" | "ReplicaSet" | "StatefulSet"), _) => {
            workload::validate(report, kind, new, old);
        }
        _ => {}
    }
}
