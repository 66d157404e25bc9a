//! Waiting that Ctrl-C cuts short, and cleaning up where nothing can be awaited.

use std::{fmt::Display, io, time::Duration};

use finale_sys::interrupt;
use tokio::time::{sleep, timeout};

use super::StartError;
use crate::util::runtime::block_on;

const PAUSE: Duration = Duration::from_millis(50);

/// Generous, since several control planes may be starting on a busy machine.
const LIMIT: Duration = Duration::from_secs(120);

/// Tries until `attempt` succeeds. Its error says what is still in the way.
pub(super) async fn until<T, E: Display>(
    awaited: &'static str,
    mut attempt: impl AsyncFnMut() -> Result<T, E>,
) -> Result<T, StartError> {
    let mut obstacle = "no answer".to_owned();
    let attempts = async {
        loop {
            match attempt().await {
                Ok(value) => return value,
                Err(error) => obstacle = error.to_string(),
            }
            sleep(PAUSE).await;
        }
    };
    let outcome = interruptible(timeout(LIMIT, attempts)).await?;
    outcome.map_err(|_| StartError::TimedOut {
        awaited,
        limit: LIMIT,
        obstacle,
        log: String::new(),
    })
}

pub(super) async fn interruptible<T>(work: impl Future<Output = T>) -> Result<T, StartError> {
    unless(async || interrupt::requested().then_some(StartError::Interrupted), work).await
}

/// Abandons `work` as soon as `failure` finds one.
pub(super) async fn unless<T>(
    mut failure: impl AsyncFnMut() -> Option<StartError>,
    work: impl Future<Output = T>,
) -> Result<T, StartError> {
    let failed = async {
        loop {
            if let Some(error) = failure().await {
                return error;
            }
            sleep(PAUSE * 2).await;
        }
    };
    tokio::select! {
        biased;
        error = failed => Err(error),
        value = work => Ok(value),
    }
}

/// Runs `work` to its end on a thread and runtime of its own, as a destructor must.
pub(super) fn block_on_new_thread<T: Send>(work: impl AsyncFnOnce() -> T + Send) -> io::Result<T> {
    std::thread::scope(|scope| scope.spawn(|| block_on(work())).join())
        .unwrap_or_else(|_| Err(io::Error::other("the clean-up panicked")))
}
