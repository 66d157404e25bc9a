//! The timeline: each request and watch event, in the order in which they took effect.

use std::time::Duration;

use bytes::Bytes;

use super::Who;
use crate::{api::route::Route, plan::Party, scenario::fault::Effect};

/// A request, a watch event that was delivered, or a step of the simulator's own controllers.
#[derive(Clone, Debug)]
pub(crate) struct Message {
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

impl Message {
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
pub(crate) struct FaultEvent {
    /// How many moments came before it.
    pub position: usize,
    pub at: Duration,
    pub act: FaultAction,
    pub on: Message,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FaultAction {
    Injected { effect: Effect, after: bool, code: u16 },
    Released,
    Restarted,
}

#[derive(Debug, Default)]
pub(crate) struct Timeline {
    pub messages: Vec<Message>,
    pub fault_events: Vec<FaultEvent>,
}
