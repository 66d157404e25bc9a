//! The `apply` step: creates or updates, and leaves alone whatever it does not mention.

use std::sync::Arc;

use http::Method;
use serde_json::{Value, json};

use super::{
    crd,
    edit::{judge, read_and_write},
    restore,
    stage::{Reply, Stage},
};
use crate::{
    api::{
        Request,
        catalog::Kind,
        object::{Key, SERVER_FIELDS, split_api_version},
        request::{self, JSON, MERGE_PATCH, STRICT},
        status::Status,
    },
    error::{Check, ErrorKind, Failure},
    history::Who,
    plan::ExpectedErrors,
    scenario::manifest::Manifest,
};

pub(super) async fn all(
    stage: &Stage<'_>,
    who: Who,
    manifests: &[Manifest],
    expected_errors: &ExpectedErrors,
) -> Result<(), Failure> {
    if manifests.iter().any(|manifest| manifest.is_exported) {
        return restore::all(stage, who, manifests, expected_errors).await;
    }
    for manifest in manifests {
        one(stage, who, manifest, expected_errors)
            .await
            .map_err(|failure| failure.within(&manifest.place))?;
    }
    Ok(())
}

/// Returns where the object is.
pub(super) async fn one(
    stage: &Stage<'_>,
    who: Who,
    manifest: &Manifest,
    expected_errors: &ExpectedErrors,
) -> Result<Key, Failure> {
    let kind = exact_kind(stage, &manifest.group, &manifest.kind)?;
    let mut object = manifest.value();
    let key = prepare(&mut object, &kind)?;
    if manifest.is_crd() && stage.existing_crds.contains(&key.name) {
        if who != Who::Harness {
            stage.observe(&kind.resource, &kind.version).await?;
            stage.gate.borrow_mut().history.touched.insert(key.clone());
        }
        return Ok(key);
    }
    fill_in_owners(stage, &mut object, &key).await?;
    let status = object
        .as_object_mut()
        .filter(|_| kind.has_status(&manifest.version))
        .and_then(|fields| fields.remove("status"));
    stage.observe(&kind.resource, &kind.version).await?;

    let mut reply = create_or_update(stage, who, &key, &manifest.version, &object).await?;
    if reply.as_ref().is_err_and(|status| status.reason == "Deleting") {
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
        reply = stage
            .call(
                who,
                request::write(Method::PATCH, &path, MERGE_PATCH, &json!({"status": status})),
            )
            .await?;
    }
    judge(expected_errors, Some(&key), key.label(&kind.name), reply.as_ref().err())?;
    match reply {
        Ok(stored) if manifest.is_crd() => crd::wait_until_served(stage, &key, &stored).await?,
        Ok(stored) if key.resource.is_namespaces() => check_spec_finalizers(&object, &stored)?,
        _ => {}
    }
    Ok(key)
}

/// The server drops a change to this list in silence.
fn check_spec_finalizers(given: &Value, stored: &Value) -> Result<(), Failure> {
    let list =
        |namespace: &Value| namespace["spec"]["finalizers"].as_array().cloned().unwrap_or_default();
    if list(given).iter().all(|name| list(stored).contains(name)) {
        return Ok(());
    }
    Err(Failure::new(
        ErrorKind::Input,
        "to change a namespace's spec.finalizers, `patch` it with `subresource: finalize`",
    ))
}

fn exact_kind(stage: &Stage<'_>, group: &str, kind: &str) -> Result<Arc<Kind>, Failure> {
    stage.catalog.borrow().exact(group, kind).map_err(|cause| Failure::new(ErrorKind::Input, cause))
}

/// Settles the object's namespace and drops what the server would refuse. Returns its key.
fn prepare(object: &mut Value, kind: &Kind) -> Result<Key, Failure> {
    let Some(metadata) = object["metadata"].as_object_mut() else {
        return Err(Failure::new(ErrorKind::Input, "an object needs `metadata`"));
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
    stage: &Stage<'_>,
    object: &mut Value,
    dependent: &Key,
) -> Result<(), Failure> {
    let owners = object["metadata"].get_mut("ownerReferences").and_then(Value::as_array_mut);
    for owner in owners.into_iter().flatten().filter(|owner| owner["uid"].is_null()) {
        let (Some(kind), Some(name)) = (owner["kind"].as_str(), owner["name"].as_str()) else {
            return Err(Failure::new(
                ErrorKind::Input,
                "an owner reference needs `kind` and `name`",
            ));
        };
        let kind = match owner["apiVersion"].as_str() {
            Some(api_version) => exact_kind(stage, split_api_version(api_version).0, kind)?,
            None => stage
                .catalog
                .borrow()
                .resolve(kind)
                .map_err(|cause| Failure::new(ErrorKind::Input, cause))?,
        };
        let namespace = dependent.namespace.clone().filter(|_| kind.namespaced);
        let key = Key { resource: kind.resource.clone(), namespace, name: name.to_owned() };
        stage.observe(&kind.resource, &kind.version).await?;
        let uid =
            stage.history().current(&key).map(|found| found.meta.uid.clone()).ok_or_else(|| {
                let label = key.label(&kind.name);
                let message =
                    format!("the owner {label} does not exist, so its uid cannot be filled in");
                Failure::of(Check::Refused, message).about(Some(key.clone()), label, "absent")
            })?;
        owner["uid"] = uid.into();
        if owner["apiVersion"].is_null() {
            (owner["apiVersion"], owner["kind"]) =
                (kind.api_version().into(), kind.name.clone().into());
        }
    }
    Ok(())
}

async fn create_or_update(
    stage: &Stage<'_>,
    who: Who,
    key: &Key,
    version: &str,
    object: &Value,
) -> Result<Reply, Failure> {
    let collection = key.resource.path(version, key.namespace.as_deref(), None) + STRICT;
    let create = || stage.call(who, request::write(Method::POST, &collection, JSON, object));
    if stage.history().current(key).is_none() {
        match create().await? {
            Err(status) if status.reason == "AlreadyExists" => {}
            reply => return Ok(reply),
        }
    }
    let path = key.path(version);
    match read_and_write(stage, who, &path, |stored| update(&stored, object, &path)).await? {
        Err(status) if status.code == 404 => create().await,
        reply => Ok(reply),
    }
}

/// A locked merge patch. It would replace a list, so the stored finalizers are added to the given.
fn update(stored: &Value, object: &Value, path: &str) -> Result<Request, Status> {
    let stored = &stored["metadata"];
    if stored["deletionTimestamp"].is_string() {
        return Err(Status::unsent("Deleting", ""));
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
