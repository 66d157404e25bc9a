//! Field selectors.

use std::cell::LazyCell;

use finale_api::json::Json;
use finale_api::kinds::EVENTS;
use serde_json::Value;

use crate::catalog::Resource;
use crate::status::{Result, Status};
use crate::store::Object;

#[derive(Clone, PartialEq)]
enum Field {
    Name,
    Namespace,
    /// A dotted path in the stored object, and what it reads as when absent.
    Stored(String, &'static str),
}

#[derive(Clone)]
struct Term {
    field: Field,
    value: String,
    equal: bool,
}

#[derive(Clone, Default)]
pub struct FieldSelector(Vec<Term>);

const REFERENCE_FIELDS: &[&str] =
    &["kind", "namespace", "name", "uid", "apiVersion", "resourceVersion", "fieldPath"];

fn builtin_field(resource: &Resource, label: &str) -> Option<Field> {
    let stored = |path: &str, absent| Some(Field::Stored(path.to_owned(), absent));
    let new_events = resource.group == EVENTS;
    match (resource.kind.as_str(), label) {
        (
            "Pod",
            "spec.nodeName"
            | "spec.restartPolicy"
            | "spec.schedulerName"
            | "spec.serviceAccountName",
        )
        | ("Pod", "status.phase" | "status.podIP" | "status.nominatedNodeName")
        | ("Namespace", "status.phase")
        | ("Secret", "type")
        | ("Service", "spec.clusterIP" | "spec.type")
        | ("CertificateSigningRequest", "spec.signerName")
        | ("ResourceSlice", "spec.nodeName" | "spec.driver")
        | ("Event", "reason" | "type") => stored(label, ""),
        ("Pod", "spec.hostNetwork") | ("Node", "spec.unschedulable") => stored(label, "false"),
        ("ReplicationController", "status.replicas") => stored(label, "0"),
        ("Job", "status.successful") => stored("status.succeeded", "0"),
        ("Event", "reportingController") if new_events => stored("reportingComponent", ""),
        ("Event", "reportingComponent") if !new_events => stored(label, ""),
        ("Event", "source") if !new_events => stored("source.component", ""),
        ("Event", _) => {
            let part =
                label.strip_prefix(if new_events { "regarding." } else { "involvedObject." })?;
            stored(&format!("involvedObject.{part}"), "")
                .filter(|_| REFERENCE_FIELDS.contains(&part))
        }
        _ => None,
    }
}

fn field(resource: &Resource, label: &str) -> Result<Field> {
    let has_no_namespace =
        matches!(resource.builtin_kind(), "" | "Namespace" | "Node") && !resource.namespaced;
    let found = match (label, &resource.custom) {
        ("metadata.name", _) => Some(Field::Name),
        ("metadata.namespace", _) if !has_no_namespace => Some(Field::Namespace),
        (_, None) => builtin_field(resource, label),
        (_, Some(version)) => {
            let mut paths =
                version["selectableFields"].items().iter().map(|field| field["jsonPath"].text());
            paths
                .any(|path| path.strip_prefix('.') == Some(label))
                .then(|| Field::Stored(label.into(), ""))
        }
    };
    found.ok_or_else(|| {
        Status::bad_request(match resource.builtin_kind() {
            "" | "Pod" | "Namespace" | "Secret" | "Service" | "Event" | "Node" | "ReplicationController"
            | "CertificateSigningRequest" => format!("field label not supported: {label}"),
            "Job" => format!("field label {label:?} not supported for Job"),
            "ResourceSlice" => {
                format!("field label not supported for {}, Kind=ResourceSlice: {label}", resource.api_version)
            }
            _ => format!("{label:?} is not a known field selector: only \"metadata.name\", \"metadata.namespace\""),
        })
    })
}

fn unescape(text: &str) -> Result<String> {
    let mut plain = String::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        let problem = match character {
            '\\' => match characters.next() {
                Some(escaped @ ('\\' | ',' | '=')) => {
                    plain.push(escaped);
                    continue;
                }
                other => format!(
                    "invalid escape sequence: \\{}",
                    other.map(String::from).unwrap_or_default()
                ),
            },
            '=' => "unescaped character in value: 61".to_owned(),
            _ => {
                plain.push(character);
                continue;
            }
        };
        return Err(Status::bad_request(format!("invalid field selector: {problem}")));
    }
    Ok(plain)
}

impl FieldSelector {
    pub fn parse(resource: &Resource, text: &str) -> Result<Self> {
        let mut escaped = false;
        let is_separator = |character| {
            let separates = character == ',' && !escaped;
            escaped = character == '\\' && !escaped;
            separates
        };
        let term = |term: &str| {
            let Some((label, value)) = term.split_once('=') else {
                return Err(Status::bad_request(format!(
                    "invalid selector: '{text}'; can't understand '{term}'"
                )));
            };
            let (label, value, equal) = match label.strip_suffix('!') {
                Some(label) => (label, value, false),
                None => (label, value.strip_prefix('=').unwrap_or(value), true),
            };
            Ok(Term { value: unescape(value)?, field: field(resource, label)?, equal })
        };
        text.split(is_separator)
            .filter(|term| !matches!(*term, "" | "="))
            .map(term)
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The only name that can match, if there is one.
    pub fn name(&self) -> Option<&str> {
        self.0
            .iter()
            .find(|term| term.field == Field::Name && term.equal)
            .map(|term| term.value.as_str())
    }

    pub fn matches(&self, stored: &Object) -> bool {
        let value = LazyCell::new(|| stored.value());
        self.0.iter().all(|term| {
            let same = match &term.field {
                Field::Name => stored.key.name() == term.value,
                Field::Namespace => stored.key.namespace() == term.value,
                Field::Stored(path, absent) => {
                    match path.split('.').fold(&*value, |parent, key| &parent[key]) {
                        Value::Null => *absent == term.value,
                        Value::String(text) => *text == term.value,
                        other => term.value.parse::<Value>().is_ok_and(|wanted| wanted == *other),
                    }
                }
            };
            same == term.equal
        })
    }
}
