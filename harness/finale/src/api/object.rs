//! An object as the server sent it, with the metadata that deletion depends on.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::route::Resource;

/// Metadata that only the server sets.
pub(crate) const SERVER_FIELDS: [&str; 6] =
    ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"];

/// Where an object lives. Successive objects of one name share a key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    pub resource: Resource,
    pub namespace: Option<String>,
    pub name: String,
}

impl Key {
    pub fn cluster_scoped(resource: Resource, name: &str) -> Self {
        Self { resource, namespace: None, name: name.to_owned() }
    }

    /// The CRD that defines a collection, if it is a custom one.
    pub fn crd_of(resource: &Resource) -> Self {
        Self::cluster_scoped(Resource::crds(), &resource.to_string())
    }

    pub fn of(resource: &Resource, meta: &Meta) -> Self {
        Self {
            resource: resource.clone(),
            namespace: meta.namespace.clone(),
            name: meta.name.clone(),
        }
    }

    pub fn path(&self, version: &str) -> String {
        self.resource.path(version, self.namespace.as_deref(), Some(&self.name))
    }

    /// `KIND/NAME` or `KIND/NAMESPACE/NAME`, as a scenario writes it.
    pub fn label(&self, kind: &str) -> String {
        match &self.namespace {
            Some(namespace) => format!("{kind}/{namespace}/{}", self.name),
            None => format!("{kind}/{}", self.name),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Meta {
    pub name: String,
    pub namespace: Option<String>,
    pub generate_name: Option<String>,
    pub uid: String,
    pub resource_version: String,
    pub deletion_timestamp: Option<String>,
    pub deletion_grace_period_seconds: Option<i64>,
    pub finalizers: Vec<String>,
    pub labels: BTreeMap<String, String>,
    pub owner_references: Vec<Owner>,
}

impl Meta {
    pub fn deleting(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        self.finalizers.iter().any(|finalizer| finalizer == name)
    }

    /// Orders the versions of one object.
    pub fn revision(&self) -> u64 {
        self.resource_version.parse().unwrap_or(0)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Owner {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
    pub block_owner_deletion: bool,
}

/// One line of a watch.
#[derive(Deserialize)]
pub(crate) struct WatchEvent<T> {
    #[serde(rename = "type")]
    pub change: String,
    pub object: T,
}

/// Reads an object, or a list of them, no further than its metadata.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Head {
    pub kind: String,
    pub metadata: Meta,
    pub items: Option<Vec<Head>>,
}

#[derive(Debug)]
pub(crate) struct Object {
    pub key: Key,
    pub kind: String,
    pub meta: Meta,
    json: Bytes,
}

impl Object {
    /// `kind` stands in when the object names none, as the items of a built-in list do not.
    pub fn parse(resource: &Resource, kind: &str, json: Bytes) -> serde_json::Result<Self> {
        let head: Head = serde_json::from_slice(&json)?;
        let kind = if head.kind.is_empty() { kind.to_owned() } else { head.kind };
        Ok(Self { key: Key::of(resource, &head.metadata), kind, meta: head.metadata, json })
    }

    /// The object of a watch's line, and whether it has gone. `None` for an error.
    pub fn from_event(resource: &Resource, line: &Bytes) -> Option<(Self, bool)> {
        let WatchEvent::<&RawValue> { change, object } = serde_json::from_slice(line).ok()?;
        let object = Self::parse(resource, "", line.slice_ref(object.get().as_bytes())).ok();
        Some((object.filter(|_| change != "ERROR")?, change == "DELETED"))
    }

    /// The items of a list, and its resource version.
    pub fn from_list(
        resource: &Resource,
        reply: &Bytes,
    ) -> serde_json::Result<(Vec<Self>, String)> {
        #[derive(Deserialize)]
        struct List<'a> {
            kind: String,
            metadata: Meta,
            #[serde(borrow)]
            items: Option<Vec<&'a RawValue>>,
        }
        let list: List<'_> = serde_json::from_slice(reply)?;
        let kind = list.kind.strip_suffix("List").unwrap_or(&list.kind);
        let items = list.items.into_iter().flatten();
        let items =
            items.map(|item| Self::parse(resource, kind, reply.slice_ref(item.get().as_bytes())));
        Ok((items.collect::<Result<_, _>>()?, list.metadata.resource_version))
    }

    pub fn label(&self) -> String {
        self.key.label(&self.kind)
    }

    pub fn value(&self) -> Value {
        serde_json::from_slice(&self.json).unwrap_or_default()
    }

    /// A namespace's second list of finalizers.
    pub fn spec_finalizers(&self) -> Vec<String> {
        if !self.key.resource.is_namespaces() {
            return Vec::new();
        }
        Vec::deserialize(&self.value()["spec"]["finalizers"]).unwrap_or_default()
    }

    pub fn conditions(&self) -> Vec<Condition> {
        Vec::deserialize(&self.value()["status"]["conditions"]).unwrap_or_default()
    }

    pub fn is_established(&self) -> bool {
        self.conditions().iter().any(|condition| condition.is_true("Established"))
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Condition {
    #[serde(rename = "type")]
    pub name: String,
    pub status: String,
    pub message: String,
}

impl Condition {
    pub fn is_true(&self, name: &str) -> bool {
        self.name == name && self.status == "True"
    }

    /// Whether this says that the namespace controller's last attempt ended in an error.
    pub fn is_namespace_failure(&self) -> bool {
        self.status == "True" && self.name.starts_with("NamespaceDeletion")
    }
}

/// Splits an `apiVersion` into its group and version.
pub(crate) fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}
