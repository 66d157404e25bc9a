//! A Kubernetes control plane as a deterministic state machine.

mod builtin;

pub use builtin::{BuiltinKind, builtin_kinds};
