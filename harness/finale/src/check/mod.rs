//! Judges a history. Nothing here does I/O.

pub(crate) mod expectation;
pub(crate) mod failure;
pub(crate) mod holds;
pub(crate) mod snapshot;
mod subset;
