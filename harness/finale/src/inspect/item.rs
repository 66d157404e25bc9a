//! What is kept of each object that is read: the metadata that affects deletion.

use std::{collections::BTreeSet, sync::Arc};

use finale_api::json::Json;
use serde::Deserialize;
use serde_json::Value;

use crate::api::{
    blockers::Metadata,
    catalog::Kind,
    object::{Key, Meta},
    route::Resource,
};

#[derive(Debug)]
pub(super) struct Item {
    pub kind: Arc<Kind>,
    /// The version that it could be read through.
    pub version: String,
    pub meta: Meta,
    /// For each finalizer, the field managers that own its entry.
    pub managers: Vec<BTreeSet<String>>,
}

impl Item {
    pub fn read(kind: &Arc<Kind>, version: &str, object: &Value) -> Option<Arc<Self>> {
        let meta = Meta::deserialize(&object["metadata"]).ok()?;
        let managers = |finalizer: &String| {
            let entry = format!("v:{}", Value::from(finalizer.as_str()));
            let owns =
                |set: &&Value| set["fieldsV1"]["f:metadata"]["f:finalizers"].get(&entry).is_some();
            let sets = object["metadata"]["managedFields"].items().iter().filter(owns);
            sets.map(|set| set["manager"].text().to_owned()).collect()
        };
        let managers = meta.finalizers.iter().map(managers).collect();
        Some(Arc::new(Self { kind: Arc::clone(kind), version: version.to_owned(), meta, managers }))
    }

    pub fn managers_of(&self, finalizer: &str) -> BTreeSet<String> {
        let position = self.meta.finalizers.iter().position(|name| name == finalizer);
        position.map(|position| self.managers[position].clone()).unwrap_or_default()
    }

    pub fn key(&self) -> Key {
        Key::of(&self.kind.resource, &self.meta)
    }

    pub fn label(&self) -> String {
        self.key().label(&self.kind.name)
    }
}

impl Metadata for Item {
    fn resource(&self) -> &Resource {
        &self.kind.resource
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }
}
