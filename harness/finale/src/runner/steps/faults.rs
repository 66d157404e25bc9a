//! Arms faults, and releases the holds that last until everything else is quiet.

use super::Context;
use crate::{
    error::Failure,
    input::{InputError, Place},
    plan::Fault,
    runner::client::Client,
    scenario::fault::Effect,
};

pub(super) async fn arm(client: &Client<'_>, fault: &Fault, place: &Place) -> Result<(), Failure> {
    let fault = fault.resolve(&client.catalog()).map_err(InputError::from)?;
    let kind = &fault.on.object.kind;
    if fault.effect == Effect::Replay && !client.observe(&kind.resource, &kind.version).await? {
        let message = format!("{} is not served yet, so there is nothing to replay", kind.resource);
        return Err(Failure::input(message));
    }
    client.engine.with_gate(|gate, _| gate.arm(fault, place.clone()));
    Ok(())
}

/// Whenever everything else is quiet, ends the first hold that waits for that. Never returns.
pub(in crate::runner) async fn release_on_quiet(context: &Context<'_>) -> Result<(), Failure> {
    let Context { engine, settler, .. } = context;
    let is_awaited = || engine.gate().faults().awaits_quiet();
    loop {
        engine.until(|| is_awaited().then_some(())).await;
        settler.wait_for_quiet(|| !is_awaited()).await;
        engine.with_gate(|gate, _| gate.release_on_quiet());
        engine.note_activity();
    }
}
