//! Judges a history. Nothing here does I/O.

pub(crate) mod expectation;
pub(crate) mod judge;
mod known_bug;
mod oracle;
pub(crate) mod snapshot;
mod subset;
pub(crate) mod survivors;
