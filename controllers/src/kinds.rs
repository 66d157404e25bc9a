//! The custom kinds that the controllers work on, and stand-in definitions for them.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, CustomResourceDefinitionNames, CustomResourceDefinitionSpec,
    CustomResourceDefinitionVersion, CustomResourceSubresourceStatus, CustomResourceSubresources,
    CustomResourceValidation, JSONSchemaProps,
};
use kube::Client;
use kube::api::{ApiResource, GroupVersionKind, ObjectMeta};

use crate::collection::Collection;

/// A custom kind at the one version that a controller uses.
pub(crate) struct CustomKind {
    pub group: &'static str,
    pub version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
    pub has_status: bool,
}

impl CustomKind {
    pub(crate) fn collection(&self, client: &Client) -> Collection {
        let kind = GroupVersionKind::gvk(self.group, self.version, self.kind);
        Collection::new(client, ApiResource::from_gvk_with_plural(&kind, self.plural))
    }

    /// A definition that accepts and keeps any content.
    pub(crate) fn crd(&self) -> CustomResourceDefinition {
        let schema = JSONSchemaProps {
            type_: Some("object".to_owned()),
            x_kubernetes_preserve_unknown_fields: Some(true),
            ..Default::default()
        };
        let version = CustomResourceDefinitionVersion {
            name: self.version.to_owned(),
            served: true,
            storage: true,
            schema: Some(CustomResourceValidation { open_api_v3_schema: Some(schema) }),
            subresources: self.has_status.then(|| CustomResourceSubresources {
                status: Some(CustomResourceSubresourceStatus(serde_json::json!({}))),
                scale: None,
            }),
            ..Default::default()
        };
        CustomResourceDefinition {
            metadata: ObjectMeta {
                name: Some(format!("{}.{}", self.plural, self.group)),
                ..Default::default()
            },
            spec: CustomResourceDefinitionSpec {
                group: self.group.to_owned(),
                names: CustomResourceDefinitionNames {
                    kind: self.kind.to_owned(),
                    list_kind: Some(format!("{}List", self.kind)),
                    plural: self.plural.to_owned(),
                    singular: Some(self.kind.to_lowercase()),
                    ..Default::default()
                },
                scope: if self.namespaced { "Namespaced" } else { "Cluster" }.to_owned(),
                versions: vec![version],
                ..Default::default()
            },
            status: None,
        }
    }
}
