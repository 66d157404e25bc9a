//! Checks every kind that a plan names, before any backend starts.

use super::{Action, Kinds, Plan};
use crate::{
    api::catalog::{Catalog, Kind, KindError},
    scenario::{
        reference::Reference,
        source::{Place, Problem},
    },
};

/// Returns the built-in kinds with those of every CRD that the plan installs.
pub(super) fn check(plan: &Plan) -> Result<Catalog, Problem> {
    let mut catalog = Catalog::builtin();
    let crds = plan.crds.iter().chain(plan.manifests()).filter(|manifest| manifest.is_crd());
    crds.filter_map(|crd| Kind::defined_by(&crd.value())).for_each(|kind| catalog.learn(kind));

    let judge = |error: KindError, place: &Place| match (&error, plan.kinds) {
        (KindError::Unknown { .. }, Kinds::Discovered) => Ok(()),
        _ => Err(place.problem(error)),
    };
    for manifest in plan.manifests() {
        if let Err(error) = catalog.exact(&manifest.group, &manifest.kind) {
            judge(error, &manifest.place)?;
        }
    }
    for (reference, place) in references(plan) {
        match catalog.resolve(&reference.kind) {
            Ok(kind) => drop(reference.resolve(kind).map_err(|cause| place.problem(cause))?),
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
            _ => {}
        }
    }
    references
}
