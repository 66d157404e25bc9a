//! Plays one step.

use futures::{
    FutureExt,
    future::{LocalBoxFuture, select_all},
};

use super::{apply, edit, expect, settle::settle, stage::Stage};
use crate::{
    check::failure::Failure,
    history::Who,
    plan::{Action, Step},
};

pub(super) fn play<'a>(
    stage: &'a Stage<'_>,
    step: &'a Step,
) -> LocalBoxFuture<'a, Result<(), Failure>> {
    let played = async move {
        act(stage, step).await?;
        if step.settles {
            settle(stage).await?;
            if let Action::Expect { expectations, .. } = &step.action {
                expect::still(stage, expectations).await?;
            }
        }
        Ok(())
    };
    played.map(|result| result.map_err(|failure: Failure| failure.or_at(&step.place))).boxed_local()
}

async fn act(stage: &Stage<'_>, step: &Step) -> Result<(), Failure> {
    let (who, tolerance) = (Who::Step { line: step.place.line }, &step.tolerance);
    match &step.action {
        Action::Apply(manifests) => apply::all(stage, who, manifests, tolerance).await?,
        Action::Edit { object, edit } => edit::all(stage, who, object, edit, tolerance).await?,
        Action::Expect { expectations, within } => {
            expect::eventually(stage, expectations, *within).await?
        }
        Action::Wait(span) => stage.sleep(*span).await,
        Action::Stop(controller) => stage.gate.borrow_mut().stop(*controller),
        Action::Start(controller) => stage.gate.borrow_mut().start(stage.now(), *controller),
        Action::Sequence(steps) => {
            for step in steps {
                play(stage, step).await?;
            }
        }
        Action::Parallel(branches) => {
            let mut unfinished: Vec<_> =
                branches.iter().map(|branch| play(stage, branch)).collect();
            while !unfinished.is_empty() {
                let (result, _, rest) = select_all(unfinished).await;
                result?;
                unfinished = rest;
            }
        }
    }
    Ok(())
}
