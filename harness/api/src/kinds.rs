//! The kinds that a default Kubernetes 1.34 API server stores.

pub const CORE: &str = "";
pub const ADMISSION: &str = "admissionregistration.k8s.io";
pub const EVENTS: &str = "events.k8s.io";
pub const EXTENSIONS: &str = "apiextensions.k8s.io";
pub const RBAC: &str = "rbac.authorization.k8s.io";
pub const REGISTRATION: &str = "apiregistration.k8s.io";
const FLOW_CONTROL: &str = "flowcontrol.apiserver.k8s.io";
const NETWORKING: &str = "networking.k8s.io";
const RESOURCE: &str = "resource.k8s.io";
const STORAGE: &str = "storage.k8s.io";

/// A built-in kind, at the preferred version of its group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BuiltinKind {
    /// The API group, which is empty for the core group.
    pub group: &'static str,
    /// The preferred version of the group.
    pub version: &'static str,
    /// The kind, such as `ConfigMap`.
    pub kind: &'static str,
    /// The resource name in URLs, such as `configmaps`.
    pub plural: &'static str,
    /// The abbreviations that kubectl accepts.
    pub short_names: &'static [&'static str],
    /// Whether its objects live in a namespace.
    pub namespaced: bool,
    /// The subresources that a real server offers, such as `status`.
    pub subresources: &'static [&'static str],
    pub categories: &'static [&'static str],
}

/// Every kind that a default 1.34 server lists and can store, in discovery order.
///
/// `Event` appears twice: the core group and `events.k8s.io` serve the same objects.
pub fn builtin_kinds() -> &'static [BuiltinKind] {
    KINDS
}

const fn cluster(group: &'static str, kind: &'static str, plural: &'static str) -> BuiltinKind {
    BuiltinKind {
        group,
        version: "v1",
        kind,
        plural,
        short_names: &[],
        namespaced: false,
        subresources: &[],
        categories: &[],
    }
}

const fn namespaced(group: &'static str, kind: &'static str, plural: &'static str) -> BuiltinKind {
    BuiltinKind { namespaced: true, ..cluster(group, kind, plural) }
}

impl BuiltinKind {
    const fn version(self, version: &'static str) -> Self {
        Self { version, ..self }
    }

    const fn short(self, short_names: &'static [&'static str]) -> Self {
        Self { short_names, ..self }
    }

    const fn categories(self, categories: &'static [&'static str]) -> Self {
        Self { categories, ..self }
    }

    const fn with(self, subresources: &'static [&'static str]) -> Self {
        Self { subresources, ..self }
    }
}

