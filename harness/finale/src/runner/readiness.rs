//! Tells from a program's requests whether its silence means that it has finished.
//!
//! A program is also silent while it starts, while it waits to become the leader, and while it
//! backs off after an error.

use std::{collections::BTreeSet, time::Duration};

use crate::{
    api::{
        Request,
        route::{Resource, Route, Verb},
    },
    gate::Faults,
};

/// Longer than the 15 s after which client-go takes over the Lease of a leader that has died.
const MAX_STANDBY: Duration = Duration::from_secs(20);
/// Longer than the minute after which kopf tries a handler again.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(70);

/// The readiness of one instance of a program.
#[derive(Default)]
pub(super) struct Readiness {
    started: Duration,
    first_request: Option<Duration>,
    /// Each resource and verb that it has used, except for Leases and Events.
    used: BTreeSet<(Resource, Verb)>,
    has_read_lease: bool,
    has_written_lease: bool,
    retry: Option<ExpectedRetry>,
}

/// A fault failed a request for `resource`, and the program has not asked for it since.
struct ExpectedRetry {
    resource: Resource,
    fault: usize,
    since: Duration,
}

impl Readiness {
    pub fn new(started: Duration) -> Self {
        Self { started, ..Self::default() }
    }

    /// When the program was started, if it has sent no request yet.
    pub fn silent_since(&self) -> Option<Duration> {
        self.first_request.is_none().then_some(self.started)
    }

    pub fn is_ready(&self, now: Duration, faults: &Faults) -> bool {
        let is_leader = self.has_written_lease || !self.has_read_lease;
        let is_at_work = is_leader && !self.used.is_empty();
        let has_started =
            self.first_request.is_some_and(|first| is_at_work || now >= first + MAX_STANDBY);
        // During an outage every retry fails, so there is always another to wait for.
        let will_retry = self.retry.as_ref().is_some_and(|retry| {
            now < retry.since + MAX_RETRY_DELAY && !faults.is_outage(retry.fault)
        });
        has_started && !will_retry
    }

    /// Returns whether the request shows progress, which starts the quiet window again.
    pub fn note_request(&mut self, now: Duration, request: &Request, faults: &Faults) -> bool {
        let mut is_progress = self.first_request.is_none();
        self.first_request.get_or_insert(now);
        let Some(Route { resource, verb, .. }) = Route::of(request) else { return is_progress };
        let retry = self.retry.take_if(|retry| retry.resource == resource);
        is_progress |= retry.is_some_and(|retry| !faults.is_outage(retry.fault));
        if resource.is_leases() {
            self.has_read_lease |= verb == Verb::Get;
            is_progress |= verb.writes() && !std::mem::replace(&mut self.has_written_lease, true);
        } else if !resource.is_events() {
            is_progress |= self.used.insert((resource, verb));
        }
        is_progress
    }

    /// Events are best effort, so a program does not retry those.
    pub fn expect_retry(&mut self, now: Duration, resource: Resource, fault: usize) {
        if !resource.is_events() {
            self.retry = Some(ExpectedRetry { resource, fault, since: now });
        }
    }
}

#[cfg(test)]
mod tests {
    use http::Method;

    use super::*;
    use crate::api::request::{self, JSON};

    const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/a/leases/leader";
    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_program_is_ready_once_it_reads_objects() {
        let (mut readiness, faults) = (Readiness::new(SECOND), Faults::default());
        assert_eq!(readiness.silent_since(), Some(SECOND));
        assert!(!readiness.is_ready(SECOND * 100, &faults));
        assert!(readiness.note_request(SECOND, &request::get("/version"), &faults));
        assert!(!readiness.is_ready(SECOND, &faults));
        assert!(readiness.note_request(SECOND, &request::get("/api/v1/secrets"), &faults));
        assert!(readiness.is_ready(SECOND, &faults));
        assert!(!readiness.note_request(SECOND, &request::get("/api/v1/secrets"), &faults));
    }

    #[test]
    fn a_standby_is_ready_once_it_leads_or_has_had_time_to() {
        let (mut readiness, faults) = (Readiness::default(), Faults::default());
        for path in ["/api/v1/secrets", LEASE] {
            readiness.note_request(SECOND, &request::get(path), &faults);
        }
        assert!(!readiness.is_ready(SECOND * 20, &faults));
        assert!(readiness.is_ready(SECOND * 21, &faults));
        let renewal = request::write(Method::PUT, LEASE, JSON, &());
        assert!(readiness.note_request(SECOND * 2, &renewal, &faults));
        assert!(readiness.is_ready(SECOND * 2, &faults));
        assert!(!readiness.note_request(SECOND * 3, &renewal, &faults));
    }
}
