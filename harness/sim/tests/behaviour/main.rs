//! The control plane's rules, asserted through its public API.

mod admission;
mod callouts;
mod collector;
mod corners;
mod crds;
mod deletes;
mod determinism;
mod kinds;
mod namespaces;
mod neighbours;
mod reads;
mod support;
mod watches;
mod writes;
