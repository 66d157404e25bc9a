//! One life of a controller, on a paused tokio runtime of its own.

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

use super::link::Link;
use crate::{
    gate::{Input, Instance},
    plan::registry::Task,
};

pub(super) struct Running {
    // Dropped in this order, so that the controller's destructors still have their runtime.
    main: LocalSet,
    runtime: Runtime,
    link: Link,
    has_sent: Arc<Notify>,
    /// One moment on the shared clock and on this runtime's.
    born: (Duration, Instant),
}

impl Running {
    pub fn new(instance: Instance, task: Task, now: Duration, inputs: mpsc::Sender<Input>) -> Self {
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
        let link = Link::new(instance, move |input| {
            let _ = inputs.send(input);
            notify.notify_one();
        });
        let main = LocalSet::new();
        main.spawn_local(link.clone().run(task));
        let born = (now, runtime.block_on(async { *zero.get_or_init(Instant::now) }));
        Self { main, runtime, link, has_sent, born }
    }

    /// Runs until `earliest`, then until it sends something or reaches `latest`. Returns the time.
    pub fn run(&self, earliest: Duration, latest: Duration) -> Duration {
        let (born, zero) = self.born;
        let turn = async {
            sleep_until(zero + (earliest - born)).await;
            select(pin!(self.has_sent.notified()), pin!(sleep_until(zero + (latest - born)))).await;
            born + zero.elapsed()
        };
        self.link.on_its_behalf(|| self.main.block_on(&self.runtime, turn))
    }
}
