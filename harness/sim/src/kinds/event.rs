//! Events, which two groups serve under different field names. The core form is stored.

use finale_api::json::Json;
use serde_json::Value;

use crate::validation::Report;

/// Core names, and their counterparts in `events.k8s.io`.
const RENAMED: [(&str, &str); 7] = [
    ("involvedObject", "regarding"),
    ("message", "note"),
    ("source", "deprecatedSource"),
    ("firstTimestamp", "deprecatedFirstTimestamp"),
    ("lastTimestamp", "deprecatedLastTimestamp"),
    ("count", "deprecatedCount"),
    ("reportingComponent", "reportingController"),
];

/// What an update through `events.k8s.io` may not change: everything but metadata and the series.
const IMMUTABLE: [&str; 13] = [
    "involvedObject",
    "reason",
    "message",
    "source",
    "firstTimestamp",
    "lastTimestamp",
    "count",
    "type",
    "eventTime",
    "action",
    "related",
    "reportingComponent",
    "reportingInstance",
];

fn rename(event: &mut Value, api_version: &str, names: [(&str, &str); 7]) {
    event["apiVersion"] = api_version.into();
    for (from, to) in names {
        if let Some(value) = event.unset(from) {
            event[to] = value;
        }
    }
}

pub fn to_core(event: &mut Value) {
    rename(event, "v1", RENAMED.map(|(core, new)| (new, core)));
}

pub fn from_core(event: &mut Value) {
    rename(event, "events.k8s.io/v1", RENAMED);
}

pub fn validate(report: &mut Report, new: &Value, old: Option<&Value>) {
    let strict = new["apiVersion"] != "v1";
    let in_core_form = |event: &Value| {
        let mut event = event.clone();
        to_core(&mut event);
        event
    };
    let event = in_core_form(new);
    validate_common(report, &event);
    match old.map(in_core_form) {
        _ if !strict => {}
        Some(old) => {
            IMMUTABLE.iter().for_each(|field| report.immutable(field, &event[field], &old[field]))
        }
        None => validate_new_style(report, &event),
    }
}

fn validate_common(report: &mut Report, event: &Value) {
    let (namespace, about) =
        (event["metadata"]["namespace"].text(), event["involvedObject"]["namespace"].text());
    let timed = !event["eventTime"].is_null();
    let misplaced = match about {
        "" => namespace != "default" && !(timed && namespace == "kube-system"),
        _ => !timed && about != namespace,
    };
    if misplaced {
        report.invalid("involvedObject.namespace", about, "does not match event.namespace");
    }
    if !timed {
        return;
    }
    for (field, limit) in [
        ("reportingComponent", 317),
        ("reportingInstance", 128),
        ("action", 128),
        ("reason", 128),
        ("message", 1024),
    ] {
        match event[field].text().len() {
            0 if field != "message" => report.required(field, ""),
            length if length > limit => {
                report.invalid(field, "", &format!("can have at most {limit} characters"))
            }
            _ => {}
        }
    }
}

fn validate_new_style(report: &mut Report, event: &Value) {
    if !event["series"].is_null() && event["series"]["count"].integer() < 2 {
        report.invalid("series.count", "", "should be at least 2");
    }
    if event["eventTime"].is_null() {
        report.required("eventTime", "");
    }
    let kind = event["type"].text();
    if !matches!(kind, "Normal" | "Warning") {
        report.invalid("type", "", &format!("has invalid value: {kind}"));
    }
    for field in ["firstTimestamp", "lastTimestamp", "count", "source"] {
        if !event[field].is_null()
            && event[field].as_object().is_none_or(|fields| !fields.is_empty())
        {
            report.invalid(field, "", "needs to be unset");
        }
    }
}
