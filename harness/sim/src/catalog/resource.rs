//! One kind at one version, as a URL addresses it.

use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock};

use finale_api::json::Json;
use finale_api::kinds::{
    ADMISSION, BuiltinKind, CORE, EVENTS, EXTENSIONS, REGISTRATION, builtin_kinds, position,
};
use serde_json::Value;

use crate::kinds::Traits;
use crate::schema::Schema;
use crate::status::qualified;
use crate::store::CollectionId;

const fn id(group: &str, kind: &str) -> CollectionId {
    CollectionId(position(group, kind))
}

pub const API_SERVICES: CollectionId = id(REGISTRATION, "APIService");
pub const CORE_EVENTS: CollectionId = id(CORE, "Event");
pub const CRDS: CollectionId = id(EXTENSIONS, "CustomResourceDefinition");
pub const DISRUPTION_BUDGETS: CollectionId = id("policy", "PodDisruptionBudget");
pub const ENDPOINTS: CollectionId = id(CORE, "Endpoints");
pub const ENDPOINT_SLICES: CollectionId = id("discovery.k8s.io", "EndpointSlice");
pub const LIMIT_RANGES: CollectionId = id(CORE, "LimitRange");
pub const MUTATING_WEBHOOKS: CollectionId = id(ADMISSION, "MutatingWebhookConfiguration");
pub const NAMESPACES: CollectionId = id(CORE, "Namespace");
pub const PODS: CollectionId = id(CORE, "Pod");
pub const POLICIES: CollectionId = id(ADMISSION, "ValidatingAdmissionPolicy");
pub const POLICY_BINDINGS: CollectionId = id(ADMISSION, "ValidatingAdmissionPolicyBinding");
pub const PRIORITY_CLASSES: CollectionId = id("scheduling.k8s.io", "PriorityClass");
pub const SERVICES: CollectionId = id(CORE, "Service");
pub const STORAGE_CLASSES: CollectionId = id("storage.k8s.io", "StorageClass");
pub const VALIDATING_WEBHOOKS: CollectionId = id(ADMISSION, "ValidatingWebhookConfiguration");

/// The built-in resources, in the order of [`builtin_kinds`].
pub static BUILTINS: LazyLock<Vec<Arc<Resource>>> = LazyLock::new(|| {
    builtin_kinds().iter().enumerate().map(Resource::builtin).map(Arc::new).collect()
});

/// The resource of a built-in collection.
pub fn builtin(collection: CollectionId) -> &'static Arc<Resource> {
    &BUILTINS[collection.0]
}

pub struct Resource {
    pub group: String,
    pub version: String,
    pub api_version: String,
    pub kind: String,
    pub list_kind: String,
    pub plural: String,
    pub singular: String,
    pub short_names: Vec<String>,
    pub categories: Vec<String>,
    pub subresources: Vec<&'static str>,
    pub namespaced: bool,
    pub collection: CollectionId,
    /// Identifies this version and schema. An object stored with the same form needs no conversion.
    pub form: u64,
    pub traits: Traits,
    /// The entry in the CRD's `spec.versions`, for a custom resource.
    pub custom: Option<Value>,
    pub(super) schema: OnceLock<Schema>,
}

/// `group/version`, or just `version` in the core group.
pub fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") }
}

/// The group and the version in an `apiVersion`.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

impl Resource {
    fn builtin((index, kind): (usize, &BuiltinKind)) -> Self {
        let owned = |names: &[&str]| names.iter().map(ToString::to_string).collect();
        Self {
            group: kind.group.into(),
            version: kind.version.into(),
            api_version: api_version(kind.group, kind.version),
            kind: kind.kind.into(),
            list_kind: format!("{}List", kind.kind),
            plural: kind.plural.into(),
            singular: kind.kind.to_lowercase(),
            short_names: owned(kind.short_names),
            categories: owned(kind.categories),
            subresources: kind.subresources.to_vec(),
            namespaced: kind.namespaced,
            collection: if kind.group == EVENTS { CORE_EVENTS } else { CollectionId(index) },
            form: index as u64,
            traits: Traits::of(kind.kind),
            custom: None,
            schema: OnceLock::new(),
        }
    }

    pub fn schema(&self) -> &Schema {
        self.schema.get_or_init(|| match self.crd_schema() {
            Some(schema) => Schema::from_crd(schema),
            None => Schema::builtin(&self.group, &self.version, &self.kind)
                .expect("every built-in kind has a schema"),
        })
    }

    pub fn crd_schema(&self) -> Option<&Value> {
        self.custom.as_ref().map(|version| &version["schema"]["openAPIV3Schema"])
    }

    /// The kind if it is built in, and otherwise empty, since a CRD may reuse a built-in's name.
    pub fn builtin_kind(&self) -> &str {
        if self.custom.is_some() { "" } else { &self.kind }
    }

    pub fn has_subresource(&self, name: &str) -> bool {
        self.subresources.contains(&name)
    }

    /// The warning that every request for this resource gets.
    pub fn deprecation(&self) -> Option<String> {
        if self.collection == ENDPOINTS {
            return Some(
                "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice"
                    .into(),
            );
        }
        let version = self.custom.as_ref().filter(|version| version["deprecated"] == true)?;
        Some(version["deprecationWarning"].text().to_owned())
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&qualified(&self.plural, &self.group))
    }
}
