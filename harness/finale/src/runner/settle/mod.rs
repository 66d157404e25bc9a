//! Waits until the cluster has settled: nothing more will happen unless a step does something.

mod change_counts;
mod confirm;
mod pending_work;

use std::{cell::Cell, time::Duration};

use self::{change_counts::ChangeCounts, confirm::Confirmer};
use super::{actor, client::Client, engine::Engine};
use crate::{
    backend::ControlPlaneState,
    error::{Check, Failure},
    history::Who,
    plan::Plan,
};

/// With no controller running, this covers the server's own caches of webhooks and CRDs.
const MIN_QUIET: Duration = Duration::from_millis(200);
/// For a controller that declares no window.
const DEFAULT_QUIET: Duration = Duration::from_secs(3);
const DEFAULT_LIMIT: Duration = Duration::from_secs(300);
/// Longer than the 1,000 s at which client-go's backoff stops growing.
const MAX_BACKOFF: Duration = Duration::from_secs(1200);
/// How long a program may take to send its first request, unless the scenario sets a limit.
const STARTUP: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(50);

pub(super) struct Settler<'a> {
    plan: &'a Plan,
    seed: u64,
    engine: &'a Engine,
    client: &'a Client<'a>,
    confirmer: Confirmer<'a>,
    /// The activity count when the cluster last settled.
    settled_activity: Cell<Option<u64>>,
    /// The count of backoff causes when the cluster last settled.
    settled_causes: Cell<u64>,
    phase_began: Cell<Duration>,
    /// When the last `wait` step that has begun ends.
    paused_until: Cell<Duration>,
}

impl<'a> Settler<'a> {
    pub fn new(plan: &'a Plan, seed: u64, client: &'a Client<'a>) -> Self {
        Self {
            plan,
            seed,
            engine: client.engine,
            client,
            confirmer: Confirmer::new(client),
            settled_activity: Cell::default(),
            settled_causes: Cell::default(),
            phase_began: Cell::default(),
            paused_until: Cell::default(),
        }
    }

    pub fn begin_phase(&self, position: usize) {
        self.engine.with_gate(|gate, _| gate.begin_phase(position));
        self.phase_began.set(self.engine.now());
    }

    pub async fn settle(&self) -> Result<(), Failure> {
        self.settle_once().await?;
        if self.may_be_backing_off() {
            self.engine.within(MAX_BACKOFF, || (!self.may_be_backing_off()).then_some(())).await;
            self.settle_once().await?;
        }
        self.settled_causes.set(self.engine.backoff().causes());
        Ok(())
    }

    /// Plays a `wait` step. The cluster does not count as quiet until it is over.
    pub async fn pause(&self, who: Who, duration: Duration) {
        let engine = self.engine;
        self.paused_until.set(self.paused_until.get().max(engine.now() + duration));
        engine.sleep(duration).await;
        // The steps after it must get their turn before a hold is released or the run moves on.
        if engine.gate().faults().will_release() || matches!(who, Who::Participant(_)) {
            engine.note_activity();
        }
    }

    /// Waits until everything is quiet except for what is being held, or until `is_cancelled`.
    pub async fn wait_for_quiet(&self, is_cancelled: impl Fn() -> bool) {
        while let wait = self.until_quiet()
            && !wait.is_zero()
            && self.engine.within(wait, || is_cancelled().then_some(())).await.is_none()
        {}
    }

    /// By when the participants have had time to recover from every fault and conflict so far.
    pub fn recovered_at(&self) -> Duration {
        let engine = self.engine;
        let is_fault_active =
            engine.gate().faults().will_release() || engine.supervisor().is_down_by_fault();
        let last = if is_fault_active || self.awaits_program() {
            Some(engine.now())
        } else {
            engine.backoff().last_fault()
        };
        if self.may_be_backing_off() {
            last.unwrap_or_default().max(self.phase_began.get()) + MAX_BACKOFF
        } else {
            last.map_or(Duration::ZERO, |last| last + self.quiet_window())
        }
    }

    /// A fault or a seed's timing can put a controller into a backoff that its plain runs never
    /// show. Only virtual time can wait that out, and a declared quiet window already covers it.
    pub fn may_be_backing_off(&self) -> bool {
        let (backoff, activity) = (self.engine.backoff(), self.engine.activity().count());
        let mut controllers = self.plan.controllers.iter().enumerate();
        self.engine.is_virtual_time()
            && (self.seed != 0 || backoff.last_fault().is_some())
            && backoff.causes() > self.settled_causes.get()
            && self.plan.quiet.is_none()
            && controllers.any(|(index, it)| {
                it.controller.quiet.is_none() && !backoff.is_stuck(index, activity)
            })
    }

