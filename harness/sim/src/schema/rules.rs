//! The CEL rules of a CRD: `x-kubernetes-validations`.
//!
//! kube-cel evaluates the rules of one value at a time. The walk is done here, because the server
//! pairs list items with their old values by key, and ratchets those that have not changed.

use std::sync::{LazyLock, OnceLock};

use kube_cel::{CompiledSchema, ErrorKind, ValidationError, Validator};
use serde_json::Value;

use super::path::Path;
use super::structural::{Structural, list};
use super::{Violation, effort, ratchet};

const RULES: &str = "x-kubernetes-validations";

static VALIDATOR: LazyLock<Validator> = LazyLock::new(Validator::new);

/// The rules of one value, compiled when a value first meets them.
#[derive(Debug)]
pub(super) struct Rules {
    /// The value's schema, with its own rules and none of those below it.
    schema: Value,
    /// The rules as their author wrote them.
    written: Vec<Value>,
    compiled: OnceLock<CompiledSchema>,
}

impl Rules {
    pub fn parse(schema: &Value) -> Option<Self> {
        let written = list(schema, RULES).to_vec();
        written.first()?;
        let mut schema = shape_only(schema);
        schema[RULES] = written.iter().map(for_kube_cel).collect();
        Some(Self { schema, written, compiled: OnceLock::new() })
    }

    fn evaluate(&self, value: &Value, old: Option<&Value>) -> Vec<(&Value, ValidationError)> {
        let compiled = self.compiled.get_or_init(|| kube_cel::compile_schema(&self.schema));
        let Err(errors) = VALIDATOR.validate_compiled(compiled, value, old) else { return vec![] };
        let rules = || list(&self.schema, RULES).iter().zip(&self.written);
        let written = |error: &ValidationError| {
            rules().find(|(rule, _)| rule["rule"] == error.rule).map_or(&Value::Null, |pair| pair.1)
        };
        errors.into_iter().map(|error| (written(&error), error)).collect()
    }
}

/// What kube-cel needs of a schema to give a value its CEL type.
fn shape_only(schema: &Value) -> Value {
    let entries = schema.as_object().into_iter().flatten();
    let kept = entries.filter_map(|(key, value)| {
        let value = match (key.as_str(), value) {
            (RULES | "default" | "description" | "allOf" | "anyOf" | "oneOf", _) => return None,
            ("properties", Value::Object(properties)) => {
                properties.iter().map(|(name, sub)| (name, shape_only(sub))).collect()
            }
            ("items" | "additionalProperties", Value::Object(_)) => shape_only(value),
            _ => value.clone(),
        };
        Some((key, value))
    });
    kept.collect()
}

/// kube-cel binds an optional `oldSelf` to the value or null, where the server binds an optional.
fn for_kube_cel(rule: &Value) -> Value {
    let mut rule = rule.clone();
    if rule["optionalOldSelf"] == true {
        let text = rule["rule"].as_str().unwrap_or_default();
        let optional = "(oldSelf == null ? optional.none() : optional.of(oldSelf))";
        rule["rule"] = text.replace("oldSelf", optional).into();
    }
    rule
}

/// Evaluates every rule. `forgiven` says that an enclosing value is unchanged.
pub(super) fn check(
    schema: &Structural,
    value: &Value,
    old: Option<&Value>,
    forgiven: bool,
    path: &Path,
    found: &mut Vec<Violation>,
) {
    if !schema.has_rules || value.is_null() {
        return;
    }
    let forgiven = forgiven || ratchet::is_unchanged(schema, value, old);
    let old = old.filter(|old| !old.is_null());
    if let Some(rules) = &schema.rules
        && (!forgiven || rules.written.iter().any(is_transition))
    {
        let mut texts = rules.written.iter().filter_map(|rule| rule["rule"].as_str());
        if let Some(text) = texts.find(|text| !effort::is_bounded(text, value)) {
            let what = format!("a CEL rule as deeply nested or as costly as {text:?}");
            return found.push(Violation::unmodelled(path, what));
        }
        for (rule, error) in rules.evaluate(value, old) {
            if !forgiven || is_transition(rule) {
                found.push(violation(schema, rule, &error, path));
            }
        }
    }
    match (value, &schema.items) {
        (Value::Object(entries), _) => {
            for (key, entry) in entries {
                let old = old.and_then(|old| old.get(key));
                if let Some(property) = schema.properties.get(key) {
                    check(property, entry, old, forgiven, &Path::Field(path, key), found);
                } else if let Some(others) = schema.others() {
                    check(others, entry, old, forgiven, &Path::Key(path, key), found);
                }
            }
        }
        (Value::Array(items), Some(item_schema)) => {
            for (index, item) in items.iter().enumerate() {
                let old = ratchet::old_item(schema, item, old);
                check(item_schema, item, old, forgiven, &Path::Index(path, index), found);
            }
        }
        _ => {}
    }
}

fn is_transition(rule: &Value) -> bool {
    rule["rule"].as_str().is_some_and(|text| text.contains("oldSelf"))
}

fn violation(schema: &Structural, rule: &Value, error: &ValidationError, path: &Path) -> Violation {
    let text = rule["rule"].as_str().unwrap_or_default().trim();
    // The server shows the type in place of the value.
    let kind = Value::from(schema.kind.as_str());
    let message = rule["message"].as_str().map(str::trim);
    if error.kind != ErrorKind::ValidationFailure {
        // A missing key is the one failure that is surely the rule's and not the evaluator's.
        let Some((_, key)) = error.message.split_once("No such key: ") else {
            let uses_url = text.contains("url(") || text.contains("isURL(");
            let cause = match uses_url && !cfg!(feature = "cel-url") {
                true => "a URL function needs finale's `cel-url` feature",
                false => &error.message,
            };
            return Violation::unmodelled(path, format!("the CEL rule {text:?}: {cause}"));
        };
        let detail = format!("no such key: {key} evaluating rule: {}", message.unwrap_or(text));
        return Violation::invalid(path, kind, &detail);
    }
    let detail = match message {
        _ if rule.get("messageExpression").is_some() => error.message.clone(),
        Some(message) => message.to_owned(),
        None => format!("failed rule: {text}"),
    };
    let below =
        rule["fieldPath"].as_str().unwrap_or_default().replace("['", "[").replace("']", "]");
    let place = format!("{path}{below}");
    let place = place.trim_start_matches('.');
    let path = &if place.is_empty() { Path::Root } else { Path::Field(&Path::Root, place) };
    match rule["reason"].as_str() {
        Some("FieldValueRequired") => Violation::required(path, &detail),
        Some("FieldValueForbidden") => Violation::forbidden(path, &detail),
        Some("FieldValueDuplicate") => Violation::duplicate(path, &kind),
        _ => Violation::invalid(path, kind, &detail),
    }
}
