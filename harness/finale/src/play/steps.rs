//! Plays one step.

use futures::{
    FutureExt,
    future::{LocalBoxFuture, select_all},
};

use super::{apply, edit, expect, faults, settle::settle, stage::Stage};
use crate::{
    check::failure::Failure,
    history::Who,
    plan::{Action, Step},
};

pub(super) async fn top_level(stage: &Stage<'_>, step: &Step) -> Result<(), Failure> {
    play(stage, None, step).await?;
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

/// Plays a step of the scenario's own, or of `actor`.
pub(super) fn play<'a>(
    stage: &'a Stage<'_>,
    actor: Option<Who>,
    step: &'a Step,
) -> LocalBoxFuture<'a, Result<(), Failure>> {
    act(stage, actor, step)
        .map(|result| result.map_err(|failure| failure.or_at(&step.place)))
        .boxed_local()
}

async fn act(stage: &Stage<'_>, actor: Option<Who>, step: &Step) -> Result<(), Failure> {
    let (who, tolerance) = (actor.unwrap_or(Who::Step { line: step.place.line }), &step.tolerance);
    match &step.action {
        Action::Apply(manifests) => apply::all(stage, who, manifests, tolerance).await?,
        Action::Edit { object, edit } => edit::all(stage, who, object, edit, tolerance).await?,
        Action::Expect { expectations, within } => {
            expect::eventually(stage, expectations, *within, actor.is_none()).await?
        }
        Action::Wait(span) => stage.pause(who, *span).await,
        Action::Arm(fault) => faults::arm(stage, fault, &step.place).await?,
        Action::Release(name) => stage.gate.borrow_mut().release(stage.now(), name),
        Action::Stop(controller) => stage.gate.borrow_mut().stop(*controller),
        Action::Start(controller) => stage.gate.borrow_mut().start(stage.now(), *controller),
        Action::Sequence(steps) => {
            for step in steps {
                play(stage, actor, step).await?;
            }
        }
        Action::Parallel(branches) => {
            let mut unfinished: Vec<_> =
                branches.iter().map(|branch| play(stage, actor, branch)).collect();
            while !unfinished.is_empty() {
                let (result, _, rest) = select_all(unfinished).await;
                result?;
                unfinished = rest;
            }
        }
    }
    Ok(())
}
