//! One version of one object: its bytes, and what the control plane often asks about it.

use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use finale_api::json::{self, Json};
use serde_json::Value;

/// `namespace/name`, which sorts as etcd's keys do. A cluster-scoped object's starts with the slash.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(Arc<str>);

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self([namespace, "/", name].concat().into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn namespace(&self) -> &str {
        self.0.split_once('/').map_or("", |(namespace, _)| namespace)
    }

    pub fn name(&self) -> &str {
        self.0.split_once('/').map_or("", |(_, name)| name)
    }
}

impl Borrow<str> for Key {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0.trim_start_matches('/'))
    }
}

/// An owner reference.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub api_version: Box<str>,
    pub kind: Box<str>,
    pub name: Box<str>,
    pub uid: Arc<str>,
    pub blocking: bool,
}

/// An immutable object.
///
/// The JSON always runs `apiVersion`, `kind`, `metadata` (led by `resourceVersion`), then the rest.
/// So lists, metadata-only replies and deletion events are cut from it without parsing.
#[derive(Clone, Debug)]
pub struct Object {
    pub key: Key,
    pub uid: Arc<str>,
    /// The resource version, which is zero if the object was never stored.
    pub version: u64,
    /// The [`Resource::form`](crate::catalog::Resource::form) that the JSON conforms to.
    pub form: u64,
    pub deleting: bool,
    pub finalizers: Box<[Box<str>]>,
    pub owners: Box<[Owner]>,
    pub labels: Box<[(Box<str>, Box<str>)]>,
    json: Bytes,
    metadata_start: usize,
    version_end: usize,
    metadata_end: usize,
}

const METADATA_KEY: &[u8] = b"\"metadata\":";

fn open_metadata(out: &mut Vec<u8>, version: u64) {
    out.extend_from_slice(METADATA_KEY);
    out.push(b'{');
    if version > 0 {
        out.extend_from_slice(format!("\"resourceVersion\":\"{version}\"").as_bytes());
    }
}

fn write_fields(out: &mut Vec<u8>, object: &Value, skipped: &[&str]) {
    for (key, value) in object.entries().filter(|(key, _)| !skipped.contains(key)) {
        if out.last() != Some(&b'{') {
            out.push(b',');
        }
        json::write(out, key);
        out.push(b':');
        json::write(out, value);
    }
    out.push(b'}');
}

impl Object {
    /// Serialises `value` at resource version `version`, whichever one it has itself.
    pub fn encode(value: &Value, version: u64, form: u64) -> Self {
        let metadata = &value["metadata"];
        let mut out = Vec::with_capacity(1024);
        out.extend_from_slice(b"{\"apiVersion\":");
        json::write(&mut out, &value["apiVersion"]);
        out.extend_from_slice(b",\"kind\":");
        json::write(&mut out, &value["kind"]);
        out.push(b',');
        let metadata_start = out.len();
        open_metadata(&mut out, version);
        let version_end = out.len();
        write_fields(&mut out, metadata, &["resourceVersion"]);
        let metadata_end = out.len();
        write_fields(&mut out, value, &["apiVersion", "kind", "metadata"]);
        let owner = |reference: &Value| Owner {
            api_version: reference["apiVersion"].text().into(),
            kind: reference["kind"].text().into(),
            name: reference["name"].text().into(),
            uid: reference["uid"].text().into(),
            blocking: reference["blockOwnerDeletion"] == true,
        };
        let label = |(key, value): (&str, &Value)| (key.into(), value.text().into());
        Self {
            key: Key::new(metadata["namespace"].text(), metadata["name"].text()),
            uid: metadata["uid"].text().into(),
            version,
            form,
            deleting: !metadata["deletionTimestamp"].is_null(),
            finalizers: metadata["finalizers"].texts().map(Box::from).collect(),
            owners: metadata["ownerReferences"].items().iter().map(owner).collect(),
            labels: metadata["labels"].entries().map(label).collect(),
            json: out.into_boxed_slice().into(),
            metadata_start,
            version_end,
            metadata_end,
        }
    }

    /// This stored object under another resource version, as a DELETED event shows it.
    pub fn at_version(&self, version: u64) -> Self {
        let mut out = Vec::with_capacity(self.json.len() + 8);
        out.extend_from_slice(&self.json[..self.metadata_start]);
        open_metadata(&mut out, version);
        let version_end = out.len();
        out.extend_from_slice(&self.json[self.version_end..]);
        let metadata_end = version_end + self.metadata_end - self.version_end;
        Self { version, json: out.into(), version_end, metadata_end, ..self.clone() }
    }

    pub fn json(&self) -> &Bytes {
        &self.json
    }

    pub fn value(&self) -> Value {
        serde_json::from_slice(&self.json)
            .expect("the write path refuses what is nested too deeply to parse")
    }

    /// The JSON from the `metadata` key to the closing brace.
    pub fn untyped_fields(&self) -> &[u8] {
        &self.json[self.metadata_start..]
    }

    /// The JSON of `metadata`.
    pub fn metadata(&self) -> &[u8] {
        &self.json[self.metadata_start + METADATA_KEY.len()..self.metadata_end]
    }

    /// Whether two stored objects differ in nothing but their resource version.
    pub fn same_content(&self, other: &Self) -> bool {
        let (rest, other_rest) = (&self.json[self.version_end..], &other.json[other.version_end..]);
        if self.json[..self.metadata_start] != other.json[..other.metadata_start]
            || rest.len() != other_rest.len()
        {
            return false;
        }
        // Keys are sorted unless some crate in the build makes serde_json keep their order.
        let sorted = serde_json::json!({"b": 0, "a": 0}).entries().is_sorted_by_key(|(key, _)| key);
        rest == other_rest || (!sorted && self.at_version(other.version).value() == other.value())
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.iter().find(|(name, _)| **name == *key).map(|(_, value)| &**value)
    }

    /// Whether it has been deleted, and finalizers keep it.
    pub fn is_held(&self) -> bool {
        self.deleting && !self.finalizers.is_empty()
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        self.finalizers.iter().any(|finalizer| **finalizer == *name)
    }
}
