//! The parts of the Kubernetes API that Finale's harness and simulator share, with no I/O.
//!
//! Both read a request, a selector or a webhook through this code, so they cannot disagree, and the
//! differential test that compares the simulator with a real API server covers the harness too.
//!
//! This crate is a part of `finale`, which pins its version, and has no public API of its own.

#![doc(hidden)]

pub mod json;
pub mod kinds;
pub mod names;
pub mod query;
pub mod route;
pub mod selector;
pub mod service;
pub mod webhook;
