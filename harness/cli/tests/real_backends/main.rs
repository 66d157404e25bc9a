//! Runs the `finale` binary against real control planes, to test the backends themselves.
//!
//! These need Docker and Kubernetes' programs, so they are ignored: `ci/conformance backends`.
#![cfg(target_os = "linux")]

mod admission;
mod cleanup;
mod guard;
mod run;
mod startup;
mod team;
mod tools;
