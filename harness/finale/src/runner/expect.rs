//! The `expect` step: waits for its expectations, and checks that they last.

use std::time::Duration;

use super::{settle, stage::Stage};
use crate::{
    api::route::Resource,
    check::expectation::mismatches,
    error::{Check, Failure, Mismatch},
    history::{ObjectRecord, Presence},
    plan::Expectation,
    scenario::reference::Target,
};

pub(super) async fn eventually(
    stage: &Stage<'_>,
    expectations: &[Expectation],
    within: Duration,
    allows_for_faults: bool,
) -> Result<(), Failure> {
    let began = stage.now();
    let targets = targets(stage, expectations).await?;
    loop {
        let unmet = unmet(stage, expectations, &targets);
        if unmet.is_empty() {
            note_unscaled(stage, expectations, &targets);
            return Ok(());
        }
        let start = if allows_for_faults { began.max(settle::recovered_at(stage)) } else { began };
        let deadline = start + within;
        if stage.now() >= deadline {
            let summary = match within {
                Duration::ZERO => "this is not true".to_owned(),
                _ => {
                    format!("this did not come true within {}", humantime::format_duration(within))
                }
            };
            return Err(Failure::of(Check::Expect, summary).with(unmet));
        }
        // An object joins a set when it changes, or when a reply shows it to be the run's.
        let news = || stage.history().changes.len() + stage.history().touched.len();
        let seen = news();
        // Judging a large set after each of its changes would take quadratic time.
        if targets.iter().any(|target| target.single().is_none()) {
            let pause = Duration::from_micros(stage.history().touched.len() as u64 * 20);
            stage.sleep(pause.min(deadline - stage.now().min(deadline))).await;
        }
        let was_backing_off = settle::may_be_backing_off(stage);
        let is_stuck = || was_backing_off && !settle::may_be_backing_off(stage);
        let changed = || (news() > seen || is_stuck()).then_some(());
        stage.within(deadline.saturating_sub(stage.now()), changed).await;
    }
}

/// In a benchmark, a set that has not grown may be meant not to, or may have lost objects.
fn note_unscaled(stage: &Stage<'_>, expectations: &[Expectation], targets: &[Target]) {
    for (each, target) in expectations.iter().zip(targets).filter(|(each, _)| each.scale > 1) {
        let existing =
            stage.history().members(target).into_iter().filter_map(ObjectRecord::current).count();
        if existing > 0 && each.count == Some(existing) {
            stage
                .notes
                .borrow_mut()
                .push(format!("the count at {} holds as written, and not as scaled", each.place));
        }
    }
}

/// Whether the one object that is expected has been in that state, if only for a moment, in the
/// changes from `since` on. The reply to the step that caused a state can come after its end.
pub(super) async fn has_passed(
    stage: &Stage<'_>,
    expectations: &[Expectation],
    since: usize,
) -> Result<bool, Failure> {
    let targets = targets(stage, expectations).await?;
    let ([expectation], [target]) = (expectations, &targets[..]) else { return Ok(false) };
    let history = stage.history();
    let mut changes =
        history.changes[since..].iter().filter(|it| target.single() == Some(&it.object.key));
    Ok(changes.any(|change| {
        let presence = if change.removed { Presence::Gone } else { Presence::Exists };
        let record = ObjectRecord { last: change.object.clone(), presence, recreated: false };
        mismatches(expectation, target, vec![&record], &history).is_empty()
    }))
}

pub(super) async fn still(stage: &Stage<'_>, expectations: &[Expectation]) -> Result<(), Failure> {
    let unmet = unmet(stage, expectations, &targets(stage, expectations).await?);
    if unmet.is_empty() {
        return Ok(());
    }
    Err(Failure::of(Check::Expect, "this came true, but no longer was once the cluster had settled; to wait for a passing state, add `settle: false`").with(unmet))
}

/// Leaves the objects that the scenario's endings name out of the end state.
pub(super) async fn set_endings_apart(stage: &Stage<'_>) -> Result<(), Failure> {
    for ending in &stage.plan.checks.endings {
        let targets = targets(stage, ending).await?;
        stage.gate.borrow_mut().history.undecided.extend(targets);
    }
    Ok(())
}

/// Fails unless one of the scenario's endings holds, and then shows the nearest.
pub(super) async fn one_ending(stage: &Stage<'_>) -> Result<(), Failure> {
    let mut gaps = Vec::new();
    for ending in &stage.plan.checks.endings {
        gaps.push(unmet(stage, ending, &targets(stage, ending).await?));
    }
    let nearest = gaps.into_iter().min_by_key(Vec::len).unwrap_or_default();
    let Some(place) = nearest.first().map(|mismatch| mismatch.place.clone()) else { return Ok(()) };
    let summary = "the run came to none of the scenario's endings; this is the nearest";
    Err(Failure::of(Check::Endings, summary).or_at(&place).with(nearest))
}

async fn targets(stage: &Stage<'_>, expectations: &[Expectation]) -> Result<Vec<Target>, Failure> {
    let mut targets = Vec::new();
    for expectation in expectations {
        if !expectation.events.is_empty() || !expectation.no_events.is_empty() {
            stage.observe(&Resource::events(), "v1").await?;
        }
        targets.push(
            stage
                .target(&expectation.object)
                .await
                .map_err(|failure| failure.or_at(&expectation.place))?,
        );
    }
    Ok(targets)
}

fn unmet(stage: &Stage<'_>, expectations: &[Expectation], targets: &[Target]) -> Vec<Mismatch> {
    let history = stage.history();
    expectations
        .iter()
        .zip(targets)
        .flat_map(|(each, target)| mismatches(each, target, history.members(target), &history))
        .filter(|mismatch| !(mismatch.lacks_event && stage.variation.may_lose_events))
        .collect()
}
