//! Hands a panic to whoever runs the code that panicked.
//!
//! tokio swallows the panic of a spawned task, so only a panic hook can see all of a controller's.

use std::{
    cell::RefCell,
    panic,
    sync::{Arc, Once},
};

pub(crate) type Sink = Arc<dyn Fn(String) + Send + Sync>;

thread_local! {
    static SINK: RefCell<Option<Sink>> = const { RefCell::new(None) };
}

/// While `work` runs, a panic on this thread is described to `sink` instead of being printed.
pub(crate) fn divert<T>(sink: Sink, work: impl FnOnce() -> T) -> T {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| match SINK.try_with(|sink| sink.borrow().clone()) {
            Ok(Some(sink)) => {
                let place = info.location().map(|at| format!(" at {at}")).unwrap_or_default();
                sink(format!("panicked{place}: {}", info.payload_as_str().unwrap_or("no message")));
            }
            _ => previous(info),
        }));
    });
    let _restore = Restore(SINK.replace(Some(sink)));
    work()
}

struct Restore(Option<Sink>);

impl Drop for Restore {
    fn drop(&mut self) {
        SINK.set(self.0.take());
    }
}
