//! Label selectors.

use serde_json::Value;

use crate::json::Json;
use crate::status::{Failure, Result};
use crate::validation::names;

#[derive(Clone)]
enum Test {
    Exists,
    Absent,
    In(Vec<String>),
    NotIn(Vec<String>),
    Above(i64),
    Below(i64),
}

#[derive(Clone, Default)]
pub struct LabelSelector(Vec<(String, Test)>);

const SYMBOLS: &[char] = &['=', '!', '(', ')', ',', '<', '>'];

/// The rest of a selector's text, read a token at a time. The token at the end is empty.
struct Tokens<'a>(&'a str);

impl<'a> Tokens<'a> {
    fn peek(&self) -> &'a str {
        let rest = self.0.trim_start();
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
        self.0 = &self.0.trim_start()[token.len()..];
        token
    }

    /// A label value, which is empty if a symbol comes next.
    fn value(&mut self) -> Result<String, String> {
        let value = if self.peek().starts_with(SYMBOLS) { "" } else { self.next() };
        match names::label_value(value).first() {
            Some(problem) => Err(format!("values[0]: Invalid value: {value:?}: {problem}")),
            None => Ok(value.to_owned()),
        }
    }

    fn set(&mut self) -> Result<Vec<String>, String> {
        let opening = self.next();
        if opening != "(" {
            return Err(format!("found '{opening}' expected: '('"));
        }
        let mut values = Vec::new();
        loop {
            values.push(self.value()?);
            match self.next() {
                ")" => return Ok(values),
                "," => {}
                other => return Err(format!("found '{other}', expected: ',' or ')'")),
            }
        }
    }

    fn number(&mut self) -> Result<i64, String> {
        let value = self.value()?;
        value.parse().map_err(|_| {
            format!("values[0]: Invalid value: {value:?}: for 'Gt', 'Lt' operators, the value must be an integer")
        })
    }

    fn requirement(&mut self) -> Result<(String, Test), String> {
        let negated = self.peek() == "!" && self.next() == "!";
        let key = self.next();
        if key.is_empty() || key.starts_with(SYMBOLS) {
            return Err(format!("found '{key}', expected: identifier"));
        }
        if let Some(problem) = names::qualified_name(key).first() {
            return Err(format!("<nil>: Invalid value: {key:?}: {problem}"));
        }
        let test = match self.peek() {
            _ if negated => Test::Absent,
            "" | "," => Test::Exists,
            _ => match self.next() {
                "=" | "==" => Test::In(vec![self.value()?]),
                "!=" => Test::NotIn(vec![self.value()?]),
                "in" => Test::In(self.set()?),
                "notin" => Test::NotIn(self.set()?),
                ">" => Test::Above(self.number()?),
                "<" => Test::Below(self.number()?),
                other => {
                    return Err(format!("found '{other}', expected: in, notin, =, ==, !=, gt, lt"));
                }
            },
        };
        Ok((key.to_owned(), test))
    }
}

impl LabelSelector {
    pub fn parse(text: &str) -> Result<Self> {
        let mut tokens = Tokens(text);
        let mut requirements = Vec::new();
        let mut more = !tokens.peek().is_empty();
        while more {
            let malformed =
                |why| Failure::bad_request(format!("unable to parse requirement: {why}"));
            requirements.push(tokens.requirement().map_err(malformed)?);
            more = match tokens.next() {
                "" => false,
                "," => true,
                other => {
                    return Err(Failure::bad_request(format!(
                        "found '{other}', expected: ',' or 'end of string'"
                    )));
                }
            };
        }
        Ok(Self(requirements))
    }

    /// From `matchLabels` and `matchExpressions`.
    pub fn from_object(selector: &Value) -> Self {
        let equal =
            |(key, value): (&str, &Value)| (key.to_owned(), Test::In(vec![value.text().into()]));
        let expression = |expression: &Value| {
            let values = expression["values"].texts().map(String::from).collect();
            let test = match expression["operator"].text() {
                "Exists" => Test::Exists,
                "DoesNotExist" => Test::Absent,
                "NotIn" => Test::NotIn(values),
                _ => Test::In(values),
            };
            (expression["key"].text().to_owned(), test)
        };
        let expressions = selector["matchExpressions"].items().iter().map(expression);
        Self(selector["matchLabels"].entries().map(equal).chain(expressions).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().all(|(key, test)| {
            let found = label(key);
            let among = |values: &[String]| {
                found.is_some_and(|found| values.iter().any(|value| value == found))
            };
            let number = || found.and_then(|found| found.parse::<i64>().ok());
            match test {
                Test::Exists => found.is_some(),
                Test::Absent => found.is_none(),
                Test::In(values) => among(values),
                Test::NotIn(values) => !among(values),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }

    /// Whether it matches a `labels` map.
    pub fn matches_map(&self, labels: &Value) -> bool {
        self.matches(|key| labels[key].as_str())
    }
}
