//! Work on threads of this process.

use std::{
    ops::ControlFlow,
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
};

use super::ProcessError;

/// Calls `work` for each index below `count`, `jobs` at a time, and hands each result to `done`.
/// Once `done` breaks, nothing more is started. The result is always `Ok`; it has this type so that
/// one `done` also serves [`super::in_processes`].
pub fn on_threads<T: Send>(
    count: usize,
    jobs: usize,
    work: impl Fn(usize) -> T + Sync,
    mut done: impl FnMut(usize, Result<T, ProcessError>) -> ControlFlow<()>,
) {
    let next = AtomicUsize::new(0);
    let (finished, results) = mpsc::channel();
    thread::scope(|scope| {
        for finished in vec![finished; jobs.min(count)] {
            let (next, work) = (&next, &work);
            scope.spawn(move || {
                while let index = next.fetch_add(1, Ordering::Relaxed)
                    && index < count
                {
                    // The thread waits until `done` has returned, since `done` may stop the work.
                    let (proceed, may_proceed) = mpsc::channel::<()>();
                    let _ = finished.send((index, work(index), proceed));
                    let _ = may_proceed.recv();
                }
            });
        }
        for (index, result, _proceed) in results {
            if done(index, Ok(result)).is_break() {
                next.store(count, Ordering::Relaxed);
            }
        }
    });
}
