//! `--trace`: a line for everything that passes the gate, to show that two runs were identical.

use std::{fmt::Write, time::Duration};

use super::{Input, Ticket};
use crate::{api::Request, history::Who, util::digest::digest};

/// `None` unless a trace was asked for. Bodies appear as digests, so that no Secret's value does.
pub(super) struct Trace(Option<String>);

impl Trace {
    pub fn new(is_enabled: bool) -> Self {
        Self(is_enabled.then(String::new))
    }

    pub fn into_text(self) -> String {
        self.0.unwrap_or_default()
    }

    pub fn request(&mut self, now: Duration, Ticket(ticket): Ticket, who: Who, request: &Request) {
        let Some(text) = &mut self.0 else { return };
        let (method, uri, body) = (request.method(), request.uri(), hex_digest(request.body()));
        let _ = writeln!(text, "{} #{ticket} {who:?} {method} {uri} {body}", now.as_millis());
    }

    pub fn input(&mut self, now: Duration, input: &Input) {
        let Some(text) = &mut self.0 else { return };
        let (Ticket(ticket), what) = match input {
            Input::Reply(ticket, reply) => {
                (ticket, format!("{} {}", reply.status().as_u16(), hex_digest(reply.body())))
            }
            Input::WatchOpened(ticket) => (ticket, "opened".to_owned()),
            Input::WatchLine(ticket, line) => (ticket, format!("event {}", hex_digest(line))),
            Input::WatchEnded(ticket) => (ticket, "ended".to_owned()),
            _ => return,
        };
        let _ = writeln!(text, "{} #{ticket} {what}", now.as_millis());
    }
}

fn hex_digest(body: &[u8]) -> String {
    format!("{:016x}", digest(body))
}
