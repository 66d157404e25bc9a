//! Admission: the default plugins, and webhooks whose backend is missing.

mod backend;
mod plugins;
mod webhooks;

use serde_json::{Value, json};

pub use backend::{Backend, Unreachable};
pub use plugins::run_update_plugins;
pub use webhooks::Webhooks;

use crate::catalog::{self, NAMESPACES};
use crate::registry::{Call, Server};
use crate::status::{Failure, Result};
use crate::store::Key;

#[derive(Clone, Copy)]
pub enum Operation {
    Create,
    Update,
    Delete,
}

/// A write that is up for admission.
pub struct Attempt<'a> {
    call: &'a Call<'a>,
    operation: Operation,
    new: Option<&'a Value>,
    old: Option<&'a Value>,
}

impl<'a> Attempt<'a> {
    pub fn new(
        call: &'a Call<'a>,
        operation: Operation,
        new: Option<&'a Value>,
        old: Option<&'a Value>,
    ) -> Self {
        Self { call, operation, new, old }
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
            None => Err(Failure::not_found(catalog::builtin(NAMESPACES), call.namespace)),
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
        Err(Failure::forbidden(call.resource, name, why).with_cause(json!({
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
            return Err(Failure::forbidden(resource, call.name, why));
        }
        let name = match call.name {
            "" => object["metadata"]["generateName"].as_str().unwrap_or("Unknown"),
            name => name,
        };
        self.require_open_namespace(call, name)?;
        self.run_plugins(call, object)?;
        self.run_mutating(&Attempt::new(call, Operation::Create, Some(object), None))
    }
}
