//! Plays a plan with added faults.

use finale_sys::isolation::{self, ProcessError};
use serde::{Deserialize, Serialize};

use super::injection::Injection;
use crate::{
    backend::Backend,
    check::judge::Judgement,
    driver::Clock,
    history::Run,
    plan::Plan,
    runner::{self, Variation},
    scenario::fault::Effect,
};

#[derive(Clone, Debug, Default, Hash)]
pub(super) struct Trial {
    /// Decides the timing, as in `finale run --seed`.
    pub seed: u64,
    pub injections: Vec<Injection>,
}

/// Why a trial has no judgement. It crosses from the trial's process, so it holds only text.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub(crate) enum TrialError {
    #[error("{0}")]
    NotStarted(String),
    /// The run ended its process, for example by aborting. That is a failure of the controller.
    #[error("{0}")]
    Lost(String),
}

impl From<ProcessError> for TrialError {
    fn from(error: ProcessError) -> Self {
        match error {
            ProcessError::Fork(cause) => Self::NotStarted(cause.to_string()),
            ended => Self::Lost(ended.to_string()),
        }
    }
}

impl Trial {
    pub fn plain(seed: u64) -> Self {
        Self { seed, injections: Vec::new() }
    }

    pub fn has(&self, effects: &[Effect]) -> bool {
        self.injections.iter().any(|injection| effects.contains(&injection.effect))
    }

    /// The positions of the injections that matched something in `run`.
    pub fn matched(&self, run: &Run) -> Vec<usize> {
        let mut in_arming_order = Vec::from_iter(0..self.injections.len());
        in_arming_order.sort_by_key(|at| self.injections[*at].phase);
        let added = run.faults.iter().filter(|record| record.fault.is_added);
        let matched = in_arming_order.into_iter().zip(added).filter(|(_, record)| record.hits > 0);
        matched.map(|(at, _)| at).collect()
    }

    /// Call it in a process of its own.
    pub fn play<T: Send>(
        &self,
        plan: &Plan,
        read: impl FnOnce(&Judgement<'_>) -> T + Send,
    ) -> Result<T, TrialError> {
        let added = self.injections.iter().map(|each| each.planned(plan));
        let added: Vec<_> = added.collect::<Result<_, _>>()?;
        let variation = Variation {
            seed: self.seed,
            added: added.into_iter().flatten().collect(),
            may_lose_events: self.has(&[Effect::Fail, Effect::Crash]),
            is_explored: true,
            traced: false,
        };
        Clock::choose(&Backend::Sim, plan).enter(self.seed, || {
            let run = runner::play(plan, &Backend::Sim, &variation)
                .map_err(|failure| TrialError::NotStarted(failure.summary.clone()))?;
            let result = read(&Judgement::of(plan, &run));
            isolation::discard(run);
            Ok(result)
        })
    }
}
