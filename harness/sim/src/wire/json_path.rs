//! The JSONPath of a CRD's printer columns: fields, indexes, wildcards and equality filters.

use serde_json::Value;

/// The first value that `path` selects. A path that uses anything else selects nothing.
pub(super) fn first<'a>(object: &'a Value, mut path: &str) -> Option<&'a Value> {
    let mut selected = vec![object];
    while !path.is_empty() {
        let (step, rest) = Step::parse(path)?;
        selected = selected.into_iter().flat_map(|value| step.select(value)).collect();
        path = rest;
    }
    selected.first().copied()
}

enum Step<'a> {
    Field(String),
    Index(isize),
    Every,
    Filter { path: &'a str, equal: bool, literal: &'a str },
}

fn unquote(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

impl<'a> Step<'a> {
    fn parse(path: &'a str) -> Option<(Self, &'a str)> {
        if let Some(rest) = path.strip_prefix("[?(@") {
            let (test, rest) = rest.split_once(")]")?;
            let (path, literal) = test.split_once("==").or(test.split_once("!="))?;
            let filter = Self::Filter {
                path: path.trim(),
                equal: test.contains("=="),
                literal: unquote(literal),
            };
            return Some((filter, rest)).filter(|_| !path.contains("[?"));
        }
        if let Some(rest) = path.strip_prefix('[') {
            let (inside, rest) = rest.split_once(']')?;
            let step = match inside {
                "*" | ":" => Self::Every,
                _ if inside.starts_with('\'') => Self::Field(unquote(inside).replace('\\', "")),
                _ => Self::Index(inside.split(':').next()?.parse().ok()?),
            };
            return Some((step, rest));
        }
        let path = path.strip_prefix('.')?;
        let mut ends = path.match_indices(['.', '[']).map(|(at, _)| at);
        let end = ends.find(|at| !path[..*at].ends_with('\\')).unwrap_or(path.len());
        let (name, rest) = path.split_at(end);
        Some((if name == "*" { Self::Every } else { Self::Field(name.replace('\\', "")) }, rest))
    }

    fn select<'v>(&self, value: &'v Value) -> Vec<&'v Value> {
        match (self, value) {
            (Self::Field(name), _) => value.get(name).into_iter().collect(),
            (Self::Index(index), Value::Array(items)) => {
                let start = if *index < 0 { items.len() } else { 0 };
                start.checked_add_signed(*index).and_then(|at| items.get(at)).into_iter().collect()
            }
            (Self::Every, Value::Array(items)) => items.iter().collect(),
            (Self::Every, Value::Object(entries)) => entries.values().collect(),
            (Self::Filter { path, equal, literal }, Value::Array(items)) => {
                let passes = |found: &Value| (unquote(&found.to_string()) == *literal) == *equal;
                items.iter().filter(|item| first(item, path).is_some_and(passes)).collect()
            }
            _ => Vec::new(),
        }
    }
}
