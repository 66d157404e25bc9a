//! The state machine that callers drive.

use std::time::Duration;

use bytes::Bytes;

use crate::api::Served;
use crate::callout::{Callout, CalloutAnswer, Progress};
use crate::controllers::{Controllers, PendingStep, Step};
use crate::registry::Server;
use crate::watch::{WatchId, WatchOutput, Watches};

/// The server's answer to a request.
#[derive(Debug)]
pub enum Reply {
    /// The whole response.
    Complete(http::Response<Bytes>),
    /// A `200 OK` JSON stream, whose body comes from [`ControlPlane::next_watch_output`].
    Watch(WatchId),
    /// The request waits for a webhook: make the call, and then [`ControlPlane::resume`] it.
    ///
    /// The write under review is not stored yet, and other requests can be served meanwhile. Only a
    /// deletecollection has had an effect: it deletes its objects one by one, as on a real server.
    Callout(Box<Callout>),
}

/// An API server, its storage, the garbage collector and the namespace controller.
///
/// Nothing happens except in a call. `now` is the time since [`EPOCH_SECONDS`](crate::EPOCH_SECONDS);
/// an earlier time than the previous call's is ignored. The same seed and the same calls give the
/// same bytes. A clone is an independent copy, with the same watches open.
#[derive(Clone)]
pub struct ControlPlane {
    server: Server,
    watches: Watches,
    controllers: Controllers,
}

impl ControlPlane {
    /// A cluster with nothing but its four system namespaces. Uids and generated names come from `seed`.
    pub fn new(seed: u64) -> Self {
        let mut plane = Self {
            server: Server::new(seed),
            watches: Watches::default(),
            controllers: Controllers::default(),
        };
        plane.announce();
        plane
    }

    /// Answers a request, after firing the timers that are due. It comes from a cluster administrator,
    /// unless it impersonates a ServiceAccount.
    ///
    /// What the simulator does not model gets a 501 that names it.
    pub fn handle(&mut self, now: Duration, request: http::Request<Bytes>) -> Reply {
        self.advance(now);
        self.serve(request, Progress { started: self.server.now, ..Progress::default() })
    }

    /// Continues the request that waits for `callout`. It may wait again, for another call.
    pub fn resume(&mut self, now: Duration, callout: Box<Callout>, answer: CalloutAnswer) -> Reply {
        self.advance(now);
        let Callout { uid, question, request, mut progress, .. } = *callout;
        progress.answers.insert(question, (uid, answer));
        self.serve(request, progress)
    }

    fn serve(&mut self, request: http::Request<Bytes>, progress: Progress) -> Reply {
        let served = self.server.serve(request, progress);
        self.announce();
        match served {
            Served::Complete(response) => Reply::Complete(response),
            Served::Callout(callout) => Reply::Callout(callout),
            Served::Watch(subscription) => {
                Reply::Watch(self.watches.open(&self.server, subscription))
            }
        }
    }

    /// The oldest undelivered output of any watch.
    pub fn next_watch_output(&mut self) -> Option<(WatchId, WatchOutput)> {
        self.watches.next_output()
    }

    /// Stops a watch and drops its undelivered output. Closing one that has ended is harmless.
    pub fn close_watch(&mut self, watch: WatchId) {
        self.watches.close(watch);
    }

    /// Fires the timers that are due: watch timeouts, bookmarks, and controller delays, which become ready steps.
    pub fn advance(&mut self, now: Duration) {
        self.server.now = self.server.now.max(now);
        self.watches.advance(&self.server);
        self.controllers.advance(self.server.now);
    }

    /// When [`advance`](Self::advance) will next have something to do.
    pub fn next_timer(&self) -> Option<Duration> {
        self.watches.next_timer().into_iter().chain(self.controllers.next_timer()).min()
    }

    /// How many steps the built-in controllers could take now.
    pub fn ready_steps(&self) -> usize {
        self.controllers.ready()
    }

    /// Takes one ready step. Index 0 is the oldest, and a real cluster could take any of them next.
    ///
    /// # Panics
    ///
    /// If `index` is not below [`ready_steps`](Self::ready_steps).
    pub fn run_step(&mut self, now: Duration, index: usize) -> Step {
        let step = self.set_step_aside(index).expect("the index is below ready_steps()");
        self.run_pending(now, step)
    }

    /// Takes a ready step off the queue without running it, so that the caller can inspect or delay
    /// it. Work that depends on it waits for [`run_pending`](Self::run_pending).
    pub fn set_step_aside(&mut self, index: usize) -> Option<PendingStep> {
        self.controllers.set_aside(&self.server, index)
    }

    /// Takes a step that this control plane has set aside.
    pub fn run_pending(&mut self, now: Duration, step: PendingStep) -> Step {
        self.advance(now);
        let step = self.controllers.run(&mut self.server, step);
        self.announce();
        step
    }

    /// Whether no object will change until another request comes, or a pending step is taken.
    ///
    /// A controller that is stuck counts as settled, as long as nothing has happened since its last try.
    pub fn is_settled(&self) -> bool {
        self.controllers.ready() == 0 && self.controllers.next_timer().is_none()
    }

    fn announce(&mut self) {
        while let Some(change) = self.server.store.next_unannounced() {
            self.watches.announce(&self.server, &change);
            self.controllers.observe(&self.server, &change);
        }
    }
}
