//! The controllers' work queue: tasks that are ready, due at a set time, or parked until something changes.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::marker::PhantomData;
use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use super::task::{AnyWork, Task};
use super::{FixedHasher, Item};
use crate::store::Key;

/// A series of retries whose gaps double up to a limit.
#[derive(Clone, Copy)]
pub struct Retries {
    pub since: Duration,
    pub first_gap: Duration,
    pub longest_gap: Duration,
}

impl Retries {
    /// A work queue's usual back-off, from the first failure.
    pub fn backoff(since: Duration, longest_gap: Duration) -> Self {
        Self { since, first_gap: Duration::from_millis(5), longest_gap }
    }

    /// Retries as soon as the task is woken.
    pub const AT_ONCE: Self =
        Self { since: Duration::ZERO, first_gap: Duration::ZERO, longest_gap: Duration::ZERO };

    fn next_after(&self, now: Duration) -> Duration {
        let (mut at, mut gap) = (self.since + self.first_gap, self.first_gap);
        if gap.is_zero() {
            return now;
        }
        while at <= now {
            gap = (gap * 2).min(self.longest_gap);
            let skipped =
                if gap == self.longest_gap { (now - at).div_duration_f64(gap) as u32 } else { 0 };
            at += gap * skipped.saturating_add(1);
        }
        at
    }
}

/// A real controller retries a stuck task for ever. Here the task is parked, and costs nothing.
/// When something happens that could change its outcome, it runs at the time of its next retry.
#[derive(Clone, Default)]
pub struct WorkQueue {
    ready: VecDeque<Arc<Task>>,
    /// The tasks that are ready or set aside.
    queued: HashSet<Arc<Task>, FixedHasher>,
    timers: BTreeSet<(Duration, Arc<Task>)>,
    due: BTreeMap<Arc<Task>, Duration>,
    parked: BTreeMap<Arc<Task>, Retries>,
    /// Counts the changes that can make any failed request succeed, such as the removal of a webhook.
    reconfigurations: u64,
    /// The object whose step made the changes that are being observed, if it is to ignore them.
    ignoring: Option<Key>,
}

/// One controller's view of the queue.
pub struct Queue<'a, W> {
    all: &'a mut WorkQueue,
    controller: usize,
    work: PhantomData<W>,
}

impl<W: AnyWork> Queue<'_, W> {
    fn task(&self, item: &Item, work: W) -> Arc<Task> {
        Arc::new(Task { item: item.clone(), controller: self.controller, work })
    }

    /// Makes a task ready, unless it is already.
    pub fn push(&mut self, item: &Item, work: W) {
        self.all.push(self.task(item, work));
    }

    /// Makes a task ready at `at`, unless it is due sooner.
    pub fn schedule(&mut self, item: &Item, work: W, at: Duration) {
        self.all.schedule(self.task(item, work), at);
    }

    /// Keeps a task until it is woken, or its item or the cluster's configuration changes.
    pub fn park(&mut self, item: &Item, work: W, retries: Retries) {
        self.all.park(self.task(item, work), retries);
    }

    /// Lets the parked tasks about `item` retry.
    pub fn wake(&mut self, item: &Item, now: Duration) {
        self.all.wake(item, now);
    }

    pub fn reconfigurations(&self) -> u64 {
        self.all.reconfigurations
    }

    /// Keeps the changes that the running step makes to `item` from waking its parked tasks.
    pub fn ignore_own_changes(&mut self, item: &Item) {
        self.all.ignoring = Some(item.key.clone());
    }

    /// The object for which the latest step called [`Self::ignore_own_changes`].
    pub fn ignoring(&self) -> Option<&Key> {
        self.all.ignoring.as_ref()
    }
}

impl WorkQueue {
    pub fn of<W>(&mut self, controller: usize) -> Queue<'_, W> {
        Queue { all: self, controller, work: PhantomData }
    }

    fn push(&mut self, task: Arc<Task>) {
        if self.queued.insert(task.clone()) {
            self.ready.push_back(task);
        }
    }

    pub fn ready(&self) -> usize {
        self.ready.len()
    }

    /// Takes a ready task off the queue. It cannot be queued again until it begins.
    pub fn set_aside(&mut self, index: usize) -> Option<Arc<Task>> {
        self.ready.remove(index)
    }

    pub fn begin(&mut self, task: &Task) {
        self.queued.remove(task);
        self.parked.remove(task);
    }

    fn schedule(&mut self, task: Arc<Task>, at: Duration) {
        if self.due.get(&task).is_none_or(|due| at < *due) {
            self.unschedule(&task);
            self.timers.insert((at, task.clone()));
            self.due.insert(task, at);
        }
    }

    fn unschedule(&mut self, task: &Task) {
        if let Some((task, at)) = self.due.remove_entry(task) {
            self.timers.remove(&(at, task));
        }
    }

    pub fn park(&mut self, task: Arc<Task>, retries: Retries) {
        self.parked.insert(task, retries);
    }

    fn resume(&mut self, task: Arc<Task>, retries: Retries, now: Duration) {
        match retries.next_after(now) {
            at if at <= now => self.push(task),
            at => self.schedule(task, at),
        }
    }

    fn wake(&mut self, item: &Item, now: Duration) {
        while let Some(task) = first_about(&self.parked, item) {
            if let Some(retries) = self.parked.remove(&task) {
                self.resume(task, retries, now);
            }
        }
    }

    /// Lets every parked task retry.
    pub fn reconfigured(&mut self, now: Duration) {
        self.reconfigurations += 1;
        for (task, retries) in std::mem::take(&mut self.parked) {
            self.resume(task, retries, now);
        }
    }

    /// Lets the parked tasks about an object that has changed retry.
    pub fn changed(&mut self, item: &Item, now: Duration) {
        if self.ignoring.as_ref() != Some(&item.key) {
            self.wake(item, now);
        }
    }

    /// Makes the waiting tasks about a removed object ready, so that they can finish.
    pub fn removed(&mut self, item: &Item) {
        while let Some(task) =
            first_about(&self.parked, item).or_else(|| first_about(&self.due, item))
        {
            self.parked.remove(&task);
            self.unschedule(&task);
            self.push(task);
        }
    }

    pub fn next_timer(&self) -> Option<Duration> {
        self.timers.first().map(|(at, _)| *at)
    }

    /// Makes the tasks that are due ready. It is called before every request and every step.
    pub fn advance(&mut self, now: Duration) {
        self.ignoring = None;
        while let Some((_, task)) = self.timers.first().filter(|(at, _)| *at <= now).cloned() {
            self.unschedule(&task);
            self.push(task);
        }
    }
}

fn first_about<V>(tasks: &BTreeMap<Arc<Task>, V>, item: &Item) -> Option<Arc<Task>> {
    if tasks.is_empty() {
        return None;
    }
    let start: &Task = &Task::lower_bound(item);
    let (task, _) = tasks.range::<Task, _>((Bound::Included(start), Bound::Unbounded)).next()?;
    (task.item == *item).then(|| task.clone())
}
