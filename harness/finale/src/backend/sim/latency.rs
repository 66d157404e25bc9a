//! How long each message takes between the gate and the simulator.

use std::time::Duration;

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus, seq::IndexedRandom};

/// The least time that a request takes in a run. With none, two controllers that undo each
/// other's writes for ever would keep a virtual clock from moving.
pub(crate) const TICK: Duration = Duration::from_millis(1);
/// The usual longest delay of a run, in milliseconds: from none to that of a loaded machine.
const SCALES: [u64; 6] = [0, 1, 3, 8, 20, 50];
/// One message in this many may take four times as long.
const STRAGGLERS: u32 = 16;

/// The default delays nothing.
#[derive(Default)]
pub(crate) struct Latency {
    random: Option<Xoshiro256PlusPlus>,
    scale: u64,
    minimum: Duration,
}

impl Latency {
    /// With seed 0 every request takes one [`TICK`], and the oldest goes first.
    pub fn seeded(seed: u64) -> Self {
        let mut random = (seed != 0).then(|| Xoshiro256PlusPlus::seed_from_u64(seed));
        let scale = random.as_mut().and_then(|random| SCALES.choose(random));
        Self { scale: scale.copied().unwrap_or(0), random, minimum: TICK }
    }

    pub(super) fn of_request(&mut self) -> Duration {
        self.minimum + self.of_reply()
    }

    pub(super) fn of_reply(&mut self) -> Duration {
        let Some(random) = &mut self.random else { return Duration::ZERO };
        let longest = if random.random_ratio(1, STRAGGLERS) { self.scale * 4 } else { self.scale };
        Duration::from_millis(random.random_range(0..=longest))
    }

    /// Orders the messages that reach the control plane in the same millisecond.
    pub(super) fn rank(&mut self) -> u32 {
        self.random.as_mut().map_or(0, RngExt::random)
    }
}
