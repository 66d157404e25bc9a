//! Finds the values of a run's Secrets in any text, such as a server's message or a program's log.

use std::collections::BTreeMap;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use crate::{
    history::History,
    plan::{Action, Edit, PatchBody, Plan},
};

const MASK: &str = "(secret)";
/// Shorter values, such as `true` or `5432`, are in any text by chance.
const SHORTEST: usize = 6;
const STATES: [&str; 5] = ["present", "deleting", "absent", "created", "deleted"];

#[derive(Default)]
pub(crate) struct Secrets {
    finder: Option<AhoCorasick>,
    replacements: Vec<String>,
}

impl Secrets {
    pub fn of(plan: &Plan, history: &History) -> Self {
        let changed = history.changes.iter().flat_map(|it| it.before.iter().chain([&it.object]));
        let stored = changed.chain(history.existing()).filter(|it| it.key.resource.is_secrets());
        let written = stored.map(|it| it.value()).chain(written_by(plan));
        let mut masks = BTreeMap::new();
        for secret in written {
            let texts = texts(&secret["data"]).into_iter().chain(texts(&secret["stringData"]));
            masks.extend(texts.flat_map(|it| forms(&it)).map(|form| (form, MASK.to_owned())));
        }
        let Some(finder) = finder(&masks) else { return Self::default() };
        // A user name such as `postgres` is often part of an object's name too, which is no secret.
        let names = history.tracked().flat_map(|record| {
            let (key, meta) = (&record.last.key, &record.last.meta);
            [&key.name].into_iter().chain(&key.namespace).chain(&meta.finalizers)
        });
        let names = names.chain(&plan.participants).filter(|name| finder.is_match(name.as_str()));
        masks.extend(names.map(|name| (name.clone(), name.clone())));
        masks.retain(|form, _| !STATES.contains(&form.as_str()));
        Self { finder: self::finder(&masks), replacements: masks.into_values().collect() }
    }

    pub fn mask(&self, text: &str) -> String {
        match &self.finder {
            Some(finder) => finder.replace_all(text, &self.replacements),
            None => text.to_owned(),
        }
    }
}

fn finder(masks: &BTreeMap<String, String>) -> Option<AhoCorasick> {
    let mut builder = AhoCorasick::builder();
    let build = || builder.match_kind(MatchKind::LeftmostLongest).build(masks.keys());
    (!masks.is_empty()).then(build).map(|built| built.expect("2^31 bytes of Secrets would fit"))
}

/// What the scenario writes to Secrets, which the server may have refused, and quoted.
fn written_by(plan: &Plan) -> impl Iterator<Item = Value> {
    let applied = plan.manifests().filter(|it| it.kind == "Secret" && it.group.is_empty());
    let patched = plan.all_steps().filter_map(|step| {
        let Action::Edit { object, edit: Edit::Patch { body, .. } } = &step.action else {
            return None;
        };
        plan.catalog.resolve(&object.kind).ok().filter(|kind| kind.resource.is_secrets())?;
        Some(match body {
            PatchBody::Merge(fields) | PatchBody::Apply(fields) => fields.clone(),
            PatchBody::Json(patch) => {
                let operations = patch.iter().filter(|it| !it.path().as_str().starts_with("/meta"));
                let values = operations.map(|it| serde_json::json!(it)["value"].take());
                serde_json::json!({"data": Vec::from_iter(values)})
            }
        })
    });
    applied.map(|manifest| manifest.value()).chain(patched)
}

fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::String(text) => vec![text.clone()],
        other => vec![other.to_string()],
    }
}

/// A value as given, decoded and encoded; and each of those as JSON quotes it, and line by line.
fn forms(given: &str) -> Vec<String> {
    let decoded = BASE64_STANDARD.decode(given).ok().and_then(|it| String::from_utf8(it).ok());
    let whole = [given.to_owned(), BASE64_STANDARD.encode(given)].into_iter().chain(decoded);
    let forms = whole.flat_map(|text| {
        let quoted = Value::from(text.as_str()).to_string();
        let lines = text.lines().chain([&quoted[1..quoted.len() - 1]]);
        Vec::from_iter(lines.map(|line| line.trim().to_owned()))
    });
    forms.filter(|form| form.len() >= SHORTEST).collect()
}
