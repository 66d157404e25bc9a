//! Objects to apply, from files or written inline.

use std::path::Path;

use bytes::Bytes;
use serde_json::Value;

use super::{
    export, find,
    shapes::At,
    source::{Place, Problem, Source},
};
use crate::api::object::split_api_version;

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
    pub fn read(path: &Path) -> Result<Vec<Self>, Problem> {
        let mut manifests = Vec::new();
        for file in find::files(path, &["yaml", "yml", "json"])? {
            let source = Source::read(&file)?;
            for document in source.documents::<At<Value>>()? {
                manifests.extend(Self::from_value(&document.value, &source.at(document.line))?);
            }
        }
        if manifests.is_empty() {
            return Err(Problem::in_file(path, "it holds no object to apply"));
        }
        Ok(manifests)
    }

    /// One object, or the items of a `List`.
    pub fn from_value(object: &Value, place: &Place) -> Result<Vec<Self>, Problem> {
        let text = |field: &str| {
            let text = object[field].as_str().filter(|text| !text.is_empty());
            text.ok_or_else(|| place.problem(format!("an object needs `{field}`")))
        };
        let ((group, version), kind) = (split_api_version(text("apiVersion")?), text("kind")?);
        if let Some(items) = object["items"].as_array().filter(|_| kind.ends_with("List")) {
            let items = items.iter().map(|item| Self::from_value(item, place));
            return Ok(items.collect::<Result<Vec<_>, _>>()?.concat());
        }
        check_metadata(&object["metadata"]).map_err(|message| place.problem(message))?;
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

/// Checks the fields that `apply` itself reads. The rest is for the server to judge.
fn check_metadata(metadata: &Value) -> Result<(), String> {
    for field in ["name", "generateName", "namespace"] {
        if !matches!(metadata[field], Value::Null | Value::String(_)) {
            return Err(format!(
                "metadata.{field} reads as {}, not as text; quote it",
                metadata[field]
            ));
        }
    }
    for field in ["finalizers", "ownerReferences"] {
        if !matches!(metadata[field], Value::Null | Value::Array(_)) {
            return Err(format!("metadata.{field} must be a list"));
        }
    }
    let named = |field: &str| metadata[field].as_str().is_some_and(|name| !name.is_empty());
    if named("name") || named("generateName") {
        Ok(())
    } else {
        Err("an object needs `metadata.name`".to_owned())
    }
}
