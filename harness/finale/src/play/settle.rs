//! Waits until nothing more will happen.

use std::{collections::BTreeMap, time::Duration};

use super::{evidence, owed, stage::Stage};
use crate::{
    api::object::Key,
    check::failure::{Failure, Fault},
    driver::ControlPlaneState,
};

/// With no controller running, this covers the server's own caches of webhooks and CRDs.
const LEAST_QUIET: Duration = Duration::from_millis(200);
const POLL: Duration = Duration::from_millis(50);
/// How often one object may change while settling, beside ten times for each object in the run.
const RESTLESS: usize = 1000;

pub(super) async fn settle(stage: &Stage<'_>) -> Result<(), Failure> {
    let window = quiet_window(stage);
    let limit = stage.plan.limit.unwrap_or(Duration::from_secs(300) + window * 10);
    let deadline = stage.now() + limit;
    let mut tally = Tally { counted: stage.history().changes.len(), changes: BTreeMap::new() };
    loop {
        let activity = stage.gate.borrow().activity.count;
        if stage.settled_at.get() == Some(activity) {
            return Ok(());
        }
        let wait = match remaining(stage, window) {
            Duration::ZERO if is_confirmed(stage).await? => {
                stage.settled_at.set(Some(activity));
                continue;
            }
            Duration::ZERO => POLL,
            wait => wait,
        };
        if let Some(failure) = tally.verdict(stage, (stage.now() >= deadline).then_some(limit)) {
            return Err(failure);
        }
        stage.sleep(wait.min(deadline.saturating_sub(stage.now()))).await;
    }
}

fn quiet_window(stage: &Stage<'_>) -> Duration {
    let history = stage.history();
    let running =
        stage.plan.controllers.iter().zip(&history.controllers).filter(|(_, now)| now.running);
    let declared = running.map(|(named, _)| named.controller.quiet).max();
    stage.plan.quiet.or(declared).unwrap_or_default().max(LEAST_QUIET)
}

/// How long to wait before looking again, or zero if everything seems to be at rest.
fn remaining(stage: &Stage<'_>, window: Duration) -> Duration {
    let (now, gate) = (stage.now(), stage.gate.borrow());
    let quiet = gate.activity.remaining(now, window);
    if !quiet.is_zero() {
        return quiet;
    }
    match stage.driver.borrow().control_plane() {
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
    counted: usize,
    changes: BTreeMap<Key, usize>,
}

impl Tally {
    fn verdict(&mut self, stage: &Stage<'_>, expired: Option<Duration>) -> Option<Failure> {
        let history = stage.history();
        let mut most = 0;
        for change in history.changes[self.counted..]
            .iter()
            .filter(|change| history.unsettles(&change.object))
        {
            let count = self.changes.entry(change.object.key.clone()).or_default();
            *count += 1;
            most = most.max(*count);
        }
        self.counted = history.changes.len();
        if expired.is_none() && most < RESTLESS + 10 * history.touched.len() {
            return None;
        }
        let mut summary = match expired {
            Some(limit) => {
                format!("the cluster did not settle within {}", humantime::format_duration(limit))
            }
            None => "the cluster never settles".to_owned(),
        };
        let busiest = self.changes.iter().max_by_key(|(_, count)| **count);
        if let Some((life, count)) =
            busiest.and_then(|(key, count)| Some((history.life(key)?, count)))
        {
            summary += &format!(": {} changed {count} times", life.last.label());
        }
        Some(Failure::new(Fault::Check, summary).about(busiest.map(|(key, _)| key.clone())))
    }
}
