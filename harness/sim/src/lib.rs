//! A Kubernetes 1.34 control plane as a deterministic state machine.
//!
//! It has no I/O, no tasks and no clock. The caller passes in HTTP requests and the time, and decides
//! when the garbage collector and the namespace controller take each of their steps.
//!
//! This crate is a part of `finale`, which pins its version, and has no public API of its own. For a
//! simulated cluster, use `finale::Simulator`.
//!
//! ```
//! use std::time::Duration;
//!
//! use finale_sim::{ControlPlane, Reply};
//!
//! let mut plane = ControlPlane::new(7);
//! let mut now = Duration::ZERO;
//! let delete = http::Request::delete("/api/v1/namespaces/kube-node-lease").body("".into())?;
//! plane.handle(now, delete);
//! while !plane.is_settled() {
//!     if plane.ready_steps() > 0 {
//!         plane.run_step(now, 0);
//!     } else if let Some(timer) = plane.next_timer() {
//!         now = timer;
//!         plane.advance(now);
//!     }
//! }
//! let get = http::Request::get("/api/v1/namespaces/kube-node-lease").body("".into())?;
//! assert!(matches!(plane.handle(now, get), Reply::Complete(reply) if reply.status() == 404));
//! assert_eq!(now, Duration::from_secs(5));
//! # Ok::<(), http::Error>(())
//! ```

#![doc(hidden)]

mod admission;
mod api;
mod callout;
mod catalog;
mod condition;
mod control_plane;
mod controllers;
mod kinds;
mod patch;
mod random;
mod registry;
mod schema;
mod selector;
mod status;
mod store;
mod time;
mod validation;
mod watch;
mod wire;

pub use callout::{Callout, CalloutAnswer, Endpoint};
pub use control_plane::{ControlPlane, Reply};
pub use controllers::{PendingStep, Step};
pub use time::EPOCH_SECONDS;
pub use watch::{WatchId, WatchOutput};

/// The JSON that says the same as a protobuf request body, if that is of a built-in kind.
pub fn protobuf_as_json(body: &[u8]) -> Option<serde_json::Value> {
    wire::decode_protobuf(body).ok()
}

/// Builds the tables that are otherwise built on first use, for a process that is about to fork.
pub fn prepare() {
    ControlPlane::new(0);
    schema::prepare();
}
