//! The defaults of the built-in types. Each belongs to a Go struct, wherever that struct appears.

use serde_json::{Map, Value, json};

use super::node::{Node, Scalar};
use super::{go, quantity};

type Entries = Map<String, Value>;

/// Defaults `value` and then everything in it, as the server's generated code does.
pub(super) fn apply(node: &Node, value: &mut Value) {
    match (node, value) {
        (Node::List(list), Value::Array(items)) => {
            items.iter_mut().for_each(|item| apply(&list.item, item));
        }
        (Node::Struct(named, _), Value::Object(entries)) if named.name != "meta.v1.ObjectMeta" => {
            let (package, _) = named.name.split_once('.').unwrap_or_default();
            match package {
                "core" => core(named.short_name(), entries),
                "apps" | "batch" => workloads(named.short_name(), entries),
                _ => others(named.name, entries),
            }
            let object = named.object();
            for field in &object.fields {
                // A zero default only keys a list item, and a toleration's is never applied.
                if let Some(default) = &field.default
                    && (field.go.pointer || *default != go::zero(&field.node))
                    && field.name != "operator"
                {
                    set(entries, &field.name, default.clone());
                }
            }
            for (key, entry) in entries {
                if let Some(field) = object.field(key) {
                    apply(&field.node, entry);
                }
            }
        }
        (Node::Object(map), Value::Object(entries))
            if matches!(map.others, Some(Node::Scalar(Scalar::Quantity))) =>
        {
            for entry in entries.values_mut() {
                if let Some(rounded) = entry.as_str().and_then(|text| quantity::rounded(text, -3)) {
                    *entry = rounded.into();
                }
            }
        }
        _ => {}
    }
}

fn set(entries: &mut Entries, key: &str, default: impl Into<Value>) {
    if entries.get(key).is_none_or(|value| value.is_null() || value == "") {
        entries.insert(key.to_owned(), default.into());
    }
}

fn text<'a>(entries: &'a Entries, key: &str) -> &'a str {
    entries.get(key).and_then(Value::as_str).unwrap_or_default()
}

/// The object under `key`, made if it is absent.
fn child<'a>(entries: &'a mut Entries, key: &str) -> Option<&'a mut Entries> {
    set(entries, key, Entries::new());
    entries.get_mut(key)?.as_object_mut()
}

fn set_in(entries: &mut Entries, parent: &str, key: &str, default: impl Into<Value>) {
    if let Some(parent) = child(entries, parent) {
        set(parent, key, default);
    }
}

fn items<'a>(entries: &'a mut Entries, key: &str) -> impl Iterator<Item = &'a mut Entries> {
    let items = entries.get_mut(key).and_then(Value::as_array_mut);
    items.into_iter().flatten().filter_map(Value::as_object_mut)
}

/// Gives the map under `to` each entry of the map under `from` that it lacks.
fn inherit(entries: &mut Entries, from: &str, to: &str) {
    let source = entries.get(from).and_then(Value::as_object).cloned().unwrap_or_default();
    for (key, value) in source {
        set_in(entries, to, &key, value);
    }
}

fn template_labels(object: &Entries) -> Option<Value> {
    object.get("spec")?.pointer("/template/metadata/labels").cloned()
}

