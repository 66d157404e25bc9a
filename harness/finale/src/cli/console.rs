//! Writes to the terminal.

use std::{
    io::{self, Write},
    sync::atomic::{AtomicBool, Ordering},
};

use anstyle::{AnsiColor, Style};
use finale_sys::interrupt;

use crate::report::inert;

pub(super) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();
const NOTABLE: Style = AnsiColor::Yellow.on_default().bold();

static IS_STDOUT_RESERVED: AtomicBool = AtomicBool::new(false);

/// From here on, only [`emit`] writes to standard output.
pub(super) fn reserve_stdout() {
    IS_STDOUT_RESERVED.store(true, Ordering::Relaxed);
}

/// Writes a document for a program to read, exactly as it is.
pub(super) fn emit(document: &str) {
    check(writeln!(io::stdout(), "{document}"));
}

pub(super) fn emit_json(document: &serde_json::Value) {
    // A CI runner would take this for a command. In JSON it can only occur inside a string.
    emit(&format!("{document:#}").replace("##", r"#\u0023"));
}

/// Writes text without escaping it, such as a GitHub annotation.
pub(super) fn print_raw(text: &str) {
    check(match IS_STDOUT_RESERVED.load(Ordering::Relaxed) {
        true => writeln!(anstream::stderr(), "{text}"),
        false => writeln!(anstream::stdout(), "{text}"),
    });
}

pub(super) fn print(text: &str) {
    print_raw(&inert(text));
}

pub(super) fn print_tagged(style: Style, tag: &str, text: &str) {
    print_raw(&format!("{style}{tag}{style:#} {}", inert(text)));
}

pub(super) fn warn(text: &str) {
    print_tagged(NOTABLE, "warning:", text);
}

pub(super) fn complain(text: &str) {
    let _ = writeln!(anstream::stderr(), "{}", inert(text));
}

/// If the output is closed, the command cleans up and ends, as on a signal.
fn check(written: io::Result<()>) {
    let Err(cause) = written else { return };
    if cause.kind() != io::ErrorKind::BrokenPipe && !interrupt::requested() {
        complain(&format!("error: cannot write the output: {cause}"));
    }
    interrupt::note_lost_output();
}
