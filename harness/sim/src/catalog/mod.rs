//! Which resources exist: the built-in ones, those of CRDs, and those of APIServices.

mod definition;
mod resource;

use std::collections::BTreeMap;
use std::sync::Arc;

use finale_api::json::Json;
use serde_json::Value;

pub use definition::{Definition, version_rank};
pub use resource::*;

use crate::store::{CollectionId, Object};

#[derive(Clone, Default)]
pub struct Catalog {
    definitions: BTreeMap<CollectionId, Definition>,
    /// By CRD name. It outlives the CRD, as the objects of one that is removed by force do.
    collections: BTreeMap<String, CollectionId>,
    /// The group and version of each APIService that has a backend, by its name.
    aggregated: BTreeMap<String, (String, String)>,
    forms: u64,
}

impl Catalog {
    /// Follows a write to a CRD or an APIService. `value` is absent if the object was removed.
    pub fn observe(&mut self, collection: CollectionId, stored: &Object, value: Option<&Value>) {
        let name = stored.key.name();
        match (collection, value) {
            (CRDS, Some(crd)) => self.define(stored, crd),
            (CRDS, None) => {
                drop(self.collections.get(name).and_then(|id| self.definitions.remove(id)))
            }
            (API_SERVICES, Some(service)) => {
                let spec = &service["spec"];
                self.aggregated.insert(
                    name.into(),
                    (spec["group"].text().into(), spec["version"].text().into()),
                );
            }
            (API_SERVICES, None) => drop(self.aggregated.remove(name)),
            _ => {}
        }
    }

    fn define(&mut self, stored: &Object, crd: &Value) {
        let unused = CollectionId(BUILTINS.len() + self.collections.len());
        let collection = *self.collections.entry(stored.key.name().into()).or_insert(unused);
        match self.definitions.get_mut(&collection) {
            Some(definition) if definition.describes(crd) => {
                definition.state = definition::State::of(crd)
            }
            _ => {
                let next_form = || {
                    self.forms += 1;
                    BUILTINS.len() as u64 + self.forms
                };
                self.definitions
                    .insert(collection, Definition::new(crd, stored, collection, next_form));
            }
        }
    }

    /// Where the objects of the CRD with this name are, or were, kept.
    pub fn collection_of(&self, crd_name: &str) -> Option<CollectionId> {
        self.collections.get(crd_name).copied()
    }

    pub fn definition(&self, collection: CollectionId) -> Option<&Definition> {
        self.definitions.get(&collection)
    }

    pub fn definition_named(&self, name: &str) -> Option<&Definition> {
        self.definition(self.collection_of(name)?)
    }

    /// Every CRD, by name.
    pub fn definitions(&self) -> impl Iterator<Item = (&str, &Definition)> {
        self.collections
            .iter()
            .filter_map(|(name, id)| Some((name.as_str(), self.definition(*id)?)))
    }

    /// The resource that a URL names.
    pub fn find(&self, group: &str, version: &str, plural: &str) -> Option<&Arc<Resource>> {
        let named = |resource: &&Arc<Resource>| {
            resource.plural == plural && resource.group == group && resource.version == version
        };
        BUILTINS
            .iter()
            .find(named)
            .or_else(|| self.definition_named(&format!("{plural}.{group}"))?.served().find(named))
    }

    /// Every version of every resource that discovery lists.
    pub fn discovered(&self) -> impl Iterator<Item = &Arc<Resource>> {
        BUILTINS
            .iter()
            .chain(self.definitions().flat_map(|(_, definition)| definition.discovered()))
    }

    /// Each resource that discovery lists, at its preferred version.
    pub fn preferred(&self) -> impl Iterator<Item = &Arc<Resource>> {
        BUILTINS
            .iter()
            .chain(self.definitions().filter_map(|(_, definition)| definition.discovered().next()))
    }

    /// The resource through which a controller reaches a collection.
    pub fn preferred_for(&self, collection: CollectionId) -> Option<&Arc<Resource>> {
        BUILTINS.get(collection.0).or_else(|| self.definition(collection)?.discovered().next())
    }

    /// The name, group and version of each APIService that has a backend.
    pub fn aggregated(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.aggregated
            .iter()
            .map(|(name, (group, version))| (name.as_str(), group.as_str(), version.as_str()))
    }
}
