//! Gathers the Secrets that a run may have seen, so that its report can mask their values.

use serde_json::Value;

use crate::{
    history::History,
    plan::{Action, Edit, PatchBody, Plan},
    secrets::Mask,
};

pub(crate) fn secret_mask(plan: &Plan, history: &History) -> Mask {
    let changed = history.changes().iter().flat_map(|it| it.before.iter().chain([&it.object]));
    let stored = changed.chain(history.existing()).filter(|it| it.key.resource.is_secrets());
    let names = history.tracked().flat_map(|record| {
        let (key, meta) = (&record.last.key, &record.last.meta);
        [&key.name].into_iter().chain(&key.namespace).chain(&meta.finalizers)
    });
    Mask::new(stored.map(|it| it.value()).chain(written_by(plan)), names.chain(&plan.participants))
}

/// What the scenario writes to Secrets, which the server may have refused, and quoted.
fn written_by(plan: &Plan) -> impl Iterator<Item = Value> {
    let applied = plan.manifests().filter(|it| it.kind == "Secret" && it.group.is_empty());
    let patched = plan.all_steps().filter_map(|step| {
        let Action::Edit { object, edit: Edit::Patch { body, .. } } = &step.action else {
            return None;
        };
        plan.catalog.resolve(&object.kind).ok().filter(|kind| kind.resource.is_secrets())?;
        Some(match body {
            PatchBody::Merge(fields) | PatchBody::Apply(fields) => fields.clone(),
            PatchBody::Json(patch) => {
                let operations = patch.iter().filter(|it| !it.path().as_str().starts_with("/meta"));
                let values = operations.map(|it| serde_json::json!(it)["value"].take());
                serde_json::json!({"data": Vec::from_iter(values)})
            }
        })
    });
    applied.map(|manifest| manifest.value()).chain(patched)
}
