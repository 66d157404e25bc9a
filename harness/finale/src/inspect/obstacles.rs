//! Finds the webhooks and APIs that have nothing behind them.

use std::{collections::BTreeMap, rc::Rc, sync::Arc};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde_json::Value;

use super::{
    diagnosis::{Cause, Operation, Webhook},
    item::Item,
    reader::Reader,
};
use crate::api::{
    catalog::Kind,
    json::{items, text},
    object::Key,
    route::{Resource, escape},
};

pub(super) const ADMISSION: &str = "admissionregistration.k8s.io";

/// Those that fail closed, and that are not known to have an endpoint.
pub(super) async fn webhooks(reader: &Reader) -> Vec<Rc<Webhook>> {
    let mut found = Vec::new();
    for kind in ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] {
        let resource = Resource::new(ADMISSION, &format!("{}s", kind.to_lowercase()));
        for configuration in reader.wholes(&resource, None, "").await.unwrap_or_default() {
            for entry in items(&configuration["webhooks"])
                .iter()
                .filter(|it| it["failurePolicy"] != "Ignore")
            {
                let fault = match backend(reader, &entry["clientConfig"]["service"]).await {
                    Backend::Ready => continue,
                    Backend::Missing(why) => Some(why),
                    Backend::Unknown => None,
                };
                let configuration = text(&configuration["metadata"]["name"]);
                found.push(Rc::new(Webhook { kind, configuration, entry: entry.clone(), fault }));
            }
        }
    }
    found
}

enum Backend {
    Ready,
    Missing(String),
    Unknown,
}

async fn backend(reader: &Reader, reference: &Value) -> Backend {
    if reference.is_null() {
        return Backend::Unknown;
    }
    let (namespace, name) = (text(&reference["namespace"]), text(&reference["name"]));
    let missing = |why: &str| Backend::Missing(format!("its Service {namespace}/{name} {why}"));
    let key = Key {
        resource: Resource::new("", "services"),
        namespace: Some(namespace.clone()),
        name: name.clone(),
    };
    let service = match reader.whole(&key, "v1").await {
        Some(None) => return missing("does not exist"),
        Some(Some(service)) if service["spec"]["type"] != "ExternalName" => service,
        _ => return Backend::Unknown,
    };
    let port = reference["port"].as_i64().unwrap_or(443);
    if !items(&service["spec"]["ports"]).iter().any(|offered| offered["port"] == port) {
        return missing(&format!("has no port {port}"));
    }
    let query = format!("labelSelector={}&", escape(&format!("kubernetes.io/service-name={name}")));
    let slices = Resource::new("discovery.k8s.io", "endpointslices");
    let Some(slices) = reader.wholes(&slices, Some(&namespace), &query).await else {
        return Backend::Unknown;
    };
    let mut endpoints = slices.iter().flat_map(|slice| items(&slice["endpoints"]));
    match endpoints.any(|endpoint| endpoint["conditions"]["ready"] != false) {
        true => Backend::Ready,
        false => missing("has no ready endpoint"),
    }
}

/// Each API whose discovery fails.
pub(super) async fn apis(reader: &Reader) -> Vec<Cause> {
    let mut causes = Vec::new();
    for (group, version, how) in reader.failing.iter().cloned() {
        let resource = Resource::new("apiregistration.k8s.io", "apiservices");
        let key = Key::cluster_scoped(resource, &format!("{version}.{group}"));
        let service = reader.whole(&key, "v1").await.flatten();
        let conditions = service.iter().flat_map(|service| items(&service["status"]["conditions"]));
        let unavailable = { conditions }.find(|condition| condition["status"] == "False");
        let cause = unavailable.map_or(how, |condition| text(&condition["message"]));
        causes.push(Cause::Api { group, version, cause });
    }
    causes
}

pub(super) async fn unreadable(reader: &Reader, kind: &Arc<Kind>, cause: &str) -> Cause {
    let crd = reader.whole(&Key::crd_of(&kind.resource), "v1").await.flatten();
    let converts = crd.is_some_and(|crd| crd["spec"]["conversion"]["strategy"] == "Webhook");
    Cause::Unreadable { kind: Arc::clone(kind), cause: cause.to_owned(), converts }
}

impl Webhook {
    /// Whether its rules and its object selector take in this write.
    pub fn covers(&self, item: &Item, operation: Operation) -> bool {
        let resource = &item.kind.resource;
        let lists =
            |list: &Value, wanted: &str| items(list).iter().any(|it| it == "*" || it == wanted);
        let (verb, subresource) = match operation {
            Operation::Update => ("UPDATE", ""),
            Operation::Finalize => ("UPDATE", "finalize"),
            Operation::Delete => ("DELETE", ""),
        };
        let is_exact = self.entry["matchPolicy"] == "Exact";
        let mut versions =
            item.kind.statuses.keys().filter(|it| !is_exact || **it == item.kind.version);
        let other_scope = if item.kind.namespaced { "Cluster" } else { "Namespaced" };
        let names_it = |pattern: &Value| {
            let pattern = pattern.as_str().unwrap_or_default();
            let (plural, below) = pattern.split_once('/').unwrap_or((pattern, ""));
            (plural == "*" || *plural == *resource.plural) && (below == "*" || below == subresource)
        };
        let is_ruled = |version: &String| {
            items(&self.entry["rules"]).iter().any(|rule| {
                lists(&rule["operations"], verb)
                    && lists(&rule["apiGroups"], &resource.group)
                    && lists(&rule["apiVersions"], version)
                    && items(&rule["resources"]).iter().any(names_it)
                    && rule["scope"] != other_scope
            })
        };
        // The server never asks a webhook about these, so that one can always be removed.
        *resource.group != *ADMISSION
            && versions.any(is_ruled)
            && self.selects("objectSelector", &item.meta.labels)
    }

    pub fn selects(&self, field: &str, labels: &BTreeMap<String, String>) -> bool {
        let selector = LabelSelector::deserialize(&self.entry[field]).unwrap_or_default();
        Selector::try_from(selector).map_or(true, |selector| selector.matches(labels))
    }

    /// The labels that its selectors look at.
    pub fn label_names(&self) -> Vec<String> {
        let names = |field: &str| {
            let selector = &self.entry[field];
            let exact = selector["matchLabels"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, _)| name.clone());
            exact.chain(items(&selector["matchExpressions"]).iter().map(|it| text(&it["key"])))
        };
        names("namespaceSelector").chain(names("objectSelector")).collect()
    }
}
