//! What the server knows about the shape of a kind.
//!
//! The server treats every body alike: [`Schema::check_types`], [`Schema::prune`],
//! [`Schema::apply_defaults`], field ownership, the kind's own rules, then [`Schema::validate`].

use serde_json::Value;

/// The type of one kind at one version. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Schema {}

/// One cause of a 422.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The path, such as `spec.ports[0].name`.
    pub field: String,
    /// The cause's reason, such as `FieldValueRequired`.
    pub reason: &'static str,
    /// The cause's message, such as `Required value`. It does not start with the field.
    pub message: String,
}

/// A value that the server's Go types cannot hold: 400 in a POST or PUT, 422 after a patch.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct TypeError(String);

impl Schema {
    /// The schema of a built-in kind. The core group is `""`.
    pub fn builtin(_group: &str, _version: &str, _kind: &str) -> Option<Self> {
        Some(Self {})
    }

    /// The schema of a custom resource, from a version's `schema.openAPIV3Schema`.
    pub fn from_crd(_open_api_v3_schema: &Value) -> Self {
        Self {}
    }

    /// Why the server would refuse a CRD version's `schema.openAPIV3Schema`, which is at `path`.
    pub fn validate_definition(_open_api_v3_schema: &Value, _path: &str) -> Vec<Violation> {
        Vec::new()
    }

    /// Checks what decoding checks: all of a built-in, and the metadata of a custom resource.
    pub fn check_types(&self, _object: &Value) -> Result<(), TypeError> {
        Ok(())
    }

    /// Makes `object` what decoding and printing it would, and returns the unknown fields' paths.
    pub fn prune(&self, _object: &mut Value) -> Vec<String> {
        Vec::new()
    }

    /// Fills in the defaults of a pruned object. Folds a Secret's `stringData` into its `data`.
    pub fn apply_defaults(&self, _object: &mut Value) {}

    /// Checks a custom resource against its schema and rules, forgiving what `old` already had.
    /// A built-in is checked for types only. Names, labels and finalizers are the caller's to check.
    pub fn validate(&self, _new: &Value, _old: Option<&Value>) -> Vec<Violation> {
        Vec::new()
    }

    /// As [`Schema::validate`], for a write through the status subresource.
    pub fn validate_status(&self, _new: &Value, _old: &Value) -> Vec<Violation> {
        Vec::new()
    }
}
