//! The `apply` step: creates or updates, and leaves alone whatever it does not mention.

use http::Method;
use serde_json::{Value, json};

use super::{
    Context, crd,
    edit::{check_outcome, read_and_write},
    restore,
};
use crate::{
    api::{
        Request,
        catalog::Kind,
        object::{Key, SERVER_FIELDS, split_api_version},
        request::{self, JSON, MERGE_PATCH, STRICT},
        status::Status,
    },
    error::{Check, Failure},
    history::Who,
    plan::ExpectedErrors,
    runner::client::{Client, Reply},
    scenario::manifest::Manifest,
};

/// Finale's own reason for not sending a write to an object that is deleting.
const DELETING: &str = "Deleting";

pub(in crate::runner) async fn all(
    context: &Context<'_>,
    who: Who,
    manifests: &[Manifest],
    expected_errors: &ExpectedErrors,
) -> Result<(), Failure> {
    if manifests.iter().any(|manifest| manifest.is_exported) {
        return restore::all(context, who, manifests, expected_errors).await;
    }
    for manifest in manifests {
        one(context, who, manifest, expected_errors)
            .await
            .map_err(|failure| failure.within(&manifest.place))?;
    }
    Ok(())
}

/// Returns the object's key.
pub(super) async fn one(
    context: &Context<'_>,
    who: Who,
    manifest: &Manifest,
    expected_errors: &ExpectedErrors,
) -> Result<Key, Failure> {
    let kind = context.client.kind(&manifest.group, &manifest.kind)?;
    let mut object = manifest.value();
    let key = prepare(&mut object, &kind)?;
    if manifest.is_crd() && context.preexisting_crds.contains(&key.name) {
        if who != Who::Harness {
            context.client.observe(&kind.resource, &kind.version).await?;
            context.engine.history_mut().record_touched(key.clone());
        }
        return Ok(key);
    }
    fill_in_owners(context, &mut object, &key).await?;
    let status = object
        .as_object_mut()
        .filter(|_| kind.has_status(&manifest.version))
        .and_then(|fields| fields.remove("status"));
    context.client.observe(&kind.resource, &kind.version).await?;

    let mut reply = create_or_update(context.client, who, &key, &manifest.version, &object).await?;
    if reply.as_ref().is_err_and(|status| status.reason == DELETING) {
        let label = key.label(&kind.name);
        let message = format!("cannot apply onto {label}, which is deleting");
        return Err(Failure::of(Check::Refused, message).about(Some(key), label, "deleting"));
    }
    // Generators leave an empty status in a CRD, and only the server may fill it.
    let status = status
        .filter(|status| !manifest.is_crd() && status.as_object().is_some_and(|s| !s.is_empty()));
    if let (Ok(stored), Some(status)) = (&reply, status) {
        let name = stored["metadata"]["name"].as_str().unwrap_or_default().to_owned();
        let path =
            format!("{}/status{STRICT}", Key { name, ..key.clone() }.path(&manifest.version));
        reply = context
            .client
            .call(
                who,
                request::write(Method::PATCH, &path, MERGE_PATCH, &json!({"status": status})),
            )
            .await?;
    }
    check_outcome(expected_errors, Some(&key), key.label(&kind.name), reply.as_ref().err())?;
    match reply {
        Ok(stored) if manifest.is_crd() => {
            crd::wait_until_served(context.client, &key, &stored).await?
        }
        Ok(stored) if key.resource.is_namespaces() => check_spec_finalizers(&object, &stored)?,
        _ => {}
    }
    Ok(key)
}

/// The server ignores a change to a namespace's `spec.finalizers` without an error.
fn check_spec_finalizers(given: &Value, stored: &Value) -> Result<(), Failure> {
    let list =
        |namespace: &Value| namespace["spec"]["finalizers"].as_array().cloned().unwrap_or_default();
    if list(given).iter().all(|name| list(stored).contains(name)) {
        return Ok(());
    }
    Err(Failure::input(
        "to change a namespace's spec.finalizers, `patch` it with `subresource: finalize`",
    ))
}

