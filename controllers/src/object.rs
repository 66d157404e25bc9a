//! What the controllers keep of the objects that they read.

use std::fmt::{self, Debug};

use kube::Resource;
use kube::api::{ApiResource, DynamicObject, ObjectMeta, PartialObjectMeta};
use kube::core::DynamicResourceScope;
use serde::de::DeserializeOwned;

/// An object's namespace and name. The namespace is empty for a cluster-scoped object.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub(crate) fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.to_owned(), name: name.to_owned() }
    }

    pub(crate) fn of(metadata: &ObjectMeta) -> Self {
        Self {
            namespace: metadata.namespace.clone().unwrap_or_default(),
            name: metadata.name.clone().unwrap_or_default(),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => f.write_str(&self.name),
            namespace => write!(f, "{namespace}/{}", self.name),
        }
    }
}

/// The metadata that matters to deletion.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Meta {
    pub key: Key,
    pub uid: String,
    pub resource_version: String,
    pub deleting: bool,
    pub finalizers: Vec<String>,
}

impl Meta {
    pub(crate) fn of(metadata: &ObjectMeta) -> Self {
        Self {
            key: Key::of(metadata),
            uid: metadata.uid.clone().unwrap_or_default(),
            resource_version: metadata.resource_version.clone().unwrap_or_default(),
            deleting: metadata.deletion_timestamp.is_some(),
            finalizers: metadata.finalizers.clone().unwrap_or_default(),
        }
    }

    pub(crate) fn has(&self, finalizer: &str) -> bool {
        self.finalizers.iter().any(|name| name == finalizer)
    }

    pub(crate) fn with(&self, finalizer: &str) -> Vec<String> {
        self.finalizers.iter().cloned().chain([finalizer.to_owned()]).collect()
    }

    pub(crate) fn without(&self, finalizer: &str) -> Vec<String> {
        self.finalizers.iter().filter(|name| *name != finalizer).cloned().collect()
    }
}

/// The wire form that asks the server for metadata only.
pub(crate) type MetadataOnly = PartialObjectMeta<DynamicObject>;

/// The part of an object that a controller decides on.
///
/// Observing cannot fail, so one malformed object never stops the list or watch that carries it.
pub(crate) trait Observed: Send + Sync + Sized + 'static {
    /// [`DynamicObject`] or [`MetadataOnly`].
    type Wire: Resource<DynamicType = ApiResource, Scope = DynamicResourceScope>
        + Clone
        + Debug
        + DeserializeOwned
        + Send
        + Sync
        + 'static;

    fn observe(wire: Self::Wire) -> Self;

    fn meta(&self) -> &Meta;
}

impl Observed for Meta {
    type Wire = MetadataOnly;

    fn observe(wire: MetadataOnly) -> Self {
        Self::of(&wire.metadata)
    }

    fn meta(&self) -> &Meta {
        self
    }
}
