//! The `expect` step: waits for its expectations, and checks that they last.

use std::time::Duration;

use super::Context;
use crate::{
    api::route::Resource,
    check::expectation::mismatches,
    error::{Check, Failure, Mismatch},
    history::{ObjectRecord, Presence},
    plan::Expectation,
    scenario::reference::Target,
};

pub(super) async fn eventually(
    context: &Context<'_>,
    expectations: &[Expectation],
    within: Duration,
    allows_for_faults: bool,
) -> Result<(), Failure> {
    let began = context.engine.now();
    let targets = targets(context, expectations).await?;
    loop {
        let unmet = unmet(context, expectations, &targets);
        if unmet.is_empty() {
            note_unscaled(context, expectations, &targets);
            return Ok(());
        }
        let start =
            if allows_for_faults { began.max(context.settler.recovered_at()) } else { began };
        let deadline = start + within;
        if context.engine.now() >= deadline {
            let summary = match within {
                Duration::ZERO => "this is not true".to_owned(),
                _ => {
                    format!("this did not come true within {}", humantime::format_duration(within))
                }
            };
            return Err(Failure::of(Check::Expect, summary).with(unmet));
        }
        // An object joins a set when it changes, or when a reply shows it to be the run's.
        let news =
            || context.engine.history().changes().len() + context.engine.history().touched().len();
        let seen = news();
        // Judging a large set after each of its changes would take quadratic time.
        if targets.iter().any(|target| target.single().is_none()) {
            let pause = Duration::from_micros(context.engine.history().touched().len() as u64 * 20);
            context.engine.sleep(pause.min(deadline - context.engine.now().min(deadline))).await;
        }
        let was_backing_off = context.settler.may_be_backing_off();
        let is_stuck = || was_backing_off && !context.settler.may_be_backing_off();
        let changed = || (news() > seen || is_stuck()).then_some(());
        context.engine.within(deadline.saturating_sub(context.engine.now()), changed).await;
    }
}

/// With `--scale`, a `count` that is met unscaled may be right, or may hide lost objects.
fn note_unscaled(context: &Context<'_>, expectations: &[Expectation], targets: &[Target]) {
    for (each, target) in expectations.iter().zip(targets).filter(|(each, _)| each.scale > 1) {
        let existing = context.engine.history().existing_members(target).count();
        if existing > 0 && each.count == Some(existing) {
            let note = format!(
                "the `count` at {} was met without being multiplied by --scale",
                each.place
            );
            context.engine.history_mut().record_note(note);
        }
    }
}

/// Whether the one expected object was in the expected state at any of the changes from `since` on.
///
/// A state can be over before the reply to the step that caused it arrives.
pub(super) async fn has_passed(
    context: &Context<'_>,
    expectations: &[Expectation],
    since: usize,
) -> Result<bool, Failure> {
    let targets = targets(context, expectations).await?;
    let ([expectation], [target]) = (expectations, &targets[..]) else { return Ok(false) };
    let history = context.engine.history();
    let mut changes =
        history.changes()[since..].iter().filter(|it| target.single() == Some(&it.object.key));
    Ok(changes.any(|change| {
        let presence = if change.removed { Presence::Gone } else { Presence::Exists };
        let record = ObjectRecord { last: change.object.clone(), presence, recreated: false };
        mismatches(expectation, target, vec![&record], &history).is_empty()
    }))
}

/// Fails unless the expectations are still met, now that the cluster has settled.
pub(super) async fn still(
    context: &Context<'_>,
    expectations: &[Expectation],
) -> Result<(), Failure> {
    let unmet = unmet(context, expectations, &targets(context, expectations).await?);
    if unmet.is_empty() {
        return Ok(());
    }
    Err(Failure::of(Check::Expect, "this came true, but no longer was once the cluster had settled; to wait for a passing state, add `settle: false`").with(unmet))
}

/// Leaves the objects that the scenario's endings name out of the end state.
pub(in crate::runner) async fn record_undecided(context: &Context<'_>) -> Result<(), Failure> {
    for ending in &context.plan.checks.endings {
        let targets = targets(context, ending).await?;
        context.engine.history_mut().record_undecided(targets);
    }
    Ok(())
}

/// Fails unless one of the scenario's endings holds, and then shows the nearest.
pub(in crate::runner) async fn one_ending(context: &Context<'_>) -> Result<(), Failure> {
    let mut gaps = Vec::new();
    for ending in &context.plan.checks.endings {
        gaps.push(unmet(context, ending, &targets(context, ending).await?));
    }
    let nearest = gaps.into_iter().min_by_key(Vec::len).unwrap_or_default();
    let Some(place) = nearest.first().map(|mismatch| mismatch.place.clone()) else { return Ok(()) };
    let summary = "the run came to none of the scenario's endings; this is the nearest";
    Err(Failure::of(Check::Endings, summary).or_at(&place).with(nearest))
}

async fn targets(
    context: &Context<'_>,
    expectations: &[Expectation],
) -> Result<Vec<Target>, Failure> {
    let mut targets = Vec::new();
    for expectation in expectations {
        if !expectation.events.is_empty() || !expectation.no_events.is_empty() {
            context.client.observe(&Resource::events(), "v1").await?;
        }
        targets.push(
            context
                .client
                .target(&expectation.object)
                .await
                .map_err(|failure| failure.or_at(&expectation.place))?,
        );
    }
    Ok(targets)
}

fn unmet(context: &Context<'_>, expectations: &[Expectation], targets: &[Target]) -> Vec<Mismatch> {
    let history = context.engine.history();
    expectations
        .iter()
        .zip(targets)
        .flat_map(|(each, target)| mismatches(each, target, history.members(target), &history))
        .filter(|mismatch| !(mismatch.lacks_event && context.variation.may_lose_events))
        .collect()
}
