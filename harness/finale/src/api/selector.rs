//! Label selectors, in the syntax of `kubectl -l`.

use std::{collections::BTreeSet, sync::LazyLock};

use kube::core::{Expression, Selector};
use regex::Regex;

static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    let (key, value) = (r"[\w./-]+", r"[\w.-]*");
    let set = format!(r"\s+(?<set>in|notin)\s*\((?<values>\s*{value}\s*(?:,\s*{value}\s*)*)\)");
    let comparison = format!(r"\s*(?<comparison>==?|!=)\s*(?<value>{value})");
    let pattern = format!(
        r"(?-u)^\s*(?:!\s*(?<lacks>{key})|(?<key>{key})(?:{set}|{comparison})?)\s*(?<end>,|$)"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

pub(crate) fn parse(text: &str) -> Result<Selector, String> {
    let mut expressions = Vec::new();
    let mut rest = text;
    loop {
        let parts = REQUIREMENT.captures(rest).ok_or_else(|| {
            format!("`{text}` is not a label selector such as `a=b,c!=d,e in (f,g),h,!i`")
        })?;
        let part = |name| parts.name(name).map_or("", |part| part.as_str());
        let (key, value) = (part("key").to_owned(), part("value").to_owned());
        let values: BTreeSet<_> = part("values").split(',').map(|v| v.trim().to_owned()).collect();
        expressions.push(match (part("lacks"), part("set"), part("comparison")) {
            ("", "", "") => Expression::Exists(key),
            ("", "", "!=") => Expression::NotEqual(key, value),
            ("", "", _) => Expression::Equal(key, value),
            ("", "in", _) => Expression::In(key, values),
            ("", _, _) => Expression::NotIn(key, values),
            (lacks, _, _) => Expression::DoesNotExist(lacks.to_owned()),
        });
        if part("end").is_empty() {
            return Ok(expressions.into_iter().collect());
        }
        rest = &rest[parts[0].len()..];
    }
}

#[cfg(test)]
mod tests {
    use kube::core::SelectorExt;

    use super::*;

    fn selects(selector: &str) -> bool {
        let labels = [("wave", "1"), ("app.kubernetes.io/name", "db")];
        parse(selector).unwrap().matches(&labels.map(|(k, v)| (k.into(), v.into())).into())
    }

    #[test]
    fn every_operator_of_kubectl_works() {
        for selector in
            ["wave=1", "wave == 1,!tier", "tier!=x", "wave in (0, 1), wave", "a notin (b)"]
        {
            assert!(selects(selector), "{selector}");
        }
        for selector in ["wave=2", "!wave", "tier", "wave=1,app.kubernetes.io/name notin (db)"] {
            assert!(!selects(selector), "{selector}");
        }
    }

    #[test]
    fn a_malformed_selector_is_an_error() {
        for selector in ["", "a=b,", "a b", "a in (b", "=b", "a=b c=d", "é=1"] {
            assert!(parse(selector).is_err(), "{selector}");
        }
    }
}
