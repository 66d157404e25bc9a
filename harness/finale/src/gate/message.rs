//! What passes between the gate and its driver.

use bytes::Bytes;
use futures::channel::{mpsc, oneshot};

use crate::{
    api::{Request, Response, route::Route},
    history::Receipt,
};

/// Names one request that the gate has sent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(pub(super) u64);

/// One life of a controller, from a start to the next stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Instance {
    pub controller: usize,
    pub(super) start: u32,
}

pub(crate) enum Input {
    Request {
        from: Instance,
        request: Box<Request>,
        answer: oneshot::Sender<Answer>,
    },
    /// A controller returned or panicked.
    Ended {
        controller: Instance,
        how: String,
    },
    Reply(Ticket, Box<Response>),
    WatchOpened(Ticket),
    WatchLine(Ticket, Bytes),
    WatchEnded(Ticket),
    /// One of the simulator's own controllers has a step to take.
    StepReady(Box<PlaneStep>),
    /// It has taken the step, and says what it did.
    StepTaken(Box<PlaneStep>, String),
    Fatal(Fatal),
}

#[derive(Clone)]
pub(crate) struct PlaneStep {
    pub id: u64,
    /// By position in [`BUILT_INS`](crate::plan::BUILT_INS).
    pub actor: usize,
    pub route: Route,
}

pub(crate) enum Output {
    Forward(Ticket, Box<Request>),
    /// Close this watch.
    Cancel(Ticket),
    Launch(Instance),
    TakeStep(u64),
    /// Someone has been given something that no input brought.
    Stir,
    Kill {
        controller: usize,
    },
}

/// What a participant gets back.
pub(crate) enum Answer {
    Complete(Box<Response>, Vec<Receipt>),
    Stream(mpsc::UnboundedReceiver<Bytes>),
}

#[derive(Debug)]
pub(crate) enum Fatal {
    Crashed {
        controller: usize,
        how: String,
    },
    /// A program never got as far as being a controller.
    Unstarted {
        controller: usize,
        how: String,
    },
    /// The simulator refused a request rather than guess, so no verdict can be trusted.
    Unmodelled(String),
    Backend(String),
}
