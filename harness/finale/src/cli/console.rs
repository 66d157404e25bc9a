//! Writes to the terminal. A closed pipe is not an error: the run still has to clean up.

use std::io::Write;

use anstyle::{AnsiColor, Style};

use crate::report::inert;

pub(super) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();
const NOTABLE: Style = AnsiColor::Yellow.on_default().bold();

pub(super) fn print(text: &str) {
    let _ = writeln!(anstream::stdout(), "{}", inert(text));
}

pub(super) fn print_tagged(style: Style, tag: &str, text: &str) {
    let _ = writeln!(anstream::stdout(), "{style}{tag}{style:#} {}", inert(text));
}

pub(super) fn warn(text: &str) {
    print_tagged(NOTABLE, "warning:", text);
}

pub(super) fn complain(text: &str) {
    let _ = writeln!(anstream::stderr(), "{}", inert(text));
}
