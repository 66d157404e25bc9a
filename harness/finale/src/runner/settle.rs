//! Waits until nothing more will happen.

use std::{collections::BTreeMap, time::Duration};

use super::{actor, evidence, owed, stage::Stage};
use crate::{
    api::object::Key,
    driver::ControlPlaneState,
    error::{Check, Failure},
};

/// With no controller running, this covers the server's own caches of webhooks and CRDs.
const MIN_QUIET: Duration = Duration::from_millis(200);
/// For a controller that declares no window.
const DEFAULT_QUIET: Duration = Duration::from_secs(3);
/// Longer than the 1,000 s at which the usual backoff stops growing.
const LONGEST_RETRY: Duration = Duration::from_secs(1200);
/// How long a program may take to send its first request, unless the scenario sets a limit.
const STARTUP: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(50);
/// How often one object may change while settling, beside ten times for each object in the run.
const RESTLESS: usize = 1000;

pub(super) async fn settle(stage: &Stage<'_>) -> Result<(), Failure> {
    quieten(stage).await?;
    if may_be_backing_off(stage) {
        stage.within(LONGEST_RETRY, || (!may_be_backing_off(stage)).then_some(())).await;
        quieten(stage).await?;
    }
    stage.settled_setbacks.set(stage.gate.borrow().setbacks.count);
    Ok(())
}

/// Waits until nothing moves but what holds have caught, or until `is_moot`.
pub(super) async fn rest(stage: &Stage<'_>, is_moot: impl Fn() -> bool) {
    while let wait = remaining(stage, quiet_window(stage))
        && !wait.is_zero()
        && stage.within(wait, || is_moot().then_some(())).await.is_none()
    {}
}

/// By when the participants have had their time to get over every fault and conflict so far.
pub(super) fn recovered_at(stage: &Stage<'_>) -> Duration {
    let gate = stage.gate.borrow();
    let last = if gate.is_disturbed() || gate.awaits_program(stage.now()) {
        Some(stage.now())
    } else {
        gate.disturbed_at
    };
    if may_be_backing_off(stage) {
        last.unwrap_or_default().max(stage.phase_began.get()) + LONGEST_RETRY
    } else {
        last.map_or(Duration::ZERO, |last| last + quiet_window(stage))
    }
}

/// A disturbance can put a controller into a backoff that its undisturbed runs never show. Only the
/// simulator can wait that out, and only a controller that declares no window needs it.
pub(super) fn may_be_backing_off(stage: &Stage<'_>) -> bool {
    let (plan, gate) = (stage.plan, stage.gate.borrow());
    stage.is_virtual
        && (stage.variation.seed != 0 || gate.disturbed_at.is_some())
        && gate.setbacks.count > stage.settled_setbacks.get()
        && plan.quiet.is_none()
        && plan.controllers.iter().enumerate().any(|(index, named)| {
            named.controller.quiet.is_none() && !gate.setbacks.is_steady(index, gate.activity.count)
        })
}

async fn quieten(stage: &Stage<'_>) -> Result<(), Failure> {
    let limit = stage
        .plan
        .limit
        .unwrap_or(Duration::from_secs(300) * stage.plan.scale + quiet_window(stage) * 10);
    let mut tally = Tally::new(stage, limit);
    loop {
        let activity = stage.gate.borrow().activity.count;
        check_startup(stage)?;
        if stage.gate.borrow().awaits_program(stage.now())
            && stage.now() < tally.deadline(stage) + STARTUP
        {
            stage.sleep(POLL).await;
            continue;
        }
        if stage.settled_at.get() == Some(activity) {
            return Ok(());
        }
        if stage.gate.borrow().faults.will_release() {
            stage.until(|| (!stage.gate.borrow().faults.will_release()).then_some(())).await;
            tally = Tally::new(stage, limit);
            continue;
        }
        let wait = match remaining(stage, quiet_window(stage)) {
            Duration::ZERO if is_confirmed(stage).await? => {
                stage.settled_at.set(Some(activity));
                continue;
            }
            Duration::ZERO => POLL,
            wait => wait,
        };
        if let Some(failure) = tally.verdict(stage) {
            let is_waived = stage.plan.checks.waived.contains(&Check::Settles);
            return if is_waived { Ok(()) } else { Err(failure) };
        }
        stage.sleep(wait.min(tally.deadline(stage).saturating_sub(stage.now()))).await;
    }
}

