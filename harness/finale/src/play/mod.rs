//! Plays a plan against a backend.

mod apply;
mod crd;
mod discover;
mod edit;
mod evidence;
mod expect;
mod owed;
mod settle;
mod stage;
mod steps;

use std::{collections::BTreeSet, time::Duration};

use self::stage::Stage;
use crate::{
    backend::Real,
    check::failure::Failure,
    driver::{Driver, RealTime, VirtualTime},
    gate::Trace,
    history::{History, Who},
    plan::{Kinds, Plan, Tolerance},
};

#[derive(Clone, Debug)]
pub(crate) enum Backend {
    Sim,
    Real(Real),
}

impl Backend {
    pub fn kinds(&self) -> Kinds {
        if matches!(self, Self::Real(Real::Cluster { .. })) {
            Kinds::Discovered
        } else {
            Kinds::Declared
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Run {
    pub history: History,
    pub failure: Option<Failure>,
    /// How long nothing had changed when the run ended.
    pub quiet_for: Duration,
    /// What could not be cleaned up.
    pub leftovers: Vec<String>,
    /// Empty unless asked for.
    pub trace: String,
}

pub(crate) fn play(plan: &Plan, backend: &Backend, seed: u64, traced: bool) -> Run {
    let (driver, existing_crds): (Box<dyn Driver>, _) = match backend {
        Backend::Sim => (Box::new(VirtualTime::new(seed, plan.entries())), BTreeSet::new()),
        Backend::Real(real) => match RealTime::start(real, plan) {
            Ok((driver, existing_crds)) => (Box::new(driver), existing_crds),
            Err(failure) => return Run { failure: Some(failure), ..Run::default() },
        },
    };
    let stage = Stage::new(plan, driver, existing_crds);
    stage.gate.borrow_mut().trace = traced.then(Trace::default);
    let failure = stage.run(script(&stage)).err();
    let (gate, mut driver) = (stage.gate.into_inner(), stage.driver.into_inner());
    let quiet_for = driver.now() - gate.activity.last;
    Run {
        history: gate.history,
        failure,
        quiet_for,
        leftovers: driver.finish(),
        trace: gate.trace.unwrap_or_default().0,
    }
}

async fn script(stage: &Stage<'_>) -> Result<(), Failure> {
    let plan = stage.plan;
    if plan.kinds == Kinds::Discovered {
        discover::learn_kinds(stage).await?;
    }
    apply::all(stage, Who::Harness, &plan.crds, &Tolerance::None).await?;
    for (reference, place) in &plan.ignore {
        let target = stage.target(reference).await.map_err(|failure| failure.or_at(place))?;
        stage.gate.borrow_mut().history.ignored.push(target);
    }
    apply::all(stage, Who::Setup, &plan.setup, &Tolerance::None).await?;
    for controller in 0..plan.controllers.len() {
        stage.gate.borrow_mut().start(stage.now(), controller);
    }
    settle::settle(stage).await?;
    for step in &plan.steps {
        steps::top_level(stage, step).await?;
    }
    settle::settle(stage).await
}
