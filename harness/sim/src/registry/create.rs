//! Create.

use std::sync::Arc;

use serde_json::Value;

use super::{Call, Server};
use crate::admission::{Attempt, Operation};
use crate::json::Json;
use crate::kinds;
use crate::status::{Failure, Result};
use crate::store::{Key, Object};

impl Server {
    /// Creates a decoded object whose `managedFields` are set. The name in `call` is ignored.
    pub fn create(&mut self, call: &Call, mut object: Value) -> Result<Arc<Object>> {
        let resource = call.resource;

        let mut name = object["metadata"]["name"].text().to_owned();
        self.admit_create(&Call { name: &name, ..*call }, &mut object)?;

        let prefix = object["metadata"]["generateName"].text();
        if name.is_empty() && !prefix.is_empty() {
            name = self.unused_name(call, prefix);
            object["metadata"]["name"] = name.as_str().into();
        }
        let call = &Call { name: &name, ..*call };
        let metadata = &mut object["metadata"];
        metadata["uid"] = self.random.uid().into();
        metadata["creationTimestamp"] = self.timestamp().into();
        metadata.unset("selfLink");
        kinds::prepare_create(self, resource, &mut object)?;
        self.validate(call, &object, None)?;
        self.run_validating(&Attempt::new(call, Operation::Create, Some(&object), None))?;

        if !call.dry_run
            && object["metadata"]["resourceVersion"]
                .text()
                .parse()
                .is_ok_and(|version: u64| version > 0)
        {
            return Err(Failure::unclassified(
                "resourceVersion should not be set on objects to be created",
            ));
        }
        if let Some(existing) = self.store.get(resource.collection, &call.key()) {
            return Err(Failure::already_exists(resource, &name, existing.deleting));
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
