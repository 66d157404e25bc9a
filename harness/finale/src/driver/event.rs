//! What the control plane and the controllers send to the runner.

use std::{collections::VecDeque, io, sync::mpsc, time::Duration};

use futures::channel::oneshot;

use crate::{
    api::Request,
    gate::{Answer, Input},
};

/// A participant, from one start until the next stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Instance {
    pub participant: usize,
    /// 1 for its first start.
    pub number: u32,
}

pub(crate) enum Event {
    ControlPlane(Input),
    Request {
        from: Instance,
        request: Box<Request>,
        answer: oneshot::Sender<Answer>,
    },
    /// A controller returned, panicked or exited. `how` reads like "exited with status 1".
    Exited {
        instance: Instance,
        how: String,
    },
    LaunchFailed {
        instance: Instance,
        cause: io::Error,
    },
}

/// The events that the runner has yet to read. Any thread can send to it.
pub(super) struct Inbox {
    sender: mpsc::Sender<Event>,
    receiver: mpsc::Receiver<Event>,
    queue: VecDeque<Event>,
}

impl Default for Inbox {
    fn default() -> Self {
        let (sender, receiver) = mpsc::channel();
        Self { sender, receiver, queue: VecDeque::new() }
    }
}

impl Inbox {
    pub fn sender(&self) -> mpsc::Sender<Event> {
        self.sender.clone()
    }

    /// Queues what has been sent so far.
    pub fn collect(&mut self) {
        self.queue.extend(self.receiver.try_iter());
    }

    /// Blocks until something is sent, for at most `timeout`, and queues it.
    pub fn wait(&mut self, timeout: Duration) {
        self.queue.extend(self.receiver.recv_timeout(timeout));
        self.collect();
    }

    pub fn push(&mut self, event: Event) {
        self.queue.push_back(event);
    }

    pub fn pop(&mut self) -> Option<Event> {
        self.queue.pop_front()
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// Whether anything is queued besides requests and replies, which a controller that polls
    /// sends for ever.
    pub fn has_news(&self) -> bool {
        let is_polling = |event: &Event| {
            matches!(event, Event::Request { .. } | Event::ControlPlane(Input::Reply(..)))
        };
        !self.queue.iter().all(is_polling)
    }
}
