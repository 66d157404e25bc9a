//! The API requests of a run.

use std::time::Duration;

use super::{History, Receipt, SeenAt};
use crate::api::{route::Route, status::Status};

/// Who sent a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Who {
    /// Finale's own housekeeping.
    Harness,
    Setup,
    Step {
        line: usize,
    },
    /// By position among the scenario's controllers, and then its actors.
    Participant(usize),
    /// By position in [`BUILT_INS`](crate::plan::BUILT_INS).
    BuiltIn(usize),
}

/// A request for objects that reached the server.
#[derive(Debug)]
pub(crate) struct Call {
    pub who: Who,
    pub at: Duration,
    pub route: Route,
    /// How many changes had been recorded when it was sent. It caused none of those.
    pub changes_before: usize,
    /// For a participant, which uids it had seen by then.
    pub seen_at: Option<SeenAt>,
    /// A watch that opened has none.
    pub reply: Option<CallReply>,
}

#[derive(Debug)]
pub(crate) struct CallReply {
    pub took: Duration,
    /// The API error, if the request failed.
    pub status: Option<Status>,
    /// Whether the error came from the `cluster` backend's guard, and not from the server.
    pub is_from_guard: bool,
    pub receipts: Vec<Receipt>,
    /// The call's position in the timeline, if there is one.
    pub position: Option<usize>,
}

impl Call {
    /// The API error, if the request failed.
    pub fn status(&self) -> Option<&Status> {
        self.reply.as_ref()?.status.as_ref()
    }

    pub fn receipts(&self) -> &[Receipt] {
        self.reply.as_ref().map_or(&[], |reply| &reply.receipts)
    }
}

impl History {
    /// Returns the call's position, for [`record_reply`](Self::record_reply).
    pub fn record_call(
        &mut self,
        at: Duration,
        who: Who,
        route: Route,
        seen_at: Option<SeenAt>,
    ) -> usize {
        let changes_before = self.changes.len();
        self.calls.push(Call { who, at, route, changes_before, seen_at, reply: None });
        self.calls.len() - 1
    }

    pub fn record_reply(&mut self, call: usize, reply: CallReply) {
        self.calls[call].reply.get_or_insert(reply);
    }
}
