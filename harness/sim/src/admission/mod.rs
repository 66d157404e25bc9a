//! Admission: the default plugins, and webhooks whose backend is missing.

mod backend;
mod plugins;
mod webhooks;

use serde_json::{Value, json};

pub use backend::{Backend, Unreachable};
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

    /// Everything that may refuse or change a new object before it is validated.
    pub fn admit_create(&self, call: &Call, object: &mut Value) -> Result<()> {
        let (resource, namespace) = (call.resource, call.namespace);
        let name = object["metadata"]["generateName"]
            .as_str()
            .filter(|_| call.name.is_empty())
            .unwrap_or(call.name);
        if self
            .catalog
            .definition(resource.collection)
            .is_some_and(|definition| definition.state.terminating)
        {
            let why = "create not allowed while custom resource definition is terminating";
            return Err(Failure::forbidden(resource, call.name, why));
        }
        if self.require_namespace(call)? {
            let why = format_args!(
                "unable to create new content in namespace {namespace} because it is being terminated"
            );
            return Err(Failure::forbidden(resource, name, why).with_cause(json!({
                "reason": "NamespaceTerminating",
                "message": format!("namespace {namespace} is being terminated"),
                "field": "metadata.namespace",
            })));
        }
        self.run_plugins(call, object)?;
        self.run_mutating(&Attempt::new(call, Operation::Create, Some(object), None))
    }
}
