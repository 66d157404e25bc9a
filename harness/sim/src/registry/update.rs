//! Update, which every kind of patch also ends in.

use std::sync::Arc;

use finale_api::json::Json;
use serde_json::Value;

use super::{Call, Current, Server};
use crate::admission::{Attempt, run_update_plugins};
use crate::catalog::NAMESPACES;
use crate::status::{Result, Status};
use crate::store::Object;
use crate::validation::Report;
use crate::{kinds, patch};

fn check_version(call: &Call, current: &Current, new: &Value) -> Result<()> {
    let resource = call.resource;
    let version = match new["metadata"]["resourceVersion"].text() {
        "" => 0,
        text => text.parse().map_err(|_| {
            Status::unclassified(format!("strconv.ParseUint: parsing {text:?}: invalid syntax"))
        })?,
    };
    if version == 0 && !resource.traits.unconditional_update {
        let mut report = Report::default();
        report.invalid("metadata.resourceVersion", 0, "must be specified for an update");
        return Err(Status::invalid(&resource.group, &resource.plural, call.name, &report.0));
    }
    if version != 0 && version != current.stored.version {
        let why = "the object has been modified; please apply your changes to the latest version and try again";
        return Err(Status::conflict(resource, call.name, why));
    }
    Ok(())
}

/// Restores the metadata that only the server may set, where a client's change is ignored.
fn keep_system_fields(new: &mut Value, old: &Value) {
    for key in ["resourceVersion", "generation", "creationTimestamp"] {
        new.copy_from(old, key);
    }
    if !old["deletionTimestamp"].is_null() {
        new.copy_from(old, "deletionTimestamp");
    }
    for key in ["uid", "deletionGracePeriodSeconds"] {
        if new[key].is_null() {
            new.copy_from(old, key);
        }
    }
    new.unset("selfLink");
}

/// Whether the update removes the last thing that blocks a deleting object.
fn releases(call: &Call, current: &Current, new: &Value) -> bool {
    current.stored.deleting
        && new["metadata"]["finalizers"].items().is_empty()
        && current.value["metadata"]["deletionGracePeriodSeconds"].integer() == 0
        && (call.resource.collection != NAMESPACES || new["spec"]["finalizers"].items().is_empty())
}

impl Server {
    /// Replaces `current` with a decoded object whose `managedFields` are set.
    pub fn update(
        &mut self,
        call: &Call,
        current: &Current,
        mut new: Value,
    ) -> Result<Arc<Object>> {
        let old = &current.value;

        self.require_namespace(call)?;
        run_update_plugins(call, &mut new, old);
        self.run_mutating(&Attempt::update(call, &new, old))?;
        check_version(call, current, &new)?;
        keep_system_fields(&mut new["metadata"], &old["metadata"]);
        kinds::prepare_update(self, call, &mut new, old)?;
        self.validate(call, &new, Some(old))?;
        self.run_validating(&Attempt::update(call, &new, old))?;
        patch::ignore_time_only_change(old, &mut new);
        if releases(call, current, &new) {
            // The write is never stored: the reply shows it, but the DELETED event has the old state.
            self.remove(call, &current.stored);
            return Ok(Arc::new(Object::encode(&new, current.stored.version, call.resource.form)));
        }
        self.commit(call, new, Some(&current.stored))
    }

    /// An atomic read-modify-write.
    pub fn edit(&mut self, call: &Call, change: impl FnOnce(&mut Value)) -> Result<Arc<Object>> {
        let current = self.load(call)?.ok_or_else(|| call.not_found())?;
        let mut new = current.value.clone();
        change(&mut new);
        self.record_fields(call, Some(&current.value), &mut new);
        self.update(call, &current, new)
    }
}
