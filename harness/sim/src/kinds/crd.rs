//! CustomResourceDefinitions.

use finale_api::json::Json;
use finale_api::names;
use serde_json::Value;

use crate::condition::{self, Condition};
use crate::schema::Schema;
use crate::validation::Report;

pub const CLEANUP_FINALIZER: &str = "customresourcecleanup.apiextensions.k8s.io";

fn storage_versions(crd: &Value) -> impl Iterator<Item = &Value> {
    crd["spec"]["versions"]
        .items()
        .iter()
        .filter(|version| version["storage"] == true)
        .map(|version| &version["name"])
}

pub fn record_stored_version(crd: &mut Value) {
    let mut stored = crd["status"]["storedVersions"].items().to_vec();
    let storage = storage_versions(crd).next().filter(|name| !stored.contains(name)).cloned();
    if let Some(name) = storage {
        stored.push(name);
        crd["status"]["storedVersions"] = stored.into();
    }
}

/// Adds the finalizer and the condition that a CRD gets when it is first deleted.
pub fn begin_termination(crd: &mut Value, now: &str) {
    let mut finalizers = crd["metadata"]["finalizers"].items().to_vec();
    if !finalizers.iter().any(|finalizer| finalizer == CLEANUP_FINALIZER) {
        finalizers.push(CLEANUP_FINALIZER.into());
    }
    crd["metadata"]["finalizers"] = finalizers.into();
    let message =
        "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon";
    Condition::new("Terminating", true, "InstanceDeletionPending", message).set_on(crd, now);
}

pub fn validate(report: &mut Report, new: &Value, old: Option<&Value>) {
    let spec = &new["spec"];
    if old.is_some_and(|old| old["spec"] == *spec) {
        return;
    }
    let (name, group) = (new["metadata"]["name"].text(), spec["group"].text());
    if old.is_none()
        && !name.is_empty()
        && name != format!("{}.{group}", spec["names"]["plural"].text())
    {
        report.invalid("metadata.name", name, "must be spec.names.plural+\".\"+spec.group");
    }
    match names::subdomain(group) {
        _ if group.is_empty() => report.required("spec.group", ""),
        problems if !problems.is_empty() => {
            report.invalid("spec.group", group, &problems.join(","))
        }
        _ if !group.contains('.') => {
            report.invalid("spec.group", group, "should be a domain with at least one dot")
        }
        _ => {}
    }
    report.one_of("spec.scope", &spec["scope"], &["Cluster", "Namespaced"]);
    validate_versions(report, &spec["versions"]);
    validate_names(report, &spec["names"]);
    validate_conversion(report, &spec["conversion"]);
    if spec["preserveUnknownFields"] == true {
        let detail = "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead";
        report.invalid("spec.preserveUnknownFields", true, detail);
    }
    if let Some(old) = old {
        if condition::holds(old, "Established") {
            report.immutable("spec.scope", &spec["scope"], &old["spec"]["scope"]);
            report.immutable(
                "spec.names.kind",
                &spec["names"]["kind"],
                &old["spec"]["names"]["kind"],
            );
        }
        report.immutable("spec.group", &spec["group"], &old["spec"]["group"]);
        report.immutable(
            "spec.names.plural",
            &spec["names"]["plural"],
            &old["spec"]["names"]["plural"],
        );
    }
    validate_stored_versions(report, new);
    validate_approval(report, group, &new["metadata"]["annotations"]);
}

fn check_label(report: &mut Report, field: &str, text: &str) {
    let problems = names::rfc1035_label(text);
    if !problems.is_empty() {
        report.invalid(field, text, &problems.join(","));
    }
}

