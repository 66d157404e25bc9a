//! Plays a plan against a backend.
//!
//! The [`Engine`] moves messages between the gate and the driver, and keeps the time. On top of it
//! the scenario's steps and actors are `async` code, which talks to the server through a [`Client`]
//! and waits for the cluster through a [`Settler`].

mod activity;
mod actor;
mod backoff;
mod client;
mod engine;
pub(crate) mod job;
mod readiness;
mod script;
mod settle;
mod steps;
mod supervisor;
#[cfg(test)]
mod tests;

use finale_sys::isolation;

use self::{
    client::Client, engine::Engine, script::Progress, settle::Settler, steps::Context,
    supervisor::Supervisor,
};
use crate::{
    backend::{Backend, Preexisting},
    driver::Driver,
    error::Failure,
    gate::Gate,
    history::{History, Participant, Run},
    plan::{Plan, Step},
};

/// What sets one run of a plan apart from another.
#[derive(Debug, Default)]
pub(crate) struct Variation {
    pub seed: u64,
    /// Faults and releases, each to be played before the top-level step at this position.
    pub added: Vec<(usize, Step)>,
    /// Events are best effort, so after an added error or crash a missing one is no failure.
    pub may_lose_events: bool,
    /// Keeps a timeline and checkpoints.
    pub is_explored: bool,
    pub traced: bool,
}

impl Variation {
    fn needs_timeline(&self, plan: &Plan) -> bool {
        self.is_explored || plan.faults().next().is_some()
    }
}

/// Call it inside [`Clock::enter`](crate::driver::Clock::enter). Fails only if the run could not
/// begin.
pub(crate) fn play(plan: &Plan, backend: &Backend, variation: &Variation) -> Result<Run, Failure> {
    if let (Backend::Real(_), Some((party, place))) = (backend, plan.fault_on_control_plane()) {
        let message = format!(
            "only the simulator can delay the {}; play this with --backend sim",
            plan.name_of(party)
        );
        return Err(Failure::input(message).or_at(place));
    }
    let (driver, preexisting) =
        Driver::start(backend, plan, variation.seed, variation.needs_timeline(plan))?;
    Ok(play_on(driver, preexisting, plan, variation))
}

fn play_on(driver: Driver, preexisting: Preexisting, plan: &Plan, variation: &Variation) -> Run {
    let history = History::new(participants(plan), variation.needs_timeline(plan));
    let engine = Engine::new(Gate::new(history, variation.traced), driver, Supervisor::new(plan));
    let client = Client::new(&engine, plan.catalog.clone());
    preexisting.kinds.into_iter().for_each(|kind| client.learn(kind));
    let settler = Settler::new(plan, variation.seed, &client);
    let context = Context::new(plan, variation, &client, &settler, preexisting.crds);
    let mut progress = Progress::default();
    let failure = engine.run(script::play(&context, &mut progress)).err();

    let Progress { reached, checkpoints, timings, actors } = progress;
    let (running, quiet_for) = (engine.supervisor().running().collect(), engine.quiet_for());
    let (catalog, is_virtual_time) = (client.into_catalog(), engine.is_virtual_time());
    let (gate, driver) = engine.finish();
    let (history, faults, trace) = gate.finish();
    Run {
        history,
        catalog,
        failure,
        reached,
        running,
        actors,
        open_holds: faults.open_holds(),
        faults: faults.into_records(),
        checkpoints,
        timings,
        is_virtual_time,
        quiet_for,
        teardown: driver.finish(),
        trace,
    }
}

fn participants(plan: &Plan) -> Vec<Participant> {
    let controllers =
        plan.controllers.iter().map(|named| (named.controller.finalizers.clone(), &named.account));
    let actors = plan
        .actors
        .iter()
        .map(|actor| (actor.finalizer.clone().map(|own| vec![own]), &actor.account));
    let all = controllers.chain(actors).zip(plan.participants.clone());
    all.map(|((finalizers, account), name)| Participant {
        name,
        finalizers,
        account: account.clone(),
    })
    .collect()
}

/// Builds the process-wide tables before any run does, so that every run finds them the same.
pub(crate) fn prepare_process() {
    isolation::prepare(finale_sim::EPOCH_SECONDS, || {
        crate::scenario::cel::prepare();
        finale_sim::prepare();
    });
}
