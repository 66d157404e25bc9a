//! The control plane's rules, asserted through its public API.

mod admission;
mod collector;
mod crds;
mod deletes;
mod determinism;
mod kinds;
mod namespaces;
mod reads;
mod support;
mod watches;
mod writes;
