//! The API server behind its HTTP surface: the rules of create, update and delete.
//!
//! Requests and the built-in controllers both write through here, so the same rules bind them.

mod convert;
mod create;
mod delete;
mod list;
mod update;

use std::sync::Arc;
use std::time::Duration;

use finale_api::json::Json;
use serde_json::{Value, json};

pub use create::Identity;
pub use delete::{DeleteOptions, Propagation};
pub use list::{Page, PageRequest};

use crate::admission::Webhooks;
use crate::callout::Progress;
use crate::catalog::{self, Catalog, ENDPOINTS, NAMESPACES, Resource, SERVICES};
use crate::kinds::{self, Allocations};
use crate::random::Random;
use crate::status::{Result, Status};
use crate::store::check_depth;
use crate::store::{Key, Object, Store};
use crate::validation::Report;
use crate::validation::metadata::{self, KUBERNETES};
use crate::{patch, time};

/// etcd's limit on one request.
const OBJECT_SIZE_LIMIT: usize = 1536 * 1024;

/// Who writes what, through which endpoint.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub resource: &'a Arc<Resource>,
    pub namespace: &'a str,
    pub name: &'a str,
    pub subresource: Option<&'a str>,
    pub manager: &'a str,
    pub dry_run: bool,
}

impl<'a> Call<'a> {
    /// A built-in controller's call.
    pub fn by(manager: &'a str, resource: &'a Arc<Resource>, key: &'a Key) -> Self {
        Self {
            resource,
            namespace: key.namespace(),
            name: key.name(),
            subresource: None,
            manager,
            dry_run: false,
        }
    }

    pub fn through(self, subresource: &'a str) -> Self {
        Self { subresource: Some(subresource), ..self }
    }

    pub fn key(&self) -> Key {
        Key::new(self.namespace, self.name)
    }

    pub fn not_found(&self) -> Status {
        Status::not_found(self.resource, self.name)
    }

    /// The 409 of a precondition that the storage layer checks.
    pub fn failed_in_storage(&self, field: &str, wanted: &str, actual: &str) -> Status {
        let resource = self.resource;
        let folder = match resource.builtin_kind() {
            "" | "APIService" | "CustomResourceDefinition" => {
                &format!("{}/{}", resource.group, resource.plural)
            }
            "Service" => "services/specs",
            "Endpoints" => "services/endpoints",
            "Ingress" => "ingress",
            "Node" => "minions",
            "ReplicationController" => "controllers",
            _ => &resource.plural,
        };
        let root = if self.dry_run { "" } else { "/registry" };
        let why = format_args!(
            "StorageError: invalid object, Code: 4, Key: {root}/{folder}/{}, ResourceVersion: 0, \
             AdditionalErrorMsg: Precondition failed: {field} in precondition: {wanted}, \
             {field} in object meta: {actual}",
            self.key()
        );
        Status::conflict(resource, self.name, why)
    }

    pub fn writer(&self, time: &'a str) -> patch::Writer<'a> {
        patch::Writer {
            manager: self.manager,
            api_version: &self.resource.api_version,
            subresource: self.subresource,
            time,
            has_status: self.resource.has_subresource("status"),
        }
    }
}

/// An object that a write starts from.
pub struct Current {
    pub stored: Arc<Object>,
    /// The object at the request's version.
    pub value: Value,
}

#[derive(Clone)]
pub struct Server {
    pub store: Store,
    pub catalog: Catalog,
    pub webhooks: Webhooks,
    pub allocations: Allocations,
    pub now: Duration,
    /// The state of the request that is being served.
    pub progress: Progress,
    /// How many callouts have been made.
    pub callouts: u64,
    random: Random,
}

impl Server {
    pub fn new(seed: u64) -> Self {
        let mut server = Self {
            store: Store::default(),
            catalog: Catalog::default(),
            webhooks: Webhooks::default(),
            allocations: Allocations::default(),
            now: Duration::ZERO,
            progress: Progress::default(),
            callouts: 0,
            random: Random::new(seed),
        };
        for name in ["kube-system", "kube-public", "kube-node-lease", "default"] {
            let namespace = json!({
                "apiVersion": "v1", "kind": "Namespace",
                "metadata": {
                    "name": name, "uid": server.random.uid(), "creationTimestamp": server.timestamp(),
                    "labels": {kinds::NAMESPACE_NAME_LABEL: name},
                },
                "spec": {"finalizers": [KUBERNETES]}, "status": {"phase": "Active"},
            });
            let object = Object::encode(
                &namespace,
                server.store.version() + 1,
                catalog::builtin(NAMESPACES).form,
            );
            server.store.put(NAMESPACES, Arc::new(object));
        }
        server
    }

