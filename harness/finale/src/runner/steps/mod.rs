//! Plays one step.

pub(super) mod apply;
mod crd;
mod edit;
pub(super) mod expect;
pub(super) mod faults;
mod restore;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use futures::{
    FutureExt,
    future::{LocalBoxFuture, select_all},
};

use super::{Variation, client::Client, engine::Engine, settle::Settler};
use crate::{
    error::Failure,
    history::Who,
    plan::{Action, Plan, Step},
};

/// What a step needs in order to play.
pub(super) struct Context<'a> {
    pub plan: &'a Plan,
    pub variation: &'a Variation,
    pub engine: &'a Engine,
    pub client: &'a Client<'a>,
    pub settler: &'a Settler<'a>,
    /// The CRDs that the cluster had before the run, which `apply` leaves alone.
    preexisting_crds: BTreeSet<String>,
    /// For each exported object that has been applied, its uid here by its uid in the export.
    restored_uids: RefCell<BTreeMap<String, String>>,
}

impl<'a> Context<'a> {
    pub fn new(
        plan: &'a Plan,
        variation: &'a Variation,
        client: &'a Client<'a>,
        settler: &'a Settler<'a>,
        preexisting_crds: BTreeSet<String>,
    ) -> Self {
        let (engine, restored_uids) = (client.engine, RefCell::default());
        Self { plan, variation, engine, client, settler, preexisting_crds, restored_uids }
    }
}

/// Follows a sequence of steps, to tell each which changes the step before it may have caused.
pub(super) struct Recent(usize);

impl Recent {
    pub fn new(engine: &Engine) -> Self {
        Self(engine.history().changes().len())
    }

    /// How many changes there had been when the step before this one began.
    pub fn before(&mut self, engine: &Engine, step: &Step) -> usize {
        let now = engine.history().changes().len();
        if step.is_about_faults() { self.0 } else { std::mem::replace(&mut self.0, now) }
    }
}

pub(super) async fn top_level(
    context: &Context<'_>,
    step: &Step,
    since: usize,
) -> Result<(), Failure> {
    play(context, None, step, since).await?;
    if !step.settles {
        return Ok(());
    }
    context.settler.settle().await.map_err(|failure| failure.or_at(&step.place))?;
    for step in step.with_nested() {
        if let (Action::Expect { expectations, .. }, true) = (&step.action, step.settles) {
            expect::still(context, expectations)
                .await
                .map_err(|failure| failure.or_at(&step.place))?;
        }
    }
    Ok(())
}

/// Plays the scenario's own steps, or those of `actor`, with no settling between them.
pub(super) async fn sequence(
    context: &Context<'_>,
    actor: Option<Who>,
    steps: &[Step],
) -> Result<(), Failure> {
    let mut recent = Recent::new(context.engine);
    for step in steps {
        play(context, actor, step, recent.before(context.engine, step)).await?;
    }
    Ok(())
}

fn play<'a>(
    context: &'a Context<'_>,
    actor: Option<Who>,
    step: &'a Step,
    since: usize,
) -> LocalBoxFuture<'a, Result<(), Failure>> {
    act(context, actor, step, since)
        .map(|result| result.map_err(|failure| failure.or_at(&step.place)))
        .boxed_local()
}

async fn act(
    context: &Context<'_>,
    actor: Option<Who>,
    step: &Step,
    since: usize,
) -> Result<(), Failure> {
    let (who, expected_errors) =
        (actor.unwrap_or(Who::Step { line: step.place.line }), &step.expected_errors);
    match &step.action {
        Action::Apply(manifests) => apply::all(context, who, manifests, expected_errors).await?,
        Action::Edit { object, edit } => {
            edit::all(context.client, who, object, edit, expected_errors).await?
        }
        Action::Expect { expectations, within } => {
            if step.settles || !expect::has_passed(context, expectations, since).await? {
                expect::eventually(context, expectations, *within, actor.is_none()).await?;
            }
        }
        Action::Wait(duration) => context.settler.pause(who, *duration).await,
        Action::Arm(fault) => faults::arm(context.client, fault, &step.place).await?,
        Action::Release(name) => context.engine.with_gate(|gate, _| gate.release(name)),
        Action::Stop(participant) => context.engine.stop(*participant),
        Action::Start(participant) => context.engine.start(*participant),
        Action::Resync(actor) => context.engine.resync(*actor),
        Action::Attempt(errors, steps) => match sequence(context, actor, &steps[..1]).await {
            Err(failure) if failure.status.as_ref().is_some_and(|it| errors.include(it)) => {
                sequence(context, actor, &steps[1..]).await?
            }
            outcome => outcome?,
        },
        Action::Sequence(steps) => sequence(context, actor, steps).await?,
        Action::Parallel(branches) => {
            let mut unfinished: Vec<_> =
                branches.iter().map(|branch| play(context, actor, branch, since)).collect();
            while !unfinished.is_empty() {
                let (result, _, rest) = select_all(unfinished).await;
                result?;
                unfinished = rest;
            }
        }
    }
    Ok(())
}
