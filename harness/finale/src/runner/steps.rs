//! Plays one step.

use futures::{
    FutureExt,
    future::{LocalBoxFuture, select_all},
};

use super::{apply, edit, expect, faults, settle::settle, stage::Stage};
use crate::{
    error::Failure,
    history::Who,
    plan::{Action, Step},
};

/// Follows a sequence of steps, to tell each how far back its predecessor's effects go.
pub(super) struct Recent(usize);

impl Recent {
    pub fn new(stage: &Stage<'_>) -> Self {
        Self(stage.history().changes.len())
    }

    /// How many changes there had been when the step before this one began.
    pub fn before(&mut self, stage: &Stage<'_>, step: &Step) -> usize {
        let now = stage.history().changes.len();
        if step.is_about_faults() { self.0 } else { std::mem::replace(&mut self.0, now) }
    }
}

pub(super) async fn top_level(stage: &Stage<'_>, step: &Step, since: usize) -> Result<(), Failure> {
    play(stage, None, step, since).await?;
    if !step.settles {
        return Ok(());
    }
    settle(stage).await.map_err(|failure| failure.or_at(&step.place))?;
    for step in step.with_nested() {
        if let (Action::Expect { expectations, .. }, true) = (&step.action, step.settles) {
            expect::still(stage, expectations)
                .await
                .map_err(|failure| failure.or_at(&step.place))?;
        }
    }
    Ok(())
}

/// Plays the scenario's own steps, or those of `actor`, with no settling between them.
pub(super) async fn sequence(
    stage: &Stage<'_>,
    actor: Option<Who>,
    steps: &[Step],
) -> Result<(), Failure> {
    let mut recent = Recent::new(stage);
    for step in steps {
        play(stage, actor, step, recent.before(stage, step)).await?;
    }
    Ok(())
}

fn play<'a>(
    stage: &'a Stage<'_>,
    actor: Option<Who>,
    step: &'a Step,
    since: usize,
) -> LocalBoxFuture<'a, Result<(), Failure>> {
    act(stage, actor, step, since)
        .map(|result| result.map_err(|failure| failure.or_at(&step.place)))
        .boxed_local()
}

async fn act(
    stage: &Stage<'_>,
    actor: Option<Who>,
    step: &Step,
    since: usize,
) -> Result<(), Failure> {
    let (who, expected_errors) =
        (actor.unwrap_or(Who::Step { line: step.place.line }), &step.expected_errors);
    match &step.action {
        Action::Apply(manifests) => apply::all(stage, who, manifests, expected_errors).await?,
        Action::Edit { object, edit } => {
            edit::all(stage, who, object, edit, expected_errors).await?
        }
        Action::Expect { expectations, within } => {
            if step.settles || !expect::has_passed(stage, expectations, since).await? {
                expect::eventually(stage, expectations, *within, actor.is_none()).await?;
            }
        }
        Action::Wait(span) => stage.pause(who, *span).await,
        Action::Arm(fault) => faults::arm(stage, fault, &step.place).await?,
        Action::Release(name) => stage.gate.borrow_mut().release(stage.now(), name),
        Action::Stop(controller) => stage.gate.borrow_mut().stop(*controller),
        Action::Start(controller) => stage.gate.borrow_mut().start(stage.now(), *controller),
        Action::Resync(index) => {
            let mut gate = stage.gate.borrow_mut();
            gate.history.participants[*index].resyncs += 1;
            gate.stir(stage.now());
        }
        Action::Attempt(ways, steps) => match sequence(stage, actor, &steps[..1]).await {
            Err(failure) if failure.status.as_ref().is_some_and(|it| ways.include(it)) => {
                sequence(stage, actor, &steps[1..]).await?
            }
            outcome => outcome?,
        },
        Action::Sequence(steps) => sequence(stage, actor, steps).await?,
        Action::Parallel(branches) => {
            let mut unfinished: Vec<_> =
                branches.iter().map(|branch| play(stage, actor, branch, since)).collect();
            while !unfinished.is_empty() {
                let (result, _, rest) = select_all(unfinished).await;
                result?;
                unfinished = rest;
            }
        }
    }
    Ok(())
}
