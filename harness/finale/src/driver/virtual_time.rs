//! Runs the simulator and the controllers on one thread and one virtual clock.
//!
//! Each life of a controller has a paused tokio runtime of its own, so that a crash can drop all
//! of its tasks. tokio does not tell when a runtime's next timer is due, and a clock cannot go
//! back, so the runtimes move together in strides that grow while nothing happens. With one
//! controller its timers are exact. With several, a timer may act late by an eighth of the quiet
//! time before it, and never acts early.

use std::{
    collections::{BTreeMap, VecDeque},
    pin::pin,
    sync::{Arc, OnceLock, mpsc},
    time::Duration,
};

use finale_sim::{ControlPlane, Reply, WatchId, WatchOutput};
use futures::future::select;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus, seq::SliceRandom};
use tokio::{
    runtime::{Builder, Runtime},
    sync::Notify,
    task::LocalSet,
    time::{Instant, sleep_until},
};

use super::{ControlPlaneState, Driver, link::Link};
use crate::{
    api::Request,
    controller::Entry,
    gate::{Fatal, Incarnation, Input, Output, Ticket},
    isolation,
};

/// What a request takes. Were it nothing, an endless fight would stop the clock.
const TICK: Duration = Duration::from_millis(1);

pub(crate) struct VirtualTime {
    now: Duration,
    last_input: Duration,
    plane: ControlPlane,
    /// Orders what happens in one tick. With seed 0 there is none, and the oldest goes first.
    shuffle: Option<Xoshiro256PlusPlus>,
    entries: Vec<Entry>,
    running: BTreeMap<usize, Running>,
    /// Requests on their way to the control plane.
    sent: Vec<(Ticket, Box<Request>)>,
    watches: BTreeMap<WatchId, Ticket>,
    inputs: VecDeque<Input>,
    from_controllers: (mpsc::Sender<Input>, mpsc::Receiver<Input>),
}

impl VirtualTime {
    pub fn new(seed: u64, entries: Vec<Entry>) -> Self {
        Self {
            now: Duration::ZERO,
            last_input: Duration::ZERO,
            plane: ControlPlane::new(seed),
            shuffle: (seed != 0).then(|| Xoshiro256PlusPlus::seed_from_u64(seed)),
            entries,
            running: BTreeMap::new(),
            sent: Vec::new(),
            watches: BTreeMap::new(),
            inputs: VecDeque::new(),
            from_controllers: mpsc::channel(),
        }
    }

    /// How far the clock may move in one go.
    fn horizon(&self, deadline: Duration) -> Duration {
        let next_tick = self.now + TICK;
        if !self.sent.is_empty() || self.plane.ready_steps() > 0 {
            return next_tick;
        }
        let mut horizon = self.plane.next_timer().map_or(deadline, |timer| timer.min(deadline));
        if self.running.len() > 1 {
            let stride = Duration::from_millis((self.now - self.last_input).as_millis() as u64 / 8);
            horizon = horizon.min(self.now + stride);
        }
        horizon.max(next_tick)
    }

    fn run_controllers(&mut self, mut horizon: Duration) {
        let mut reached = if self.running.is_empty() { horizon } else { self.now + TICK };
        for controller in self.running.values() {
            horizon = controller.run(reached, horizon);
            reached = horizon;
        }
        self.now = reached;
        isolation::set_clock(reached);
        self.inputs.extend(self.from_controllers.1.try_iter());
    }

    fn run_control_plane(&mut self) {
        self.plane.advance(self.now);
        // No more than are ready now, so that endless work cannot stop the clock.
        for _ in 0..self.plane.ready_steps() {
            if let ready @ 1.. = self.plane.ready_steps() {
                let chosen =
                    self.shuffle.as_mut().map_or(0, |random| random.random_range(0..ready));
                let step = self.plane.run_step(self.now, chosen);
                let refusal = step.unmodelled().map(|refusal| format!("{}: {refusal}", step.actor));
                self.inputs.extend(refusal.map(Fatal::Unmodelled).map(Input::Fatal));
            }
        }
        if let Some(random) = &mut self.shuffle {
            self.sent.shuffle(random);
        }
        for (ticket, request) in std::mem::take(&mut self.sent) {
            self.inputs.push_back(match self.plane.handle(self.now, *request) {
                Reply::Complete(response) => Input::Reply(ticket, Box::new(response)),
                Reply::Watch(watch) => {
                    self.watches.insert(watch, ticket);
                    Input::WatchOpened(ticket)
                }
            });
        }
        while let Some((watch, output)) = self.plane.next_watch_output() {
            self.inputs.extend(match output {
                WatchOutput::Line(line) => {
                    self.watches.get(&watch).map(|&to| Input::WatchLine(to, line))
                }
                WatchOutput::End => self.watches.remove(&watch).map(Input::WatchEnded),
            });
        }
    }
}

