//! Admission: the default plugins, and webhooks.

mod endpoint;
mod plugins;
mod review;
mod webhooks;

use finale_api::webhook::Operation;
use serde_json::{Value, json};

pub use plugins::run_update_plugins;
pub use webhooks::Webhooks;

use crate::catalog::{self, NAMESPACES};
use crate::registry::{Call, DeleteOptions, Server};
use crate::status::{Result, Status};
use crate::store::Key;

/// A write that is being admitted.
pub struct Attempt<'a> {
    call: &'a Call<'a>,
    operation: Operation,
    new: Option<&'a Value>,
    old: Option<&'a Value>,
    delete_options: Option<&'a DeleteOptions>,
}

impl<'a> Attempt<'a> {
    pub fn create(call: &'a Call<'a>, new: &'a Value) -> Self {
        Self { call, operation: Operation::Create, new: Some(new), old: None, delete_options: None }
    }

    pub fn update(call: &'a Call<'a>, new: &'a Value, old: &'a Value) -> Self {
        Self { operation: Operation::Update, old: Some(old), ..Self::create(call, new) }
    }

    pub fn delete(call: &'a Call<'a>, old: &'a Value, options: &'a DeleteOptions) -> Self {
        let delete_options = Some(options);
        Self { call, operation: Operation::Delete, new: None, old: Some(old), delete_options }
    }
}

impl Server {
    /// Fails if the call is into a namespace that does not exist. Says whether it is terminating.
    pub fn require_namespace(&self, call: &Call) -> Result<bool> {
        if !call.resource.namespaced {
            return Ok(false);
        }
        match self.store.get(NAMESPACES, &Key::new("", call.namespace)) {
            Some(namespace) => Ok(namespace.deleting),
            None => Err(Status::not_found(catalog::builtin(NAMESPACES), call.namespace)),
        }
    }

    /// Fails if the call is into a namespace that is missing or terminating.
    pub fn require_open_namespace(&self, call: &Call, name: &str) -> Result<()> {
        if !self.require_namespace(call)? {
            return Ok(());
        }
        let namespace = call.namespace;
        let why = format_args!(
            "unable to create new content in namespace {namespace} because it is being terminated"
        );
        Err(Status::forbidden(call.resource, name, why).with_cause(json!({
            "reason": "NamespaceTerminating",
            "message": format!("namespace {namespace} is being terminated"),
            "field": "metadata.namespace",
        })))
    }

    /// Everything that may refuse or change a new object before it is validated.
    pub fn admit_create(&self, call: &Call, object: &mut Value) -> Result<()> {
        let resource = call.resource;
        if self
            .catalog
            .definition(resource.collection)
            .is_some_and(|definition| definition.state.terminating)
        {
            let why = "create not allowed while custom resource definition is terminating";
            return Err(Status::forbidden(resource, call.name, why));
        }
        let name = match call.name {
            "" => object["metadata"]["generateName"].as_str().unwrap_or("Unknown"),
            name => name,
        };
        self.require_open_namespace(call, name)?;
        self.run_plugins(call, object)?;
        self.run_mutating(&Attempt::create(call, object))
    }
}
