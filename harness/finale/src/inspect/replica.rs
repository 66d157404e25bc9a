//! Stand-ins for a cluster's objects, with as little of them as a replay needs.

use std::{collections::BTreeSet, sync::LazyLock};

use finale_api::{json::Json, kinds::ADMISSION};
use serde_json::{Value, json};

use super::{diagnosis::Webhook, item::Item};
use crate::api::catalog::Kind;

static SKELETONS: LazyLock<Value> = LazyLock::new(|| {
    serde_saphyr::from_str(include_str!("skeletons.yaml")).expect("the file is valid")
});

/// Annotations in which tools keep a copy of a whole object, or of what it was made from.
const COPIES: [&str; 4] =
    ["last-applied", "kapp.k14s.io/original", "cattle.io/applied", "last-handled-configuration"];

pub(super) fn is_built_in(kind: &Kind) -> bool {
    finale_api::kinds::builtin_kinds().iter().any(|it| kind.resource.is(it.group, it.plural))
}

/// Whether only the object's metadata may be read.
pub(super) fn holds_values(kind: &Kind) -> bool {
    kind.resource.is_secrets() || kind.resource.is("", "configmaps")
}

/// Minimal valid fields for the kind, or `None` if the object's real ones are needed.
pub(super) fn skeleton(kind: &Kind) -> Option<Value> {
    if is_built_in(kind) { SKELETONS.get(&kind.name).cloned() } else { Some(json!({})) }
}

/// `owners` are the uids that its references may name, and `labels` the labels to keep.
pub(super) fn metadata(item: &Item, owners: &BTreeSet<&str>, labels: &BTreeSet<String>) -> Value {
    let meta = &item.meta;
    let references = meta.owner_references.iter().filter(|owner| owners.contains(&*owner.uid)).map(|owner| {
        json!({
            "apiVersion": owner.api_version, "kind": owner.kind, "name": owner.name, "uid": owner.uid,
            "blockOwnerDeletion": owner.block_owner_deletion,
        })
    });
    let labels = meta.labels.iter().filter(|(name, _)| labels.contains(*name));
    let mut metadata = json!({
        "name": meta.name,
        "namespace": meta.namespace,
        "uid": meta.uid,
        "labels": Value::from_iter(labels.map(|(name, value)| (name, value.as_str()))),
        "finalizers": meta.finalizers,
        "ownerReferences": Value::from_iter(references),
        "deletionTimestamp": meta.deletion_timestamp,
        "deletionGracePeriodSeconds": meta.deletion_grace_period_seconds.filter(|seconds| *seconds > 0),
    });
    retain(&mut metadata, |_, value| ![json!(null), json!([]), json!({})].contains(value));
    metadata
}

/// The annotations of a whole object, without any copy of an object.
pub(super) fn annotations(whole: &Value) -> Option<Value> {
    let mut annotations = whole["metadata"].get("annotations")?.clone();
    retain(&mut annotations, |name, _| !COPIES.iter().any(|copy| name.contains(copy)));
    Some(annotations).filter(|kept| *kept != json!({}))
}

/// A CRD that takes any fields, with objects stored as `storage`.
pub(super) fn crd(kind: &Kind, storage: &str, has_dead_conversion: bool) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let versions = kind.statuses.keys().filter(|name| has_dead_conversion || *name == storage);
    let version =
        |name| json!({"name": name, "served": true, "storage": name == storage, "schema": schema});
    let mut crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": kind.resource.to_string()},
        "spec": {
            "group": kind.resource.group,
            "scope": if kind.namespaced { "Namespaced" } else { "Cluster" },
            "names": {"kind": kind.name, "plural": kind.resource.plural},
            "versions": Value::from_iter(versions.map(version)),
        },
    });
    if [".k8s.io", ".kubernetes.io"]
        .iter()
        .any(|domain| format!(".{}", kind.resource.group).ends_with(domain))
    {
        crd["metadata"]["annotations"] =
            json!({"api-approved.kubernetes.io": "unapproved, a stand-in"});
    }
    if has_dead_conversion {
        let webhook =
            json!({"clientConfig": {"service": nowhere()}, "conversionReviewVersions": ["v1"]});
        crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
    }
    crd
}

/// Of webhooks that are all of one configuration.
pub(super) fn webhook_configuration(webhooks: &[&Webhook]) -> Value {
    let entry = |webhook: &&Webhook| {
        let mut entry = webhook.entry.clone();
        let kept = ["name", "rules", "matchPolicy", "namespaceSelector", "objectSelector"];
        retain(&mut entry, |field, value| kept.contains(&field) && *value != json!({}));
        let rest = json!({"clientConfig": {"service": nowhere()}, "sideEffects": "None", "admissionReviewVersions": ["v1"]});
        json_patch::merge(&mut entry, &rest);
        entry
    };
    json!({
        "apiVersion": format!("{ADMISSION}/v1"),
        "kind": webhooks[0].kind,
        "metadata": {"name": webhooks[0].configuration},
        "webhooks": Value::from_iter(webhooks.iter().map(entry)),
    })
}

pub(super) fn api_service(group: &str, version: &str) -> Value {
    json!({
        "apiVersion": "apiregistration.k8s.io/v1",
        "kind": "APIService",
        "metadata": {"name": format!("{version}.{group}")},
        "spec": {
            "group": group, "version": version, "groupPriorityMinimum": 100, "versionPriority": 100,
            "service": nowhere(), "insecureSkipTLSVerify": true,
        },
    })
}

/// A Service that no scenario has, so that a replay calls nobody.
fn nowhere() -> Value {
    json!({"namespace": "default", "name": "missing-backend"})
}

/// Takes the real CRD's versions, and leaves out its own conversion, which could call out.
pub(super) fn with_schemas(crd: &mut Value, real: &Value) {
    let real = real["spec"]["versions"].items();
    for version in crd["spec"]["versions"].as_array_mut().into_iter().flatten() {
        if let Some(mut whole) = real.iter().find(|it| it["name"] == version["name"]).cloned() {
            whole["storage"] = version["storage"].take();
            *version = whole;
        }
    }
}

fn retain(fields: &mut Value, keep: impl Fn(&str, &Value) -> bool) {
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|name, value| keep(name, value));
    }
}
