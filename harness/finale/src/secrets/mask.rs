//! Replaces known values of Secrets in any text, such as a server's message or a program's log.

use std::collections::BTreeMap;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

const REPLACEMENT: &str = "(secret)";
/// Shorter values, such as `true` or `5432`, are in any text by chance.
const SHORTEST: usize = 6;
/// A report says these of objects, whatever a Secret holds.
const STATES: [&str; 5] = ["present", "deleting", "absent", "created", "deleted"];

#[derive(Default)]
pub(crate) struct Mask {
    finder: Option<AhoCorasick>,
    replacements: Vec<String>,
}

impl Mask {
    /// Hides the values of `secrets`, except within `public_names`: a user name such as `postgres`
    /// is often part of an object's name too.
    pub fn new<'a>(
        secrets: impl Iterator<Item = Value>,
        public_names: impl Iterator<Item = &'a String>,
    ) -> Self {
        let mut masks = BTreeMap::new();
        for secret in secrets {
            let texts = texts(&secret["data"]).into_iter().chain(texts(&secret["stringData"]));
            masks
                .extend(texts.flat_map(|it| forms(&it)).map(|form| (form, REPLACEMENT.to_owned())));
        }
        let Some(finder) = finder(&masks) else { return Self::default() };
        let names = public_names.filter(|name| finder.is_match(name.as_str()));
        masks.extend(names.map(|name| (name.clone(), name.clone())));
        masks.retain(|form, _| !STATES.contains(&form.as_str()));
        Self { finder: self::finder(&masks), replacements: masks.into_values().collect() }
    }

    pub fn apply(&self, text: &str) -> String {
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
