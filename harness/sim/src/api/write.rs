//! POST, PUT and DELETE.

use finale_api::json::Json;
use serde_json::{Value, json};

use super::decode::{parse_body, place};
use super::options::delete_options;
use super::{Payload, Request};
use crate::registry::{Call, Current, DeleteOptions, Server};
use crate::status::{self, Result, Status};

/// In a PUT the uid is a precondition. In a patch it is validated like any immutable field.
pub fn check_uid(call: &Call, object: &Value, current: Option<&Current>) -> Result<()> {
    let (wanted, actual) =
        (object["metadata"]["uid"].text(), current.map_or("", |current| &current.stored.uid));
    if wanted.is_empty() || wanted == actual {
        return Ok(());
    }
    Err(call.failed_in_storage("UID", wanted, actual))
}

/// A POST or a PUT cannot create an object that is being deleted, although an apply can.
fn forget_deletion(object: &mut Value) {
    object["metadata"].unset("deletionTimestamp");
    object["metadata"].unset("deletionGracePeriodSeconds");
}

/// An update that creates ignores the resource version, which a dry run then echoes.
pub fn forget_version(call: &Call, object: &mut Value) {
    if !call.dry_run {
        object["metadata"].unset("resourceVersion");
    }
}

impl Server {
    /// The options of a DELETE, and whether it is a dry run.
    fn read_delete_options(
        &mut self,
        request: &Request,
        call: &Call,
    ) -> Result<(DeleteOptions, bool)> {
        let body = match request.body {
            [] => request.as_delete_body()?,
            _ => parse_body(request, call.resource).map_err(|error| match error.code {
                400 => Status::unclassified(error.message),
                _ => error,
            })?,
        };
        let (options, dry_run) = delete_options(body)?;
        if call.resource.builtin_kind() == "Job"
            && options.propagation.is_none()
            && options.orphan.is_none()
        {
            self.warn(
                "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background to \
                 remove them or set propagationPolicy=Orphan to suppress this warning"
                    .into(),
            );
        }
        Ok((options, dry_run))
    }

    pub(super) fn post(&mut self, request: &Request, call: Call) -> Result<Payload> {
        let options = request.write_options("CreateOptions", false)?;
        let call = &Call { dry_run: options.dry_run, ..call };
        let mut object = self.decode_body(request, call.resource, options.unknown_fields)?;
        place(call, &mut object, false)?;
        forget_deletion(&mut object);
        self.record_fields(call, None, &mut object);
        Ok(Payload::Object(201, self.create(call, object)?))
    }

    pub(super) fn put(&mut self, request: &Request, call: Call) -> Result<Payload> {
        let options = request.write_options("UpdateOptions", false)?;
        let call = &Call { dry_run: options.dry_run, ..call };
        let mut object = self.decode_body(request, call.resource, options.unknown_fields)?;
        place(call, &mut object, true)?;
        let current = self.load(call)?;
        if current.is_none()
            && !(call.resource.traits.create_on_update && call.subresource.is_none())
        {
            return Err(call.not_found());
        }
        check_uid(call, &object, current.as_ref())?;
        self.record_fields(call, current.as_ref().map(|current| &current.value), &mut object);
        match current {
            Some(current) => Ok(Payload::Object(200, self.update(call, &current, object)?)),
            None => {
                forget_version(call, &mut object);
                forget_deletion(&mut object);
                Ok(Payload::Object(201, self.create(call, object)?))
            }
        }
    }

    pub(super) fn delete_one(&mut self, request: &Request, call: Call) -> Result<Payload> {
        let (options, dry_run) = self.read_delete_options(request, &call)?;
        let deletion = self.delete(&Call { dry_run, ..call }, &options)?;
        if !deletion.as_status {
            let code = if !deletion.removed && options.orphan == Some(false) { 202 } else { 200 };
            return Ok(Payload::Object(code, deletion.object));
        }
        let mut details = status::details(&call.resource.group, &call.resource.plural, call.name);
        details["uid"] = (*deletion.object.uid).into();
        Ok(Payload::Json(
            200,
            json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "details": details}),
        ))
    }

    /// Answers with the objects as they were before. As on a real server, each object is admitted
    /// and deleted in turn, so a replay after a callout continues with those that remain.
    pub(super) fn delete_collection(&mut self, request: &Request, call: Call) -> Result<Payload> {
        let (page, mut remaining) = match self.progress.deleting.take() {
            Some(resumed) => resumed,
            None => {
                let page = self.read_page(request, &call)?;
                let keys = page.objects.iter().map(|object| object.key.clone()).collect();
                (page, keys)
            }
        };
        let (options, dry_run) = self.read_delete_options(request, &call)?;
        while let Some(key) = remaining.front() {
            // Another request may have deleted the object during a callout.
            if self.store.get(call.resource.collection, key).is_some()
                && let Err(error) =
                    self.delete(&Call { name: key.name(), dry_run, ..call }, &options)
            {
                self.progress.deleting = Some((page, remaining));
                return Err(error);
            }
            remaining.pop_front();
        }
        Ok(Payload::List(page))
    }
}
