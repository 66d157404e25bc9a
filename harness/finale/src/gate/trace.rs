//! A line for everything that passes the gate, to show that two runs were the same run.

use std::{fmt::Write, time::Duration};

use super::{Input, Ticket};
use crate::{api::Request, history::Who};

/// Bodies appear as digests, so that no Secret's value does.
#[derive(Debug, Default)]
pub(crate) struct Trace(pub String);

impl Trace {
    pub(super) fn request(
        &mut self,
        now: Duration,
        Ticket(ticket): Ticket,
        who: Who,
        request: &Request,
    ) {
        let (method, uri, body) = (request.method(), request.uri(), digest(request.body()));
        let _ = writeln!(self.0, "{} #{ticket} {who:?} {method} {uri} {body}", now.as_millis());
    }

    pub(super) fn input(&mut self, now: Duration, input: &Input) {
        let (Ticket(ticket), what) = match input {
            Input::Reply(ticket, reply) => {
                (ticket, format!("{} {}", reply.status().as_u16(), digest(reply.body())))
            }
            Input::WatchOpened(ticket) => (ticket, "opened".to_owned()),
            Input::WatchLine(ticket, line) => (ticket, format!("event {}", digest(line))),
            Input::WatchEnded(ticket) => (ticket, "ended".to_owned()),
            _ => return,
        };
        let _ = writeln!(self.0, "{} #{ticket} {what}", now.as_millis());
    }
}

fn digest(body: &[u8]) -> String {
    format!("{:016x}", crate::util::digest::digest(body))
}
