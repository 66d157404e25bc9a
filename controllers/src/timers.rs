//! Every wait that a controller makes.

use std::time::Duration;

/// How long the controllers wait. The default is the upstream controllers' values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timers {
    /// Between failed passes over one object.
    pub(crate) retry: Backoff,
    /// Between failed attempts to list or watch.
    pub(crate) watch: Backoff,
    /// Between polls of something that a controller is waiting for.
    pub(crate) revisit: Duration,
    /// Between passes over an unchanged object, where upstream makes them.
    pub(crate) resync: Duration,
    /// For a finalizer's owner to react to a deletion, before the finalizer is stripped.
    pub(crate) grace: Duration,
    /// The longest that a busy namespace must go without a change before it is listed.
    pub(crate) debounce: Duration,
    /// Within a pass, between attempts at one write.
    pub(crate) write_pause: Duration,
    /// Within a pass, between attempts at a whole step.
    pub(crate) step_pause: Duration,
}

impl Default for Timers {
    fn default() -> Self {
        Self {
            retry: Backoff { first: Duration::from_millis(5), last: Duration::from_secs(1000) },
            watch: Backoff { first: Duration::from_millis(800), last: Duration::from_secs(30) },
            revisit: Duration::from_secs(10),
            resync: Duration::from_secs(300),
            grace: Duration::from_secs(1),
            debounce: Duration::from_millis(100),
            write_pause: Duration::from_millis(10),
            step_pause: Duration::from_secs(1),
        }
    }
}

impl Timers {
    /// The default timers, shortened so that none exceeds `longest`.
    ///
    /// Pauses that can follow one another get a fraction of `longest`. No timer goes below one
    /// millisecond, which is the resolution of tokio's clock.
    pub fn capped(longest: Duration) -> Self {
        let cap = |timer: Duration, share: u32| timer.min(longest / share).max(MILLISECOND);
        let full = Self::default();
        Self {
            retry: Backoff { first: cap(full.retry.first, 8), last: cap(full.retry.last, 1) },
            watch: Backoff { first: cap(full.watch.first, 8), last: cap(full.watch.last, 2) },
            revisit: cap(full.revisit, 1),
            resync: cap(full.resync, 1),
            grace: cap(full.grace, 2),
            debounce: cap(full.debounce, 8),
            write_pause: cap(full.write_pause, 40),
            step_pause: cap(full.step_pause, 20),
        }
    }
}

const MILLISECOND: Duration = Duration::from_millis(1);

/// A delay that doubles with each failure, without jitter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Backoff {
    first: Duration,
    last: Duration,
}

impl Backoff {
    /// The delay after one more failure, which it adds to `failures`.
    pub(crate) fn next(self, failures: &mut u32) -> Duration {
        let delay = self.first.saturating_mul(2u32.saturating_pow(*failures)).min(self.last);
        *failures = failures.saturating_add(1);
        delay
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_double_from_5_ms_to_1000_s() {
        let retry = Timers::default().retry;
        let delays = [0, 1, 2, 17, 18, u32::MAX].map(|mut n| retry.next(&mut n).as_millis());
        assert_eq!(delays, [5, 10, 20, 655_360, 1_000_000, 1_000_000]);
    }

    #[test]
    fn capping_shortens_every_timer_and_lengthens_none() {
        let longest = Duration::from_millis(200);
        let Timers { retry, watch, revisit, resync, grace, debounce, write_pause, step_pause } =
            Timers::capped(longest);
        for timer in [retry.last, watch.last, revisit, resync, grace] {
            assert!(timer <= longest, "{timer:?}");
        }
        assert!(debounce + write_pause * 4 + step_pause * 4 <= longest / 2);
        assert_eq!(Timers::capped(Duration::MAX), Timers::default());
        assert_eq!(Timers::capped(Duration::ZERO).revisit, MILLISECOND);
    }
}
