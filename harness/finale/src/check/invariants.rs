//! Finds the writes that broke an invariant.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::Value;

use crate::{
    api::{
        catalog::Catalog,
        object::{Key, Object},
        route::Verb,
    },
    error::{Check, ErrorKind, Failure},
    history::{Call, Change, History, Who},
    plan::{Invariant, Plan},
    scenario::reference::{Reference, Target},
};

/// The first breach of each invariant by each object, oldest first.
pub(crate) fn breaches(plan: &Plan, history: &History, catalog: &Catalog) -> Vec<Failure> {
    let mut changes = Vec::from_iter(history.changes.iter().zip(history.suspects()));
    changes.sort_by_key(|(change, _)| change.revision);
    let mut breaches = Vec::new();
    let mut predecessors: BTreeMap<&Key, Vec<&str>> = BTreeMap::new();
    for (change, suspects) in &changes {
        let earlier = predecessors.get(&change.object.key).map_or(&[][..], Vec::as_slice);
        let found = [
            unanimous(suspects, |call| foreign_finalizer(history, change, call)),
            unanimous(suspects, |call| unseen_successor(history, change, call, earlier)),
        ];
        breaches.extend(found.into_iter().flatten().map(|breach| (change.revision, breach)));
        if change.removed {
            predecessors.entry(&change.object.key).or_default().push(&change.object.meta.uid);
        }
    }
    for invariant in &plan.checks.invariants {
        match own(invariant, &changes, history, catalog) {
            Ok(found) => breaches.extend(found),
            Err(cause) => {
                return vec![Failure::new(ErrorKind::Input, cause).or_at(&invariant.place)];
            }
        }
    }
    breaches.sort_by_key(|(revision, _)| *revision);
    let mut seen = BTreeSet::new();
    let breaches = breaches.into_iter().map(|(_, breach)| breach).filter(|breach| {
        !plan.checks.waived.contains(&breach.check)
            && seen.insert((breach.check.clone(), breach.culprits[0].key.clone()))
    });
    breaches.collect()
}

/// A breach counts only if it is one whichever of the calls made the change.
fn unanimous(suspects: &[&Call], breach: impl Fn(&Call) -> Option<Failure>) -> Option<Failure> {
    let (first, others) = suspects.split_first()?;
    breach(first).filter(|_| others.iter().all(|call| breach(call).is_some()))
}

fn foreign_finalizer(history: &History, change: &Change, call: &Call) -> Option<Failure> {
    let Who::Participant(index) = call.who else { return None };
    let participant = &history.participants[index];
    let own = participant.finalizers.as_ref()?;
    // A delete's propagation policy is what sets and clears the collector's finalizers.
    if !change.is_exact || !matches!(call.route.verb, Verb::Update | Verb::Patch) {
        return None;
    }
    let is_lost = |name: &&String| change.removed || !change.object.meta.has_finalizer(name);
    let foreign = change.finalizers().1.into_iter().filter(is_lost).find(|it| !own.contains(it))?;
    let (name, label) = (&participant.name, change.object.label());
    let summary =
        format!("{name} removed the finalizer {foreign} from {label}, and does not own it");
    let symptom = format!("{name} removed {foreign}");
    Some(Failure::of(Check::OwnFinalizers, summary).about(
        Some(change.object.key.clone()),
        label,
        symptom,
    ))
}

fn unseen_successor(
    history: &History,
    change: &Change,
    call: &Call,
    predecessors: &[&str],
) -> Option<Failure> {
    // A write to a whole collection is meant for whatever is in it.
    let seen_at = call.seen_at.filter(|_| change.before.is_some() && call.route.name.is_some())?;
    let was_shown = |uid: &str| history.seen_uids.includes(seen_at, uid);
    if !predecessors.iter().any(|uid| was_shown(uid)) || was_shown(&change.object.meta.uid) {
        return None;
    }
    let (name, label) = (history.name_of(call.who), change.object.label());
    let summary = format!(
        "{name} changed {label} with a {}, but had only been shown an earlier object of that name",
        call.route.verb
    );
    Some(Failure::of(Check::SeenUid, summary).about(Some(change.object.key.clone()), label, name))
}

/// Judges one of the scenario's invariants after each change, in the server's order.
fn own(
    invariant: &Invariant,
    changes: &[(&Change, Vec<&Call>)],
    history: &History,
    catalog: &Catalog,
) -> Result<Vec<(u64, Failure)>, String> {
    let target = invariant.object.resolve_in(catalog).map_err(|cause| cause.to_string())?;
    let resolve = |(_, objects): &(_, Reference)| {
        objects.resolve_in(catalog).map_err(|cause| cause.to_string())
    };
    let others: Vec<_> = invariant.with.iter().map(resolve).collect::<Result<_, _>>()?;
    let is_relevant = |key: &Key| others.iter().any(|other| other.matches_key(key));
    let is_member = |target: &Target, object: &Object| {
        target.includes(object) && (target.single().is_some() || history.belongs_to_run(object))
    };
    let mut objects = at_the_start(history, is_relevant);
    let mut breaches = Vec::new();
    for (change, suspects) in changes {
        let (object, key) = (&change.object, &change.object.key);
        if change.removed {
            objects.remove(key);
        } else if is_relevant(key) {
            objects.insert(key, object);
        }
        if !change.before.iter().chain([object]).any(|state| is_member(&target, state)) {
            continue;
        }
        let by = history.author_name(change, suspects.first().copied());
        let is_step = suspects.first().is_some_and(|call| matches!(call.who, Who::Step { .. }));
        let mut variables = vec![
            ("object".to_owned(), if change.removed { Value::Null } else { object.value() }),
            ("oldObject".to_owned(), change.before.as_ref().map_or(Value::Null, |old| old.value())),
            ("by".to_owned(), if is_step { "steps" } else { &by }.into()),
        ];
        variables.extend(invariant.with.iter().zip(&others).map(|((name, _), other)| {
            let members = objects.values().filter(|object| is_member(other, object));
            (name.clone(), members.map(|object| object.value()).collect())
        }));
        let (name, label) = (&invariant.name, object.label());
        let holds = invariant.cel.is_true(&variables);
        if !holds.map_err(|cause| format!("cannot judge {name} for {label}: {cause}"))? {
            let verb = if change.removed { "removed" } else { "wrote" };
            let summary = format!("the invariant {name} broke when {by} {verb} {label}");
            let breach =
                Failure::of(Check::Invariant(name.clone()), summary).or_at(&invariant.place);
            breaches.push((change.revision, breach.about(Some(key.clone()), label, "")));
        }
    }
    Ok(breaches)
}

fn at_the_start(
    history: &History,
    is_relevant: impl Fn(&Key) -> bool,
) -> BTreeMap<&Key, &Arc<Object>> {
    let mut objects = BTreeMap::from_iter(history.existing().map(|object| (&object.key, object)));
    for change in history.changes.iter().rev() {
        match &change.before {
            Some(before) => objects.insert(&change.object.key, before),
            None => objects.remove(&change.object.key),
        };
    }
    objects.retain(|key, _| is_relevant(key));
    objects
}
