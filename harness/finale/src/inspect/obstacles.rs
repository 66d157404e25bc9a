//! Finds the webhooks and APIs that cannot be reached.

use std::{rc::Rc, sync::Arc};

use finale_api::{
    json::Json,
    kinds::ADMISSION,
    service::{SERVICE_NAME_LABEL, ServiceReference, Unreachable, check_endpoints},
    webhook::{self, Matcher, Write},
};
use serde_json::Value;

use super::{
    diagnosis::{Cause, Operation, Webhook},
    item::Item,
    reader::Reader,
};
use crate::api::{
    catalog::Kind,
    object::Key,
    route::{Resource, escape},
};

/// The webhooks that fail closed, and that are not known to have a ready endpoint.
pub(super) async fn webhooks(reader: &Reader) -> Vec<Rc<Webhook>> {
    let mut found = Vec::new();
    for kind in ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] {
        let resource = Resource::new(ADMISSION, &format!("{}s", kind.to_lowercase()));
        for configuration in reader.wholes(&resource, None, "").await.unwrap_or_default() {
            for entry in configuration["webhooks"]
                .items()
                .iter()
                .filter(|it| it["failurePolicy"] != "Ignore")
            {
                let outage = match availability(reader, &entry["clientConfig"]["service"]).await {
                    Availability::Ready => continue,
                    Availability::Down(why) => Some(why),
                    Availability::Unknown => None,
                };
                let configuration = configuration["metadata"]["name"].text().to_owned();
                found.push(Rc::new(Webhook { kind, configuration, entry: entry.clone(), outage }));
            }
        }
    }
    found
}

enum Availability {
    Ready,
    Down(String),
    Unknown,
}

async fn availability(reader: &Reader, reference: &Value) -> Availability {
    if reference.is_null() {
        return Availability::Unknown;
    }
    let reference = ServiceReference::from_json(reference);
    let ServiceReference { namespace, name, port, .. } = &reference;
    let why = match check_service(reader, &reference).await {
        None => return Availability::Unknown,
        Some(Ok(())) => return Availability::Ready,
        Some(Err(Unreachable::ServiceNotFound)) => "does not exist".to_owned(),
        Some(Err(Unreachable::PortNotOffered)) => format!("has no port {port}"),
        Some(Err(Unreachable::NoSlices | Unreachable::NoReadyEndpoint { .. })) => {
            "has no ready endpoint".to_owned()
        }
    };
    Availability::Down(format!("its Service {namespace}/{name} {why}"))
}

/// `None` if the Service or its endpoints cannot be read, or it is an ExternalName.
async fn check_service(
    reader: &Reader,
    reference: &ServiceReference,
) -> Option<Result<(), Unreachable>> {
    let (namespace, name) = (Some(reference.namespace.clone()), reference.name.clone());
    let key = Key { resource: Resource::new("", "services"), namespace, name };
    let port_name = match reference.port_name(reader.whole(&key, "v1").await?.as_ref()) {
        Ok(port_name) => port_name?,
        Err(unreachable) => return Some(Err(unreachable)),
    };
    let query = format!("labelSelector={}&", escape(&format!("{SERVICE_NAME_LABEL}={}", key.name)));
    let slices = Resource::new("discovery.k8s.io", "endpointslices");
    let slices = reader.wholes(&slices, key.namespace.as_deref(), &query).await?;
    Some(check_endpoints(&slices, port_name))
}

/// Each API whose discovery fails.
pub(super) async fn apis(reader: &Reader) -> Vec<Cause> {
    let mut causes = Vec::new();
    for (group, version, how) in reader.failing.iter().cloned() {
        let resource = Resource::new("apiregistration.k8s.io", "apiservices");
        let key = Key::cluster_scoped(resource, &format!("{version}.{group}"));
        let service = reader.whole(&key, "v1").await.flatten();
        let conditions = service.iter().flat_map(|service| service["status"]["conditions"].items());
        let unavailable = { conditions }.find(|condition| condition["status"] == "False");
        let cause = unavailable.map_or(how, |condition| condition["message"].text().to_owned());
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
    pub fn matcher(&self) -> Matcher<'_> {
        Matcher::webhook(&self.entry)
    }

    /// Whether its rules and its object selector match this write.
    pub fn covers(&self, item: &Item, operation: Operation) -> bool {
        let (operation, subresource) = match operation {
            Operation::Update => (webhook::Operation::Update, ""),
            Operation::Finalize => (webhook::Operation::Update, "finalize"),
            Operation::Delete => (webhook::Operation::Delete, ""),
        };
        let write = Write {
            operation,
            group: &item.kind.resource.group,
            version: &item.kind.version,
            equivalent_versions: &Vec::from_iter(item.kind.statuses.keys().map(String::as_str)),
            plural: &item.kind.resource.plural,
            subresource,
            namespaced: item.kind.namespaced,
        };
        self.matcher().match_rules(&write).is_some()
            && self.matcher().object_selector().matches_map(&item.meta.labels)
    }

    /// The labels that its selectors look at.
    pub fn label_names(&self) -> Vec<String> {
        let selectors = [self.matcher().namespace_selector(), self.matcher().object_selector()];
        selectors.into_iter().flat_map(|selector| selector.into_keys()).collect()
    }
}
