//! Virtual time as the timestamps in objects show it.

use std::time::{Duration, UNIX_EPOCH};

/// The Unix time at which `now` is zero: 2026-01-01T00:00:00Z.
pub const EPOCH_SECONDS: u64 = 1_767_225_600;

/// The last second that RFC 3339 can write.
const END_OF_YEAR_9999: i64 = 253_402_300_799;

pub fn unix_seconds(now: Duration) -> i64 {
    EPOCH_SECONDS.saturating_add(now.as_secs()).try_into().unwrap_or(i64::MAX)
}

pub fn format(unix_seconds: i64) -> String {
    let since_1970 = Duration::from_secs(unix_seconds.clamp(0, END_OF_YEAR_9999).unsigned_abs());
    humantime::format_rfc3339_seconds(UNIX_EPOCH + since_1970).to_string()
}

/// The Unix time of a timestamp that [`format`] wrote.
pub fn parse(timestamp: &str) -> Option<i64> {
    let time = humantime::parse_rfc3339(timestamp).ok()?;
    time.duration_since(UNIX_EPOCH).ok()?.as_secs().try_into().ok()
}
