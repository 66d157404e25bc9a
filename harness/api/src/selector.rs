//! Label selectors, as text (`kubectl -l`) and as `matchLabels` and `matchExpressions`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::Value;

use crate::json::Json;
use crate::names;

#[derive(Clone, Debug)]
enum Operator {
    Exists,
    DoesNotExist,
    Equals(String),
    NotEquals(String),
    In(BTreeSet<String>),
    NotIn(BTreeSet<String>),
    GreaterThan(i64),
    LessThan(i64),
}

/// Requirements that must all be met. The empty selector matches everything.
#[derive(Clone, Debug, Default)]
pub struct LabelSelector(Vec<(String, Operator)>);

/// Why a selector cannot be parsed, in the API server's words.
#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    #[error("unable to parse requirement: found '{found}', expected: {expected}")]
    Token { found: String, expected: &'static str },
    #[error("unable to parse requirement: found '{0}' expected: '('")]
    OpenSet(String),
    #[error("unable to parse requirement: <nil>: Invalid value: {key:?}: {why}")]
    Key { key: String, why: String },
    #[error("unable to parse requirement: values[0]: Invalid value: {value:?}: {why}")]
    Value { value: String, why: String },
    #[error("found '{0}', expected: ',' or 'end of string'")]
    Separator(String),
}

const SYMBOLS: &[char] = &['=', '!', '(', ')', ',', '<', '>'];

struct Parser<'a> {
    rest: &'a str,
    /// Whether a key or a value only has to be made of the characters that a label can have.
    lenient: bool,
}

fn unexpected(found: &str, expected: &'static str) -> ParseError {
    ParseError::Token { found: found.into(), expected }
}

impl<'a> Parser<'a> {
    /// The next token, which is empty at the end of the text.
    fn peek(&self) -> &'a str {
        let rest = self.rest.trim_start();
        let length = if rest.starts_with("==") || rest.starts_with("!=") {
            2
        } else if rest.starts_with(SYMBOLS) {
            1
        } else {
            rest.find(|c: char| c.is_whitespace() || SYMBOLS.contains(&c)).unwrap_or(rest.len())
        };
        &rest[..length]
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = &self.rest.trim_start()[token.len()..];
        token
    }

    fn tolerates(&self, token: &str, punctuation: &str) -> bool {
        self.lenient && token.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
    }

    fn key(&mut self) -> Result<String, ParseError> {
        let key = self.next();
        if key.is_empty() || key.starts_with(SYMBOLS) {
            return Err(unexpected(key, "identifier"));
        }
        match names::qualified_name(key).into_iter().next() {
            Some(why) if !self.tolerates(key, "-_./") => {
                Err(ParseError::Key { key: key.into(), why })
            }
            _ => Ok(key.into()),
        }
    }

    /// A label value, which is empty if a symbol comes next.
    fn value(&mut self) -> Result<String, ParseError> {
        let value = if self.peek().starts_with(SYMBOLS) { "" } else { self.next() };
        match names::label_value(value).into_iter().next() {
            Some(why) if !self.tolerates(value, "-_.") => {
                Err(ParseError::Value { value: value.into(), why })
            }
            _ => Ok(value.into()),
        }
    }

    fn set(&mut self) -> Result<BTreeSet<String>, ParseError> {
        let opening = self.next();
        if opening != "(" {
            return Err(ParseError::OpenSet(opening.into()));
        }
        let mut values = BTreeSet::new();
        loop {
            values.insert(self.value()?);
            match self.next() {
                ")" => return Ok(values),
                "," => {}
                other => return Err(unexpected(other, "',' or ')'")),
            }
        }
    }

    fn number(&mut self) -> Result<i64, ParseError> {
        let value = self.value()?;
        let why = "for 'Gt', 'Lt' operators, the value must be an integer";
        value.parse().map_err(|_| ParseError::Value { value, why: why.into() })
    }

    fn requirement(&mut self) -> Result<(String, Operator), ParseError> {
        let negated = self.peek() == "!" && self.next() == "!";
        let key = self.key()?;
        let operator = match self.peek() {
            _ if negated => Operator::DoesNotExist,
            "" | "," => Operator::Exists,
            _ => match self.next() {
                "=" | "==" => Operator::Equals(self.value()?),
                "!=" => Operator::NotEquals(self.value()?),
                "in" => Operator::In(self.set()?),
                "notin" => Operator::NotIn(self.set()?),
                ">" => Operator::GreaterThan(self.number()?),
                "<" => Operator::LessThan(self.number()?),
                other => return Err(unexpected(other, "in, notin, =, ==, !=, gt, lt")),
            },
        };
        Ok((key, operator))
    }

    /// One requirement or more.
    fn selector(mut self) -> Result<LabelSelector, ParseError> {
        let mut requirements = Vec::new();
        loop {
            requirements.push(self.requirement()?);
            match self.next() {
                "" => return Ok(LabelSelector(requirements)),
                "," => {}
                other => return Err(ParseError::Separator(other.into())),
            }
        }
    }
}

