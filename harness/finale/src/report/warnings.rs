//! Finds the parts of a scenario that did nothing, which is most likely a slip.

use std::collections::BTreeMap;

use crate::{gate::ArmedFault, history::Run, plan::Plan};

pub(super) fn lines(plan: &Plan, run: &Run) -> Vec<String> {
    let history = &run.history;
    let mut lines = Vec::from_iter(run.faults.iter().filter_map(|armed| fault(armed, run)));
    for (actor, participant) in
        plan.actors.iter().zip(&history.participants[plan.controllers.len()..])
    {
        let name = &participant.name;
        if let Some(host) = actor.dies_with.as_ref().filter(|_| !participant.has_lived) {
            lines.push(format!("the actor {name} never ran, since {host} never existed"));
        }
        lines.extend(
            participant
                .stuck_on
                .values()
                .take(1)
                .map(|why| format!("the actor {name} still fails: {why}")),
        );
    }
    for invariant in &plan.checks.invariants {
        let is_judged = invariant.object.resolve_in(&run.catalog).is_ok_and(|target| {
            history.changes.iter().any(|change| target.includes(&change.object))
        });
        let (name, object) = (&invariant.name, &invariant.object);
        lines.extend(
            (!is_judged)
                .then(|| format!("the invariant {name} was never judged: no {object} changed")),
        );
    }
    lines
}

fn fault(armed: &ArmedFault, run: &Run) -> Option<String> {
    let fault = &armed.fault;
    let (pattern, what) = match &fault.until {
        _ if armed.struck == 0 => (&fault.on, "struck nothing"),
        Some(until) if armed.awaited < until.nth => (until, "ended without its `until`"),
        _ => return None,
    };
    let messages = run.history.timeline.iter().flat_map(|timeline| &timeline.messages);
    let near = messages.filter(|message| {
        message.party() == Some(pattern.by)
            && message.phase >= armed.phases.0
            && pattern.object.matches_route(&message.route)
    });
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    near.for_each(|message| *counts.entry(message.route.verb).or_default() += 1);
    let counts = Vec::from_iter(counts.iter().map(|(verb, count)| format!("{count} {verb}")));
    let traffic = if counts.is_empty() { "nothing".to_owned() } else { counts.join(", ") };
    let (key, place, object) = (fault.effect.key(), &armed.place, pattern.object.label());
    Some(format!("the `{key}` at {place} {what}; for {object} the gate saw {traffic}"))
}