fn core(name: &str, it: &mut Entries) {
    match name {
        "Namespace" => {
            if let Some(metadata) = child(it, "metadata")
                && let Some(name) = metadata.get("name").cloned()
                && let Some(labels) = child(metadata, "labels")
            {
                labels.insert("kubernetes.io/metadata.name".to_owned(), name);
            }
        }
        "NamespaceStatus" => set(it, "phase", "Active"),
        "Secret" => secret(it),
        "Service" => service(it),
        "EndpointPort" => set(it, "protocol", "TCP"),
        "Pod" => child(it, "spec").into_iter().for_each(pod),
        "PodSpec" => {
            set(it, "dnsPolicy", "ClusterFirst");
            set(it, "restartPolicy", "Always");
            set(it, "securityContext", Entries::new());
            set(it, "terminationGracePeriodSeconds", 30);
            set(it, "schedulerName", "default-scheduler");
            let account = it.get("serviceAccountName").or(it.get("serviceAccount")).cloned();
            if let Some(account) = account {
                it.insert("serviceAccountName".to_owned(), account.clone());
                it.insert("serviceAccount".to_owned(), account);
            }
        }
        "Container" | "EphemeralContainer" => {
            set(it, "imagePullPolicy", pull_policy(text(it, "image")));
            set(it, "terminationMessagePath", "/dev/termination-log");
            set(it, "terminationMessagePolicy", "File");
        }
        "Probe" => {
            set(it, "timeoutSeconds", 1);
            set(it, "periodSeconds", 10);
            set(it, "successThreshold", 1);
            set(it, "failureThreshold", 3);
        }
        "HTTPGetAction" => {
            set(it, "path", "/");
            set(it, "scheme", "HTTP");
        }
        "Volume" if it.keys().all(|key| key == "name") => set(it, "emptyDir", Entries::new()),
        "SecretVolumeSource"
        | "ConfigMapVolumeSource"
        | "DownwardAPIVolumeSource"
        | "ProjectedVolumeSource" => set(it, "defaultMode", 0o644),
        "HostPathVolumeSource" => set(it, "type", ""),
        "ServiceAccountTokenProjection" => set(it, "expirationSeconds", 3600),
        "ObjectFieldSelector" => set(it, "apiVersion", "v1"),
        "PersistentVolume" => {
            set_in(it, "status", "phase", "Pending");
            set_in(it, "spec", "persistentVolumeReclaimPolicy", "Retain");
            set_in(it, "spec", "volumeMode", "Filesystem");
        }
        "PersistentVolumeClaim" => set_in(it, "status", "phase", "Pending"),
        "PersistentVolumeClaimSpec" => set(it, "volumeMode", "Filesystem"),
        "ReplicationController" => {
            if let Some(labels) = template_labels(it) {
                set_in(it, "spec", "selector", labels.clone());
                set_in(it, "metadata", "labels", labels);
            }
        }
        "NodeStatus" if !it.contains_key("allocatable") => {
            inherit(it, "capacity", "allocatable");
        }
        "LimitRangeItem" if text(it, "type") == "Container" => {
            inherit(it, "max", "default");
            inherit(it, "default", "defaultRequest");
            inherit(it, "min", "defaultRequest");
        }
        _ => {}
    }
}

fn secret(secret: &mut Entries) {
    set(secret, "type", "Opaque");
    if let Some(Value::Object(plain)) = secret.remove("stringData")
        && let Some(data) = child(secret, "data")
    {
        for (key, value) in plain {
            let encoded = go::encode_base64(value.as_str().unwrap_or_default().as_bytes());
            data.insert(key, encoded.into());
        }
    }
}

fn pull_policy(image: &str) -> &'static str {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    let tag = name.rsplit('/').next().and_then(|last| last.split_once(':')).map(|(_, tag)| tag);
    match tag {
        Some("latest") => "Always",
        None if digest.is_empty() && !name.is_empty() => "Always",
        _ => "IfNotPresent",
    }
}

/// The defaults that apply to a Pod but not to a pod template.
fn pod(spec: &mut Entries) {
    set(spec, "enableServiceLinks", true);
    let host_network = spec.get("hostNetwork") == Some(&Value::Bool(true));
    for list in ["containers", "initContainers"] {
        for container in items(spec, list) {
            if let Some(resources) = child(container, "resources") {
                inherit(resources, "limits", "requests");
            }
            for port in items(container, "ports").filter(|_| host_network) {
                set(port, "hostPort", port.get("containerPort").cloned());
            }
        }
    }
}