fn check_startup(stage: &Stage<'_>) -> Result<(), Failure> {
    let limit = stage.plan.limit.unwrap_or(STARTUP);
    let silent = stage.gate.borrow().silent_program();
    let Some((program, _)) = silent.filter(|(_, since)| stage.now() >= *since + limit) else {
        return Ok(());
    };
    let limit = humantime::format_duration(limit);
    Err(stage.unstarted(
        program,
        &format!("did not contact the API server in KUBECONFIG within {limit}"),
    ))
}

fn quiet_window(stage: &Stage<'_>) -> Duration {
    let history = stage.history();
    let controllers = stage.plan.controllers.iter();
    let windows = controllers.map(|named| named.controller.quiet.unwrap_or(DEFAULT_QUIET));
    let windows = windows.chain(std::iter::repeat(actor::QUIET));
    let running = windows.zip(&history.participants).filter(|(_, now)| now.running);
    let declared = running.map(|(window, _)| window).max();
    stage.plan.quiet.or(declared).unwrap_or_default().max(MIN_QUIET)
}

/// How long to wait before looking again, or zero if everything seems to be at rest.
fn remaining(stage: &Stage<'_>, window: Duration) -> Duration {
    let (now, gate) = (stage.now(), stage.gate.borrow());
    let restarted = gate.down_until().map(|at| at + window);
    let busy_until = stage.paused_until.get().max(restarted.unwrap_or_default());
    let quiet = gate.activity.remaining(now, window).max(busy_until.saturating_sub(now));
    if !quiet.is_zero() {
        return quiet;
    }
    if gate.awaits_program(now) {
        return POLL;
    }
    match stage.driver.borrow().control_plane() {
        ControlPlaneState::Settled if gate.owes_step() => POLL,
        ControlPlaneState::Settled => Duration::ZERO,
        ControlPlaneState::BusyUntil(time) => time - now,
        ControlPlaneState::Unknown => {
            let busy_until =
                owed::busy_until(&gate.history, &stage.catalog.borrow(), gate.activity.last);
            busy_until.saturating_sub(now).min(POLL)
        }
    }
}

async fn is_confirmed(stage: &Stage<'_>) -> Result<bool, Failure> {
    let collections = stage.gate.borrow().observed();
    let is_real = stage.driver.borrow().control_plane() == ControlPlaneState::Unknown;
    for (resource, version) in collections {
        // A CRD may have come back, with objects that it had left behind.
        stage.observe(&resource, &version).await?;
        if is_real && !evidence::history_is_current(stage, &resource, &version).await? {
            return Ok(false);
        }
    }
    if is_real {
        evidence::prove_collector(stage).await?;
    }
    Ok(true)
}

/// How often each object has changed since settling began.
struct Tally {
    began: Duration,
    limit: Duration,
    counted: usize,
    changes: BTreeMap<Key, usize>,
}

impl Tally {
    fn new(stage: &Stage<'_>, limit: Duration) -> Self {
        let counted = stage.history().changes.len();
        Self { began: stage.now(), limit, counted, changes: BTreeMap::new() }
    }

    fn deadline(&self, stage: &Stage<'_>) -> Duration {
        let gate = stage.gate.borrow();
        // One that keeps ending by itself is no disturbance, and must still run into the limit.
        let crashed = gate.down_until().filter(|_| gate.is_down_by_fault());
        self.began.max(gate.disturbed_at.max(crashed).unwrap_or_default()) + self.limit
    }

    fn verdict(&mut self, stage: &Stage<'_>) -> Option<Failure> {
        let expired = (stage.now() >= self.deadline(stage)).then_some(self.limit);
        let history = stage.history();
        let mut most = 0;
        for change in history.changes[self.counted..]
            .iter()
            .filter(|change| history.affects_settling(&change.object))
        {
            let count = self.changes.entry(change.object.key.clone()).or_default();
            *count += 1;
            most = most.max(*count);
        }
        self.counted = history.changes.len();
        if expired.is_none() && most < RESTLESS + 10 * history.touched.len() {
            return None;
        }
        let summary = match expired {
            Some(limit) => {
                format!("the cluster did not settle within {}", humantime::format_duration(limit))
            }
            None => "the cluster never settles".to_owned(),
        };
        let busiest = self.changes.iter().max_by_key(|(_, count)| **count);
        let busiest = busiest.and_then(|(key, count)| Some((&history.record(key)?.last, count)));
        let Some((object, count)) = busiest else {
            return Some(Failure::of(Check::Settles, summary));
        };
        let summary = format!("{summary}: {} changed {count} times", object.label());
        Some(Failure::of(Check::Settles, summary).about(
            Some(object.key.clone()),
            object.label(),
            "restless",
        ))
    }
}
