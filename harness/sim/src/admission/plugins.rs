//! The default admission plugins that change objects.

use finale_api::json::Json;
use serde_json::{Value, json};

use crate::catalog::{LIMIT_RANGES, NAMESPACES, PRIORITY_CLASSES, STORAGE_CLASSES};
use crate::registry::{Call, Server};
use crate::status::{Result, Status};
use crate::store::{Key, Span};

const NOT_READY: &str = "node.kubernetes.io/not-ready";

fn append(parent: &mut Value, key: &str, item: Value) {
    parent[key] = parent[key].items().iter().cloned().chain([item]).collect();
}

fn add_default_tolerations(spec: &mut Value) {
    for key in [NOT_READY, "node.kubernetes.io/unreachable"] {
        let covers = |toleration: &Value| {
            [key, ""].contains(&toleration["key"].text())
                && ["NoExecute", ""].contains(&toleration["effect"].text())
        };
        if !spec["tolerations"].items().iter().any(covers) {
            append(
                spec,
                "tolerations",
                json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}),
            );
        }
    }
}

/// Restores the fields that admission set on a Pod's creation, if an update leaves them out.
pub fn run_update_plugins(call: &Call, new: &mut Value, old: &Value) {
    if call.resource.builtin_kind() != "Pod" || call.subresource.is_some() {
        return;
    }
    let spec = &mut new["spec"];
    add_default_tolerations(spec);
    for key in ["priority", "preemptionPolicy"] {
        if spec[key].is_null() {
            spec.copy_from(&old["spec"], key);
        }
    }
}

impl Server {
    pub(super) fn run_plugins(&self, call: &Call, object: &mut Value) -> Result<()> {
        let kind = call.resource.builtin_kind();
        if matches!(kind, "Pod" | "PersistentVolumeClaim")
            && self.store.scan(LIMIT_RANGES, Span::namespace(call.namespace)).next().is_some()
        {
            return Err(Status::unmodelled("the enforcement of LimitRanges"));
        }
        match kind {
            "Pod" => {
                let namespace = self.store.get(NAMESPACES, &Key::new("", call.namespace));
                let level = namespace
                    .and_then(|namespace| namespace.label("pod-security.kubernetes.io/enforce"));
                if level.is_some_and(|level| level != "privileged") {
                    return Err(Status::unmodelled("Pod Security admission"));
                }
                add_default_tolerations(&mut object["spec"]);
                self.set_priority(call, &mut object["spec"])?;
            }
            "Node"
                if object["spec"]["taints"]
                    .items()
                    .iter()
                    .all(|taint| taint["key"] != NOT_READY) =>
            {
                append(
                    &mut object["spec"],
                    "taints",
                    json!({"key": NOT_READY, "effect": "NoSchedule"}),
                );
            }
            "PersistentVolumeClaim" => self.set_storage_class(&mut object["spec"]),
            _ => {}
        }
        Ok(())
    }

    fn set_priority(&self, call: &Call, spec: &mut Value) -> Result<()> {
        let mut classes =
            self.store.scan(PRIORITY_CLASSES, Span::default()).map(|class| class.value());
        let class = match spec["priorityClassName"].text() {
            "" => classes.find(|class| class["globalDefault"] == true).unwrap_or_default(),
            "system-cluster-critical" => json!({"value": 2_000_000_000}),
            "system-node-critical" => json!({"value": 2_000_001_000}),
            name => classes.find(|class| class["metadata"]["name"] == name).ok_or_else(|| {
                Status::forbidden(
                    call.resource,
                    call.name,
                    format_args!("no PriorityClass with name {name} was found"),
                )
            })?,
        };
        if let Some(name) = class["metadata"]["name"].as_str() {
            spec["priorityClassName"] = name.into();
        }
        spec["priority"] = class["value"].integer().into();
        spec["preemptionPolicy"] =
            class["preemptionPolicy"].as_str().unwrap_or("PreemptLowerPriority").into();
        Ok(())
    }

    fn set_storage_class(&self, spec: &mut Value) {
        let classes = self.store.scan(STORAGE_CLASSES, Span::default()).map(|class| class.value());
        let defaults = classes.filter(|class| {
            class["metadata"]["annotations"]["storageclass.kubernetes.io/is-default-class"]
                == "true"
        });
        let newest = defaults.min_by_key(|class| {
            std::cmp::Reverse(class["metadata"]["creationTimestamp"].text().to_owned())
        });
        if let Some(class) = newest {
            spec.set_default("storageClassName", class["metadata"]["name"].clone());
        }
    }
}