fn service(service: &mut Entries) {
    let Some(spec) = child(service, "spec") else { return };
    set(spec, "sessionAffinity", "None");
    set(spec, "type", "ClusterIP");
    if text(spec, "sessionAffinity") == "None" {
        spec.remove("sessionAffinityConfig");
    } else if let Some(config) = child(spec, "sessionAffinityConfig") {
        set_in(config, "clientIP", "timeoutSeconds", 10800);
    }
    for port in items(spec, "ports") {
        if port.get("targetPort").is_none_or(|target| *target == 0 || target == "") {
            port.insert("targetPort".to_owned(), port.get("port").cloned().into());
        }
    }
    let kind = text(spec, "type").to_owned();
    let has_external_ips = kind == "ClusterIP" && spec.contains_key("externalIPs");
    if kind == "NodePort" || kind == "LoadBalancer" || has_external_ips {
        set(spec, "externalTrafficPolicy", "Cluster");
    }
    if kind != "ExternalName" {
        set(spec, "internalTrafficPolicy", "Cluster");
    }
    if kind == "LoadBalancer" {
        set(spec, "allocateLoadBalancerNodePorts", true);
        let balancer = child(service, "status").and_then(|status| child(status, "loadBalancer"));
        for ingress in balancer.into_iter().flat_map(|balancer| items(balancer, "ingress")) {
            if ingress.contains_key("ip") {
                set(ingress, "ipMode", "VIP");
            }
        }
    }
}

fn workloads(name: &str, it: &mut Entries) {
    if matches!(name, "DeploymentSpec" | "StatefulSetSpec" | "ReplicaSetSpec") {
        set(it, "replicas", 1);
    }
    if matches!(name, "DeploymentSpec" | "StatefulSetSpec" | "DaemonSetSpec") {
        set(it, "revisionHistoryLimit", 10);
    }
    match name {
        "DeploymentSpec" => set(it, "progressDeadlineSeconds", 600),
        "DeploymentStrategy" => rolling_update(it, "25%".into(), "25%".into()),
        "DaemonSetUpdateStrategy" => rolling_update(it, 1.into(), 0.into()),
        "StatefulSetSpec" => {
            set(it, "podManagementPolicy", "OrderedReady");
            set_in(it, "persistentVolumeClaimRetentionPolicy", "whenDeleted", "Retain");
            set_in(it, "persistentVolumeClaimRetentionPolicy", "whenScaled", "Retain");
            for claim in items(it, "volumeClaimTemplates") {
                claim.insert("apiVersion".to_owned(), "v1".into());
                claim.insert("kind".to_owned(), "PersistentVolumeClaim".into());
            }
        }
        "StatefulSetUpdateStrategy" => {
            if !it.contains_key("type") {
                set(it, "type", "RollingUpdate");
                set(it, "rollingUpdate", Entries::new());
            }
            if text(it, "type") == "RollingUpdate" && it.contains_key("rollingUpdate") {
                set_in(it, "rollingUpdate", "partition", 0);
            }
        }
        "Job" => {
            if let Some(labels) = template_labels(it) {
                set_in(it, "metadata", "labels", labels);
            }
            child(it, "spec").into_iter().for_each(job);
        }
        "PodFailurePolicyOnPodConditionsPattern" => set(it, "status", "True"),
        "CronJobSpec" => {
            set(it, "concurrencyPolicy", "Allow");
            set(it, "suspend", false);
            set(it, "successfulJobsHistoryLimit", 3);
            set(it, "failedJobsHistoryLimit", 1);
        }
        _ => {}
    }
}

fn rolling_update(strategy: &mut Entries, unavailable: Value, surge: Value) {
    set(strategy, "type", "RollingUpdate");
    if text(strategy, "type") == "RollingUpdate" {
        set_in(strategy, "rollingUpdate", "maxUnavailable", unavailable);
        set_in(strategy, "rollingUpdate", "maxSurge", surge);
    }
}

fn job(spec: &mut Entries) {
    if !spec.contains_key("parallelism") {
        set(spec, "completions", 1);
        set(spec, "parallelism", 1);
    }
    let retries = if spec.contains_key("backoffLimitPerIndex") { i32::MAX } else { 6 };
    set(spec, "backoffLimit", retries);
    set(spec, "completionMode", "NonIndexed");
    set(spec, "suspend", false);
    set(spec, "manualSelector", false);
    let policy =
        if spec.contains_key("podFailurePolicy") { "Failed" } else { "TerminatingOrFailed" };
    set(spec, "podReplacementPolicy", policy);
}

