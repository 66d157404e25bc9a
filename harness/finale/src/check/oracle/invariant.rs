//! One of the scenario's own `invariants`: CEL that must be true after each change.

use std::{collections::BTreeMap, fmt::Display, sync::Arc};

use serde_json::Value;

use super::{Evidence, Oracle, Violation};
use crate::{
    api::object::{Key, Object},
    error::{Check, Failure},
    history::{History, Who},
    plan::Invariant,
    scenario::reference::{Reference, Target},
};

impl Oracle for Invariant {
    fn violations(&self, evidence: &Evidence<'_>) -> Result<Vec<Violation>, Failure> {
        let (history, catalog) = (&evidence.run.history, &evidence.run.catalog);
        let invalid = |cause: &dyn Display| Failure::input(cause).or_at(&self.place);
        let resolve = |objects: &Reference| objects.resolve_in(catalog).map_err(|it| invalid(&it));
        let target = resolve(&self.object)?;
        let others = self.with.iter().map(|(_, objects)| resolve(objects));
        let others: Vec<_> = others.collect::<Result<_, _>>()?;
        let is_relevant = |key: &Key| others.iter().any(|other| other.matches_key(key));
        let is_member = |target: &Target, object: &Object| {
            target.includes(object) && (target.single().is_some() || history.belongs_to_run(object))
        };
        let mut objects = initial_objects(history, is_relevant);
        let mut violations = Vec::new();
        for (change, authors) in &evidence.changes {
            let (object, key) = (&change.object, &change.object.key);
            if change.removed {
                objects.remove(key);
            } else if is_relevant(key) {
                objects.insert(key, object);
            }
            if !change.before.iter().chain([object]).any(|state| is_member(&target, state)) {
                continue;
            }
            let by = history.author_name(change, authors.first().copied());
            let is_step = authors.first().is_some_and(|call| matches!(call.who, Who::Step { .. }));
            let mut variables = vec![
                ("object".to_owned(), if change.removed { Value::Null } else { object.value() }),
                (
                    "oldObject".to_owned(),
                    change.before.as_ref().map_or(Value::Null, |old| old.value()),
                ),
                ("by".to_owned(), if is_step { "steps" } else { &by }.into()),
            ];
            variables.extend(self.with.iter().zip(&others).map(|((name, _), other)| {
                let members = objects.values().filter(|object| is_member(other, object));
                (name.clone(), members.map(|object| object.value()).collect())
            }));
            let (name, label) = (&self.name, object.label());
            let holds = self.cel.is_true(&variables);
            if !holds
                .map_err(|cause| invalid(&format!("cannot evaluate {name} for {label}: {cause}")))?
            {
                let verb = if change.removed { "removed" } else { "wrote" };
                let summary = format!("the invariant {name} broke when {by} {verb} {label}");
                let failure =
                    Failure::of(Check::Invariant(name.clone()), summary).or_at(&self.place);
                let failure = failure.about(Some(key.clone()), label, "");
                violations.push(Violation { revision: change.revision, failure });
            }
        }
        Ok(violations)
    }
}

fn initial_objects(
    history: &History,
    is_relevant: impl Fn(&Key) -> bool,
) -> BTreeMap<&Key, &Arc<Object>> {
    let mut objects = BTreeMap::from_iter(history.existing().map(|object| (&object.key, object)));
    for change in history.changes().iter().rev() {
        match &change.before {
            Some(before) => objects.insert(&change.object.key, before),
            None => objects.remove(&change.object.key),
        };
    }
    objects.retain(|key, _| is_relevant(key));
    objects
}
