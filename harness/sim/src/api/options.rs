//! The query string, and the options that it or a DELETE's body carries.

use std::borrow::Cow;

use serde_json::Value;

use crate::json::Json;
use crate::registry::{DeleteOptions, Propagation};
use crate::status::{Failure, Result};
use crate::validation::Report;

pub struct Query<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

/// What to do about fields that the schema does not know.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnknownFields {
    Ignore,
    Warn,
    Refuse,
}

pub struct WriteOptions {
    pub dry_run: bool,
    pub force: bool,
    pub unknown_fields: UnknownFields,
}

fn conclude(kind: &str, report: &Report) -> Result<()> {
    Failure::check("meta.k8s.io", kind, "", &report.0)
}

fn dry_run<'a>(report: &mut Report, values: impl Iterator<Item = &'a str>) -> bool {
    let values: Vec<_> = values.collect();
    if values.iter().any(|value| *value != "All") {
        report.unsupported("dryRun", values.clone(), &["All"]);
    }
    !values.is_empty()
}

impl<'a> Query<'a> {
    pub fn parse(query: &'a str) -> Self {
        Self(form_urlencoded::parse(query.as_bytes()).collect())
    }

    fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| &**value)
    }

    /// The first value of an option, which is empty if it was not given.
    pub fn text(&self, name: &'static str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    /// Any value but `0` and `false` is true.
    pub fn flag(&self, name: &'static str) -> Option<bool> {
        self.all(name).next().map(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    pub fn number(&self, name: &'static str) -> Result<Option<i64>> {
        let parse = |text: &str| {
            text.parse().map_err(|_| {
                Failure::bad_request(format!("strconv.ParseInt: parsing {text:?}: invalid syntax"))
            })
        };
        self.all(name).next().map(parse).transpose()
    }

    /// The `resourceVersion` option, which is zero if any version will do.
    pub fn version(&self) -> Result<u64> {
        match self.text("resourceVersion") {
            "" => Ok(0),
            text => text.parse().map_err(|_| {
                Failure::unclassified(format!(
                    "resourceVersion: Invalid value: {text:?}: strconv.ParseUint: parsing {text:?}: invalid syntax"
                ))
            }),
        }
    }

    /// `kind` is `CreateOptions`, `UpdateOptions` or `PatchOptions`.
    pub fn write_options(&self, kind: &str, is_apply: bool) -> Result<WriteOptions> {
        let mut report = Report::default();
        let (manager, force) = (self.text("fieldManager"), self.flag("force"));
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
        let dry_run = dry_run(&mut report, self.all("dryRun"));
        let unknown_fields = match self.text("fieldValidation") {
            "Ignore" => UnknownFields::Ignore,
            "Strict" => UnknownFields::Refuse,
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
        let (matching, version) = (self.text(MATCH), self.text("resourceVersion"));
        let initial_events = self.flag("sendInitialEvents").is_some();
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
            if !self.text("continue").is_empty() {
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

    /// The query as the body of a DELETE would put it. It counts only when there is no body.
    pub fn as_delete_body(&self) -> Result<Value> {
        let given = |name| self.all(name).next();
        Ok(serde_json::json!({
            "dryRun": self.all("dryRun").collect::<Vec<_>>(),
            "gracePeriodSeconds": self.number("gracePeriodSeconds")?,
            "orphanDependents": self.flag("orphanDependents"),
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
        return Err(Failure::unclassified(message));
    }
    let body: DeleteBody = serde_json::from_value(body)
        .map_err(|error| Failure::unclassified(format!("json: {error}")))?;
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
