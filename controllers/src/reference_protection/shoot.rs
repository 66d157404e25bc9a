//! Shoots and the objects that they refer to.

use kube::ResourceExt;
use kube::api::DynamicObject;
use serde_json::Value;

use super::FINALIZER;
use crate::object::{Meta, MetadataOnly, Observed};

/// Gardener keeps this finalizer on a Shoot until its teardown has ended.
const TEARDOWN_FINALIZER: &str = "gardener";
const ROLE_LABEL: &str = "gardener.cloud/role";

/// The kinds that a Shoot can refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Secret,
    ConfigMap,
}

impl Kind {
    pub(super) const ALL: [Self; 2] = [Self::Secret, Self::ConfigMap];
}

/// A name in the Shoot's own namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reference {
    pub kind: Kind,
    pub name: String,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Shoot {
    pub meta: Meta,
    /// From the DNS providers and the audit policy, sorted and distinct.
    pub references: Vec<Reference>,
    /// From `spec.resources`, which only the hardened behaviour follows.
    pub resources: Vec<Reference>,
    /// `spec.dns` and the audit configuration as JSON. Any change to them triggers upstream.
    pub watched_spec: String,
}

impl Shoot {
    pub(super) fn is_finished(&self) -> bool {
        self.meta.deleting && !self.meta.has(TEARDOWN_FINALIZER)
    }

    pub(super) fn all_references(&self) -> impl Iterator<Item = &Reference> {
        self.references.iter().chain(&self.resources)
    }
}

impl Observed for Shoot {
    type Wire = DynamicObject;

    fn observe(wire: DynamicObject) -> Self {
        let spec = &wire.data["spec"];
        let (dns, audit) = (&spec["dns"], &spec["kubernetes"]["kubeAPIServer"]["auditConfig"]);
        let secrets = items(&dns["providers"]).map(|item| (Kind::Secret, &item["secretName"]));
        let policy = (Kind::ConfigMap, &audit["auditPolicy"]["configMapRef"]["name"]);
        let resources = items(&spec["resources"]).filter_map(|item| {
            let target = &item["resourceRef"];
            match (target["apiVersion"].as_str()?, target["kind"].as_str()?) {
                ("v1", "Secret") => Some((Kind::Secret, &target["name"])),
                ("v1", "ConfigMap") => Some((Kind::ConfigMap, &target["name"])),
                _ => None,
            }
        });
        Self {
            meta: Meta::of(&wire.metadata),
            references: references(secrets.chain([policy])),
            resources: references(resources),
            watched_spec: format!("{dns} {audit}"),
        }
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn references<'a>(names: impl Iterator<Item = (Kind, &'a Value)>) -> Vec<Reference> {
    let named = names.filter_map(|(kind, name)| {
        let name = name.as_str().filter(|name| !name.is_empty())?;
        Some(Reference { kind, name: name.to_owned() })
    });
    let mut references: Vec<_> = named.collect();
    references.sort();
    references.dedup();
    references
}

/// A Secret or a ConfigMap. Its data is never read.
#[derive(Clone, Debug, Default)]
pub(super) struct Referent {
    pub meta: Meta,
    pub has_role: bool,
}

impl Referent {
    pub(super) fn is_exempt(&self, kind: Kind) -> bool {
        kind == Kind::Secret && self.has_role
    }

    pub(super) fn is_protected(&self) -> bool {
        self.meta.has(FINALIZER)
    }
}

impl Observed for Referent {
    type Wire = MetadataOnly;

    fn observe(wire: MetadataOnly) -> Self {
        Self { meta: Meta::of(&wire.metadata), has_role: wire.labels().contains_key(ROLE_LABEL) }
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }
}
