//! A whole run, from an empty cluster to its end state.

use std::{collections::BTreeMap, time::Duration};

use finale_sys::isolation;
use futures::{FutureExt, future::select_all};

use super::{
    actor,
    steps::{self, Context, Recent, apply, expect, faults},
};
use crate::{
    check::survivors,
    error::Failure,
    history::{ActorState, Checkpoint, StepTiming, Who},
    plan::{Action, ExpectedErrors, Step},
};

/// A real server authorises from a cache, and nothing shows when that has the roles of `setup`.
const RBAC_LAG: Duration = Duration::from_millis(300);

/// How far the script has got. It outlives the script, which a failure can cut short.
#[derive(Default)]
pub(super) struct Progress {
    pub reached: usize,
    pub checkpoints: Vec<Checkpoint>,
    pub timings: Vec<StepTiming>,
    pub actors: BTreeMap<usize, ActorState>,
}

pub(super) async fn play(context: &Context<'_>, progress: &mut Progress) -> Result<(), Failure> {
    let Context { plan, engine, .. } = context;
    let Progress { reached, checkpoints, timings, actors } = progress;
    let indexes = plan.controllers.len()..plan.participants.len();
    actors.extend(indexes.map(|index| (index, ActorState::default())));
    set_up(context).await?;
    (0..plan.participants.len()).for_each(|participant| engine.start(participant));
    let actors = plan.actors.iter().zip(actors);
    let actors = actors
        .map(|(actor, (index, state))| actor::play(context, actor, *index, state).boxed_local());
    let steps = play_steps(context, reached, checkpoints, timings).boxed_local();
    // Actors are polled first, so that they have acted before anything asks whether all is quiet.
    // Only the steps can end without a failure.
    select_all(actors.chain([steps, faults::release_on_quiet(context).boxed_local()])).await.0
}

async fn set_up(context: &Context<'_>) -> Result<(), Failure> {
    let Context { plan, engine, client, .. } = context;
    apply::all(context, Who::Harness, &plan.crds, &ExpectedErrors::None).await?;
    for (reference, place) in &plan.ignore {
        let target = client.target(reference).await.map_err(|failure| failure.or_at(place))?;
        engine.history_mut().record_ignored(target);
    }
    expect::record_undecided(context).await?;
    for invariant in &plan.checks.invariants {
        for object in invariant.with.iter().map(|(_, object)| object).chain([&invariant.object]) {
            client.target(object).await.map_err(|failure| failure.or_at(&invariant.place))?;
        }
    }
    apply::all(context, Who::Setup, &plan.setup, &ExpectedErrors::None).await?;
    let has_accounts = engine.history().participants().iter().any(|it| it.account.is_some());
    if has_accounts && engine.has_real_control_plane() {
        engine.sleep(RBAC_LAG).await;
    }
    Ok(())
}

async fn play_steps(
    context: &Context<'_>,
    reached: &mut usize,
    checkpoints: &mut Vec<Checkpoint>,
    timings: &mut Vec<StepTiming>,
) -> Result<(), Failure> {
    let Context { plan, engine, settler, .. } = context;
    settler.settle().await?;
    let (mut begins_phase, mut is_settled) = (true, true);
    let mut recent = Recent::new(engine);
    for (position, step) in plan.steps.iter().enumerate() {
        play_added(context, position, is_release).await?;
        if begins_phase {
            settler.begin_phase(position);
        }
        play_added(context, position, |step| !is_release(step)).await?;
        if !step.is_about_faults() {
            if is_settled && context.variation.is_explored {
                checkpoints.push(checkpoint(context));
            }
            is_settled = step.settles;
        }
        *reached = position;
        timings.push(timed(context, step, recent.before(engine, step)).await?);
        if step.settles {
            recent = Recent::new(engine);
        }
        begins_phase = step.settles;
    }
    settler.settle().await?;
    play_added(context, plan.steps.len(), is_release).await?;
    expect::one_ending(context).await
}

async fn timed(context: &Context<'_>, step: &Step, since: usize) -> Result<StepTiming, Failure> {
    let engine = context.engine;
    let (began, first) = (isolation::stopwatch(), engine.history().changes().len());
    steps::top_level(context, step, since).await?;
    let mut took = isolation::stopwatch() - began;
    if !engine.is_virtual_time() && step.settles {
        took = took.saturating_sub(engine.quiet_for());
    }
    Ok(StepTiming { line: step.place.line, took, changes: first..engine.history().changes().len() })
}

fn is_release(step: &Step) -> bool {
    matches!(step.action, Action::Release(_))
}

/// Plays some of the steps that the variation adds before the step at `position`.
async fn play_added(
    context: &Context<'_>,
    position: usize,
    is_chosen: fn(&Step) -> bool,
) -> Result<(), Failure> {
    for (before, step) in &context.variation.added {
        if *before == position && is_chosen(step) {
            steps::top_level(context, step, 0).await?;
        }
    }
    Ok(())
}

fn checkpoint(context: &Context<'_>) -> Checkpoint {
    let gate = context.engine.gate();
    let open_holds = gate.faults().open_holds();
    let is_compared = open_holds > 0 || context.variation.added.is_empty();
    Checkpoint {
        state: if is_compared { survivors::digest(gate.history()) } else { 0 },
        open_holds,
    }
}