/// Fills in the object's namespace and drops what the server would refuse. Returns its key.
fn prepare(object: &mut Value, kind: &Kind) -> Result<Key, Failure> {
    let Some(metadata) = object["metadata"].as_object_mut() else {
        return Err(Failure::input("an object needs `metadata`"));
    };
    metadata.retain(|field, value| !value.is_null() && !SERVER_FIELDS.contains(&field.as_str()));
    let given = metadata.remove("namespace");
    let given = given.as_ref().and_then(Value::as_str).filter(|name| !name.is_empty());
    let namespace = kind.namespaced.then(|| given.unwrap_or("default").to_owned());
    metadata.extend(namespace.iter().map(|name| ("namespace".to_owned(), json!(name))));
    let name = metadata.get("name").and_then(Value::as_str).unwrap_or_default().to_owned();
    Ok(Key { resource: kind.resource.clone(), namespace, name })
}

async fn fill_in_owners(
    context: &Context<'_>,
    object: &mut Value,
    dependent: &Key,
) -> Result<(), Failure> {
    let owners = object["metadata"].get_mut("ownerReferences").and_then(Value::as_array_mut);
    for owner in owners.into_iter().flatten().filter(|owner| owner["uid"].is_null()) {
        let (Some(kind), Some(name)) = (owner["kind"].as_str(), owner["name"].as_str()) else {
            return Err(Failure::input("an owner reference needs `kind` and `name`"));
        };
        let kind = match owner["apiVersion"].as_str() {
            Some(api_version) => context.client.kind(split_api_version(api_version).0, kind)?,
            None => context.client.catalog().resolve(kind).map_err(Failure::input)?,
        };
        let key = kind.key(dependent.namespace.as_deref(), name);
        context.client.observe(&kind.resource, &kind.version).await?;
        let uid =
            context.engine.history().current(&key).map(|found| found.meta.uid.clone()).ok_or_else(
                || {
                    let label = key.label(&kind.name);
                    let message =
                        format!("the owner {label} does not exist, so its uid cannot be filled in");
                    Failure::of(Check::Refused, message).about(Some(key.clone()), label, "absent")
                },
            )?;
        owner["uid"] = uid.into();
        if owner["apiVersion"].is_null() {
            (owner["apiVersion"], owner["kind"]) =
                (kind.api_version().into(), kind.name.clone().into());
        }
    }
    Ok(())
}

async fn create_or_update(
    client: &Client<'_>,
    who: Who,
    key: &Key,
    version: &str,
    object: &Value,
) -> Result<Reply, Failure> {
    let collection = key.resource.path(version, key.namespace.as_deref(), None) + STRICT;
    let create = || client.call(who, request::write(Method::POST, &collection, JSON, object));
    if client.engine.history().current(key).is_none() {
        match create().await? {
            Err(status) if status.reason == "AlreadyExists" => {}
            reply => return Ok(reply),
        }
    }
    let path = key.path(version);
    match read_and_write(client, who, &path, |stored| update(&stored, object, &path)).await? {
        Err(status) if status.code == 404 => create().await,
        reply => Ok(reply),
    }
}

/// A merge patch with a `resourceVersion` precondition. A merge patch replaces a list, so the
/// stored finalizers are added to the given ones.
fn update(stored: &Value, object: &Value, path: &str) -> Result<Request, Status> {
    let stored = &stored["metadata"];
    if stored["deletionTimestamp"].is_string() {
        return Err(Status::unsent(DELETING, ""));
    }
    let mut patch = object.clone();
    let metadata = &mut patch["metadata"];
    metadata["resourceVersion"] = stored["resourceVersion"].clone();
    if let (Some(held), Some(given)) =
        (stored["finalizers"].as_array(), metadata["finalizers"].as_array())
    {
        metadata["finalizers"] =
            held.iter().chain(given.iter().filter(|name| !held.contains(name))).cloned().collect();
    }
    Ok(request::write(Method::PATCH, &format!("{path}{STRICT}"), MERGE_PATCH, &patch))
}
