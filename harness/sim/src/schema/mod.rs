//! What the server knows about the shape of a kind.
//!
//! The server treats every body alike: [`Schema::check_types`], [`Schema::prune`],
//! [`Schema::apply_defaults`], field ownership, the kind's own rules, then [`Schema::validate`].

pub(crate) mod builtin;
mod coerce;
mod defaults;
mod definition;
mod effort;
mod formats;
mod go;
pub(crate) mod node;
mod path;
mod quantity;
mod ratchet;
mod rules;
mod structural;
#[cfg(test)]
mod tests;
mod validate;
mod violation;

use std::sync::Arc;

use serde_json::{Map, Value};

pub(crate) use self::go::parse_time;
use self::node::Node;
use self::path::Path;
use self::structural::Structural;
pub use self::violation::Violation;

/// The type of one kind at one version. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Schema(Source);

#[derive(Clone, Debug)]
enum Source {
    /// Always a [`Node::Struct`].
    Builtin(Node),
    Custom(Arc<(Structural, Node)>),
}

/// A value that the server's Go types cannot hold: 400 in a POST or PUT, 422 after a patch.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct TypeError(String);

impl Schema {
    /// The schema of a built-in kind. The core group is `""`.
    pub fn builtin(group: &str, version: &str, kind: &str) -> Option<Self> {
        builtin::kind(group, version, kind)
            .map(|root| Self(Source::Builtin(Node::Struct(root, None))))
    }

    /// The schema of a custom resource, from a version's `schema.openAPIV3Schema`.
    pub fn from_crd(open_api_v3_schema: &Value) -> Self {
        let root = Structural { is_resource: true, ..Structural::parse(open_api_v3_schema) };
        let node = root.node(false);
        Self(Source::Custom(Arc::new((root, node))))
    }

    /// Why the server would refuse a CRD version's pruned `schema.openAPIV3Schema`, found at `path`.
    pub fn validate_definition(open_api_v3_schema: &Value, path: &str) -> Vec<Violation> {
        definition::check(open_api_v3_schema, &Path::Field(&Path::Root, path))
    }

    /// Checks what decoding checks: all of a built-in, and the metadata of a custom resource.
    pub fn check_types(&self, object: &Value) -> Result<(), TypeError> {
        match &self.0 {
            Source::Builtin(root) => {
                go::check(root, object, go::Place { owner: "", path: &Path::Root })
            }
            Source::Custom(custom) => coerce::check_metadata(&custom.0, object),
        }
        .map_err(TypeError)
    }

    /// Makes `object` what decoding and printing it would, and returns the unknown fields' paths.
    pub fn prune(&self, object: &mut Value) -> Vec<String> {
        let unknown = self.prune_applied(object);
        if let Source::Custom(custom) = &self.0 {
            coerce::drop_nulls(&custom.0, object);
        }
        unknown
    }

    /// As [`Schema::prune`], for the result of a server-side apply. That is never decoded, so a null
    /// in a custom resource stays, and fails validation.
    pub fn prune_applied(&self, object: &mut Value) -> Vec<String> {
        let mut unknown = Vec::new();
        match &self.0 {
            Source::Builtin(root) => go::normalize(root, object, &Path::Root, &mut unknown),
            Source::Custom(custom) => {
                coerce::prune(&custom.0, false, object, &Path::Root, &mut unknown);
            }
        }
        unknown
    }

    /// Fills in the defaults of a pruned object. Folds a Secret's `stringData` into its `data`.
    pub fn apply_defaults(&self, object: &mut Value) {
        match &self.0 {
            Source::Builtin(root) => defaults::apply(root, object),
            Source::Custom(custom) => coerce::apply_defaults(&custom.0, object),
        }
    }

    /// Checks a custom resource against its schema and rules, ratcheting what `old` already had.
    /// A built-in is checked for types only. Names, labels and finalizers are the caller's to check.
    ///
    /// A violation whose reason is [`Violation::UNMODELLED`] means that there is no verdict.
    pub fn validate(&self, new: &Value, old: Option<&Value>) -> Vec<Violation> {
        let Source::Custom(custom) = &self.0 else { return self.type_violations(new) };
        let (root, mut found) = (&custom.0, Vec::new());
        validate::keywords(root, new, old, &Path::Root, &mut found);
        validate::embedded_resources(root, new, &mut found);
        finish_validation(root, new, old, found)
    }

    /// As [`Schema::validate`], for a write through the status subresource.
    pub fn validate_status(&self, new: &Value, old: &Value) -> Vec<Violation> {
        let Source::Custom(custom) = &self.0 else { return self.type_violations(new) };
        let (root, mut found) = (&custom.0, Vec::new());
        if let (Some(schema), Some(status)) = (root.properties.get("status"), new.get("status")) {
            found = validate::on_its_own(schema, status, Some(&old["status"]), "status");
        }
        finish_validation(root, new, Some(old), found)
    }

    fn type_violations(&self, object: &Value) -> Vec<Violation> {
        let error = self.check_types(object).err();
        error.iter().map(|error| Violation::wrong_type(&Path::Root, "null", &error.0)).collect()
    }

    pub(crate) fn root(&self) -> &Node {
        match &self.0 {
            Source::Builtin(root) => root,
            Source::Custom(custom) => &custom.1,
        }
    }

    /// The name of a built-in's Go type, such as `core.v1.Pod`.
    pub(crate) fn go_name(&self) -> Option<&'static str> {
        match self.root() {
            Node::Struct(root, _) => Some(root.name),
            _ => None,
        }
    }

    /// What the server compares a new object with to see which fields its creator set.
    pub(crate) fn blank(&self) -> Value {
        match &self.0 {
            Source::Builtin(root) => go::zero(root),
            Source::Custom(_) => Map::new().into(),
        }
    }
}

/// Adds the checks that see the whole object, whichever endpoint is written.
fn finish_validation(
    root: &Structural,
    new: &Value,
    old: Option<&Value>,
    mut found: Vec<Violation>,
) -> Vec<Violation> {
    let duplicates = |object| validate::duplicates(root, object, &Path::Root);
    let repeated = duplicates(new);
    // If the old object had any duplicate list item, the server skips this check.
    if !repeated.is_empty() && old.is_none_or(|old| duplicates(old).is_empty()) {
        found.extend(repeated);
    }
    if root.has_rules && found.iter().any(Violation::blocks_rules) {
        let detail = "some validation rules were not checked because the object was invalid; \
                      correct the existing errors to complete validation";
        found.push(Violation::invalid(&Path::Root, "null", detail));
    } else {
        rules::check(root, new, old, false, &Path::Root, &mut found);
    }
    found
}

pub(crate) fn prepare() {
    for each in builtin::structs() {
        each.object();
    }
}
