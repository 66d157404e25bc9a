//! Converts between the API version of a request and the storage version.

use std::sync::Arc;
use std::time::Duration;

use finale_api::json::Json;
use serde_json::Value;

use super::Server;
use crate::callout::Endpoint;
use crate::catalog::{self, CORE_EVENTS, Definition, Resource};
use crate::kinds::event;
use crate::status::{Result, Status};
use crate::store::Object;

const CONVERSION_TIMEOUT: Duration = Duration::from_secs(30);

impl Server {
    /// A stored object as `resource` serves it.
    pub fn present(&self, resource: &Resource, stored: &Arc<Object>) -> Result<Arc<Object>> {
        if stored.form == resource.form {
            return Ok(stored.clone());
        }
        let mut value = stored.value();
        if resource.collection == CORE_EVENTS {
            event::from_core(&mut value);
            resource.schema().prune(&mut value);
        } else if let Some(definition) = self.catalog.definition(resource.collection) {
            // Reading applies today's schema of the stored version, defaults included.
            if let Some(stored_as) = definition
                .versions
                .iter()
                .find(|version| value["apiVersion"] == version.api_version)
            {
                stored_as.schema().prune(&mut value);
                stored_as.schema().apply_defaults(&mut value);
            }
            self.convert(definition, &mut value, resource)?;
        }
        Ok(Arc::new(Object::encode(&value, stored.version, resource.form)))
    }

    /// Returns the form that `value` is then in.
    pub(super) fn convert_for_storage(
        &self,
        resource: &Resource,
        value: &mut Value,
    ) -> Result<u64> {
        let core_events = catalog::builtin(CORE_EVENTS);
        if resource.collection == CORE_EVENTS && resource.form != core_events.form {
            event::to_core(value);
            core_events.schema().prune(value);
            return Ok(core_events.form);
        }
        let Some(definition) = self.catalog.definition(resource.collection) else {
            return Ok(resource.form);
        };
        let storage = definition.storage();
        if storage.form != resource.form {
            self.convert(definition, value, storage)?;
            storage.schema().apply_defaults(value);
        } else if value.get("status").is_none() && storage.has_subresource("status") {
            // A write drops the status after it was defaulted, and each read brings it back.
            storage.schema().apply_defaults(value);
        }
        Ok(storage.form)
    }

    fn convert(&self, definition: &Definition, value: &mut Value, target: &Resource) -> Result<()> {
        let source = value["apiVersion"].text();
        if source == target.api_version {
            return Ok(());
        }
        if definition.versions.iter().all(|version| version.api_version != source) {
            return Err(Status::unclassified(format!(
                "request to convert CR from an invalid group/version: {source}"
            )));
        }
        if let Some(client) = &definition.conversion_webhook {
            let endpoint = Endpoint::of(client);
            return Err(match self.unreachable(&endpoint) {
                Some(why) => Status::unclassified(format!(
                    "conversion webhook for {source}, Kind={} failed: {}",
                    target.kind,
                    endpoint.post_error(CONVERSION_TIMEOUT, &why)
                )),
                None => {
                    Status::unmodelled(format_args!("calls to the conversion webhook of {target}"))
                }
            });
        }
        value["apiVersion"] = target.api_version.as_str().into();
        target.schema().prune(value);
        Ok(())
    }
}
