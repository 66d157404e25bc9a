//! Gives the unquoted scalars of Kubernetes objects the meaning that they have to kubectl.
//!
//! Its YAML library differs from every other: `123e4567` is text, `1e3` is an integer, and the key
//! `on` is `true`. So each is respelt, on its own line, in a way that all readers agree on.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;
use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

use super::Scenario;
use crate::util::spelling;

/// Within a scenario, the keys under which objects or parts of them are written.
const OBJECT_KEYS: [&str; 5] = ["setup", "apply", "merge", "json", "matches"];
const TRUE: [&str; 11] = ["y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"];
const FALSE: [&str; 11] =
    ["n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"];

static FLOAT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$")
        .expect("the pattern is valid")
});

/// A YAML map or list that is still open.
enum Open<'a> {
    List,
    /// With the key whose value is being read.
    Map(Option<Cow<'a, str>>),
}

/// Text that does not parse is left as it is from there on, for the reader to report.
pub(super) fn respell(text: &str) -> String {
    let own_keys = spelling::fields::<Scenario>();
    let (mut respelt, mut copied, mut open) = (String::new(), 0, Vec::new());
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        let mut key = Cow::Borrowed("");
        match event {
            Event::MappingStart(..) => {
                open.push(Open::Map(None));
                continue;
            }
            Event::SequenceStart(..) => {
                open.push(Open::List);
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => drop(open.pop()),
            Event::Alias(_) => {}
            Event::Scalar(scalar, style, _, tag) => {
                let is_key = matches!(open.last(), Some(Open::Map(None)));
                if style == ScalarStyle::Plain
                    && tag.is_none()
                    && let Some(spelling) = plain_spelling(&scalar, is_key)
                    && is_in_object(&open, own_keys)
                    && let Some(range) =
                        span.byte_range().filter(|it| text.get(it.clone()) == Some(&scalar))
                {
                    respelt += &text[copied..range.start];
                    respelt += &spelling;
                    copied = range.end;
                }
                key = scalar;
            }
            _ => continue,
        }
        if let Some(Open::Map(current)) = open.last_mut() {
            *current = current.is_none().then_some(key);
        }
    }
    respelt + &text[copied..]
}

fn is_in_object(open: &[Open<'_>], own_keys: &[&str]) -> bool {
    let is_under = |level: &Open<'_>, keys: &[&str]| matches!(level, Open::Map(Some(key)) if keys.contains(&&**key));
    !open.first().is_some_and(|root| is_under(root, own_keys))
        || open.iter().any(|level| is_under(level, &OBJECT_KEYS))
}

fn plain_spelling(scalar: &str, is_key: bool) -> Option<String> {
    let looks_typed = || {
        FLOAT.is_match(scalar)
            || TRUE.iter().chain(&FALSE).any(|word| word.eq_ignore_ascii_case(scalar))
    };
    let text = match typed(scalar) {
        Some(value) if !is_key => return Some(value),
        Some(value) => value,
        None if looks_typed() => scalar.to_owned(),
        None => return None,
    };
    Some(Value::from(text).to_string())
}

/// The JSON for a scalar that kubectl takes for a boolean or a number.
pub(super) fn typed(scalar: &str) -> Option<String> {
    if TRUE.contains(&scalar) || FALSE.contains(&scalar) {
        return Some(TRUE.contains(&scalar).to_string());
    }
    scalar.strip_prefix(|c: char| c.is_ascii_digit() || "+-.".contains(c))?;
    let number = scalar.replace('_', "").to_ascii_lowercase();
    let digits = number.strip_prefix(['+', '-']).unwrap_or(&number);
    let prefixes = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)];
    let (digits, radix) = prefixes
        .into_iter()
        .find_map(|(prefix, radix)| Some((digits.strip_prefix(prefix)?, radix)))?;
    let sign = if number.starts_with('-') { -1 } else { 1 };
    match u64::from_str_radix(digits, radix) {
        Ok(size) if !digits.starts_with('+') => Some((sign * i128::from(size)).to_string()),
        _ => {
            let float =
                number.parse::<f64>().ok().filter(|it| it.is_finite() && FLOAT.is_match(&number));
            // Adding zero takes the sign off a negative one.
            float.map(|float| (float + 0.0).to_string())
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::input::Source;

    fn read(text: &str) -> Value {
        crate::scenario::parse::documents(&Source::new("a.yaml".as_ref(), text)).unwrap().remove(0)
    }

    /// As `kubectl label --local -o json` prints them, in 1.34.3.
    #[test]
    fn scalars_mean_what_they_mean_to_kubectl() {
        assert_eq!(
            read(
                "é: [on, No, y, oN, 'on', 0644, 0888, 0, -0x1F, 0B1, 1e3, 1.0, 1_0.5, 123e4567, 12:30, 2024-01-01, 1.2.3]"
            ),
            json!({"é": [true, false, true, "oN", "on", 420, 888, 0, -31, 1, 1000, 1, 10.5, "123e4567", "12:30", "2024-01-01", "1.2.3"]})
        );
        assert_eq!(
            read("data: {on: a, 0644: &b 1e3, 'n': *b}"),
            json!({"data": {"true": "a", "420": 1000, "n": 1000}})
        );
    }

    #[test]
    fn a_scenarios_own_words_are_left_alone() {
        let text = "actors: [{with: {n: 1e3}, steps: [{apply: {n: 1e3}}]}]";
        assert_eq!(
            respell(text),
            r#"actors: [{with: {n: 1e3}, steps: [{apply: {"false": 1000}}]}]"#
        );
    }
}
