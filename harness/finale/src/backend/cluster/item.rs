//! What the guard needs to know of an object.

use std::fmt;

use finale_api::json::Json;
use serde_json::Value;

use crate::api::{
    blockers::Metadata,
    object::{Meta, Owner},
    route::Resource,
};

/// The field managers that the built-in controllers write as. In k3s they share one program.
const CONTROL_PLANE: [&str; 2] = ["kube-controller-manager", "k3s"];

#[derive(Clone, Debug)]
pub(super) struct Item {
    pub resource: Resource,
    pub version: String,
    /// Only the identity, the deletion timestamp, the finalizers and the owners' uids.
    pub meta: Meta,
    /// RFC 3339 in UTC, which sorts as text.
    pub created: String,
    /// The uid of the owner that manages it.
    pub controller: Option<String>,
    pub author: Author,
}

/// Who wrote an object's content, going by its managed fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Author {
    ControlPlane,
    Other,
    Unrecorded,
}

impl Item {
    /// `None` for what is never stored, such as an access review.
    pub fn read(resource: &Resource, version: &str, object: &Value) -> Option<Self> {
        let metadata = &object["metadata"];
        let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(String::from);
        let owners = || metadata["ownerReferences"].items().iter();
        let owner = |uid| Owner { uid, ..Owner::default() };
        // Field by field, so that one unreadable field cannot hide an object from the guard.
        let meta = Meta {
            namespace: text(&metadata["namespace"]),
            name: text(&metadata["name"])?,
            uid: text(&metadata["uid"])?,
            deletion_timestamp: metadata["deletionTimestamp"].as_str().map(str::to_owned),
            finalizers: metadata["finalizers"].items().iter().filter_map(text).collect(),
            owner_references: owners().filter_map(|owner| text(&owner["uid"])).map(owner).collect(),
            ..Meta::default()
        };
        Some(Self {
            resource: resource.clone(),
            version: version.to_owned(),
            meta,
            created: text(&metadata["creationTimestamp"]).unwrap_or_default(),
            controller: (owners().find(|owner| owner["controller"] == true))
                .and_then(|owner| text(&owner["uid"])),
            author: Author::of(metadata["managedFields"].items()),
        })
    }

    pub fn path(&self) -> String {
        self.resource.path(&self.version, self.meta.namespace.as_deref(), Some(&self.meta.name))
    }
}

impl Metadata for Item {
    fn resource(&self) -> &Resource {
        &self.resource
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }
}

/// As a scenario would name it.
impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&label(&self.resource, self.meta.namespace.as_deref(), &self.meta.name))
    }
}

impl Author {
    /// Others may label an object or report its status without becoming its author.
    fn of(entries: &[Value]) -> Self {
        let built_in = |entry: &Value| CONTROL_PLANE.iter().any(|name| entry["manager"] == *name);
        let has_content = |entry: &Value| {
            let mut fields = entry["fieldsV1"].as_object().into_iter().flatten();
            fields.any(|(field, _)| field != "f:metadata" && field != "f:status")
        };
        let entries = || entries.iter().filter(|entry| entry["subresource"].is_null());
        if entries().any(|entry| !built_in(entry) && has_content(entry)) {
            Self::Other
        } else if entries().any(|entry| built_in(entry) && has_content(entry)) {
            Self::ControlPlane
        } else {
            Self::Unrecorded
        }
    }
}

pub(super) fn label(resource: &Resource, namespace: Option<&str>, name: &str) -> String {
    match namespace {
        Some(namespace) => format!("{resource}/{namespace}/{name}"),
        None => format!("{resource}/{name}"),
    }
}

#[cfg(test)]
impl Item {
    /// From `plural.group/namespace/name` or `plural.group/name`. Its uid is its name.
    pub fn named(label: &str) -> Self {
        let parts: Vec<&str> = label.split('/').collect();
        let (plural, group) = parts[0].split_once('.').unwrap_or((parts[0], ""));
        let (name, namespace) = (parts[parts.len() - 1], (parts.len() == 3).then(|| parts[1]));
        let metadata = serde_json::json!({"name": name, "namespace": namespace, "uid": name});
        Self::read(&Resource::new(group, plural), "v1", &serde_json::json!({"metadata": metadata}))
            .unwrap()
    }

    pub fn with_uid(mut self, uid: &str) -> Self {
        self.meta.uid = uid.to_owned();
        self
    }

    pub fn deleting(mut self) -> Self {
        self.meta.deletion_timestamp = Some("now".to_owned());
        self
    }

    pub fn owned_by(mut self, uid: &str) -> Self {
        self.meta.owner_references.push(Owner { uid: uid.to_owned(), ..Owner::default() });
        self
    }

    pub fn generated_for(self, uid: &str) -> Self {
        Self {
            controller: Some(uid.to_owned()),
            author: Author::ControlPlane,
            ..self.owned_by(uid)
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_author_is_whoever_wrote_more_than_metadata_and_status() {
        let entry =
            |manager: &str, field: &str| json!({"manager": manager, "fieldsV1": {field: {}}});
        let generated = [
            entry("kube-controller-manager", "f:spec"),
            entry("network-plugin", "f:metadata"),
            entry("kubelet", "f:status"),
        ];
        assert_eq!(Author::of(&generated), Author::ControlPlane);
        let adopted = [entry("kubectl", "f:spec"), entry("kube-controller-manager", "f:metadata")];
        assert_eq!(Author::of(&adopted), Author::Other);
        assert_eq!(Author::of(&adopted[1..]), Author::Unrecorded);
        assert_eq!(Author::of(&[]), Author::Unrecorded);
    }
}
