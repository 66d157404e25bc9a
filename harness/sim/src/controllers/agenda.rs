//! What the controllers have to do: now, at a set time, or only if something changes.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use super::{FixedHasher, Item, Task, Work};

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

    /// No wait at all, once there is a reason to try again.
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

/// A real controller retries what is stuck for ever. Here such a task is parked, and costs nothing.
/// When something happens that could change its outcome, it runs at the time of its next retry.
#[derive(Clone, Default)]
pub struct Agenda {
    /// Pointers, so that taking a task from the middle of a long queue moves little memory.
    ready: VecDeque<Arc<Task>>,
    queued: HashSet<Arc<Task>, FixedHasher>,
    timers: BTreeSet<(Duration, Task)>,
    due: BTreeMap<Task, Duration>,
    parked: BTreeMap<Task, Retries>,
}

impl Agenda {
    /// Makes a task ready, unless it is already.
    pub fn push(&mut self, item: &Item, work: Work) {
        let task = Arc::new(Task { item: item.clone(), work });
        if self.queued.insert(task.clone()) {
            self.ready.push_back(task);
        }
    }

    pub fn ready(&self) -> usize {
        self.ready.len()
    }

    /// Sets a ready task aside. Until it is begun, it is not made ready again.
    pub fn set_aside(&mut self, index: usize) -> Option<Arc<Task>> {
        self.ready.remove(index)
    }

    pub fn begin(&mut self, task: Arc<Task>) -> Task {
        self.queued.remove(&task);
        self.parked.remove(&task);
        Arc::unwrap_or_clone(task)
    }

    /// Makes a task ready at `at`, unless it is due sooner.
    pub fn schedule(&mut self, task: Task, at: Duration) {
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

    pub fn park(&mut self, task: Task, retries: Retries) {
        self.parked.insert(task, retries);
    }

    fn resume(&mut self, task: Task, retries: Retries, now: Duration) {
        match retries.next_after(now) {
            at if at <= now => self.push(&task.item, task.work),
            at => self.schedule(task, at),
        }
    }

    /// Lets the parked tasks about `item` retry.
    pub fn wake(&mut self, item: &Item, now: Duration) {
        while let Some(task) = first_about(&self.parked, item) {
            if let Some(retries) = self.parked.remove(&task) {
                self.resume(task, retries, now);
            }
        }
    }

    pub fn wake_all(&mut self, now: Duration) {
        for (task, retries) in std::mem::take(&mut self.parked) {
            self.resume(task, retries, now);
        }
    }

    /// Makes the waiting tasks about an object that has gone ready, so that they can wind up.
    pub fn flush(&mut self, item: &Item) {
        while let Some(task) =
            first_about(&self.parked, item).or_else(|| first_about(&self.due, item))
        {
            self.parked.remove(&task);
            self.unschedule(&task);
            self.push(item, task.work);
        }
    }

    pub fn next_timer(&self) -> Option<Duration> {
        self.timers.first().map(|(at, _)| *at)
    }

    pub fn advance(&mut self, now: Duration) {
        while let Some((_, task)) = self.timers.first().filter(|(at, _)| *at <= now).cloned() {
            self.unschedule(&task);
            self.push(&task.item, task.work);
        }
    }
}

fn first_about<V>(tasks: &BTreeMap<Task, V>, item: &Item) -> Option<Task> {
    if tasks.is_empty() {
        return None;
    }
    let (task, _) = tasks.range(Task { item: item.clone(), work: Work::FIRST }..).next()?;
    (task.item == *item).then(|| task.clone())
}