fn validate_versions(report: &mut Report, versions: &Value) {
    let list = versions.items();
    // If all versions share a schema, the server reports its errors under `spec.validation`.
    let shared = list.iter().all(|version| version["schema"] == list[0]["schema"]);
    for (index, version) in list.iter().enumerate() {
        let (path, schema) =
            (format!("spec.versions[{index}]"), &version["schema"]["openAPIV3Schema"]);
        check_label(report, &format!("{path}.name"), version["name"].text());
        let own_path = format!("{path}.schema.openAPIV3Schema");
        if schema.is_null() {
            report.required(own_path, "");
        } else if !shared || index == 0 {
            let path = if shared { "spec.validation.openAPIV3Schema" } else { &own_path };
            report.0.extend(Schema::validate_definition(schema, path));
        }
    }
    if (0..list.len())
        .any(|index| list[..index].iter().any(|earlier| earlier["name"] == list[index]["name"]))
    {
        report.invalid("spec.versions", versions.clone(), "must contain unique version names");
    }
    if list.iter().filter(|version| version["storage"] == true).count() != 1 {
        report.invalid(
            "spec.versions",
            versions.clone(),
            "must have exactly one version marked as storage version",
        );
    }
}

fn validate_names(report: &mut Report, given: &Value) {
    for key in ["plural", "singular", "kind", "listKind"] {
        let (field, name) = (format!("spec.names.{key}"), given[key].text());
        match key {
            _ if name.is_empty() => report.required(field, ""),
            "plural" | "singular" => check_label(report, &field, name),
            _ => {
                let problems = names::rfc1035_label(&name.to_lowercase());
                if !problems.is_empty() {
                    let detail = format!(
                        "may have mixed case, but should otherwise match: {}",
                        problems.join(",")
                    );
                    report.invalid(field, name, &detail);
                }
            }
        }
    }
    for key in ["shortNames", "categories"] {
        for (index, name) in given[key].texts().enumerate() {
            check_label(report, &format!("spec.names.{key}[{index}]"), name);
        }
    }
    if !given["kind"].text().is_empty() && given["kind"] == given["listKind"] {
        report.invalid(
            "spec.names.listKind",
            given["listKind"].clone(),
            "kind and listKind may not be the same",
        );
    }
}

fn validate_conversion(report: &mut Report, conversion: &Value) {
    const CLIENT: &str = "spec.conversion.webhookClientConfig";
    report.one_of("spec.conversion.strategy", &conversion["strategy"], &["None", "Webhook"]);
    let (webhook, client) = (&conversion["webhook"], &conversion["webhook"]["clientConfig"]);
    if conversion["strategy"] != "Webhook" {
        if !client.is_null() {
            report.forbidden(CLIENT, "should not be set when strategy is not set to Webhook");
        }
        return;
    }
    if client.is_null() {
        report.required(CLIENT, "required when strategy is set to Webhook");
    } else if client["url"].is_null() == client["service"].is_null() {
        report.required(CLIENT, "exactly one of url or service is required");
    }
    if webhook["conversionReviewVersions"].items().is_empty() {
        report.required("spec.conversion.conversionReviewVersions", "");
    }
}

pub fn validate_stored_versions(report: &mut Report, crd: &Value) {
    const FIELD: &str = "status.storedVersions";
    let stored = &crd["status"]["storedVersions"];
    if stored.items().is_empty() {
        return report.invalid(FIELD, stored.clone(), "must have at least one stored version");
    }
    for name in storage_versions(crd).filter(|name| !stored.items().contains(name)) {
        report.invalid(
            FIELD,
            stored.clone(),
            &format!("must have the storage version {}", name.text()),
        );
    }
    for (index, name) in stored.texts().enumerate() {
        if crd["spec"]["versions"].items().iter().all(|version| version["name"] != name) {
            let detail = format!(
                "missing from spec.versions; {name} was previously a storage version, and must remain in \
                 spec.versions until a storage migration ensures no data remains persisted in {name} and \
                 removes {name} from status.storedVersions"
            );
            report.invalid(format_args!("{FIELD}[{index}]"), name, &detail);
        }
    }
}

fn validate_approval(report: &mut Report, group: &str, annotations: &Value) {
    const KEY: &str = "api-approved.kubernetes.io";
    let dotted = format!(".{group}");
    if (dotted.ends_with(".k8s.io") || dotted.ends_with(".kubernetes.io"))
        && annotations[KEY].text().is_empty()
    {
        let detail = format!(
            "protected groups must have approval annotation {KEY:?}, see https://github.com/kubernetes/enhancements/pull/1111"
        );
        report.required(format_args!("metadata.annotations[{KEY}]"), &detail);
    }
}
