//! A fault that exploration adds to a scenario, in the scenario's own language.

use super::trial::TrialError;
use crate::{
    plan::{Action, ExpectedErrors, Fault, Plan, Step},
    scenario::{
        fault::{Address, Effect, Side},
        step as written,
        template::Scope,
    },
};

#[derive(Clone, Debug, Hash)]
pub(super) struct Injection {
    /// The top-level step before which it is armed.
    pub phase: usize,
    pub effect: Effect,
    pub on: Address,
    pub side: Side,
    pub until: Option<Address>,
    pub code: Option<u16>,
    /// For a lag that outlasts its step, the top-level step before which it ends.
    pub release: Option<usize>,
}

impl Injection {
    pub fn new(phase: usize, effect: Effect, on: Address) -> Self {
        Self { phase, effect, on, side: Side::Before, until: None, code: None, release: None }
    }

    /// Its steps as written, each with the position of the step that it goes before.
    pub fn written(&self) -> Vec<(usize, written::Step)> {
        let kind = self.on.object.split(['/', '.']).next().unwrap_or_default().to_lowercase();
        let name = self.release.map(|before| format!("stale-{kind}-{before}"));
        let fault = written::Step {
            when: Some(self.side).filter(|side| *side == Side::After),
            until: self.until.clone(),
            code: self.code,
            name: name.clone(),
            ..written::Step::of_fault(self.effect, self.on.clone())
        };
        let release = written::Step { release: name, ..written::Step::default() };
        [(self.phase, fault)].into_iter().chain(self.release.map(|at| (at, release))).collect()
    }

    /// The same steps, ready to play.
    pub fn planned(&self, plan: &Plan) -> Result<Vec<(usize, Step)>, TrialError> {
        let planned = |(position, step): (usize, written::Step)| {
            let action = match step.fault() {
                Some(fault) => {
                    let fault =
                        Fault::read(fault, &step, &plan.participants, &mut Scope::default());
                    Action::Arm(Box::new(Fault {
                        is_added: true,
                        ..fault.map_err(|cause| TrialError::NotStarted(cause.to_string()))?
                    }))
                }
                None => Action::Release(step.release.clone().unwrap_or_default()),
            };
            let (place, settles) = (plan.steps[self.phase].place.clone(), step.release.is_some());
            Ok((position, Step { place, action, expected_errors: ExpectedErrors::None, settles }))
        };
        self.written().into_iter().map(planned).collect()
    }
}
