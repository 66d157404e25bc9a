//! Checks every kind that a plan names, before any backend starts.

use super::{Action, Checks, KindSource, Plan};
use crate::{
    api::catalog::{Catalog, Kind, KindError},
    input::{InputError, Place},
    scenario::reference::Reference,
};

/// Returns the built-in kinds with those of every CRD that the plan installs.
pub(super) fn check(plan: &Plan) -> Result<Catalog, InputError> {
    let mut catalog = Catalog::builtin();
    let crds = plan.crds.iter().chain(plan.manifests()).filter(|manifest| manifest.is_crd());
    crds.filter_map(|crd| Kind::defined_by(&crd.value())).for_each(|kind| catalog.learn(kind));

    let judge = |error: KindError, place: &Place| match (&error, plan.kinds) {
        (KindError::Unknown { .. }, KindSource::Discovered) => Ok(()),
        _ => Err(place.error(error)),
    };
    for manifest in plan.manifests() {
        if let Err(error) = catalog.exact(&manifest.group, &manifest.kind) {
            judge(error, &manifest.place)?;
        }
    }
    for (reference, place) in references(plan) {
        match catalog.resolve(&reference.kind) {
            Ok(kind) => drop(reference.resolve(kind).map_err(|cause| place.error(cause))?),
            Err(error) => judge(error, place)?,
        }
    }
    Ok(catalog)
}

fn references(plan: &Plan) -> Vec<(&Reference, &Place)> {
    let mut references = Vec::from_iter(plan.ignore.iter().map(|(object, place)| (object, place)));
    for step in plan.all_steps() {
        match &step.action {
            Action::Edit { object, .. } => references.push((object, &step.place)),
            Action::Expect { expectations, .. } => {
                references.extend(expectations.iter().map(|each| (&each.object, &each.place)));
            }
            Action::Arm(fault) => {
                references.extend(fault.patterns().map(|each| (&each.object, &step.place)));
            }
            _ => {}
        }
    }
    for actor in &plan.actors {
        let objects = actor.with.iter().map(|(_, object)| object).chain(&actor.dies_with);
        references.extend(objects.chain([&actor.watch]).map(|object| (object, &actor.place)));
    }
    let Checks { invariants, endings, known_bugs, .. } = &plan.checks;
    for each in invariants {
        let objects = each.with.iter().map(|(_, object)| object).chain([&each.object]);
        references.extend(objects.map(|object| (object, &each.place)));
    }
    references.extend(endings.iter().flatten().map(|each| (&each.object, &each.place)));
    references.extend(known_bugs.iter().filter_map(|bug| Some((bug.object.as_ref()?, &bug.place))));
    references
}
