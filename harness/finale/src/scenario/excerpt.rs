//! One line of a file, fit to be shown. The file may not parse, so this goes by its looks.

use std::sync::LazyLock;

use regex::Regex;

const LONGEST: usize = 200;
const HIDDEN: &str = "(hidden)";

static SECRET: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(?i:secrets?)/|\bSecret\b"));
/// The key under which a Secret keeps values, or a CEL or JSON path that leads there.
static DATA: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\b(?:data|stringData)\\?["']?\s*:|[./](?:data|stringData)\b"#));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// The line, counted from 1, without anything that could be a Secret's value.
pub(super) fn line(text: &str, number: usize) -> String {
    let lines = Vec::from_iter(text.lines().take(number.max(1)));
    let Some((line, above)) = lines.split_last().filter(|_| lines.len() >= number) else {
        return String::new();
    };
    let mut shown = line.trim_end().to_owned();
    if SECRET.is_match(text) {
        if is_within_data(line, above) {
            shown.replace_range(indent(line).min(shown.len()).., HIDDEN);
        } else if let Some(key) = DATA.find(&shown).filter(|key| key.end() < shown.len()) {
            // In a JSON patch the value may come before its path.
            let end = shown[..key.end()].find("value").map_or(key.end(), |at| at + "value".len());
            shown.replace_range(end.., &format!(" {HIDDEN}"));
        }
    }
    if shown.len() > LONGEST {
        shown.replace_range(shown.floor_char_boundary(LONGEST).., "...");
    }
    shown
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_within_data(line: &str, above: &[&str]) -> bool {
    let mut depth = indent(line);
    let filled = above.iter().rev().filter(|line| !line.trim().is_empty());
    let mut parents = filled.filter(|line| {
        let is_parent = indent(line) < depth;
        depth = depth.min(indent(line));
        is_parent
    });
    parents.any(|parent| DATA.find(parent).is_some_and(|key| is_open(&parent[key.end()..])))
}

/// Whether the value that begins with `rest` goes on in the lines below.
fn is_open(rest: &str) -> bool {
    !rest.contains('}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_could_be_a_value_of_a_secret_is_hidden() {
        let block = "kind: Secret\nstringData:\n  key: |\n    abc\n\n  pin: 1\ntype: x";
        let shown = Vec::from_iter((2..=7).map(|number| line(block, number)));
        assert_eq!(
            shown,
            ["stringData:", "  (hidden)", "    (hidden)", "", "  (hidden)", "type: x"]
        );
        assert_eq!(line("{kind: Secret, data: {a: b}}", 1), "{kind: Secret, data: (hidden)");
        assert_eq!(line("secret/a:\n- {value: b, path: /data/a}", 2), "- {value (hidden)");
    }

    #[test]
    fn other_lines_are_whole() {
        assert_eq!(
            line("{kind: Secret, metadata: {name: a}}", 1),
            "{kind: Secret, metadata: {name: a}}"
        );
        assert_eq!(line("{kind: ConfigMap, data: {a: b}}", 1), "{kind: ConfigMap, data: {a: b}}");
        assert_eq!(line("a", 2), "");
    }
}
