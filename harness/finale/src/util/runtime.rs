//! Runs a future on the current thread.

use std::io;

use tokio::{runtime::Builder, task::LocalSet};

/// Gives `work` a runtime of its own, on which it can spawn local tasks. They end with it.
pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    Ok(LocalSet::new().block_on(&Builder::new_current_thread().enable_all().build()?, work))
}
