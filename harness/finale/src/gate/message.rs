//! What goes into and comes out of the gate.

use std::time::Duration;

use bytes::Bytes;
use finale_sim::{Callout, CalloutAnswer};
use futures::channel::mpsc;

use crate::{
    api::{
        Request, Response,
        route::{Resource, Route},
    },
    error::Failure,
    history::{Message, Receipt},
};

/// Identifies one request to the control plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(pub u64);

/// From the gate to the control plane.
pub(crate) enum Command {
    Forward(Ticket, Box<Request>),
    CloseWatch(Ticket),
    TakeStep(u64),
    /// Continues the request that waits for this callout.
    AnswerCallout(Ticket, Box<Callout>, Box<CalloutAnswer>),
}

/// From the control plane to the gate.
pub(crate) enum Input {
    Reply(Ticket, Box<Response>),
    WatchOpened(Ticket),
    WatchLine(Ticket, Bytes),
    WatchEnded(Ticket),
    /// A request waits for a call to a webhook, until [`Command::AnswerCallout`].
    Callout(Ticket, Box<Callout>),
    /// One of the simulator's controllers has a step to take, and waits for [`Command::TakeStep`].
    StepReady(Box<BuiltInStep>),
    /// The step was taken. The text says what it did.
    StepTaken(Box<BuiltInStep>, String),
    /// A step needed something that the simulator does not model.
    StepUnmodelled {
        controller: &'static str,
        what: String,
    },
    /// The control plane itself has failed.
    Failed(String),
}

/// A step of one of the simulator's controllers, as a fault addresses it.
#[derive(Clone)]
pub(crate) struct BuiltInStep {
    pub id: u64,
    /// By position in [`BUILT_INS`](crate::plan::BUILT_INS).
    pub controller: usize,
    pub route: Route,
}

/// From the gate to the sender of a request.
pub(crate) enum Answer {
    Complete(Box<Response>, Vec<Receipt>),
    Stream(mpsc::UnboundedReceiver<Bytes>),
}

/// From the gate to the runner, which decides from these when the cluster has settled.
pub(crate) enum Notice {
    /// A request other than Finale's own housekeeping is on its way to the server.
    RequestSent,
    /// The reply to such a request has begun.
    RequestAnswered,
    /// An object that matters to settling has changed.
    Changed,
    WriteRefused {
        participant: usize,
        route: Route,
    },
    /// A fault was injected or released.
    FaultActed,
    /// A fault failed a participant's request or ended its watch, so it has to retry.
    RetryNeeded {
        participant: usize,
        resource: Resource,
        fault: usize,
    },
    /// A `crash` fault hit a participant at this message.
    Crashed {
        participant: usize,
        downtime: Duration,
        on: Box<Message>,
    },
    /// Held messages are being delivered, so whoever waits for one must be polled again.
    Resumed,
    /// The run cannot go on.
    Abort(Failure),
}
