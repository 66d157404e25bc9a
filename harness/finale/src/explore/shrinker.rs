//! Plays drafts, to learn which of them still fail in the same way.

use std::{
    cell::Cell,
    collections::BTreeMap,
    ops::{ControlFlow, Range},
    path::PathBuf,
    time::{Duration, Instant},
};

use finale_sys::isolation;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    draft::Draft,
    reduce,
    signature::Signature,
    trial::{Trial, TrialError},
};
use crate::{
    check::judge::{Judgement, RunSummary},
    input::{InputError, Source},
    plan::{KindSource, Plan, registry::Registry},
};

/// A failure is stable once it shows with each of these seeds. A real server's timing is like none
/// of them exactly, so the more there are, the surer it is to show there too.
const TIMINGS: Range<u64> = 0..100;
/// A run with a program takes seconds, and has its own timing whatever the seed.
const PROGRAM_TIMINGS: Range<u64> = 0..2;
const PROGRAM_TIME_LIMIT: Duration = Duration::from_secs(180);
/// How many messages the runs for one failure may add up to. A small scenario has a hundred.
const MAX_MESSAGES: usize = 5_000_000;
const MIN_MESSAGES: usize = 100;

pub(super) struct Shrinker<'a> {
    pub registry: &'a Registry,
    /// Where a draft counts as being.
    pub path: PathBuf,
    pub jobs: usize,
    pub signature: Signature,
    /// A draft must pass undisturbed with one of these seeds, or it fails for a reason of its own.
    /// There is none if no run is known to pass.
    pub passing_seeds: Vec<u64>,
    pub spent: Cell<usize>,
    /// When shrinking began, if the runs are in real time.
    pub began: Option<Instant>,
}

/// A draft that is valid, and passes undisturbed.
pub(super) struct Sample {
    pub plan: Plan,
    baseline: Option<RunSummary>,
}

impl Shrinker<'_> {
    pub fn is_exhausted(&self) -> bool {
        self.spent.get() > MAX_MESSAGES
            || self.began.is_some_and(|began| began.elapsed() > PROGRAM_TIME_LIMIT)
    }

    pub fn timings(&self) -> Range<u64> {
        if self.began.is_some() { PROGRAM_TIMINGS } else { TIMINGS }
    }

    pub fn load(&self, draft: &Draft) -> Result<Plan, InputError> {
        Plan::load(&Source::new(&self.path, &draft.text()?), self.registry, KindSource::Declared)
    }

    /// Plays `plan` with each seed and reads each run, until a reading is `enough`.
    pub fn play<T: Send + Serialize + DeserializeOwned>(
        &self,
        plan: &Plan,
        seeds: &[u64],
        read: impl Fn(&Judgement<'_>) -> T + Sync,
        enough: impl Fn(&Result<T, TrialError>) -> bool,
    ) -> Vec<(u64, Result<T, TrialError>)> {
        let size = |judgement: &Judgement<'_>| judgement.run.history.messages().len();
        let work = |index: usize| {
            Trial::plain(seeds[index]).play(plan, |judgement| (read(judgement), size(judgement)))
        };
        let mut readings = BTreeMap::new();
        isolation::in_processes(seeds.len(), self.jobs, work, |index, reading| {
            let (reading, size) = match reading.unwrap_or_else(|error| Err(error.into())) {
                Ok((reading, size)) => (Ok(reading), size),
                Err(how) => (Err(how), 0),
            };
            let is_enough = enough(&reading);
            readings.insert(index, (reading, size));
            if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        // What other jobs played beyond the first that was enough must not change the result.
        let mut kept = Vec::new();
        for (index, (reading, size)) in readings {
            self.spent.set(self.spent.get() + size.max(MIN_MESSAGES));
            let is_enough = enough(&reading);
            kept.push((seeds[index], reading));
            if is_enough {
                break;
            }
        }
        kept
    }

    /// The draft's first undisturbed run that passes.
    pub fn baseline(&self, draft: &Draft) -> Option<RunSummary> {
        let passing =
            |judgement: &Judgement<'_>| judgement.failures.is_empty().then(|| judgement.summary());
        let plan = self.load(&draft.undisturbed()).ok()?;
        self.play(&plan, &self.passing_seeds, passing, |it| matches!(it, Ok(Some(_))))
            .pop()?
            .1
            .ok()?
    }

    pub fn sample(&self, draft: &Draft) -> Option<Sample> {
        let plan = self.load(draft).ok()?;
        if self.passing_seeds.is_empty() {
            return Some(Sample { plan, baseline: None });
        }
        Some(Sample { plan, baseline: Some(self.baseline(draft)?) })
    }

    /// The seeds with which a sample does not fail in the same way.
    pub fn misses(&self, sample: &Sample, seeds: &[u64], stops_at_first: bool) -> Vec<u64> {
        let (signature, baseline) = (&self.signature, sample.baseline.as_ref());
        let shows = |judgement: &Judgement<'_>| {
            signature.is_shown_by(judgement)
                && baseline.is_none_or(|usual| !judgement.is_unsettled(usual))
        };
        let is_miss = |reading: &Result<bool, TrialError>| match reading {
            Ok(shows) => !shows,
            Err(how) => Signature::of_lost_run(how.to_string()) != *signature,
        };
        let readings = self.play(&sample.plan, seeds, shows, |it| stops_at_first && is_miss(it));
        readings.into_iter().filter(|(_, it)| is_miss(it)).map(|(seed, _)| seed).collect()
    }

    pub fn fails(&self, draft: &Draft, seeds: &[u64]) -> bool {
        // Most drafts do not, and finding a run that passes can take many.
        let Ok(plan) = self.load(draft) else { return false };
        let mut sample = Sample { plan, baseline: None };
        if !self.misses(&sample, &seeds[..1], true).is_empty() {
            return false;
        }
        if !self.passing_seeds.is_empty() {
            let Some(baseline) = self.baseline(draft) else { return false };
            sample.baseline = Some(baseline);
        }
        self.misses(&sample, seeds, true).is_empty()
    }

    /// Cuts whatever can go while the draft still fails with each of `seeds`.
    pub fn reduce(&self, mut draft: Draft, seeds: &[u64]) -> Draft {
        let may_change_writes = !self.passing_seeds.is_empty();
        loop {
            let (mut cuts, mut next) = (reduce::cuts(&draft, may_change_writes), 0);
            let mut has_shrunk = false;
            while let Some(cut) = cuts.get(next).filter(|_| !self.is_exhausted()) {
                match reduce::apply(&draft, cut).filter(|smaller| self.fails(smaller, seeds)) {
                    Some(smaller) => {
                        (draft, has_shrunk) = (smaller, true);
                        cuts = reduce::cuts(&draft, may_change_writes);
                    }
                    None => next += 1,
                }
            }
            if !has_shrunk {
                return draft;
            }
        }
    }
}
