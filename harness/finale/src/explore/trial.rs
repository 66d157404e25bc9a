//! Plays a plan with added faults, and says how that went.

use finale_sys::isolation;
use serde::{Deserialize, Serialize};

use super::injection::Injection;
use crate::{
    backend::Backend,
    check::{
        snapshot::Names,
        survivors::{self, Survivors},
    },
    error::{Check, Culprit, ErrorKind, Failure},
    history::{Checkpoint, Run},
    plan::Plan,
    report::{self, RunReport, Secrets},
    runner::{self, Variation, job},
    scenario::fault::Effect,
};

#[derive(Clone, Debug, Default, Hash)]
pub(super) struct Trial {
    /// Decides the timing, as in `finale run --seed`.
    pub seed: u64,
    pub injections: Vec<Injection>,
}

/// What makes two failures the same failure.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Signature {
    pub check: String,
    pub culprit: String,
    pub symptom: String,
}

impl Signature {
    /// For a run whose process ended.
    pub fn of_lost_run(how: String) -> Self {
        Self { check: Check::KeepsRunning.name().into(), culprit: "the run".into(), symptom: how }
    }

    fn of(failure: &Failure, culprit: Option<&Culprit>, run: &Run, secrets: &Secrets) -> Self {
        let record = culprit.and_then(|culprit| run.history.record(culprit.key.as_ref()?));
        let label = record.map(|record| Names::new(&run.history).label(&record.last));
        Self {
            check: failure.check.name().to_owned(),
            culprit: label.or(culprit.map(|culprit| culprit.label.clone())).unwrap_or_default(),
            symptom: culprit.map(|culprit| secrets.mask(&culprit.symptom)).unwrap_or_default(),
        }
    }
}

/// A run, and the failures of it that no known bug accounts for.
pub(super) struct Played {
    pub run: Run,
    pub failures: Vec<Failure>,
    pub shows_known_bug: bool,
    /// Whether it reached its end state.
    pub is_complete: bool,
    pub warnings: Vec<String>,
}

/// What a passing, undisturbed run sets as right.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Reference {
    checkpoints: Vec<Checkpoint>,
    open_holds: usize,
    pub shows_known_bug: bool,
    pub survivors: Option<Survivors>,
}

impl Trial {
    pub fn plain(seed: u64) -> Self {
        Self { seed, injections: Vec::new() }
    }

    pub fn has(&self, effects: &[Effect]) -> bool {
        self.injections.iter().any(|injection| effects.contains(&injection.effect))
    }

    /// The positions of the injections that struck something in `run`.
    pub fn struck(&self, run: &Run) -> Vec<usize> {
        let mut in_arming_order = Vec::from_iter(0..self.injections.len());
        in_arming_order.sort_by_key(|at| self.injections[*at].phase);
        let added = run.faults.iter().filter(|armed| armed.fault.is_added);
        let struck = in_arming_order.into_iter().zip(added).filter(|(_, armed)| armed.struck > 0);
        struck.map(|(at, _)| at).collect()
    }

    /// Call it in a process of its own.
    pub fn play<T: Send>(
        &self,
        plan: &Plan,
        read: impl FnOnce(&Played) -> T + Send,
    ) -> Result<T, String> {
        let added = self.injections.iter().map(|each| each.planned(plan));
        let variation = Variation {
            seed: self.seed,
            added: added.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect(),
            may_lose_events: self.has(&[Effect::Fail, Effect::Crash]),
            is_explored: true,
            traced: false,
        };
        runner::isolated(plan, &Backend::Sim, self.seed, || {
            let mut run = runner::play(plan, &Backend::Sim, &variation)
                .map_err(|failure| failure.summary.clone())?;
            let is_complete = run.failure.is_none()
                || (plan.ends_in_known_bug() && run.reached + 1 == plan.steps.len());
            let warnings =
                if self.injections.is_empty() { report::warnings(plan, &run) } else { vec![] };
            let mut failures = job::failures(plan, &mut run);
            let (known, all) = (job::signatures(plan, &run), failures.len());
            failures.retain(|failure| !known.cover(failure));
            let played = Played {
                shows_known_bug: failures.len() < all,
                run,
                failures,
                is_complete,
                warnings,
            };
            let result = read(&played);
            isolation::discard(played);
            Ok(result)
        })
    }
}

impl Played {
    pub fn reference(&self) -> Reference {
        Reference {
            checkpoints: self.run.checkpoints.clone(),
            open_holds: self.run.open_holds,
            shows_known_bug: self.shows_known_bug,
            survivors: self.survivors(),
        }
    }

    pub fn survivors(&self) -> Option<Survivors> {
        self.is_complete.then(|| survivors::of(&self.run.history, &self.run.catalog))
    }

    /// A failure that is no check's, such as a request that the simulator does not model.
    pub fn trouble(&self) -> Option<&Failure> {
        self.failures.iter().find(|failure| failure.error_kind != ErrorKind::Check)
    }

    /// Whether a lag outlasted a step that it had kept from having its usual effect.
    ///
    /// The next step then played on a cluster that had not settled, against the scenario's word, so
    /// nothing that follows is the controller's fault.
    pub fn is_unfair(&self, reference: &Reference) -> bool {
        let mut pairs = self.run.checkpoints.iter().zip(&reference.checkpoints);
        self.run.open_holds > reference.open_holds
            || pairs.any(|(this, usual)| {
                this.open_holds > usual.open_holds && this.state != usual.state
            })
    }

    pub fn first_signature(&self, plan: &Plan) -> Option<Signature> {
        let failure = self.failures.first()?;
        let culprit = job::signatures(plan, &self.run).stranger(failure);
        Some(Signature::of(failure, culprit, &self.run, &Secrets::of(plan, &self.run.history)))
    }

    pub fn report(&self, plan: &Plan) -> RunReport {
        RunReport::of_failures(plan, &self.run, &Vec::from_iter(&self.failures))
    }

    pub fn shows(&self, plan: &Plan, signature: &Signature) -> bool {
        let mut alike = self.failures.iter().filter(|each| each.check.name() == signature.check);
        self.trouble().is_none()
            && alike.any(|failure| {
                let secrets = Secrets::of(plan, &self.run.history);
                let culprits = failure
                    .culprits
                    .iter()
                    .filter(|it| secrets.mask(&it.symptom) == signature.symptom);
                let mut culprits =
                    culprits.map(Some).chain(failure.culprits.is_empty().then_some(None));
                culprits.any(|culprit| {
                    Signature::of(failure, culprit, &self.run, &secrets) == *signature
                })
            })
    }
}
