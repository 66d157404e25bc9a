//! The steps that arm faults, and the end of the holds that wait for rest.

use super::{settle, stage::Stage};
use crate::{
    error::{self, Failure},
    input::{InputError, Place},
    plan::{Fault, Plan},
    scenario::fault::Effect,
};

pub(super) async fn arm(stage: &Stage<'_>, fault: &Fault, place: &Place) -> Result<(), Failure> {
    let input = |cause| Failure::new(error::ErrorKind::Input, cause);
    let fault = fault.resolve(&stage.catalog.borrow()).map_err(InputError::from)?;
    let kind = &fault.on.object.kind;
    if fault.effect == Effect::Replay && !stage.observe(&kind.resource, &kind.version).await? {
        return Err(input(format!("{} is not served yet, so it has no past", kind.resource)));
    }
    let mut gate = stage.gate.borrow_mut();
    let (revision, phase) = (gate.revision_of(&kind.resource), gate.phase);
    gate.faults.arm(fault, place.clone(), phase, revision);
    Ok(())
}

/// Whenever nothing else can move, ends the first hold that waits for that. Never returns.
pub(super) async fn release_at_rest(stage: &Stage<'_>) -> Result<(), Failure> {
    let waiting = || stage.gate.borrow().faults.awaiting_rest();
    loop {
        stage.until(waiting).await;
        settle::rest(stage, || waiting().is_none()).await;
        let mut gate = stage.gate.borrow_mut();
        let phase = gate.phase;
        gate.faults.release_at_rest(phase);
        gate.activity.note(stage.now());
    }
}

pub(super) fn check_for_real_backend(plan: &Plan) -> Result<(), Failure> {
    let Some((party, place)) = plan.fault_on_control_plane() else { return Ok(()) };
    let message = format!(
        "only the simulator can order the steps of the {}; play this with --backend sim",
        plan.name_of(party)
    );
    Err(Failure::new(error::ErrorKind::Input, message).or_at(place))
}
