//! Seeded workloads with a checked end state, for the benchmarks and the operator's proofs.

mod cluster;
mod load;
mod process;
mod simulated;

pub use self::{
    cluster::Cluster,
    load::{BINDINGS, Load, Workload},
    process::{Process, Served, peak_memory, sibling},
    simulated::{Requests, Simulated},
};

/// The same allocator as the `finale` command, so that the figures apply to it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A result with any error.
pub type Result<T = ()> = std::result::Result<T, finale::Error>;
