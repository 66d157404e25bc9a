//! A fault that exploration adds to a scenario, in the scenario's own language.

use serde::Deserialize;
use serde_json::{Map, Value, json};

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
    pub fn written(&self) -> Vec<(usize, Value)> {
        let kind = self.on.object.split(['/', '.']).next().unwrap_or_default().to_lowercase();
        let name = self.release.map(|before| format!("stale-{kind}-{before}"));
        let keys = [
            (self.effect.key(), json!(self.on)),
            ("when", json!(Some(self.side).filter(|side| *side == Side::After))),
            ("until", json!(self.until)),
            ("code", json!(self.code)),
            ("name", json!(name)),
        ];
        let keys = keys.into_iter().filter(|(_, value)| !value.is_null());
        let fault = Map::from_iter(keys.map(|(key, value)| (key.to_owned(), value)));
        let release = self.release.map(|before| (before, json!({"release": name})));
        [(self.phase, fault.into())].into_iter().chain(release).collect()
    }

    /// The same steps, ready to play. Reading them back proves that they can be saved.
    pub fn planned(&self, plan: &Plan) -> Result<Vec<(usize, Step)>, String> {
        let planned = |(position, step): (usize, Value)| {
            let step = written::Step::deserialize(step).map_err(|cause| cause.to_string())?;
            let action = match step.fault() {
                Some(fault) => {
                    let fault =
                        Fault::read(fault, &step, &plan.participants, &mut Scope::default());
                    Action::Arm(Box::new(Fault {
                        is_added: true,
                        ..fault.map_err(|cause| cause.to_string())?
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
