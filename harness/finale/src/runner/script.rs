//! A whole run, from an empty cluster to its end state.

use std::time::Duration;

use finale_sys::isolation;
use futures::{FutureExt, future::select_all};

use super::{
    actor, apply, discover, expect, faults, settle,
    stage::Stage,
    steps::{self, Recent},
};
use crate::{
    check::survivors,
    error::Failure,
    history::{Checkpoint, StepTiming, Who},
    plan::{Action, ExpectedErrors, KindSource, Step},
};

/// A real server authorises from a cache, and nothing shows when that has the roles of `setup`.
const RBAC_LAG: Duration = Duration::from_millis(300);

pub(super) async fn play(stage: &Stage<'_>) -> Result<(), Failure> {
    let plan = stage.plan;
    prepare(stage).await?;
    for participant in 0..plan.participants.len() {
        stage.gate.borrow_mut().start(stage.now(), participant);
    }
    // Each is polled before those that ask whether it is at rest. Only the steps end without a failure.
    let actors = plan.actors.iter().zip(plan.controllers.len()..);
    let actors = actors.map(|(actor, index)| actor::play(stage, actor, index).boxed_local());
    let others = [all_steps(stage).boxed_local(), faults::release_at_rest(stage).boxed_local()];
    let parts = actors.chain(others);
    select_all(parts).await.0
}

async fn prepare(stage: &Stage<'_>) -> Result<(), Failure> {
    let plan = stage.plan;
    if plan.kinds == KindSource::Discovered {
        discover::learn_kinds(stage).await?;
    }
    apply::all(stage, Who::Harness, &plan.crds, &ExpectedErrors::None).await?;
    for (reference, place) in &plan.ignore {
        let target = stage.target(reference).await.map_err(|failure| failure.or_at(place))?;
        stage.gate.borrow_mut().history.ignored.push(target);
    }
    expect::set_endings_apart(stage).await?;
    for invariant in &plan.checks.invariants {
        for object in invariant.with.iter().map(|(_, object)| object).chain([&invariant.object]) {
            stage.target(object).await.map_err(|failure| failure.or_at(&invariant.place))?;
        }
    }
    apply::all(stage, Who::Setup, &plan.setup, &ExpectedErrors::None).await?;
    let has_accounts = stage.history().participants.iter().any(|it| it.account.is_some());
    if has_accounts && !stage.is_virtual {
        stage.sleep(RBAC_LAG).await;
    }
    Ok(())
}

async fn all_steps(stage: &Stage<'_>) -> Result<(), Failure> {
    settle::settle(stage).await?;
    let (mut begins_phase, mut is_at_rest) = (true, true);
    let mut recent = Recent::new(stage);
    for (position, step) in stage.plan.steps.iter().enumerate() {
        added(stage, position, true).await?;
        if begins_phase {
            stage.gate.borrow_mut().phase = Some(position);
            stage.phase_began.set(stage.now());
        }
        added(stage, position, false).await?;
        if !step.is_about_faults() {
            if is_at_rest && stage.variation.is_explored {
                checkpoint(stage);
            }
            is_at_rest = step.settles;
        }
        stage.reached.set(position);
        timed(stage, step, recent.before(stage, step)).await?;
        if step.settles {
            recent = Recent::new(stage);
        }
        begins_phase = step.settles;
    }
    settle::settle(stage).await?;
    added(stage, stage.plan.steps.len(), true).await?;
    expect::one_ending(stage).await
}

async fn timed(stage: &Stage<'_>, step: &Step, since: usize) -> Result<(), Failure> {
    let (began, first) = (isolation::stopwatch(), stage.history().changes.len());
    steps::top_level(stage, step, since).await?;
    let mut took = isolation::stopwatch() - began;
    if !stage.is_virtual && step.settles {
        took = took.saturating_sub(stage.now().saturating_sub(stage.gate.borrow().activity.last));
    }
    let changes = first..stage.history().changes.len();
    stage.timings.borrow_mut().push(StepTiming { line: step.place.line, took, changes });
    Ok(())
}

/// Plays the releases, or the faults, that the variation adds before a step.
async fn added(stage: &Stage<'_>, position: usize, releases: bool) -> Result<(), Failure> {
    for (_, step) in stage.variation.added.iter().filter(|(before, _)| *before == position) {
        if matches!(step.action, Action::Release(_)) == releases {
            steps::top_level(stage, step, 0).await?;
        }
    }
    Ok(())
}

fn checkpoint(stage: &Stage<'_>) {
    let gate = stage.gate.borrow();
    let is_compared = gate.faults.open_holds() > 0 || stage.variation.added.is_empty();
    let state = if is_compared { survivors::digest(&gate.history) } else { 0 };
    stage.checkpoints.borrow_mut().push(Checkpoint { state, open_holds: gate.faults.open_holds() });
}