    async fn settle_once(&self) -> Result<(), Failure> {
        let (plan, engine) = (self.plan, self.engine);
        let limit = plan.limit.unwrap_or(DEFAULT_LIMIT * plan.scale + self.quiet_window() * 10);
        let begin = || (engine.now(), ChangeCounts::new(&engine.history()));
        let (mut began, mut counts) = begin();
        let will_release = || engine.gate().faults().will_release();
        loop {
            let activity = engine.activity().count();
            self.check_startup()?;
            if self.awaits_program() && engine.now() < self.deadline(began, limit) + STARTUP {
                engine.sleep(POLL).await;
                continue;
            }
            if self.settled_activity.get() == Some(activity) {
                return Ok(());
            }
            if will_release() {
                engine.until(|| (!will_release()).then_some(())).await;
                (began, counts) = begin();
                continue;
            }
            let wait = match self.until_quiet() {
                Duration::ZERO if self.confirmer.is_settled().await? => {
                    self.settled_activity.set(Some(activity));
                    continue;
                }
                Duration::ZERO => POLL,
                wait => wait,
            };
            let left = self.deadline(began, limit).saturating_sub(engine.now());
            if let Some(failure) =
                counts.failure(&engine.history(), left.is_zero().then_some(limit))
            {
                let is_waived = plan.checks.waived.contains(&Check::Settles);
                return if is_waived { Ok(()) } else { Err(failure) };
            }
            engine.sleep(wait.min(left)).await;
        }
    }

    /// The time limit counts from the end of the last fault. A controller that keeps exiting by
    /// itself does not extend it.
    fn deadline(&self, began: Duration, limit: Duration) -> Duration {
        let supervisor = self.engine.supervisor();
        let restart = supervisor.last_restart().filter(|_| supervisor.is_down_by_fault());
        began.max(self.engine.backoff().last_fault().max(restart).unwrap_or_default()) + limit
    }

    fn awaits_program(&self) -> bool {
        self.engine.supervisor().awaits_program(self.engine.now(), self.engine.gate().faults())
    }

    fn check_startup(&self) -> Result<(), Failure> {
        let (supervisor, limit) = (self.engine.supervisor(), self.plan.limit.unwrap_or(STARTUP));
        match supervisor.silent_program() {
            Some((program, since)) if self.engine.now() >= since + limit => {
                let limit = humantime::format_duration(limit);
                let how = format!("did not contact the API server in KUBECONFIG within {limit}");
                Err(supervisor.start_failure(program, &how))
            }
            _ => Ok(()),
        }
    }

    /// How long the participants that are running must be quiet.
    fn quiet_window(&self) -> Duration {
        let (supervisor, controllers) = (self.engine.supervisor(), self.plan.controllers.iter());
        let windows = controllers.map(|named| named.controller.quiet.unwrap_or(DEFAULT_QUIET));
        let windows = windows.chain(std::iter::repeat(actor::QUIET)).zip(supervisor.running());
        let longest = windows.filter_map(|(window, is_running)| is_running.then_some(window)).max();
        self.plan.quiet.or(longest).unwrap_or_default().max(MIN_QUIET)
    }

    /// How long to wait before looking again, or zero if everything seems quiet.
    fn until_quiet(&self) -> Duration {
        let (engine, window) = (self.engine, self.quiet_window());
        let (now, activity) = (engine.now(), engine.activity());
        let restarted = engine.supervisor().last_restart().map(|at| at + window);
        let busy_until = self.paused_until.get().max(restarted.unwrap_or_default());
        let remaining = activity.remaining(now, window).max(busy_until.saturating_sub(now));
        if !remaining.is_zero() {
            return remaining;
        }
        if self.awaits_program() {
            return POLL;
        }
        match engine.control_plane_state() {
            ControlPlaneState::Settled if engine.gate().has_unsent_step() => POLL,
            ControlPlaneState::Settled => Duration::ZERO,
            // In real time, the moment may have passed since the control plane named it.
            ControlPlaneState::BusyUntil(time) => {
                time.saturating_sub(now).max(Duration::from_nanos(1))
            }
            ControlPlaneState::Unknown => {
                let (history, catalog) = (engine.history(), self.client.catalog());
                let busy_until = pending_work::busy_until(&history, &catalog, activity.last());
                busy_until.saturating_sub(now).min(POLL)
            }
        }
    }
}
