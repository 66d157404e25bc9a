//! How the kinds differ under the generic rules of create, update and delete.

use finale_api::names::Grammar;

use crate::registry::Propagation;

#[derive(Clone, Copy)]
pub struct Traits {
    pub names: Grammar,
    /// A finalizer must have a domain.
    pub qualified_finalizers: bool,
    /// A PUT may leave out the resource version.
    pub unconditional_update: bool,
    /// A PUT creates what is missing.
    pub create_on_update: bool,
    /// An immediate delete answers with the object, in place of a Status.
    pub returns_deleted: bool,
    pub propagation: Propagation,
    /// `generation` starts at 1 and rises with changes outside `metadata` and `status`.
    pub counts_generations: bool,
    /// The metadata that a write through `/status` cannot change.
    pub status_ignores: &'static [&'static str],
}

const USER_METADATA: &[&str] = &["labels", "annotations", "finalizers", "ownerReferences"];

const RBAC: &[&str] = &["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"];

const ADMISSION: &[&str] = &[
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
];

/// These accept finalizers without a domain and insist on a resource version, as custom resources do.
const LIKE_CUSTOM: &[&str] =
    &["APIService", "CustomResourceDefinition", "Lease", "PodDisruptionBudget", "RuntimeClass"];

const CONDITIONAL_UPDATE: &[&str] =
    &["CSIDriver", "CSINode", "CSIStorageCapacity", "VolumeAttachment"];

const CREATE_ON_UPDATE: &[&str] =
    &["Endpoints", "Event", "Lease", "LimitRange", "RuntimeClass", "Service"];

const RETURNS_DELETED: &[&str] = &[
    "CSIDriver",
    "CSINode",
    "DeviceClass",
    "Namespace",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Pod",
    "PodTemplate",
    "ResourceClaim",
    "ResourceClaimTemplate",
    "ResourceQuota",
    "ResourceSlice",
    "Service",
    "ServiceAccount",
    "StorageClass",
    "VolumeAttachment",
    "VolumeAttributesClass",
];

const COUNTS_GENERATIONS: &[&str] = &[
    "CronJob",
    "CustomResourceDefinition",
    "DaemonSet",
    "Deployment",
    "DeviceClass",
    "EndpointSlice",
    "FlowSchema",
    "Ingress",
    "IngressClass",
    "Job",
    "NetworkPolicy",
    "Pod",
    "PodDisruptionBudget",
    "PodTemplate",
    "PriorityClass",
    "PriorityLevelConfiguration",
    "ReplicaSet",
    "ReplicationController",
    "ResourceSlice",
    "StatefulSet",
];

impl Traits {
    pub const CUSTOM: Self = Self {
        names: Grammar::Subdomain,
        qualified_finalizers: false,
        unconditional_update: false,
        create_on_update: false,
        returns_deleted: false,
        propagation: Propagation::Background,
        counts_generations: true,
        status_ignores: &[
            "labels",
            "annotations",
            "finalizers",
            "ownerReferences",
            "generateName",
            "uid",
            "deletionTimestamp",
            "deletionGracePeriodSeconds",
        ],
    };

    /// The traits of a built-in kind.
    pub fn of(kind: &str) -> Self {
        let among = |kinds: &[&str]| kinds.contains(&kind);
        let like_custom = among(LIKE_CUSTOM) || among(ADMISSION);
        Self {
            names: match kind {
                "Namespace" | "StatefulSet" => Grammar::Label,
                "Service" => Grammar::Rfc1035Label,
                "APIService"
                | "CertificateSigningRequest"
                | "Event"
                | "IPAddress"
                | "PodDisruptionBudget" => Grammar::PathSegment,
                _ if among(RBAC) => Grammar::PathSegment,
                _ => Grammar::Subdomain,
            },
            qualified_finalizers: !like_custom && kind != "Event",
            unconditional_update: !like_custom && !among(CONDITIONAL_UPDATE),
            create_on_update: among(CREATE_ON_UPDATE) || among(RBAC),
            returns_deleted: among(RETURNS_DELETED),
            propagation: if among(&["Job", "ReplicationController"]) {
                Propagation::Orphan
            } else {
                Propagation::Background
            },
            counts_generations: among(COUNTS_GENERATIONS) || among(ADMISSION),
            status_ignores: match kind {
                "Deployment" => &["labels"],
                "Pod" => &["ownerReferences", "deletionTimestamp"],
                "APIService"
                | "FlowSchema"
                | "PriorityLevelConfiguration"
                | "ResourceClaim"
                | "ServiceCIDR"
                | "ValidatingAdmissionPolicy"
                | "VolumeAttachment" => USER_METADATA,
                _ => &[],
            },
        }
    }
}
