//! Objects to apply, from files or written inline.

use std::path::Path;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{export, find, shapes::At};
use crate::{
    api::object::split_api_version,
    input::{InputError, InvalidInput, Place, Source},
    util::spelling,
};

const METADATA: [&str; 15] = [
    "name",
    "generateName",
    "namespace",
    "labels",
    "annotations",
    "finalizers",
    "ownerReferences",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
];

#[derive(Clone, Debug)]
pub(crate) struct Manifest {
    pub place: Place,
    pub group: String,
    pub version: String,
    pub kind: String,
    pub is_exported: bool,
    // A tenth of the size of a `Value`, which matters when a `repeat` makes 100,000.
    json: Bytes,
}

impl Manifest {
    /// The objects of a file, or of every file below a folder.
    pub fn read(path: &Path) -> Result<Vec<Self>, InputError> {
        let mut manifests = Vec::new();
        for file in find::files(path, &find::EXTENSIONS)? {
            let source = Source::read(&file)?;
            for document in crate::scenario::parse::documents::<At<Value>>(&source)? {
                manifests.extend(Self::from_value(&document.value, &source.at(document.line))?);
            }
        }
        if manifests.is_empty() {
            return Err(InputError::in_file(path, "it holds no object to apply"));
        }
        Ok(manifests)
    }

    /// One object, or the items of a `List`.
    pub fn from_value(object: &Value, place: &Place) -> Result<Vec<Self>, InputError> {
        let text = |field: &str| {
            let text = object[field].as_str().filter(|text| !text.is_empty());
            text.ok_or_else(|| place.error(missing(field, object)))
        };
        let ((group, version), kind) = (split_api_version(text("apiVersion")?), text("kind")?);
        if group == "kustomize.config.k8s.io" {
            return Err(
                place.error("this is input for kustomize; apply what `kubectl kustomize` prints")
            );
        }
        if let Some(member) = kind.strip_suffix("List").filter(|_| object.get("items").is_some()) {
            let items = Option::<Vec<Map<String, Value>>>::deserialize(&object["items"]);
            let items = items.map_err(|_| place.error("`items` must be a list of objects"))?;
            let items = items.into_iter().flatten().map(|mut item| {
                // The server's own lists say the type only once.
                if !member.is_empty() {
                    item.entry("kind").or_insert(member.into());
                    item.entry("apiVersion").or_insert(object["apiVersion"].clone());
                }
                Self::from_value(&item.into(), place)
            });
            return Ok(items.collect::<Result<Vec<_>, _>>()?.concat());
        }
        if object.get("metadata").is_none() {
            return Err(place.error(missing("metadata.name", object)));
        }
        check_metadata(&object["metadata"]).map_err(|message| place.error(message))?;
        Ok(vec![Self {
            place: place.clone(),
            group: group.to_owned(),
            version: version.to_owned(),
            kind: kind.to_owned(),
            is_exported: export::is_exported(object),
            json: object.to_string().into(),
        }])
    }

    /// The same object, changed.
    pub fn with_value(&self, object: &Value) -> Self {
        Self { json: object.to_string().into(), ..self.clone() }
    }

    pub fn value(&self) -> Value {
        serde_json::from_slice(&self.json).unwrap_or_default()
    }

    pub fn is_crd(&self) -> bool {
        self.kind == "CustomResourceDefinition" && self.group == "apiextensions.k8s.io"
    }
}

fn keys(object: &Value) -> impl Iterator<Item = &String> {
    object.as_object().into_iter().flat_map(Map::keys)
}

fn missing(path: &str, object: &Value) -> String {
    let field = path.split('.').next().unwrap_or(path);
    let mut near =
        keys(object).filter(|key| *key != field && spelling::suggestion(key, [field]).is_some());
    match near.next() {
        Some(key) => spelling::unknown("key", key, &[field]),
        None => format!("an object needs `{path}`"),
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum MetadataError {
    #[error("{}", spelling::unknown("key of metadata", .0, &METADATA))]
    UnknownKey(String),
    #[error("metadata.{0} reads as {1}, not as text; quote it")]
    NotText(&'static str, Value),
    #[error("metadata.{0} must be a list")]
    NotAList(&'static str),
    #[error("an object needs `metadata.name`")]
    NoName,
}

impl InvalidInput for MetadataError {}

pub(crate) fn check_metadata_keys(metadata: &Value) -> Result<(), MetadataError> {
    let unknown = keys(metadata).find(|key| !METADATA.contains(&key.as_str()));
    unknown.map_or(Ok(()), |key| Err(MetadataError::UnknownKey(key.clone())))
}

/// Checks the fields that deletion depends on. The rest is for the server to judge.
fn check_metadata(metadata: &Value) -> Result<(), MetadataError> {
    check_metadata_keys(metadata)?;
    for field in ["name", "generateName", "namespace"] {
        if !matches!(metadata[field], Value::Null | Value::String(_)) {
            return Err(MetadataError::NotText(field, metadata[field].clone()));
        }
    }
    for field in ["finalizers", "ownerReferences"] {
        if !matches!(metadata[field], Value::Null | Value::Array(_)) {
            return Err(MetadataError::NotAList(field));
        }
    }
    let named = |field: &str| metadata[field].as_str().is_some_and(|name| !name.is_empty());
    if named("name") || named("generateName") { Ok(()) } else { Err(MetadataError::NoName) }
}
