//! Pods, the one kind with a grace period.

use finale_api::json::{Json, same_except};
use finale_api::names;
use serde_json::{Value, json};

use crate::time;
use crate::validation::Report;

const CONTAINER_LISTS: [&str; 2] = ["containers", "initContainers"];

/// What a delete does to the grace period.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grace {
    /// There is none, or it is over.
    None,
    /// It goes on as it is.
    Running,
    /// It starts, or is cut short.
    Until { deadline: i64, seconds: i64 },
}

pub fn has_finished(pod: &Value) -> bool {
    matches!(pod["status"]["phase"].text(), "Succeeded" | "Failed")
}

pub fn grace(pod: &Value, requested: Option<i64>, now: i64) -> Grace {
    let positive = |seconds: i64| if seconds < 0 { 1 } else { seconds };
    let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
    let Some(deadline) = time::parse(metadata["deletionTimestamp"].text()) else {
        let runs = !spec["nodeName"].text().is_empty() && !has_finished(pod);
        let seconds = if runs {
            positive(requested.unwrap_or(spec["terminationGracePeriodSeconds"].integer()))
        } else {
            0
        };
        return Grace::Until { deadline: now.saturating_add(seconds), seconds };
    };
    let current = metadata["deletionGracePeriodSeconds"].integer();
    match requested.map(positive) {
        _ if current == 0 => Grace::None,
        Some(seconds) if seconds < current => match deadline - (current - seconds) {
            deadline if deadline < now => Grace::Until { deadline: now, seconds: seconds.min(1) },
            deadline => Grace::Until { deadline, seconds },
        },
        _ => Grace::Running,
    }
}

fn quality_of_service(spec: &Value) -> &'static str {
    let containers = || CONTAINER_LISTS.iter().flat_map(|list| spec[list].items());
    let amounts = || {
        containers().flat_map(|container| {
            ["cpu", "memory"]
                .map(|name| ["requests", "limits"].map(|side| &container["resources"][side][name]))
        })
    };
    let is_set = |amount: &Value| !amount.is_null() && amount != "0";
    if !amounts().flatten().any(is_set) {
        "BestEffort"
    } else if amounts().all(|[request, limit]| is_set(limit) && request == limit) {
        "Guaranteed"
    } else {
        "Burstable"
    }
}

pub fn prepare_create(pod: &mut Value) {
    pod["status"] = json!({"phase": "Pending", "qosClass": quality_of_service(&pod["spec"])});
}

/// Checks that a pod's or a template's containers are there, named and given an image.
pub fn validate_containers(report: &mut Report, path: &str, spec: &Value) {
    if spec["containers"].items().is_empty() {
        report.required(format_args!("{path}.containers"), "");
    }
    let mut seen = Vec::new();
    for list in CONTAINER_LISTS {
        for (index, container) in spec[list].items().iter().enumerate() {
            let (field, name) = (format!("{path}.{list}[{index}]"), container["name"].text());
            match name {
                "" => report.required(format_args!("{field}.name"), ""),
                _ if seen.contains(&name) => report.duplicate(format_args!("{field}.name"), name),
                _ => report.invalid_for(format_args!("{field}.name"), name, names::label(name)),
            }
            seen.push(name);
            if container["image"].text().is_empty() {
                report.required(format_args!("{field}.image"), "");
            }
        }
    }
}

pub fn validate(report: &mut Report, new: &Value, old: Option<&Value>) {
    let spec = &new["spec"];
    validate_containers(report, "spec", spec);
    let Some(old) = old.map(|old| &old["spec"]) else { return };
    let mut same = same_except(
        spec,
        old,
        &[
            "containers",
            "initContainers",
            "activeDeadlineSeconds",
            "tolerations",
            "schedulingGates",
        ],
    );
    for list in CONTAINER_LISTS {
        let (containers, before) = (spec[list].items(), old[list].items());
        if containers.len() != before.len() {
            return report.forbidden(
                format_args!("spec.{list}"),
                "pod updates may not add or remove containers",
            );
        }
        same &= containers
            .iter()
            .zip(before)
            .all(|(container, before)| same_except(container, before, &["image"]));
    }
    let (field, deadline) = ("spec.activeDeadlineSeconds", &spec["activeDeadlineSeconds"]);
    match (deadline.as_i64(), old["activeDeadlineSeconds"].as_i64()) {
        (Some(seconds), Some(before)) if seconds > before => {
            return report.invalid(field, seconds, "must be less than or equal to previous value");
        }
        (None, Some(_)) => {
            report.invalid(
                field,
                Value::Null,
                "must not update from a positive integer to nil value",
            );
        }
        _ => {}
    }
    let is_kept = |before| {
        spec["tolerations"]
            .items()
            .iter()
            .any(|now| same_except(now, before, &["tolerationSeconds"]))
    };
    if !old["tolerations"].items().iter().all(is_kept) {
        report.forbidden(
            "spec.tolerations",
            "existing toleration can not be modified except its tolerationSeconds",
        );
    }
    if !same {
        report.forbidden(
            "spec",
            "pod updates may not change fields other than `spec.containers[*].image`,\
             `spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to \
             existing tolerations),`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was \
             previously negative)",
        );
    }
}
