//! One line of a file, fit to be shown. The file may not parse, so this goes by its looks.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_saphyr::granit_parser::Parser;

const LONGEST: usize = 200;
const HIDDEN: &str = "(hidden)";

static SECRET: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\bsecrets?\b"));
/// The key under which a Secret keeps values, or a CEL or JSON path that leads there.
static DATA: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i)\b(?:string)?data\\?["']?\s*:|[./](?:string)?data\b"#));
/// That of a JSON patch, which may come before its path or on another line.
static VALUE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\bvalue["']?\s*:"#));
static FIRST_KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^[\s-]*(?:"?[\w./-]+"?:\s)?"#));
/// What a message quotes, unless it is a single word such as a key.
static QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r"`[\w.]*`|(`[^`]*`|'\w{2,}')"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// The line, counted from 1, without anything that could be a Secret's value.
pub(crate) fn line(text: &str, number: usize) -> String {
    let line = text.lines().nth(number.saturating_sub(1)).unwrap_or_default().trim_end();
    let mut shown = match safe_length(text, number) {
        Some(0) => HIDDEN.to_owned(),
        Some(length) => {
            format!("{} {HIDDEN}", line[..length].strip_suffix(' ').unwrap_or(&line[..length]))
        }
        None => line.to_owned(),
    };
    if shown.len() > LONGEST {
        shown.replace_range(shown.floor_char_boundary(LONGEST).., "...");
    }
    shown
}

/// A message about a line, without what it may quote from the part that is hidden.
pub(crate) fn message(text: &str, number: usize, message: String) -> String {
    if !QUOTED.captures_iter(&message).any(|it| it.get(1).is_some())
        || safe_length(text, number).is_none()
    {
        return message;
    }
    let hide = |found: &Captures<'_>| found.get(1).map_or(&found[0], |_| HIDDEN).to_owned();
    QUOTED.replace_all(&message, hide).into_owned()
}

/// How much of the line may be shown, if not all of it.
fn safe_length(text: &str, number: usize) -> Option<usize> {
    if !SECRET.is_match(text) || !DATA.is_match(text) {
        return None;
    }
    let lines = Vec::from_iter(text.lines().take(number));
    let (line, above) = lines.split_last().filter(|_| lines.len() == number)?;
    let line = line.trim_end();
    // Where the file does not parse, its indentation cannot be trusted.
    let is_broken = || Parser::new_from_str(text).any(|event| event.is_err());
    let ends = [
        is_within_data(line, above).then(|| indent(line)),
        DATA.find(line).map(|key| key.end()),
        VALUE.find(line).map(|key| key.end()),
        FIRST_KEY.find(line).filter(|_| is_broken()).map(|key| key.end()),
    ];
    ends.into_iter().flatten().min().filter(|end| *end < line.len())
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_within_data(line: &str, above: &[&str]) -> bool {
    let mut depth = indent(line);
    let filled =
        above.iter().rev().filter(|line| !matches!(line.trim().chars().next(), None | Some('#')));
    let mut parents = filled.filter(|line| {
        let is_parent = indent(line) < depth;
        depth = depth.min(indent(line));
        is_parent
    });
    parents.any(|parent| DATA.is_match(parent) && is_open(parent))
}

/// Whether the line's value goes on in the lines below.
fn is_open(line: &str) -> bool {
    !line.split(" #").next().unwrap_or(line).trim_end().ends_with('}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_could_be_a_value_of_a_secret_is_hidden() {
        let block = "kind: secret\nstringdata: # ${A}\n  key: |\n    abc\n# c\n  pin: 1\ntype: x";
        let shown = Vec::from_iter((3..=7).map(|number| line(block, number)));
        assert_eq!(shown, ["  (hidden)", "    (hidden)", "# c", "  (hidden)", "type: x"]);
        assert_eq!(line("{kind: Secret, data: {a: b}}", 1), "{kind: Secret, data: (hidden)");
        assert_eq!(line("secret/a:\n- value: b\n  path: /data/a", 2), "- value: (hidden)");
        assert_eq!(line("kind: Secret\ndata:\npin: @1", 3), "pin: (hidden)");
    }

    #[test]
    fn a_message_does_not_quote_it_either() {
        let said = "unknown key `settel`; `object.data.a == 'b'` is not CEL".to_owned();
        assert_eq!(
            message("{kind: Secret, data: {}}", 1, said.clone()),
            "unknown key `settel`; (hidden) is not CEL"
        );
        assert_eq!(message("{kind: Secret}", 1, said.clone()), said);
    }

    #[test]
    fn other_lines_are_whole() {
        for text in ["{kind: Secret, metadata: {name: a}}", "{kind: ConfigMap, data: {a: b}}"] {
            assert_eq!(line(text, 1), text);
        }
        assert_eq!(line("a", 2), "");
    }
}
