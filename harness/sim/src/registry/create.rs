//! Create.

use std::sync::Arc;

use finale_api::json::Json;
use serde_json::Value;

use super::{Call, Server};
use crate::admission::Attempt;
use crate::kinds;
use crate::status::{Result, Status};
use crate::store::{Key, Object};

/// The name and uid of a new object.
#[derive(Clone, Debug)]
pub struct Identity {
    name: String,
    uid: String,
}

impl Server {
    /// Creates a decoded object whose `managedFields` are set. The name in `call` is ignored.
    pub fn create(&mut self, call: &Call, mut object: Value) -> Result<Arc<Object>> {
        let resource = call.resource;

        let name = object["metadata"]["name"].text().to_owned();
        self.admit_create(&Call { name: &name, ..*call }, &mut object)?;

        // A replay must create the object that the webhook saw, and draw nothing more from the seed.
        let Identity { name, uid } = self.progress.identity.take().unwrap_or_else(|| {
            let prefix = object["metadata"]["generateName"].text();
            let generates = name.is_empty() && !prefix.is_empty();
            let name = if generates { self.unused_name(call, prefix) } else { name };
            Identity { name, uid: self.random.uid() }
        });
        let call = &Call { name: &name, ..*call };
        let metadata = &mut object["metadata"];
        if !name.is_empty() {
            metadata["name"] = name.as_str().into();
        }
        metadata["uid"] = uid.as_str().into();
        metadata["creationTimestamp"] = self.timestamp().into();
        metadata.unset("selfLink");
        kinds::prepare_create(self, resource, &mut object)?;
        self.validate(call, &object, None)?;
        self.run_validating(&Attempt::create(call, &object))
            .inspect_err(|_| self.progress.identity = Some(Identity { name: name.clone(), uid }))?;

        if !call.dry_run
            && object["metadata"]["resourceVersion"]
                .text()
                .parse()
                .is_ok_and(|version: u64| version > 0)
        {
            return Err(Status::unclassified(
                "resourceVersion should not be set on objects to be created",
            ));
        }
        if let Some(existing) = self.store.get(resource.collection, &call.key()) {
            return Err(Status::already_exists(resource, &name, existing.deleting));
        }
        self.commit(call, object, None)
    }

    fn unused_name(&mut self, call: &Call, prefix: &str) -> String {
        loop {
            let name = self.random.name(prefix);
            if self.store.get(call.resource.collection, &Key::new(call.namespace, &name)).is_none()
            {
                return name;
            }
        }
    }
}
