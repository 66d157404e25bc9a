//! Measures how long the participants have been quiet.

use std::time::Duration;

#[derive(Debug, Default)]
pub(super) struct Activity {
    count: u64,
    last: Duration,
    in_flight: usize,
    /// Time since `last` with no request in flight, counted up to `counted_to`.
    idle: Duration,
    counted_to: Duration,
}

impl Activity {
    /// Rises with each activity, so an equal count means that nothing has happened in between.
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn last(&self) -> Duration {
        self.last
    }

    pub fn note(&mut self, now: Duration) {
        *self = Self {
            count: self.count + 1,
            last: now,
            idle: Duration::ZERO,
            counted_to: now,
            ..*self
        };
    }

    pub fn request_began(&mut self, now: Duration) {
        (self.idle, self.counted_to) = (self.idle_time(now), now);
        self.in_flight += 1;
    }

    pub fn request_ended(&mut self, now: Duration) {
        self.counted_to = now;
        self.in_flight -= 1;
    }

    /// The least time that must still pass before `window` counts as quiet.
    ///
    /// Time spent waiting for a reply does not count, or a slow server would look like a finished
    /// controller. One that polls without a pause is quiet once it has changed nothing for long.
    pub fn remaining(&self, now: Duration, window: Duration) -> Duration {
        let polling_window = (window * 2).max(Duration::from_secs(30));
        let by_polling = (self.last + polling_window).saturating_sub(now);
        let floor = if self.in_flight > 0 { Duration::from_millis(5) } else { Duration::ZERO };
        window.saturating_sub(self.idle_time(now)).max(floor).min(by_polling)
    }

    fn idle_time(&self, now: Duration) -> Duration {
        self.idle + if self.in_flight == 0 { now - self.counted_to } else { Duration::ZERO }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn waiting_for_a_reply_is_not_quiet() {
        let mut activity = Activity::default();
        activity.request_began(SECOND);
        assert_eq!(activity.remaining(SECOND * 5, SECOND * 3), SECOND * 2);
        activity.request_ended(SECOND * 6);
        assert_eq!(activity.remaining(SECOND * 7, SECOND * 3), SECOND);
        assert_eq!(activity.remaining(SECOND * 8, SECOND * 3), Duration::ZERO);
    }

    #[test]
    fn a_change_starts_the_window_again() {
        let mut activity = Activity::default();
        activity.note(SECOND * 9);
        assert_eq!(activity.remaining(SECOND * 10, SECOND * 3), SECOND * 2);
    }

    #[test]
    fn endless_polling_settles_in_the_end() {
        let mut activity = Activity::default();
        activity.request_began(Duration::ZERO);
        assert!(activity.remaining(SECOND * 29, SECOND) > Duration::ZERO);
        assert_eq!(activity.remaining(SECOND * 30, SECOND), Duration::ZERO);
    }
}
