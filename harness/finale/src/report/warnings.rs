//! What a user should know even of a run that passed.

use std::collections::{BTreeMap, BTreeSet};

use super::{MAX_MISMATCHES, participants, secret_mask};
use crate::{
    history::{FaultRecord, History, Run},
    plan::Plan,
};

pub(crate) fn warnings(plan: &Plan, run: &Run) -> Vec<String> {
    let history = &run.history;
    let mut all = Vec::from_iter(refused_by_guard(history).into_iter().take(MAX_MISMATCHES));
    // A run that stopped early says nothing about the parts that it did not reach.
    if run.failure.is_none() {
        all.extend(unused_parts(plan, run).into_iter().take(MAX_MISMATCHES));
        all.extend(participants::denials(history).iter().map(|it| format!("RBAC denied {it}")));
    }
    all.extend(history.notes().iter().take(MAX_MISMATCHES).chain(&run.teardown.leftovers).cloned());
    if all.is_empty() {
        return all;
    }
    let mask = secret_mask(plan, history);
    all.iter().map(|warning| mask.apply(warning)).collect()
}

fn refused_by_guard(history: &History) -> BTreeSet<String> {
    let lines = history.calls().iter().filter_map(|call| {
        let status = call.reply.as_ref().filter(|reply| reply.is_from_guard)?.status.as_ref()?;
        Some(format!("a write by {} was refused: {}", history.name_of(call.who), status.message))
    });
    lines.collect()
}

/// The faults, actors and invariants that did nothing, which is most likely a mistake.
fn unused_parts(plan: &Plan, run: &Run) -> Vec<String> {
    let history = &run.history;
    let mut lines = Vec::from_iter(run.faults.iter().filter_map(|it| unmatched_fault(it, run)));
    for (actor, index) in plan.actors.iter().zip(plan.controllers.len()..) {
        let (name, state) = (&plan.participants[index], run.actors.get(&index));
        if let Some(host) = actor.dies_with.as_ref().filter(|_| state.is_none_or(|it| !it.has_run))
        {
            lines.push(format!("the actor {name} never ran, since {host} never existed"));
        }
        let error = state.and_then(|state| state.errors.values().next());
        lines.extend(error.map(|why| format!("the actor {name} still fails: {why}")));
    }
    for invariant in &plan.checks.invariants {
        let is_evaluated = invariant.object.resolve_in(&run.catalog).is_ok_and(|target| {
            history.changes().iter().any(|change| target.includes(&change.object))
        });
        if !is_evaluated {
            let (name, object) = (&invariant.name, &invariant.object);
            lines.push(format!("the invariant {name} was never evaluated: no {object} changed"));
        }
    }
    lines
}

fn unmatched_fault(record: &FaultRecord, run: &Run) -> Option<String> {
    let fault = &record.fault;
    let (pattern, what) = match &fault.until {
        _ if record.hits == 0 => (&fault.on, "matched nothing"),
        Some(until) if record.until_hits < until.nth => (until, "ended without its `until`"),
        _ => return None,
    };
    let near = run.history.messages().iter().filter(|message| {
        message.party() == Some(pattern.by)
            && message.phase >= record.phases.0
            && pattern.object.matches_route(&message.route)
    });
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    near.for_each(|message| *counts.entry(message.route.verb).or_default() += 1);
    let counts = Vec::from_iter(counts.iter().map(|(verb, count)| format!("{count} {verb}")));
    let traffic = if counts.is_empty() { "nothing".to_owned() } else { counts.join(", ") };
    let (key, place, object) = (fault.effect.key(), &record.place, pattern.object.label());
    Some(format!("the `{key}` at {place} {what}; for {object} the gate saw {traffic}"))
}