fn others(name: &str, it: &mut Entries) {
    const RBAC: &str = "rbac.authorization.k8s.io";
    match name {
        "rbac.v1.RoleRef" => set(it, "apiGroup", RBAC),
        "rbac.v1.Subject" if matches!(text(it, "kind"), "User" | "Group") => {
            set(it, "apiGroup", RBAC);
        }
        "admissionregistration.v1.ValidatingWebhook" => webhook(it),
        "admissionregistration.v1.MutatingWebhook" => {
            webhook(it);
            set(it, "reinvocationPolicy", "Never");
        }
        "admissionregistration.v1.MatchResources" => match_everything(it),
        "admissionregistration.v1.ValidatingAdmissionPolicySpec" => {
            set(it, "failurePolicy", "Fail")
        }
        "admissionregistration.v1.RuleWithOperations"
        | "admissionregistration.v1.NamedRuleWithOperations" => set(it, "scope", "*"),
        "admissionregistration.v1.ServiceReference"
        | "apiextensions.v1.ServiceReference"
        | "apiregistration.v1.ServiceReference" => set(it, "port", 443),
        "apiextensions.v1.CustomResourceDefinition" => definition(it),
        "autoscaling.v1.HorizontalPodAutoscalerSpec" => set(it, "minReplicas", 1),
        "autoscaling.v2.HorizontalPodAutoscalerSpec" => {
            set(it, "minReplicas", 1);
            let target = json!({"type": "Utilization", "averageUtilization": 80});
            let cpu = json!({"type": "Resource", "resource": {"name": "cpu", "target": target}});
            set(it, "metrics", vec![cpu]);
        }
        "autoscaling.v2.HorizontalPodAutoscalerBehavior" => scaling_behavior(it),
        "discovery.v1.EndpointPort" => {
            set(it, "name", "");
            set(it, "protocol", "TCP");
        }
        "networking.v1.NetworkPolicyPort" => set(it, "protocol", "TCP"),
        "networking.v1.NetworkPolicySpec" => {
            let count = if it.contains_key("egress") { 2 } else { 1 };
            set(it, "policyTypes", &["Ingress", "Egress"][..count]);
        }
        "networking.v1.IngressClassParametersReference" => set(it, "scope", "Cluster"),
        "scheduling.v1.PriorityClass" => set(it, "preemptionPolicy", "PreemptLowerPriority"),
        "storage.v1.StorageClass" => {
            set(it, "reclaimPolicy", "Delete");
            set(it, "volumeBindingMode", "Immediate");
        }
        "storage.v1.CSIDriverSpec" => {
            set(it, "attachRequired", true);
            for flag in ["podInfoOnMount", "storageCapacity", "requiresRepublish", "seLinuxMount"] {
                set(it, flag, false);
            }
            set(it, "fsGroupPolicy", "ReadWriteOnceWithFSType");
            set(it, "volumeLifecycleModes", vec!["Persistent"]);
        }
        _ => {}
    }
}

fn match_everything(it: &mut Entries) {
    set(it, "matchPolicy", "Equivalent");
    set(it, "namespaceSelector", Entries::new());
    set(it, "objectSelector", Entries::new());
}

fn webhook(it: &mut Entries) {
    match_everything(it);
    set(it, "failurePolicy", "Fail");
    set(it, "timeoutSeconds", 10);
}

fn scaling_behavior(behavior: &mut Entries) {
    let policy = |kind, value| json!({"type": kind, "value": value, "periodSeconds": 15});
    set_in(behavior, "scaleUp", "stabilizationWindowSeconds", 0);
    set_in(behavior, "scaleUp", "selectPolicy", "Max");
    set_in(behavior, "scaleUp", "policies", vec![policy("Pods", 4), policy("Percent", 100)]);
    set_in(behavior, "scaleDown", "selectPolicy", "Max");
    set_in(behavior, "scaleDown", "policies", vec![policy("Percent", 100)]);
}

fn definition(crd: &mut Entries) {
    let Some(spec) = child(crd, "spec") else { return };
    set_in(spec, "conversion", "strategy", "None");
    if let Some(names) = child(spec, "names").filter(|names| !text(names, "kind").is_empty()) {
        set(names, "singular", text(names, "kind").to_lowercase());
        set(names, "listKind", format!("{}List", text(names, "kind")));
    }
    let stored = items(spec, "versions").find(|v| v.get("storage") == Some(&Value::Bool(true)));
    if let Some(name) = stored.map(|version| text(version, "name").to_owned()) {
        set_in(crd, "status", "storedVersions", vec![name]);
    }
}
