//! Writes a scenario as a person would: keys in their usual order, and what is short on one line.

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_saphyr::{DoubleQuoted, FlowMap, FlowSeq};

use super::{scalars, step::ACTIONS};
use crate::input::InvalidInput;

const LONGEST_FLOW: usize = 100;
/// After a step's action come these, and then the rest by name.
const FIRST: &str = "apiVersion kind version description snapshot seed setup controllers actors \
    invariants endings use name command metadata by verb op path check watch object namespace behavior \
    finalizer diesWith with when count as steps";

#[derive(Debug, thiserror::Error)]
#[error("cannot write YAML: {0}")]
pub(crate) struct WriteError(#[source] serde_saphyr::ser::Error);

impl InvalidInput for WriteError {}

pub(crate) fn to_string(value: &Value) -> Result<String, WriteError> {
    let options = serde_saphyr::ser_options! { compact_list_indent: false };
    serde_saphyr::to_string_with_options(&Ordered { value, is_inline: false }, options)
        .map_err(WriteError)
}

struct Ordered<'a> {
    value: &'a Value,
    is_inline: bool,
}

/// A value within a block, which may go on one line.
struct Entry<'a>(Ordered<'a>);

impl Serialize for Entry<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Ordered { value, is_inline } = self.0;
        let fits = || !is_inline && !holds_steps(value) && value.to_string().len() <= LONGEST_FLOW;
        match value {
            Value::Object(_) if fits() => {
                FlowMap(Ordered { value, is_inline: true }).serialize(out)
            }
            Value::Array(_) if fits() => FlowSeq(Ordered { value, is_inline: true }).serialize(out),
            _ => self.0.serialize(out),
        }
    }
}

impl Serialize for Ordered<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let entry = |value| Entry(Ordered { value, is_inline: self.is_inline });
        match self.value {
            Value::Array(items) => out.collect_seq(items.iter().map(entry)),
            Value::Object(fields) => {
                let mut fields = Vec::from_iter(fields);
                let rank = |key: &str| {
                    let mut order = ACTIONS.into_iter().chain(FIRST.split(' '));
                    order.position(|known| known == key).unwrap_or(usize::MAX)
                };
                fields.sort_by_key(|(key, _)| rank(key));
                out.collect_map(fields.into_iter().map(|(key, value)| (Text(key), entry(value))))
            }
            Value::String(text) => Text(text).serialize(out),
            scalar => scalar.serialize(out),
        }
    }
}

/// In quotes if kubectl would take it for something else.
struct Text<'a>(&'a str);

impl Serialize for Text<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match scalars::typed(self.0) {
            Some(_) => DoubleQuoted(self.0).serialize(out),
            None => self.0.serialize(out),
        }
    }
}

fn holds_steps(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_steps),
        value => ACTIONS.iter().any(|action| value.get(action).is_some()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::input::Source;

    #[test]
    fn any_text_reads_back_the_same_here_and_elsewhere() {
        let texts = [
            "no",
            "on",
            "y",
            "0644",
            "0o7",
            "1e3",
            "1_000",
            "0X1F",
            "1__0",
            "oN",
            "12:30",
            "2024-01-01",
            "null",
            "~",
            "",
            " a",
            "a ",
            "a: b",
            "a #b",
            "a, b",
            "[a]",
            "{a}",
            "*",
            "a/*",
            "&a",
            "${i}",
            "a\nb",
            "a\n\n",
            "é\t\"'",
            "- a",
            "<<",
            "=",
            "?",
            "a:",
            "\u{1b}[0m",
            "\u{2028}",
        ];
        for text in texts {
            let long = format!("{text}{}{text}", " word".repeat(40));
            let value = json!({"steps": [{"apply": {text: [text], "b": {"c": long, text: text}}}]});
            let written = to_string(&value).unwrap();
            let ours = crate::scenario::parse::documents::<Value>(&Source::new(
                "a.yaml".as_ref(),
                &written,
            ))
            .unwrap();
            assert_eq!(ours[0], value, "{written}");
            assert_eq!(serde_yaml::from_str::<Value>(&written).unwrap(), value, "{written}");
        }
    }
}
