//! One instance of a controller, on a paused tokio runtime of its own.

use std::{
    pin::pin,
    sync::{Arc, OnceLock, mpsc},
    time::Duration,
};

use finale_sys::isolation;
use futures::future::select;
use tokio::{
    runtime::{Builder, Runtime},
    sync::Notify,
    task::LocalSet,
    time::{Instant, sleep_until},
};

use super::{Event, Instance, link::Link};
use crate::plan::registry::Task;

pub(super) struct PausedRuntime {
    // Dropped in this order, so that the controller's destructors still have their runtime.
    main: LocalSet,
    runtime: Runtime,
    link: Link,
    has_sent: Arc<Notify>,
    /// When it started, by the run's clock and by this runtime's.
    started: (Duration, Instant),
}

impl PausedRuntime {
    pub fn new(instance: Instance, task: Task, now: Duration, events: mpsc::Sender<Event>) -> Self {
        // The runtime's clock jumps while it is parked, and the thread's has to follow.
        let zero = Arc::new(OnceLock::<Instant>::new());
        let known_zero = Arc::clone(&zero);
        let follow = move || {
            isolation::set_clock(now + known_zero.get().map_or(Duration::ZERO, Instant::elapsed))
        };
        let runtime = Builder::new_current_thread()
            // With signals, which many controllers listen for.
            .enable_all()
            .start_paused(true)
            .on_thread_unpark(follow)
            .build();
        let runtime = runtime.expect("a runtime can be built");
        let has_sent = Arc::new(Notify::new());
        let notify = Arc::clone(&has_sent);
        let link = Link::new(instance, move |event| {
            let _ = events.send(event);
            notify.notify_one();
        });
        let main = LocalSet::new();
        main.spawn_local(link.clone().run(task));
        let started = (now, runtime.block_on(async { *zero.get_or_init(Instant::now) }));
        Self { main, runtime, link, has_sent, started }
    }

    /// Runs until `earliest`, then until it sends something or reaches `latest`. Returns the time.
    pub fn run(&self, earliest: Duration, latest: Duration) -> Duration {
        let (started, zero) = self.started;
        let turn = async {
            sleep_until(zero + (earliest - started)).await;
            select(pin!(self.has_sent.notified()), pin!(sleep_until(zero + (latest - started))))
                .await;
            started + zero.elapsed()
        };
        self.link.reporting_panics(|| self.main.block_on(&self.runtime, turn))
    }
}
