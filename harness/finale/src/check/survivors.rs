//! The objects that are left, as far as two runs of one scenario must agree on them.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::snapshot::Names;
use crate::{
    api::{
        catalog::Catalog,
        object::{Object, SERVER_FIELDS},
    },
    history::History,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct State {
    pub deleting: bool,
    pub finalizers: Vec<String>,
}

/// By the name that a scenario would give them. Several share one whose suffix is generated.
pub(crate) type Survivors = BTreeMap<String, Vec<State>>;

pub(crate) fn of(history: &History, catalog: &Catalog) -> Survivors {
    let names = Names::new(history);
    let mut survivors = Survivors::new();
    for object in comparable(history).filter(|object| history.is_decided(object)) {
        let resource = &object.key.resource;
        let kind = catalog.spell(resource).map_or(resource.to_string(), |(kind, _)| kind);
        let mut finalizers = object.meta.finalizers.clone();
        finalizers.sort();
        let state = State { deleting: object.meta.deleting(), finalizers };
        survivors.entry(names.stable_key(object).label(&kind)).or_default().push(state);
    }
    survivors.values_mut().for_each(|states| states.sort());
    survivors
}

/// A digest of all that the objects hold, without uids, times and other fields that always differ.
pub(crate) fn digest(history: &History) -> u64 {
    let names = Names::new(history);
    let each = |object: &Arc<Object>| {
        let (mut hasher, mut value) = (DefaultHasher::new(), object.value());
        if let Some(metadata) = value["metadata"].as_object_mut() {
            metadata.retain(|field, _| field != "name" && !SERVER_FIELDS.contains(&field.as_str()));
            if let Some(Value::Array(finalizers)) = metadata.get_mut("finalizers") {
                finalizers.sort_by_key(Value::to_string);
            }
        }
        names.label(object).hash(&mut hasher);
        hash_stable(&value, &mut hasher);
        hasher.finish()
    };
    comparable(history)
        .filter(|object| history.affects_settling(object))
        .map(each)
        .fold(0, u64::wrapping_add)
}

fn hash_stable(value: &Value, hasher: &mut DefaultHasher) {
    match value {
        Value::Object(fields) => {
            for (name, field) in fields.iter().filter(|(name, _)| *name != "uid") {
                name.hash(hasher);
                hash_stable(field, hasher);
            }
        }
        Value::Array(items) => items.iter().for_each(|item| hash_stable(item, hasher)),
        Value::String(text) if text.parse::<Timestamp>().is_ok() => {}
        scalar => scalar.hash(hasher),
    }
}

/// Leaves out objects that the backend started with, such as the `default` namespace, unless they
/// have a finalizer. Only the runs that happen to write to one would track it.
fn comparable(history: &History) -> impl Iterator<Item = &Arc<Object>> {
    let creations = history.changes().iter().filter(|change| change.before.is_none());
    let created = BTreeSet::from_iter(creations.map(|change| &change.object.meta.uid));
    let existing = history.tracked().filter_map(|record| record.current());
    existing.filter(move |it| created.contains(&it.meta.uid) || !it.meta.finalizers.is_empty())
}
