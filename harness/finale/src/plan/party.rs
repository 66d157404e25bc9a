//! Who sends the requests that a fault can address.

use serde::{Deserialize, Serialize};

/// The simulator's own controllers whose steps a scenario can order.
pub(crate) const BUILT_INS: [&str; 3] =
    ["garbage-collector", "namespace-controller", "crd-finalizer"];

/// What a fault's `by` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Party {
    Steps,
    /// By position among the scenario's controllers, and then its actors.
    Participant(usize),
    /// By position in [`BUILT_INS`].
    BuiltIn(usize),
}
