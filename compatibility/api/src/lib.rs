//! Every public item of each release, with its signature and its traits.
//!
//! Nothing here runs: a breaking change makes it fail to compile. A release adds a module, and a
//! module that exists is never edited.

pub mod v0_1;
