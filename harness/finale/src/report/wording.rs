//! Numbers and other people's words, as every report shows them.

use std::{sync::LazyLock, time::Duration};

use regex::{Captures, Regex};

/// What a terminal obeys, what reorders or hides text, what XML forbids, and what begins a command
/// in a CI log.
static ACTIVE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?m)[[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}\x{FFFE}\x{FFFF}]--\n]|^\p{Zs}*::|##(?:vso)?\[";
    Regex::new(pattern).expect("the pattern is valid")
});

pub(crate) fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn seconds(time: Duration) -> String {
    format!("{:.2}s", time.as_secs_f64())
}

/// Keeps a name or a message from a scenario or a cluster from acting on whatever shows it.
pub(crate) fn inert(text: &str) -> String {
    let escaped = |found: &Captures<'_>| match &found[0] {
        command if command.ends_with("::") => command.replace("::", r"\::"),
        command if command.ends_with('[') => command.replace('[', r"\["),
        character => character.escape_default().to_string(),
    };
    ACTIVE.replace_all(text, escaped).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_act_is_escaped() {
        assert_eq!(inert("a::b é\n#[c] 日本"), "a::b é\n#[c] 日本");
        assert_eq!(inert("\u{1b}[2J\r\u{202e}\u{ffff}"), r"\u{1b}[2J\r\u{202e}\u{ffff}");
        assert_eq!(inert("a\n  ::error::b ##[group]"), "a\n  \\::error::b ##\\[group]");
    }
}
