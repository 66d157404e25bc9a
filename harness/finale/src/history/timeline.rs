//! The timeline: each request and watch event, in the order in which they took effect.

use std::time::Duration;

use bytes::Bytes;

use super::{History, Who};
use crate::{api::route::Route, plan::Party, scenario::fault::Effect};

#[derive(Debug, Default)]
pub(crate) struct Timeline {
    pub messages: Vec<Message>,
    pub fault_events: Vec<FaultEvent>,
}

/// A request, a watch event that was delivered, or a step of one of the simulator's controllers.
#[derive(Clone, Debug)]
pub(crate) struct Message {
    pub who: Who,
    /// For a create, it has the new object's name.
    pub route: Route,
    pub at: Duration,
    /// The position of the first top-level step since the cluster last settled.
    pub phase: Option<usize>,
    /// The reply or the event.
    pub body: Bytes,
    /// The server's HTTP code, or 0 if the request never reached it.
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

/// Something that a fault did to a message.
#[derive(Debug)]
pub(crate) struct FaultEvent {
    /// How many messages came before it.
    pub position: usize,
    pub at: Duration,
    pub action: FaultAction,
    pub on: Message,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FaultAction {
    Injected { effect: Effect, after: bool, code: u16 },
    Released,
    Restarted,
}

impl History {
    /// The timeline's messages, or none if no timeline is kept.
    pub fn messages(&self) -> &[Message] {
        self.timeline.as_ref().map_or(&[], |timeline| &timeline.messages)
    }

    /// Returns the message's position, if a timeline is kept.
    pub fn record_message(&mut self, message: Message) -> Option<usize> {
        let messages = &mut self.timeline.as_mut()?.messages;
        messages.push(message);
        Some(messages.len() - 1)
    }

    pub fn record_fault_event(&mut self, at: Duration, action: FaultAction, on: &Message) {
        if let Some(Timeline { messages, fault_events }) = &mut self.timeline {
            fault_events.push(FaultEvent { position: messages.len(), at, action, on: on.clone() });
        }
    }
}
