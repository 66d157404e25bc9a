//! The reasons why the operator is not ready, which /readyz reports.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use finale_controllers::CacheState;

/// A failing watch is retried within 30 s, so it has recovered if it reports no failure for longer.
const FAILURE_LASTS: Duration = Duration::from_secs(35);

/// Maps a controller's name and a resource to the reason, and to when that expires.
type Obstacles = BTreeMap<(String, String), (String, Option<Instant>)>;

#[derive(Clone, Default)]
pub(crate) struct Readiness(Arc<Mutex<Obstacles>>);

impl Readiness {
    /// A line for each obstacle. With none, the operator is ready.
    pub fn obstacles(&self) -> Vec<String> {
        let mut obstacles = self.lock();
        obstacles.retain(|_, (_, until)| until.is_none_or(|until| Instant::now() < until));
        obstacles.iter().map(|((who, _), (why, _))| format!("{who}: {why}")).collect()
    }

    /// Marks `who` as not ready, until it reports on a cache or is cleared.
    pub fn starting(&self, who: &str, why: String) {
        self.lock().insert((who.to_owned(), String::new()), (why, None));
    }

    pub fn clear(&self, who: &str) {
        self.lock().retain(|(other, _), _| other != who);
    }

    pub fn cache(&self, who: &str, resource: &str, state: CacheState) {
        let (mut obstacles, key) = (self.lock(), (who.to_owned(), resource.to_owned()));
        obstacles.remove(&(who.to_owned(), String::new()));
        let obstacle = match state {
            CacheState::Synced => return drop(obstacles.remove(&key)),
            CacheState::Listing => (format!("listing {resource}"), None),
            CacheState::NotInstalled => {
                (format!("waiting for the CRD {resource} to be installed"), None)
            }
            _ => {
                let has_synced = obstacles.get(&key).is_none_or(|(_, until)| until.is_some());
                let until = has_synced.then(|| Instant::now() + FAILURE_LASTS);
                (format!("cannot list and watch {resource}"), until)
            }
        };
        obstacles.insert(key, obstacle);
    }

    fn lock(&self) -> MutexGuard<'_, Obstacles> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
