//! Reports a controller's passes, writes and cache states to the program that runs it.

use std::time::Duration;

use crate::object::Key;

type Listener = Box<dyn Fn(Progress<'_>) + Send + Sync>;

tokio::task_local! {
    static LISTENER: Listener;
}

/// Something that a controller has done.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// It has reconciled one object or namespace.
    #[non_exhaustive]
    Pass {
        /// How long that took.
        took: Duration,
        /// Whether it will have to try again.
        failed: bool,
    },
    /// The server has accepted a write. The original behaviour reports only some of its writes.
    #[non_exhaustive]
    Write {
        /// What the write did.
        action: Action<'a>,
        /// The object's kind.
        kind: &'a str,
        /// Empty for a cluster-scoped object.
        namespace: &'a str,
        /// The object's name.
        name: &'a str,
    },
    /// Its cache of a kind has changed state, or has failed again.
    #[non_exhaustive]
    Cache {
        /// The kind, as `plural.group`.
        resource: &'a str,
        /// The state.
        state: CacheState,
    },
}

/// What a write did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action<'a> {
    /// It added this finalizer.
    AddFinalizer(&'a str),
    /// It removed this finalizer.
    RemoveFinalizer(&'a str),
    /// It deleted the object.
    Delete,
    /// It replaced the object's status.
    UpdateStatus,
}

/// How far a cache can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CacheState {
    /// Its first list has not ended.
    Listing,
    /// It is filled, and its watch is running.
    Synced,
    /// The server does not serve the kind.
    NotInstalled,
    /// A list or a watch could not be started. It is tried again within 30 seconds, and a watch
    /// that then resumes is reported as `Synced` only when its next event arrives.
    Failing,
}

/// Runs `controller`, and calls `listener` with all that it does.
pub async fn with_progress<F: Future>(
    listener: impl Fn(Progress<'_>) + Send + Sync + 'static,
    controller: F,
) -> F::Output {
    LISTENER.scope(Box::new(listener), controller).await
}

pub(crate) fn report(progress: Progress<'_>) {
    let _ = LISTENER.try_with(|listener| listener(progress));
}

pub(crate) fn report_write(action: Action<'_>, kind: &str, key: &Key) {
    report(Progress::Write { action, kind, namespace: &key.namespace, name: &key.name });
}