impl Driver for VirtualTime {
    fn now(&self) -> Duration {
        self.now
    }

    fn perform(&mut self, output: Output) {
        match output {
            Output::Forward(ticket, request) => self.sent.push((ticket, request)),
            Output::Cancel(ticket) => {
                for (watch, _) in self.watches.extract_if(.., |_, open| *open == ticket) {
                    self.plane.close_watch(watch);
                }
            }
            Output::Launch(incarnation) => {
                let entry = Arc::clone(&self.entries[incarnation.controller]);
                let running =
                    Running::new(incarnation, entry, self.now, self.from_controllers.0.clone());
                self.running.insert(incarnation.controller, running);
                self.last_input = self.now;
            }
            Output::Kill { controller } => drop(self.running.remove(&controller)),
        }
    }

    fn next_input(&mut self, deadline: Duration) -> Option<Input> {
        while self.inputs.is_empty() && self.now < deadline {
            self.run_controllers(self.horizon(deadline));
            self.run_control_plane();
        }
        self.inputs.pop_front().inspect(|_| self.last_input = self.now)
    }

    fn control_plane(&self) -> ControlPlaneState {
        let next_tick = self.now + TICK;
        if !self.inputs.is_empty() || self.plane.ready_steps() > 0 {
            ControlPlaneState::BusyUntil(next_tick)
        } else if self.plane.is_settled() {
            ControlPlaneState::Settled
        } else {
            ControlPlaneState::BusyUntil(self.plane.next_timer().unwrap_or_default().max(next_tick))
        }
    }
}

struct Running {
    // Dropped in this order, so that the controller's destructors still have their runtime.
    main: LocalSet,
    runtime: Runtime,
    link: Link,
    has_sent: Arc<Notify>,
    /// One moment on the shared clock and on this runtime's.
    born: (Duration, Instant),
}

impl Running {
    fn new(
        incarnation: Incarnation,
        entry: Entry,
        now: Duration,
        inputs: mpsc::Sender<Input>,
    ) -> Self {
        // The runtime's clock jumps while it is parked, and the thread's has to follow.
        let zero = Arc::new(OnceLock::<Instant>::new());
        let known_zero = Arc::clone(&zero);
        let follow = move || {
            isolation::set_clock(now + known_zero.get().map_or(Duration::ZERO, Instant::elapsed))
        };
        let runtime = Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .on_thread_unpark(follow)
            .build();
        let runtime = runtime.expect("a runtime without I/O needs nothing that can run out");
        let has_sent = Arc::new(Notify::new());
        let notify = Arc::clone(&has_sent);
        let link = Link::new(incarnation, move |input| {
            let _ = inputs.send(input);
            notify.notify_one();
        });
        let main = LocalSet::new();
        main.spawn_local(link.clone().run(entry));
        let born = (now, runtime.block_on(async { *zero.get_or_init(Instant::now) }));
        Self { main, runtime, link, has_sent, born }
    }

    /// Runs until `earliest`, then until it sends something or reaches `latest`. Returns the time.
    fn run(&self, earliest: Duration, latest: Duration) -> Duration {
        let (born, zero) = self.born;
        let turn = async {
            sleep_until(zero + (earliest - born)).await;
            select(pin!(self.has_sent.notified()), pin!(sleep_until(zero + (latest - born)))).await;
            born + zero.elapsed()
        };
        self.link.on_its_behalf(|| self.main.block_on(&self.runtime, turn))
    }
}
