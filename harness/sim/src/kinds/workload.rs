//! The kinds that hold a pod template and a selector.

use finale_api::json::Json;
use finale_api::selector::LabelSelector;
use serde_json::Value;

use super::pod;
use crate::validation::{Report, metadata};

/// Maintains the annotation in which a DaemonSet counts the changes to its template.
pub fn count_template(new: &mut Value, old: Option<&Value>) {
    const KEY: &str = "deprecated.daemonset.template.generation";
    let count = |set: &Value| {
        set["metadata"]["annotations"][KEY].text().parse::<u32>().map_or(0, u64::from)
    };
    let next = match old {
        Some(old) => count(old) + u64::from(old["spec"]["template"] != new["spec"]["template"]),
        None => count(new).max(1),
    };
    new["metadata"]["annotations"][KEY] = next.to_string().into();
}

pub fn generate_job_selector(job: &mut Value) {
    if job["spec"]["manualSelector"] == true {
        return;
    }
    let (uid, name) = (job["metadata"]["uid"].clone(), job["metadata"]["name"].clone());
    let shares_labels = job["metadata"]["labels"] == job["spec"]["template"]["metadata"]["labels"];
    let labels = &mut job["spec"]["template"]["metadata"]["labels"];
    for prefix in ["", "batch.kubernetes.io/"] {
        labels.set_default(&format!("{prefix}controller-uid"), uid.clone());
        labels.set_default(&format!("{prefix}job-name"), name.clone());
    }
    if shares_labels {
        job["metadata"]["labels"] = labels.clone();
    }
    job["spec"]["selector"]["matchLabels"].set_default("batch.kubernetes.io/controller-uid", uid);
}

pub fn validate(report: &mut Report, kind: &str, new: &Value, old: Option<&Value>) {
    let spec = &new["spec"];
    let (selector, template) = (&spec["selector"], &spec["template"]);
    if spec["replicas"].integer() < 0 {
        report.invalid(
            "spec.replicas",
            spec["replicas"].clone(),
            "must be greater than or equal to 0",
        );
    }
    if selector.is_null() && kind != "DaemonSet" {
        report.required("spec.selector", "");
    }
    let labels = &template["metadata"]["labels"];
    if selector.is_null() || !LabelSelector::from_json(selector).matches_json(labels) {
        report.invalid(
            "spec.template.metadata.labels",
            labels.clone(),
            "`selector` does not match template `labels`",
        );
    }
    metadata::check_labels(report, "spec.template.labels", labels);
    pod::validate_containers(report, "spec.template.spec", &template["spec"]);
    let (field, policy) =
        ("spec.template.spec.restartPolicy", template["spec"]["restartPolicy"].text());
    match (kind, policy) {
        ("Job", "Always") => report.required(field, "valid values: \"OnFailure\", \"Never\""),
        ("Job", _) | (_, "Always") => {}
        _ => report.unsupported(field, policy, &["Always"]),
    }
    let Some(old) = old.map(|old| &old["spec"]) else { return };
    if kind == "StatefulSet" {
        if ["selector", "serviceName", "volumeClaimTemplates", "podManagementPolicy"]
            .iter()
            .any(|key| spec[key] != old[key])
        {
            report.forbidden(
                "spec",
                "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', \
                 'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and \
                 'minReadySeconds' are forbidden",
            );
        }
        return;
    }
    if kind == "Job" && spec["completionMode"] != "Indexed" {
        report.immutable("spec.completions", &spec["completions"], &old["completions"]);
    }
    report.immutable("spec.selector", selector, &old["selector"]);
    if kind == "Job" && old["suspend"] != true {
        report.immutable("spec.template", template, &old["template"]);
    }
}