const KINDS: &[BuiltinKind] = &[
    namespaced(CORE, "ConfigMap", "configmaps").short(&["cm"]),
    namespaced(CORE, "Endpoints", "endpoints").short(&["ep"]),
    namespaced(CORE, "Event", "events").short(&["ev"]),
    namespaced(CORE, "LimitRange", "limitranges").short(&["limits"]),
    cluster(CORE, "Namespace", "namespaces").short(&["ns"]).with(&["finalize", "status"]),
    cluster(CORE, "Node", "nodes").short(&["no"]).with(&["proxy", "status"]),
    namespaced(CORE, "PersistentVolumeClaim", "persistentvolumeclaims")
        .short(&["pvc"])
        .with(&["status"]),
    cluster(CORE, "PersistentVolume", "persistentvolumes").short(&["pv"]).with(&["status"]),
    namespaced(CORE, "Pod", "pods").short(&["po"]).categories(&["all"]).with(&[
        "attach",
        "binding",
        "ephemeralcontainers",
        "eviction",
        "exec",
        "log",
        "portforward",
        "proxy",
        "resize",
        "status",
    ]),
    namespaced(CORE, "PodTemplate", "podtemplates"),
    namespaced(CORE, "ReplicationController", "replicationcontrollers")
        .short(&["rc"])
        .categories(&["all"])
        .with(&["scale", "status"]),
    namespaced(CORE, "ResourceQuota", "resourcequotas").short(&["quota"]).with(&["status"]),
    namespaced(CORE, "Secret", "secrets"),
    namespaced(CORE, "ServiceAccount", "serviceaccounts").short(&["sa"]).with(&["token"]),
    namespaced(CORE, "Service", "services")
        .short(&["svc"])
        .categories(&["all"])
        .with(&["proxy", "status"]),
    cluster(REGISTRATION, "APIService", "apiservices")
        .categories(&["api-extensions"])
        .with(&["status"]),
    namespaced("apps", "ControllerRevision", "controllerrevisions"),
    namespaced("apps", "DaemonSet", "daemonsets")
        .short(&["ds"])
        .categories(&["all"])
        .with(&["status"]),
    namespaced("apps", "Deployment", "deployments")
        .short(&["deploy"])
        .categories(&["all"])
        .with(&["scale", "status"]),
    namespaced("apps", "ReplicaSet", "replicasets")
        .short(&["rs"])
        .categories(&["all"])
        .with(&["scale", "status"]),
    namespaced("apps", "StatefulSet", "statefulsets")
        .short(&["sts"])
        .categories(&["all"])
        .with(&["scale", "status"]),
    namespaced(EVENTS, "Event", "events").short(&["ev"]),
    namespaced("autoscaling", "HorizontalPodAutoscaler", "horizontalpodautoscalers")
        .version("v2")
        .short(&["hpa"])
        .categories(&["all"])
        .with(&["status"]),
    namespaced("batch", "CronJob", "cronjobs")
        .short(&["cj"])
        .categories(&["all"])
        .with(&["status"]),
    namespaced("batch", "Job", "jobs").categories(&["all"]).with(&["status"]),
    cluster("certificates.k8s.io", "CertificateSigningRequest", "certificatesigningrequests")
        .short(&["csr"])
        .with(&["approval", "status"]),
    cluster(NETWORKING, "IngressClass", "ingressclasses"),
    namespaced(NETWORKING, "Ingress", "ingresses").short(&["ing"]).with(&["status"]),
    cluster(NETWORKING, "IPAddress", "ipaddresses").short(&["ip"]),
    namespaced(NETWORKING, "NetworkPolicy", "networkpolicies").short(&["netpol"]),
    cluster(NETWORKING, "ServiceCIDR", "servicecidrs").with(&["status"]),
    namespaced("policy", "PodDisruptionBudget", "poddisruptionbudgets")
        .short(&["pdb"])
        .with(&["status"]),
    cluster(RBAC, "ClusterRoleBinding", "clusterrolebindings"),
    cluster(RBAC, "ClusterRole", "clusterroles"),
    namespaced(RBAC, "RoleBinding", "rolebindings"),
    namespaced(RBAC, "Role", "roles"),
    cluster(STORAGE, "CSIDriver", "csidrivers"),
    cluster(STORAGE, "CSINode", "csinodes"),
    namespaced(STORAGE, "CSIStorageCapacity", "csistoragecapacities"),
    cluster(STORAGE, "StorageClass", "storageclasses").short(&["sc"]),
    cluster(STORAGE, "VolumeAttachment", "volumeattachments").with(&["status"]),
    cluster(STORAGE, "VolumeAttributesClass", "volumeattributesclasses").short(&["vac"]),
    cluster(ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations")
        .categories(&["api-extensions"]),
    cluster(ADMISSION, "ValidatingAdmissionPolicy", "validatingadmissionpolicies")
        .categories(&["api-extensions"])
        .with(&["status"]),
    cluster(ADMISSION, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings")
        .categories(&["api-extensions"]),
    cluster(ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations")
        .categories(&["api-extensions"]),
    cluster(EXTENSIONS, "CustomResourceDefinition", "customresourcedefinitions")
        .short(&["crd", "crds"])
        .categories(&["api-extensions"])
        .with(&["status"]),
    cluster("scheduling.k8s.io", "PriorityClass", "priorityclasses").short(&["pc"]),
    namespaced("coordination.k8s.io", "Lease", "leases"),
    cluster("node.k8s.io", "RuntimeClass", "runtimeclasses"),
    namespaced("discovery.k8s.io", "EndpointSlice", "endpointslices"),
    cluster(RESOURCE, "DeviceClass", "deviceclasses"),
    namespaced(RESOURCE, "ResourceClaim", "resourceclaims").with(&["status"]),
    namespaced(RESOURCE, "ResourceClaimTemplate", "resourceclaimtemplates"),
    cluster(RESOURCE, "ResourceSlice", "resourceslices"),
    cluster(FLOW_CONTROL, "FlowSchema", "flowschemas").with(&["status"]),
    cluster(FLOW_CONTROL, "PriorityLevelConfiguration", "prioritylevelconfigurations")
        .with(&["status"]),
];

/// The index of a kind in [`builtin_kinds`]. A misspelt one fails the build.
pub const fn position(group: &str, kind: &str) -> usize {
    let mut index = 0;
    while !(KINDS[index].group.eq_ignore_ascii_case(group)
        && KINDS[index].kind.eq_ignore_ascii_case(kind))
    {
        index += 1;
    }
    index
}
