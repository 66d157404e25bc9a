//! The kinds that sequences use. `$NS` stands for a sequence's namespace, which is also in the name of
//! everything cluster-scoped that it makes.

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    pub name: &'static str,
    pub plural: &'static str,
    pub api_version: &'static str,
    pub namespaced: bool,
    pub has_status: bool,
}

const fn kind(name: &'static str, plural: &'static str, api_version: &'static str) -> Kind {
    Kind { name, plural, api_version, namespaced: true, has_status: false }
}

pub const CONFIG_MAP: Kind = kind("ConfigMap", "configmaps", "v1");
pub const SECRET: Kind = kind("Secret", "secrets", "v1");
pub const ACCOUNT: Kind = kind("ServiceAccount", "serviceaccounts", "v1");
pub const POD: Kind = kind("Pod", "pods", "v1").with_status();
pub const SERVICE: Kind = kind("Service", "services", "v1").with_status();
pub const DEPLOYMENT: Kind = kind("Deployment", "deployments", "apps/v1").with_status();
pub const JOB: Kind = kind("Job", "jobs", "batch/v1").with_status();
pub const ROLE: Kind = kind("ClusterRole", "clusterroles", "rbac.authorization.k8s.io/v1").global();
pub const WIDGET: Kind = kind("Widget", "widgets", "finale.test/v1").with_status();
pub const GADGET: Kind = kind("Gadget", "gadgets", "finale.test/v1");
pub const GLOBE: Kind = kind("Globe", "globes", "finale.test/v1").with_status().global();
pub const THING: Kind = kind("Thing", "things", "$NS.finale.test/v1").with_status();
pub const ORB: Kind = kind("Orb", "orbs", "$NS.finale.test/v1").global();
pub const NAMESPACE: Kind = kind("Namespace", "namespaces", "v1").with_status().global();
pub const CRD: Kind =
    kind("CustomResourceDefinition", "customresourcedefinitions", "apiextensions.k8s.io/v1")
        .with_status()
        .global();

/// Kinds that are served before any sequence starts.
pub const SHARED: [Kind; 11] =
    [CONFIG_MAP, SECRET, ACCOUNT, POD, SERVICE, DEPLOYMENT, JOB, ROLE, WIDGET, GADGET, GLOBE];
/// Kinds that a sequence defines for itself, so that it can delete the definition.
pub const PRIVATE: [Kind; 2] = [THING, ORB];
/// Kinds whose deletion takes other objects with it.
pub const CONTAINERS: [Kind; 2] = [NAMESPACE, CRD];

/// The label that confines a cluster-wide request to one sequence's objects.
pub const SEQUENCE_LABEL: &str = "sequence";

impl Kind {
    const fn with_status(self) -> Self {
        Self { has_status: true, ..self }
    }

    const fn global(self) -> Self {
        Self { namespaced: false, ..self }
    }

    pub fn of(object: &Value) -> Option<Self> {
        SHARED.into_iter().chain(PRIVATE).chain(CONTAINERS).find(|kind| object["kind"] == kind.name)
    }

    pub fn is_custom(self) -> bool {
        self.api_version.ends_with("finale.test/v1")
    }

    fn root(self) -> String {
        format!("/{}/{}", if self.api_version == "v1" { "api" } else { "apis" }, self.api_version)
    }

    /// The path of the objects in every namespace.
    pub fn everywhere(self) -> String {
        format!("{}/{}", self.root(), self.plural)
    }

    pub fn collection(self) -> String {
        if self.namespaced {
            format!("{}/namespaces/$NS/{}", self.root(), self.plural)
        } else {
            self.everywhere()
        }
    }

    /// A valid object.
    pub fn object(self, name: &str) -> Value {
        let pod = json!({"containers": [{"name": "main", "image": "app:1"}]});
        let mut object = match self {
            CONFIG_MAP => json!({"data": {"a": "1"}}),
            SECRET => json!({"data": {"a": "MQ=="}}),
            POD => json!({"spec": pod}),
            // Headless, since a real server picks addresses at random.
            SERVICE => json!({"spec": {"clusterIP": "None", "ports": [{"port": 80}]}}),
            DEPLOYMENT => json!({"spec": {
                "selector": {"matchLabels": {"app": "a"}},
                "template": {"metadata": {"labels": {"app": "a"}}, "spec": pod},
            }}),
            JOB => json!({"spec": {"template": {"spec": {
                "restartPolicy": "Never", "containers": pod["containers"],
            }}}}),
            _ if self.is_custom() => json!({"spec": {"size": 1}}),
            _ => json!({}),
        };
        object["apiVersion"] = self.api_version.into();
        object["kind"] = self.name.into();
        object["metadata"] = json!({"name": name, "labels": {SEQUENCE_LABEL: "$NS"}});
        object
    }

    fn group(self) -> &'static str {
        self.api_version.trim_end_matches("/v1")
    }

    pub fn definition_name(self) -> String {
        format!("{}.{}", self.plural, self.group())
    }

    /// The CRD of a custom kind.
    pub fn definition(self) -> Value {
        let schema = json!({"type": "object", "properties": {
            "spec": {"type": "object", "required": ["size"], "properties": {
                "size": {"type": "integer", "minimum": 0},
                "mode": {"type": "string", "enum": ["keep", "drop"], "default": "keep"},
                "tags": {"type": "array", "items": {"type": "string"}, "x-kubernetes-list-type": "set"},
            }},
            "status": {"type": "object", "properties": {
                "phase": {"type": "string"},
                "seen": {"type": "integer"},
            }},
        }});
        let mut version = json!({
            "name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema},
        });
        if self.has_status {
            version["subresources"] = json!({"status": {}});
        }
        json!({
            "apiVersion": CRD.api_version, "kind": CRD.name,
            "metadata": {"name": self.definition_name()},
            "spec": {
                "group": self.group(),
                "scope": if self.namespaced { "Namespaced" } else { "Cluster" },
                "names": {"plural": self.plural, "kind": self.name},
                "versions": [version],
            },
        })
    }
}
