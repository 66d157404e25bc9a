//! The timeline: each request and watch event, in the order in which they took effect.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Who;
use crate::{api::route::Route, scenario::fault::Effect};

/// The simulator's own controllers whose steps a scenario can order.
pub(crate) const BUILT_INS: [&str; 3] =
    ["garbage-collector", "namespace-controller", "crd-finalizer"];

/// Whom a fault can address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Party {
    Steps,
    Participant(usize),
    /// By position in [`BUILT_INS`].
    BuiltIn(usize),
}

/// A request, a watch event that was delivered, or a step of the simulator's own controllers.
#[derive(Clone, Debug)]
pub(crate) struct Moment {
    pub who: Who,
    /// A creation has the new object's name.
    pub route: Route,
    pub at: Duration,
    /// The top-level step that began the play since the cluster last settled.
    pub phase: Option<usize>,
    /// The reply or the event.
    pub body: Bytes,
    /// The server's HTTP code, or 0 if it never had the request.
    pub code: u16,
}

impl Moment {
    pub fn party(&self) -> Option<Party> {
        match self.who {
            Who::Harness | Who::Setup => None,
            Who::Step { .. } => Some(Party::Steps),
            Who::Participant(index) => Some(Party::Participant(index)),
            Who::BuiltIn(index) => Some(Party::BuiltIn(index)),
        }
    }
}

/// Something that a fault did.
#[derive(Debug)]
pub(crate) struct Mark {
    /// How many moments came before it.
    pub position: usize,
    pub at: Duration,
    pub act: Act,
    pub on: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Act {
    Struck { effect: Effect, after: bool, code: u16 },
    Released,
    Restarted,
}

#[derive(Debug, Default)]
pub(crate) struct Timeline {
    pub moments: Vec<Moment>,
    pub marks: Vec<Mark>,
}
