//! The steps that write to existing objects: `delete`, `patch` and `removeFinalizer`.

use http::Method;
use serde_json::{Value, json};

use super::crd;
use crate::{
    api::{
        Request,
        catalog::Kind,
        object::Key,
        request::{self, APPLY_PATCH, JSON, JSON_PATCH, MERGE_PATCH, STRICT},
        route::escape,
        status::Status,
    },
    error::{Check, Failure},
    history::Who,
    plan::{Edit, ExpectedErrors, PatchBody},
    runner::client::{Client, Reply},
    scenario::reference::Reference,
};

/// How often a read-modify-write starts again because someone else wrote first.
const ATTEMPTS: usize = 50;

pub(super) async fn all(
    client: &Client<'_>,
    who: Who,
    reference: &Reference,
    edit: &Edit,
    expected_errors: &ExpectedErrors,
) -> Result<(), Failure> {
    let target = client.target(reference).await?;
    let keys = match target.single() {
        Some(key) => vec![key.clone()],
        None => {
            let history = client.engine.history();
            history.existing_members(&target).map(|object| object.key.clone()).collect()
        }
    };
    if keys.is_empty() {
        let nothing = Status::new(404, "NotFound", "no object matches");
        check_outcome(expected_errors, None, target.label(), Some(&nothing))?;
    }
    for key in keys {
        let reply = one(client, who, &target.kind, &key, edit).await?;
        check_outcome(
            expected_errors,
            Some(&key),
            key.label(&target.kind.name),
            reply.as_ref().err(),
        )?;
        if let (Ok(written), Edit::Patch { .. }, true) = (&reply, edit, key.resource.is_crds()) {
            crd::wait_until_served(client, &key, written).await?;
        }
    }
    Ok(())
}

/// Fails unless the write's success or error is one that its step allows.
pub(super) fn check_outcome(
    expected_errors: &ExpectedErrors,
    key: Option<&Key>,
    label: String,
    status: Option<&Status>,
) -> Result<(), Failure> {
    let Some(message) = expected_errors.mismatch(&label, status) else { return Ok(()) };
    let reason = status.map_or("accepted", |status| &status.reason);
    Err(Failure::of(Check::Refused, message).about(key.cloned(), label, reason).caused_by(status))
}

async fn one(
    client: &Client<'_>,
    who: Who,
    kind: &Kind,
    key: &Key,
    edit: &Edit,
) -> Result<Reply, Failure> {
    let path = &key.path(&kind.version);
    match edit {
        Edit::Delete(propagation) => {
            let options = json!({"apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": propagation});
            client.call(who, request::write(Method::DELETE, path, JSON, &options)).await
        }
        // The server takes only a PUT here.
        Edit::Patch { body, subresource: Some(subresource), .. } if subresource == "finalize" => {
            let put = |mut object: Value| {
                match body {
                    PatchBody::Merge(patch) | PatchBody::Apply(patch) => {
                        json_patch::merge(&mut object, patch)
                    }
                    PatchBody::Json(patch) => json_patch::patch(&mut object, patch)
                        .map_err(|cause| Status::new(422, "Invalid", cause.to_string()))?,
                }
                Ok(request::write(Method::PUT, &format!("{path}/finalize{STRICT}"), JSON, &object))
            };
            read_and_write(client, who, path, put).await
        }
        Edit::Patch { body, subresource, manager } => {
            let path = subresource
                .as_ref()
                .map_or(path.to_owned(), |name| format!("{path}/{}", escape(name)));
            let path = format!("{path}{STRICT}&fieldManager={}", escape(manager));
            let request = match body {
                PatchBody::Merge(patch) => request::write(Method::PATCH, &path, MERGE_PATCH, patch),
                PatchBody::Json(patch) => request::write(Method::PATCH, &path, JSON_PATCH, patch),
                PatchBody::Apply(fields) => {
                    let mut object = fields.clone();
                    let identity = json!({"apiVersion": kind.api_version(), "kind": kind.name, "metadata": {"name": key.name}});
                    json_patch::merge(&mut object, &identity);
                    request::write(Method::PATCH, &(path + "&force=true"), APPLY_PATCH, &object)
                }
            };
            client.call(who, request).await
        }
        Edit::RemoveFinalizer(name) => {
            read_and_write(client, who, path, |object| without_finalizer(&object, name, path)).await
        }
    }
}

fn without_finalizer(object: &Value, name: &str, path: &str) -> Result<Request, Status> {
    let metadata = &object["metadata"];
    let held = metadata["finalizers"].as_array().map_or(&[][..], Vec::as_slice);
    let kept: Vec<_> = held.iter().filter(|finalizer| *finalizer != name).collect();
    if kept.len() == held.len() {
        return Err(Status::unsent(
            "NoFinalizer",
            format!("it has no finalizer {name}, only {}", json!(held)),
        ));
    }
    let patch =
        json!({"metadata": {"finalizers": kept, "resourceVersion": metadata["resourceVersion"]}});
    Ok(request::write(Method::PATCH, path, MERGE_PATCH, &patch))
}

/// Reads an object and sends the request that `write` makes of it. Starts again on a conflict.
pub(super) async fn read_and_write(
    client: &Client<'_>,
    who: Who,
    path: &str,
    write: impl Fn(Value) -> Result<Request, Status>,
) -> Result<Reply, Failure> {
    let mut attempts = 1..ATTEMPTS;
    loop {
        let reply = match client.call(who, request::get(path)).await?.and_then(&write) {
            Ok(request) => client.call(who, request).await?,
            Err(status) => return Ok(Err(status)),
        };
        if !reply.as_ref().is_err_and(|status| status.code == 409) || attempts.next().is_none() {
            return Ok(reply);
        }
    }
}
