//! How long each message takes in virtual time.

use std::time::Duration;

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus, seq::IndexedRandom};

/// The usual longest delay of a run, in milliseconds: from none to that of a loaded machine.
const SCALES: [u64; 6] = [0, 1, 3, 8, 20, 50];
/// One message in this many is held up four times as long.
const STRAGGLERS: u32 = 16;

/// With seed 0 nothing is delayed, and the oldest goes first.
pub(super) struct Latency {
    random: Option<Xoshiro256PlusPlus>,
    scale: u64,
}

impl Latency {
    pub fn new(seed: u64) -> Self {
        let mut random = (seed != 0).then(|| Xoshiro256PlusPlus::seed_from_u64(seed));
        let scale = random.as_mut().and_then(|random| SCALES.choose(random));
        Self { scale: scale.copied().unwrap_or(0), random }
    }

    pub fn delay(&mut self) -> Duration {
        let Some(random) = &mut self.random else { return Duration::ZERO };
        let longest = if random.random_ratio(1, STRAGGLERS) { self.scale * 4 } else { self.scale };
        Duration::from_millis(random.random_range(0..=longest))
    }

    /// Orders what reaches the control plane in one millisecond.
    pub fn rank(&mut self) -> u32 {
        self.random.as_mut().map_or(0, RngExt::random)
    }
}
