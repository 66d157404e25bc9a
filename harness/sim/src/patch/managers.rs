//! The entries of `metadata.managedFields`.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::Writer;
use super::field_set::FieldSet;
use super::typed::{self, Difference};
use crate::schema::node::Node;

/// Beyond this many, the oldest updaters are merged into one.
const MAX_UPDATERS: usize = 10;

#[derive(Clone, Debug)]
pub(super) struct Manager {
    pub name: String,
    pub applied: bool,
    pub api_version: String,
    pub subresource: String,
    pub time: Option<String>,
    pub fields: FieldSet,
}

impl Manager {
    /// The writer's entry, with no fields yet.
    pub fn new(writer: &Writer, applied: bool) -> Self {
        Self {
            name: if writer.manager.is_empty() { "unknown" } else { writer.manager }.to_owned(),
            applied,
            api_version: writer.api_version.to_owned(),
            subresource: writer.subresource.unwrap_or_default().to_owned(),
            time: None,
            fields: FieldSet::default(),
        }
    }

    fn from_json(entry: &Value) -> Option<Self> {
        let text = |key: &str| entry[key].as_str().map(str::to_owned);
        Some(Self {
            name: text("manager").unwrap_or_default(),
            applied: match entry["operation"].as_str()? {
                "Apply" => true,
                "Update" => false,
                _ => return None,
            },
            api_version: text("apiVersion").filter(|_| entry["fieldsType"] == "FieldsV1")?,
            subresource: text("subresource").unwrap_or_default(),
            time: text("time"),
            fields: entry.get("fieldsV1").map_or(Some(FieldSet::default()), FieldSet::from_json)?,
        })
    }

    fn into_json(self) -> Value {
        let texts = [
            ("manager", self.name),
            ("operation", if self.applied { "Apply" } else { "Update" }.to_owned()),
            ("apiVersion", self.api_version),
            ("time", self.time.unwrap_or_default()),
            ("fieldsType", "FieldsV1".to_owned()),
            ("subresource", self.subresource),
        ];
        let texts = texts.into_iter().filter(|(_, text)| !text.is_empty());
        let mut entry: Map<_, _> = texts.map(|(key, text)| (key.to_owned(), text.into())).collect();
        entry.insert("fieldsV1".to_owned(), self.fields.into_json());
        entry.into()
    }

    /// An applier is the same manager at every version, and an updater is not.
    pub fn identity(&self) -> (&str, bool, &str, &str) {
        let version = if self.applied { "" } else { &self.api_version };
        (&self.name, !self.applied, version, &self.subresource)
    }

    /// The manager as a conflict names it.
    pub fn describe(&self) -> String {
        let mut text = format!("{:?}", self.name);
        if !self.subresource.is_empty() {
            text += &format!(" with subresource {:?}", self.subresource);
        }
        if !self.applied {
            text += &format!(" using {}", self.api_version);
        }
        text
    }
}

#[derive(Debug, Default)]
pub(super) struct Managers(pub Vec<Manager>);

pub(super) fn entries_of(object: &Value) -> Option<&Value> {
    object.get("metadata")?.get("managedFields")
}

pub(super) fn set_entries(object: &mut Value, entries: Option<Value>) {
    let Some(object) = object.as_object_mut() else { return };
    let metadata = object.get_mut("metadata").and_then(Value::as_object_mut);
    match (metadata, entries) {
        (Some(metadata), Some(entries)) => {
            drop(metadata.insert("managedFields".to_owned(), entries))
        }
        (Some(metadata), None) => drop(metadata.remove("managedFields")),
        (None, Some(entries)) => {
            object.insert("metadata".to_owned(), Value::from_iter([("managedFields", entries)]));
        }
        (None, None) => {}
    }
}

impl Managers {
    /// The managers that an object lists: none, if any entry is malformed.
    pub fn of(object: &Value, root: &Node) -> Self {
        let mut managers = Self::default();
        for entry in typed::items(entries_of(object)) {
            let Some(mut manager) = Manager::from_json(entry) else { return Self::default() };
            manager.fields.collapse_atomic(root);
            managers.take(&manager);
            managers.0.push(manager);
        }
        managers
    }

    /// Removes and returns the entry that has the identity of `manager`.
    pub fn take(&mut self, manager: &Manager) -> Option<Manager> {
        let index = self.0.iter().position(|other| other.identity() == manager.identity())?;
        Some(self.0.remove(index))
    }

    /// Takes from every manager what a write has changed or removed.
    pub fn dispossess(&mut self, difference: &Difference) {
        self.0.retain_mut(|manager| {
            manager.fields.subtract(&difference.changed);
            manager.fields.subtract(&difference.removed);
            !manager.fields.is_empty()
        });
    }

    /// Adds the fields of `manager` to those that it already has.
    pub fn credit(&mut self, mut manager: Manager) {
        if let Some(before) = self.take(&manager) {
            manager.fields.add(before.fields);
        }
        self.0.push(manager);
    }

    /// Merges the oldest updaters of each version into one, until few enough are left.
    pub fn cap_updaters(&mut self) {
        let updaters = || self.0.iter().filter(|manager| !manager.applied);
        let mut excess = updaters().count().saturating_sub(MAX_UPDATERS);
        if excess == 0 {
            return;
        }
        let mut oldest_first: Vec<_> = updaters().cloned().collect();
        oldest_first.sort_by(|a, b| (&a.time, a.identity()).cmp(&(&b.time, b.identity())));
        let mut first_of_version = BTreeMap::new();
        for manager in &oldest_first {
            let first = *first_of_version.entry(&manager.api_version).or_insert(manager);
            if excess == 0 || std::ptr::eq(first, manager) {
                continue;
            }
            let name = "ancient-changes".to_owned();
            let mut bucket = Manager { name, subresource: String::new(), ..manager.clone() };
            let earlier = self.take(&bucket).or_else(|| self.take(first));
            bucket.fields.add(earlier.map(|earlier| earlier.fields).unwrap_or_default());
            self.take(manager);
            self.0.push(bucket);
            excess -= 1;
        }
    }

    pub fn write_to(mut self, object: &mut Value) {
        fn order(manager: &Manager) -> impl Ord {
            let Manager { applied, time, name, api_version, subresource, .. } = manager;
            (!applied, time, name, api_version, subresource)
        }
        self.0.sort_by(|a, b| order(a).cmp(&order(b)));
        let entries: Vec<_> = self.0.into_iter().map(Manager::into_json).collect();
        set_entries(object, (!entries.is_empty()).then(|| entries.into()));
    }
}
