//! The list of a module's objects.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use kube::api::{ApiResource, GroupVersionKind};
use serde_json::Value;

use crate::collection::segment;
use crate::object::Key;

/// The objects that make up a module, in the order of their YAML documents.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub(super) objects: Arc<[ModuleObject]>,
}

/// Why a manifest could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ManifestError {
    /// The file cannot be read, or is not text.
    #[error("cannot read the manifest: {0}")]
    Read(#[source] std::io::Error),
    /// The text is not YAML.
    #[error("the manifest is not valid YAML: {0}")]
    Yaml(#[source] Box<dyn std::error::Error + Send + Sync>),
    /// A document is not an object that could be found and deleted.
    #[error("object {position} of the manifest {problem}")]
    Object {
        /// Which object, counting from 1. Each item of a list counts, and empty documents do not.
        position: usize,
        /// What is wrong with it.
        problem: String,
    },
}

impl Manifest {
    /// Reads a file as [`Manifest::parse`] reads text.
    ///
    /// # Errors
    ///
    /// Also fails if the file cannot be read.
    pub fn read(path: &Path) -> Result<Self, ManifestError> {
        let bytes = std::fs::read(path).map_err(ManifestError::Read)?;
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Self::parse(&text),
            _ => Err(ManifestError::Read(std::io::Error::other("it is not valid UTF-8"))),
        }
    }

    /// Reads YAML documents, each an object or a `List` of objects. Empty ones are skipped.
    ///
    /// # Errors
    ///
    /// Fails on bad YAML, on an object without a usable `apiVersion`, `kind` and name, and on a
    /// CRD that does not say where its instances are.
    pub fn parse(yaml: &str) -> Result<Self, ManifestError> {
        let options = serde_saphyr::options! { strict_booleans: true, budget: None };
        let yaml = yaml.trim_start_matches('\u{feff}');
        let documents: Vec<Value> = serde_saphyr::from_str_multiple_with_options(yaml, options)
            .map_err(|error| ManifestError::Yaml(Box::new(error)))?;
        let mut objects = Vec::new();
        for document in &documents {
            collect(document, &mut objects).map_err(|problem| ManifestError::Object {
                position: objects.len() + 1,
                problem,
            })?;
        }
        Ok(Self { objects: objects.into() })
    }

    /// The CRDs, each with the resource of its instances.
    pub(super) fn crds(&self) -> impl Iterator<Item = (&ModuleObject, &ApiResource)> {
        self.objects.iter().filter_map(|object| Some((object, object.defines.as_ref()?)))
    }
}

fn collect(document: &Value, objects: &mut Vec<ModuleObject>) -> Result<(), String> {
    let kind = document["kind"].as_str().unwrap_or_default();
    let is_list = kind == "List" || (kind.ends_with("List") && document["items"].is_array());
    match &document["items"] {
        _ if document.is_null() => {}
        Value::Array(items) if is_list => items.iter().try_for_each(|i| collect(i, objects))?,
        Value::Null if is_list => {}
        _ if is_list => return Err("is a List whose items are not a sequence".to_owned()),
        _ => objects.push(ModuleObject::read(document)?),
    }
    Ok(())
}

/// The fields of an object that are needed to delete it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct ModuleObject {
    pub api_version: String,
    pub kind: String,
    /// The namespace is as written, even on a cluster-scoped kind.
    pub key: Key,
    /// For a CRD, its instances at their storage version.
    pub defines: Option<ApiResource>,
}

impl ModuleObject {
    fn read(document: &Value) -> Result<Self, String> {
        if !document.is_object() {
            return Err("is not a mapping".to_owned());
        }
        let is_segment = |name: &str| segment(name).is_ok();
        let api_version = field(document, "apiVersion", is_api_version)?;
        let kind = field(document, "kind", |_| true)?;
        let name = field(document, "metadata.name", is_segment)?;
        let namespace = match &document["metadata"]["namespace"] {
            unset if unset.is_null() || unset == "" => "",
            _ => field(document, "metadata.namespace", is_segment)?,
        };
        let is_crd =
            kind == "CustomResourceDefinition" && api_version.starts_with("apiextensions.k8s.io/");
        Ok(Self {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            key: Key::new(namespace, name),
            defines: is_crd.then(|| instances(document, name)).transpose()?,
        })
    }
}

impl fmt::Display for ModuleObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.key)
    }
}

fn instances(crd: &Value, name: &str) -> Result<ApiResource, String> {
    let group = field(crd, "spec.group", is_api_word)?;
    let kind = field(crd, "spec.names.kind", |_| true)?;
    let plural = field(crd, "spec.names.plural", is_api_word)?;
    // Otherwise the check for instances would look at one kind and the delete destroy another.
    if name != format!("{plural}.{group}") {
        return Err(format!("is a CRD named {name:?} that defines {plural}.{group}"));
    }
    let mut versions = crd["spec"]["versions"].as_array().into_iter().flatten();
    let stored = versions.find(|version| version["storage"] == true);
    let version = stored.and_then(|version| version["name"].as_str()).filter(|v| is_api_word(v));
    let version = version.ok_or_else(|| format!("is a CRD, {name}, with no storage version"))?;
    Ok(ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, kind), plural))
}

fn field<'a>(
    object: &'a Value,
    path: &str,
    is_valid: impl Fn(&str) -> bool,
) -> Result<&'a str, String> {
    match path.split('.').fold(object, |value, name| &value[name]) {
        Value::Null => Err(format!("has no {path}")),
        Value::String(text) if !text.is_empty() && is_valid(text) => Ok(text),
        other => Err(format!("has an invalid {path}: {other}")),
    }
}

fn is_api_version(text: &str) -> bool {
    text.splitn(2, '/').all(is_api_word)
}

/// Whether a group, version or plural can go into a URL as it is.
fn is_api_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c))
}
