//! The objects that are left, as far as two runs of one scenario must agree on them.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
};

use serde::{Deserialize, Serialize};

use super::snapshot::Names;
use crate::{
    api::{catalog::Catalog, object::Key},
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
    let named = states(history, false).into_iter().map(|(key, states)| {
        let kind = catalog.spell(&key.resource).map_or(key.resource.to_string(), |(kind, _)| kind);
        (key.label(&kind), states)
    });
    named.collect()
}

pub(crate) fn digest(history: &History) -> u64 {
    let mut hasher = DefaultHasher::new();
    for (Key { resource, namespace, name }, states) in states(history, true) {
        (resource.group, resource.plural, namespace, name, states).hash(&mut hasher);
    }
    hasher.finish()
}

fn states(history: &History, with_undecided: bool) -> BTreeMap<Key, Vec<State>> {
    let names = Names::new(history);
    let creations = history.changes.iter().filter(|change| change.before.is_none());
    let created = BTreeSet::from_iter(creations.map(|change| &change.object.meta.uid));
    let mut survivors: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for object in history.subjects().filter_map(|life| life.current()) {
        let meta = &object.meta;
        // One of the backend's own is a subject only in the runs that happen to write to it.
        let is_telling = created.contains(&meta.uid) || !meta.finalizers.is_empty();
        if is_telling && (with_undecided || history.is_decided(object)) {
            let mut finalizers = meta.finalizers.clone();
            finalizers.sort();
            let state = State { deleting: meta.deleting(), finalizers };
            survivors.entry(names.stable_key(object)).or_default().push(state);
        }
    }
    survivors.values_mut().for_each(|states| states.sort());
    survivors
}
