//! The options of a request, from its query string or from a DELETE's body.

use finale_api::json::Json;
use serde_json::Value;

use super::Request;
use crate::registry::{DeleteOptions, Propagation};
use crate::status::{Result, Status};
use crate::validation::Report;

/// What to do about fields that the schema does not know.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnknownFields {
    Ignore,
    Warn,
    Strict,
}

pub struct WriteOptions {
    pub dry_run: bool,
    pub force: bool,
    pub unknown_fields: UnknownFields,
}

fn conclude(kind: &str, report: &Report) -> Result<()> {
    Status::check("meta.k8s.io", kind, "", &report.0)
}

fn dry_run<'a>(report: &mut Report, values: impl Iterator<Item = &'a str>) -> bool {
    let values: Vec<_> = values.collect();
    if values.iter().any(|value| *value != "All") {
        report.unsupported("dryRun", values.clone(), &["All"]);
    }
    !values.is_empty()
}

impl Request<'_> {
    pub fn number(&self, name: &'static str) -> Result<Option<i64>> {
        let parse = |text: &str| {
            text.parse().map_err(|_| {
                Status::bad_request(format!("strconv.ParseInt: parsing {text:?}: invalid syntax"))
            })
        };
        self.query.all(name).next().map(parse).transpose()
    }

    /// The `resourceVersion` option, which is zero if any version will do.
    pub fn version(&self) -> Result<u64> {
        match self.query.text("resourceVersion") {
            "" => Ok(0),
            text => text.parse().map_err(|_| {
                Status::unclassified(format!(
                    "resourceVersion: Invalid value: {text:?}: strconv.ParseUint: parsing {text:?}: invalid syntax"
                ))
            }),
        }
    }

    /// `kind` is `CreateOptions`, `UpdateOptions` or `PatchOptions`.
    pub fn write_options(&self, kind: &str, is_apply: bool) -> Result<WriteOptions> {
        let mut report = Report::default();
        let (manager, force) = (self.query.text("fieldManager"), self.query.flag("force"));
        if is_apply && manager.is_empty() {
            report.required("fieldManager", "is required for apply patch");
        }
        if kind == "PatchOptions" && !is_apply && force.is_some() {
            report.forbidden("force", "may not be specified for non-apply patch");
        }
        if manager.len() > 128 {
            report.too_long("fieldManager", 128);
        }
        for (position, character) in
            manager.char_indices().filter(|(_, character)| character.is_control())
        {
            let detail = format!(
                "invalid character U+{:04X} (at position {position})",
                u32::from(character)
            );
            report.invalid("fieldManager", manager, &detail);
        }
        let dry_run = dry_run(&mut report, self.query.all("dryRun"));
        let unknown_fields = match self.query.text("fieldValidation") {
            "Ignore" => UnknownFields::Ignore,
            "Strict" => UnknownFields::Strict,
            "" | "Warn" => UnknownFields::Warn,
            other => {
                report.unsupported("fieldValidation", other, &["", "Ignore", "Strict", "Warn"]);
                UnknownFields::Warn
            }
        };
        conclude(kind, &report)?;
        Ok(WriteOptions { dry_run, force: force == Some(true), unknown_fields })
    }

    /// Checks how the options of a list or a watch go together.
    pub fn check_list_options(&self, watch: bool) -> Result<()> {
        const MATCH: &str = "resourceVersionMatch";
        let mut report = Report::default();
        let (matching, version) = (self.query.text(MATCH), self.query.text("resourceVersion"));
        let initial_events = self.query.flag("sendInitialEvents").is_some();
        let supported: &[&str] =
            if watch { &["NotOlderThan"] } else { &["Exact", "NotOlderThan", ""] };
        if watch && initial_events && matching != "NotOlderThan" {
            report.forbidden(
                MATCH,
                "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan",
            );
        }
        if !matching.is_empty() {
            if watch && !initial_events {
                report.forbidden(MATCH, "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided");
            }
            if !watch && version.is_empty() {
                report.forbidden(
                    MATCH,
                    "resourceVersionMatch is forbidden unless resourceVersion is provided",
                );
            }
            if !self.query.text("continue").is_empty() {
                report.forbidden(
                    MATCH,
                    "resourceVersionMatch is forbidden when continue is provided",
                );
            }
            if !supported.contains(&matching) {
                report.unsupported(MATCH, matching, supported);
            }
            if !watch && matching == "Exact" && version == "0" {
                report.forbidden(
                    MATCH,
                    "resourceVersionMatch \"exact\" is forbidden for resourceVersion \"0\"",
                );
            }
        }
        if !watch && initial_events {
            report.forbidden("sendInitialEvents", "sendInitialEvents is forbidden for list");
        }
        conclude("ListOptions", &report)
    }

    /// The DeleteOptions in the query, which count only when the request has no body.
    pub fn as_delete_body(&self) -> Result<Value> {
        let given = |name| self.query.all(name).next();
        Ok(serde_json::json!({
            "dryRun": self.query.all("dryRun").collect::<Vec<_>>(),
            "gracePeriodSeconds": self.number("gracePeriodSeconds")?,
            "orphanDependents": self.query.flag("orphanDependents"),
            "propagationPolicy": given("propagationPolicy"),
            "preconditions": {"uid": given("uid"), "resourceVersion": given("resourceVersion")},
        }))
    }
}

#[derive(Default, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct Preconditions {
    uid: Option<String>,
    resource_version: Option<String>,
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct DeleteBody {
    dry_run: Option<Vec<String>>,
    grace_period_seconds: Option<i64>,
    orphan_dependents: Option<bool>,
    preconditions: Option<Preconditions>,
    propagation_policy: Option<String>,
}

/// The options in a DELETE's body, and whether it is a dry run.
pub fn delete_options(body: Value) -> Result<(DeleteOptions, bool)> {
    if !matches!(body["kind"].text(), "" | "DeleteOptions") {
        let message = format!(
            "no kind {} is registered for version {:?}",
            body["kind"],
            body["apiVersion"].text()
        );
        return Err(Status::unclassified(message));
    }
    let body: DeleteBody = serde_json::from_value(body)
        .map_err(|error| Status::unclassified(format!("json: {error}")))?;
    let mut report = Report::default();
    let policy = body.propagation_policy.as_deref();
    if policy.is_some() && body.orphan_dependents.is_some() {
        report.invalid(
            "propagationPolicy",
            policy,
            "orphanDependents and deletionPropagation cannot be both set",
        );
    }
    let propagation = match policy {
        None => None,
        Some("Background") => Some(Propagation::Background),
        Some("Foreground") => Some(Propagation::Foreground),
        Some("Orphan") => Some(Propagation::Orphan),
        Some(other) => {
            report.unsupported(
                "propagationPolicy",
                other,
                &["Foreground", "Background", "Orphan", "nil"],
            );
            None
        }
    };
    let dry_run = dry_run(&mut report, body.dry_run.iter().flatten().map(String::as_str));
    conclude("DeleteOptions", &report)?;
    let Preconditions { uid, resource_version } = body.preconditions.unwrap_or_default();
    let options = DeleteOptions {
        propagation,
        orphan: body.orphan_dependents,
        grace_seconds: body.grace_period_seconds,
        uid,
        version: resource_version,
        unchecked: false,
    };
    Ok((options, dry_run))
}