    pub fn timestamp(&self) -> String {
        time::format(time::unix_seconds(self.now))
    }

    pub fn warn(&mut self, warning: String) {
        if !self.progress.warnings.contains(&warning) {
            self.progress.warnings.push(warning);
        }
    }

    pub fn load(&self, call: &Call) -> Result<Option<Current>> {
        let Some(stored) = self.store.get(call.resource.collection, &call.key()) else {
            return Ok(None);
        };
        Ok(Some(Current {
            value: self.present(call.resource, stored)?.value(),
            stored: stored.clone(),
        }))
    }

    /// Sets `managedFields` for any write but an apply.
    pub fn record_fields(&self, call: &Call, old: Option<&Value>, new: &mut Value) {
        patch::record_update(call.resource.schema(), old, new, &call.writer(&self.timestamp()));
    }

    fn validate(&mut self, call: &Call, new: &Value, old: Option<&Value>) -> Result<()> {
        let resource = call.resource;
        let mut report = Report::default();
        // A custom resource is decoded whatever its `kind` says, and errors name that kind.
        let (api_version, kind) = (new["apiVersion"].text(), new["kind"].text());
        if kind != resource.kind {
            report.invalid("kind", kind, &format!("must be {}", resource.kind));
        }
        if api_version != resource.api_version {
            report.invalid("apiVersion", api_version, &format!("must be {}", resource.api_version));
        }
        if report.0.is_empty() {
            metadata::check(
                &mut report,
                resource,
                &new["metadata"],
                old.map(|old| &old["metadata"]),
            );
            kinds::validate(&mut report, call, new, old);
        }
        let group = if kind == "Event" && resource.custom.is_none() {
            ""
        } else {
            catalog::split_api_version(api_version).0
        };
        Status::check(group, kind, new["metadata"]["name"].text(), &report.0)?;
        if resource.custom.is_some() && call.subresource.is_none() {
            let known = |name: &str| {
                old.is_some_and(|old| {
                    old["metadata"]["finalizers"].texts().any(|known| known == name)
                })
            };
            for name in new["metadata"]["finalizers"]
                .texts()
                .filter(|name| metadata::is_unqualified(name) && !known(name))
            {
                self.warn(format!(
                    "metadata.finalizers: {name:?}: prefer a domain-qualified finalizer name to avoid accidental \
                     conflicts with other finalizer writers"
                ));
            }
        }
        Ok(())
    }

    /// Stores `value` in place of `old`, unless nothing changed or this is a dry run.
    fn commit(
        &mut self,
        call: &Call,
        mut value: Value,
        old: Option<&Arc<Object>>,
    ) -> Result<Arc<Object>> {
        let resource = call.resource;
        check_depth(&value, 0)?;
        if resource.collection == crate::catalog::API_SERVICES && value["spec"]["service"].is_null()
        {
            return Err(Status::unmodelled("an APIService with no spec.service"));
        }
        let form = self.convert_for_storage(resource, &mut value)?;
        if call.dry_run {
            let version = value["metadata"]["resourceVersion"].text().parse().unwrap_or(0);
            return self.present(resource, &Arc::new(Object::encode(&value, version, form)));
        }
        let object = Arc::new(Object::encode(&value, self.store.version() + 1, form));
        if let Some(old) = old.filter(|old| old.same_content(&object)) {
            return self.present(resource, old);
        }
        if object.json().len() > OBJECT_SIZE_LIMIT {
            return Err(Status::unclassified("etcdserver: request is too large"));
        }
        self.store.put(resource.collection, object.clone());
        self.index(resource, &object, Some(&value));
        self.present(resource, &object)
    }

    fn remove(&mut self, call: &Call, stored: &Object) {
        if call.dry_run {
            return;
        }
        self.store.remove(call.resource.collection, &stored.key);
        self.index(call.resource, stored, None);
        if call.resource.collection == SERVICES {
            // A Service takes its Endpoints with it. The server only logs a failure to do so.
            let endpoints = Call { resource: catalog::builtin(ENDPOINTS), ..*call };
            let _ = self
                .delete(&endpoints, &DeleteOptions { unchecked: true, ..DeleteOptions::default() });
        }
    }

    /// Keeps what is derived from stored objects up to date.
    fn index(&mut self, resource: &Resource, stored: &Object, value: Option<&Value>) {
        self.catalog.observe(resource.collection, stored, value);
        self.webhooks.observe(resource.collection, &self.store);
        if resource.collection == SERVICES {
            self.allocations.observe(&stored.key, value);
        }
    }
}