impl LabelSelector {
    /// Parses a request's `labelSelector`, as the API server does.
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        match text.trim_start() {
            "" => Ok(Self::default()),
            rest => Parser { rest, lenient: false }.selector(),
        }
    }

    /// Parses a scenario's selector. It may not be empty, and version 1 of the scenario format
    /// allows keys and values that no label can have, such as `tier!=-`.
    pub fn parse_lenient(text: &str) -> Result<Self, ParseError> {
        Parser { rest: text, lenient: true }.selector()
    }

    /// From an object with `matchLabels` and `matchExpressions`.
    pub fn from_json(selector: &Value) -> Self {
        let equals =
            |(key, value): (&str, &Value)| (key.to_owned(), Operator::Equals(value.text().into()));
        let expression = |expression: &Value| {
            let values = expression["values"].texts().map(String::from).collect();
            let operator = match expression["operator"].text() {
                "Exists" => Operator::Exists,
                "DoesNotExist" => Operator::DoesNotExist,
                "NotIn" => Operator::NotIn(values),
                _ => Operator::In(values),
            };
            (expression["key"].text().to_owned(), operator)
        };
        let expressions = selector["matchExpressions"].items().iter().map(expression);
        Self(selector["matchLabels"].entries().map(equals).chain(expressions).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The keys of the labels that it looks at.
    pub fn into_keys(self) -> impl Iterator<Item = String> {
        self.0.into_iter().map(|(key, _)| key)
    }

    /// `label` looks up the value of a key.
    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().all(|(key, operator)| {
            let found = label(key);
            let number = || found?.parse::<i64>().ok();
            match operator {
                Operator::Exists => found.is_some(),
                Operator::DoesNotExist => found.is_none(),
                Operator::Equals(value) => found == Some(value),
                Operator::NotEquals(value) => found != Some(value),
                Operator::In(values) => found.is_some_and(|found| values.contains(found)),
                Operator::NotIn(values) => found.is_none_or(|found| !values.contains(found)),
                Operator::GreaterThan(bound) => number().is_some_and(|number| number > *bound),
                Operator::LessThan(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }

    /// Whether it matches the JSON of a `labels` field.
    pub fn matches_json(&self, labels: &Value) -> bool {
        self.matches(|key| labels[key].as_str())
    }

    pub fn matches_map(&self, labels: &BTreeMap<String, String>) -> bool {
        self.matches(|key| labels.get(key).map(String::as_str))
    }
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list = |values: &BTreeSet<String>| Vec::from_iter(values.iter().cloned()).join(",");
        let requirements = self.0.iter().map(|(key, operator)| match operator {
            Operator::Exists => key.clone(),
            Operator::DoesNotExist => format!("!{key}"),
            Operator::Equals(value) => format!("{key}={value}"),
            Operator::NotEquals(value) => format!("{key}!={value}"),
            Operator::In(values) => format!("{key} in ({})", list(values)),
            Operator::NotIn(values) => format!("{key} notin ({})", list(values)),
            Operator::GreaterThan(bound) => format!("{key}>{bound}"),
            Operator::LessThan(bound) => format!("{key}<{bound}"),
        });
        f.write_str(&Vec::from_iter(requirements).join(","))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_operator_of_kubectl_works() {
        let labels = json!({"wave": "1", "app.kubernetes.io/name": "db"});
        for (matching, other) in [
            ("wave", "tier"),
            ("!tier", "!wave"),
            ("wave=1", "wave=2"),
            ("wave == 1,!tier", "wave == 1,tier"),
            ("tier!=x", "wave!=1"),
            ("wave in (0, 1), wave", "tier in ()"),
            ("a notin (b)", "wave=1,app.kubernetes.io/name notin (db)"),
            ("wave>0", "wave>1"),
            ("wave < 2", "wave<1"),
            ("wave<10", "app.kubernetes.io/name<10"),
        ] {
            for parse in [LabelSelector::parse, LabelSelector::parse_lenient] {
                assert!(parse(matching).unwrap().matches_json(&labels), "{matching}");
                assert!(!parse(other).unwrap().matches_json(&labels), "{other}");
            }
        }
    }

    #[test]
    fn a_malformed_selector_is_an_error() {
        for text in [
            "a=b,", "a b", "a in (b", "a in b", "=b", "a=b c=d", "é=1", "a=b*", "a=b/c", "a>b",
            "!a=b",
        ] {
            assert!(LabelSelector::parse(text).is_err(), "{text}");
            assert!(LabelSelector::parse_lenient(text).is_err(), "{text}");
        }
    }

    #[test]
    fn only_a_request_may_have_an_empty_selector() {
        assert!(LabelSelector::parse(" ").unwrap().is_empty());
        assert!(LabelSelector::parse_lenient(" ").is_err());
    }

    #[test]
    fn only_a_scenario_may_name_an_impossible_label() {
        for text in ["!a/b/c", "tier!=-", "_a notin (b.)", &format!("a!={}", "x".repeat(64))] {
            assert!(LabelSelector::parse(text).is_err(), "{text}");
            assert!(LabelSelector::parse_lenient(text).unwrap().matches_json(&json!({})), "{text}");
        }
    }

    #[test]
    fn a_selector_displays_in_canonical_form() {
        let selector = LabelSelector::parse("a == b, c in (e, d, e), ! f, g != , h > 1").unwrap();
        assert_eq!(selector.to_string(), "a=b,c in (d,e),!f,g!=,h>1");
    }
}
