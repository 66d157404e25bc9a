//! Judges a history. Nothing here does I/O.

pub(crate) mod expectation;
pub(crate) mod invariants;
pub(crate) mod known_bug;
pub(crate) mod snapshot;
mod subset;
pub(crate) mod survivors;
