//! Keeps the values of Secrets out of everything that Finale prints or writes.

pub(crate) mod excerpt;
