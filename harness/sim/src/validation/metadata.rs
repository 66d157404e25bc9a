//! The rules of `metadata`.

use std::collections::BTreeSet;
use std::fmt::Display;

use finale_api::json::Json;
use finale_api::names;
use serde_json::Value;

use super::Report;
use crate::catalog::{Resource, split_api_version};

pub const ORPHAN: &str = "orphan";
pub const FOREGROUND: &str = "foregroundDeletion";
/// The namespace controller's entry in a namespace's `spec.finalizers`.
pub const KUBERNETES: &str = "kubernetes";

const ANNOTATIONS_LIMIT: usize = 256 * 1024;

/// Whether a finalizer has neither a domain nor a meaning to Kubernetes itself.
pub fn is_unqualified(finalizer: &str) -> bool {
    !finalizer.contains('/') && ![ORPHAN, FOREGROUND, KUBERNETES].contains(&finalizer)
}

/// The stricter rule for finalizers that most built-in kinds have.
pub fn check_qualified(report: &mut Report, field: impl Display, finalizer: &str) {
    if is_unqualified(finalizer) {
        report.invalid(
            field,
            finalizer,
            "name is neither a standard finalizer name nor is it fully qualified",
        );
    }
}

/// Checks the metadata of a create, or of an update if there is an `old`.
pub fn check(report: &mut Report, resource: &Resource, new: &Value, old: Option<&Value>) {
    if old.is_none() {
        check_name(report, resource, new);
    }
    if new["generation"].integer() < 0 {
        report.invalid(
            "metadata.generation",
            new["generation"].clone(),
            "must be greater than or equal to 0",
        );
    }
    check_labels(report, "metadata.labels", &new["labels"]);
    check_annotations(report, &new["annotations"]);
    check_owners(report, &new["ownerReferences"]);
    let finalizers = &new["finalizers"];
    for finalizer in finalizers.texts() {
        report.invalid_for("metadata.finalizers", finalizer, names::qualified_name(finalizer));
    }
    if [ORPHAN, FOREGROUND]
        .iter()
        .all(|name| finalizers.texts().any(|finalizer| finalizer == *name))
    {
        let detail = "finalizer orphan and foregroundDeletion cannot be both set";
        report.invalid("metadata.finalizers", finalizers.clone(), detail);
    }
    if let Some(old) = old {
        check_update(report, new, old);
    }
    if resource.traits.qualified_finalizers {
        for (index, finalizer) in finalizers.texts().enumerate() {
            check_qualified(report, format_args!("metadata.finalizers[{index}]"), finalizer);
        }
    }
}

fn check_name(report: &mut Report, resource: &Resource, metadata: &Value) {
    let (grammar, name, prefix) =
        (resource.traits.names, metadata["name"].text(), metadata["generateName"].text());
    if !prefix.is_empty() {
        report.invalid_for("metadata.generateName", prefix, grammar.check_prefix(prefix));
    }
    if name.is_empty() {
        report.required("metadata.name", "name or generateName is required");
    } else {
        report.invalid_for("metadata.name", name, grammar.check(name));
    }
}

pub fn check_labels(report: &mut Report, field: &str, labels: &Value) {
    for (key, value) in labels.entries() {
        report.invalid_for(field, key, names::qualified_name(key));
        report.invalid_for(field, value.text(), names::label_value(value.text()));
    }
}

fn check_annotations(report: &mut Report, annotations: &Value) {
    for (key, _) in annotations.entries() {
        report.invalid_for("metadata.annotations", key, names::qualified_name(&key.to_lowercase()));
    }
    if annotations.entries().map(|(key, value)| key.len() + value.text().len()).sum::<usize>()
        > ANNOTATIONS_LIMIT
    {
        report.too_long("metadata.annotations", ANNOTATIONS_LIMIT);
    }
}

/// An owner reference with its fields in the server's order.
fn print_owner(owner: &Value) -> String {
    let keys = ["apiVersion", "kind", "name", "uid", "controller", "blockOwnerDeletion"];
    let fields: Vec<_> =
        keys.iter().filter_map(|key| Some(format!("{key:?}:{}", owner.get(key)?))).collect();
    format!("{{{}}}", fields.join(","))
}

fn check_owners(report: &mut Report, owners: &Value) {
    const FIELD: &str = "metadata.ownerReferences";
    let mut controller = None;
    for owner in owners.items() {
        let api_version = owner["apiVersion"].text();
        let (group, version) = split_api_version(api_version);
        if version.is_empty() || version.contains('/') {
            report.invalid(
                format_args!("{FIELD}.apiVersion"),
                api_version,
                "version must not be empty",
            );
        }
        for key in ["kind", "name", "uid"].into_iter().filter(|key| owner[key].text().is_empty()) {
            report.invalid(format_args!("{FIELD}.{key}"), "", "must not be empty");
        }
        if (group, version, owner["kind"].text()) == ("", "v1", "Event") {
            report.invalid_as(
                FIELD,
                print_owner(owner),
                "/v1, Kind=Event is disallowed from being an owner",
            );
        }
        if owner["controller"] == true {
            let name = format!("{}/{}", owner["kind"].text(), owner["name"].text());
            match &controller {
                None => controller = Some(name),
                Some(first) => {
                    let detail = format!(
                        "Only one reference can have Controller set to true. Found \"true\" in references for {first} and {name}"
                    );
                    let printed: Vec<_> = owners.items().iter().map(print_owner).collect();
                    report.invalid_as(FIELD, format_args!("[{}]", printed.join(",")), &detail);
                }
            }
        }
    }
}

fn check_update(report: &mut Report, new: &Value, old: &Value) {
    if !old["deletionTimestamp"].is_null() {
        let is_new = |name: &&str| old["finalizers"].texts().all(|known| known != *name);
        let added: BTreeSet<_> = new["finalizers"].texts().filter(is_new).collect();
        if !added.is_empty() {
            let detail = format!(
                "no new finalizers can be added if the object is being deleted, found new finalizers []string{added:?}"
            );
            report.forbidden("metadata.finalizers", &detail);
        }
    }
    for key in ["uid", "deletionTimestamp", "deletionGracePeriodSeconds"] {
        report.immutable(format_args!("metadata.{key}"), &new[key], &old[key]);
    }
}
