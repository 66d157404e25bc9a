//! The simulator, driven until it has settled after each call.

use std::time::Duration;

use finale_sim::{CalloutAnswer, ControlPlane, Reply, WatchOutput};
use http::Method;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::call::{self, Call, Events, Request, Seen};
use crate::kind::{CONTAINERS, CRD, Kind, SHARED};

/// Which of the ready steps the simulator's controllers take next: 0 is oldest first, and any other
/// number seeds a random choice.
pub type Order = u64;

pub struct Outcome {
    pub reply: Value,
    pub events: Events,
    /// Whether settling waited for a timer.
    pub waited: bool,
    /// Whether another order could have gone differently.
    pub had_choice: bool,
}

#[derive(Clone)]
pub struct Model {
    plane: ControlPlane,
    now: Duration,
    namespace: String,
    pub seen: Seen,
}

impl Model {
    pub fn new(namespace: &str) -> Self {
        thread_local!(static FRESH: Model = Model::seeded(0, ""));
        Self { namespace: namespace.into(), ..FRESH.with(Self::clone) }
    }

    pub fn seeded(seed: u64, namespace: &str) -> Self {
        let plane = ControlPlane::new(seed);
        let mut model =
            Self { plane, now: Duration::ZERO, namespace: namespace.into(), seen: Seen::default() };
        for kind in SHARED.into_iter().filter(|kind| kind.is_custom()) {
            model.play(&Call::create(CRD, kind.definition()), 0);
        }
        SHARED.into_iter().chain(CONTAINERS).for_each(|kind| model.watch(kind));
        model.events();
        model
    }

    fn watch(&mut self, kind: Kind) {
        let call = Call::new(Method::GET, kind, kind.everywhere());
        let request = call.query("watch=1&timeoutSeconds=999999");
        let reply = self.plane.handle(self.now, request.request(&self.namespace, &self.seen));
        assert!(matches!(reply, Reply::Watch(_)), "{} cannot be watched: {reply:?}", kind.plural);
    }

    pub fn play(&mut self, call: &Call, order: Order) -> Outcome {
        self.send(call, call.request(&self.namespace, &self.seen), order)
    }

    pub fn send(&mut self, call: &Call, request: Request, order: Order) -> Outcome {
        self.now += Duration::from_secs(1);
        let start = self.now;
        let mut reply = self.plane.handle(self.now, request);
        while let Reply::Callout(callout) = reply {
            reply = self.plane.resume(self.now, callout, CalloutAnswer::Unsupported);
        }
        let Reply::Complete(response) = reply else {
            unreachable!("sequences hold no watches");
        };
        let had_choice = self.settle(order);
        if let Some(kind) = call.defines().filter(|_| response.status().is_success()) {
            self.watch(kind);
        }
        let events = self.events();
        self.seen.extend(&events);
        Outcome { reply: call::reply(&response), events, waited: self.now > start, had_choice }
    }

    fn settle(&mut self, order: Order) -> bool {
        let mut random = StdRng::seed_from_u64(order);
        // Some races need one step to lag far behind, which uniform choices seldom give.
        let haste = [0.0, 0.5, 0.9][(order % 3) as usize];
        let mut had_choice = false;
        while !self.plane.is_settled() {
            let ready = self.plane.ready_steps();
            had_choice |= ready > 1;
            let index = match ready {
                0 => {
                    self.now = self.plane.next_timer().unwrap_or(self.now);
                    self.plane.advance(self.now);
                    continue;
                }
                _ if order == 0 => 0,
                _ if random.random_bool(haste) => ready - 1,
                _ => random.random_range(0..ready),
            };
            self.plane.run_step(self.now, index);
        }
        had_choice
    }

    fn events(&mut self) -> Events {
        let mut events = Events::new();
        while let Some((_, output)) = self.plane.next_watch_output() {
            if let WatchOutput::Line(line) = output {
                call::record(&mut events, serde_json::from_slice(&line).expect("events are JSON"));
            }
        }
        events
    }
}
