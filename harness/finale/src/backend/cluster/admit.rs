//! Finds, before the first step, what the guard would have to refuse halfway through.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};
use http::Method;
use serde_json::{Value, json};

use super::{
    item::{label, list},
    policy::{self, Denial},
    survey,
};
use crate::{
    api::{catalog::Kind, route::Resource},
    backend::{Planned, UnsafeScenario, connection::Connection, reading::AT_ONCE},
};

/// The name of an existing CRD to leave alone, if the object is one, or else the cause to refuse.
type Verdict = Result<Option<String>, Box<dyn std::error::Error>>;

pub(super) async fn admit(
    connection: &Connection,
    objects: &[Planned],
    brought_crds: &[Value],
) -> Result<BTreeSet<String>, UnsafeScenario> {
    let kinds = survey::kinds(connection).await;
    let kinds = kinds.map_err(|error| UnsafeScenario { causes: vec![error.to_string()] })?;
    let namespaces: BTreeSet<&str> = (objects.iter().map(|planned| &planned.object))
        .filter(|object| object["apiVersion"] == "v1" && object["kind"] == "Namespace")
        .filter_map(|object| object["metadata"]["name"].as_str())
        .collect();
    let checks = stream::iter(objects).map(async |Planned { object, place }| {
        let verdict = planned(connection, &kinds, &namespaces, object).await;
        verdict.map_err(|cause| format!("{place}: {cause}"))
    });
    let mut verdicts: Vec<_> = checks.buffered(AT_ONCE).collect().await;
    for crd in brought_crds {
        verdicts.push(brought(connection, crd).await.map_err(|cause| cause.to_string()));
    }

    let mut seen = BTreeSet::new();
    let causes = verdicts.iter().filter_map(|verdict| verdict.as_ref().err());
    let causes: Vec<String> = causes.filter(|cause| seen.insert(*cause)).cloned().collect();
    if !causes.is_empty() {
        return Err(UnsafeScenario { causes });
    }
    Ok(verdicts.into_iter().flatten().flatten().collect())
}

async fn planned(
    connection: &Connection,
    kinds: &[Kind],
    own_namespaces: &BTreeSet<&str>,
    object: &Value,
) -> Verdict {
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let Some(kind) =
        kinds.iter().find(|kind| *kind.resource.group == *group && object["kind"] == *kind.name)
    else {
        // A kind that is not served yet has no objects to collide with.
        return Ok(None);
    };
    let (resource, metadata) = (&kind.resource, &object["metadata"]);
    policy::allow_resource(resource)?;
    let given = metadata["namespace"].as_str().filter(|name| !name.is_empty());
    let namespace = kind.namespaced.then(|| given.unwrap_or("default"));

    if let Some(name) = metadata["name"].as_str().filter(|name| !name.is_empty()) {
        let path = resource.path(&kind.version, namespace, Some(name));
        let label = label(resource, namespace, name);
        let found = connection.find(&path).await;
        match found.map_err(|error| format!("cannot look for {label}: {error}"))? {
            None => {}
            Some(existing) if resource.is_crds() => {
                usable(name, &existing)?;
                // A dry run fills in the defaults, which the existing CRD has and the file lacks.
                let patch = json!({"metadata": given_metadata(object), "spec": object["spec"]});
                let dry_run = format!("{path}?dryRun=All");
                let change = format!("the CRD {name} already exists, and this would change it");
                return match connection.write(Method::PATCH, &dry_run, &patch).await {
                    Ok(after) if same_definition(&existing, &after) => Ok(Some(name.to_owned())),
                    Ok(_) => Err(change.into()),
                    Err(error) => Err(format!("{change}: {error}").into()),
                };
            }
            Some(_) => return Err(format!("{label} already exists").into()),
        }
    }
    policy::allow_content(resource, object)?;
    // A namespace that does not exist yet can only be one that a controller will create.
    if let Some(namespace) = namespace.filter(|name| !own_namespaces.contains(name))
        && policy::acts_on_neighbours(resource)
        && let path = Resource::namespaces().path("v1", None, Some(namespace))
        && connection.find(&path).await?.is_some()
    {
        let (resource, namespace) = (resource.clone(), namespace.to_owned());
        return Err(Denial::ForeignNamespace { resource, namespace }.into());
    }
    Ok(None)
}

async fn brought(connection: &Connection, crd: &Value) -> Verdict {
    let name = crd["metadata"]["name"].as_str().unwrap_or_default();
    let found = connection.find(&Resource::crds().path("v1", None, Some(name))).await;
    let Some(existing) =
        found.map_err(|error| format!("cannot look for the CRD {name}: {error}"))?
    else {
        return Ok(None);
    };
    usable(name, &existing)?;
    Ok(Some(name.to_owned()))
}

fn usable(name: &str, existing: &Value) -> Result<(), String> {
    if existing["metadata"]["deletionTimestamp"].is_string() {
        return Err(format!("the CRD {name} already exists, and is being deleted"));
    }
    Ok(())
}

const WRITABLE_METADATA: [&str; 4] = ["labels", "annotations", "finalizers", "ownerReferences"];

fn given_metadata(object: &Value) -> Value {
    let given = WRITABLE_METADATA.map(|field| (field, &object["metadata"][field]));
    let set = |value: &Value| value.is_object() || !list(value).is_empty();
    given.into_iter().filter(|(_, value)| set(value)).map(|(k, v)| (k, v.clone())).collect()
}

fn same_definition(before: &Value, after: &Value) -> bool {
    before["spec"] == after["spec"]
        && WRITABLE_METADATA
            .iter()
            .all(|field| before["metadata"][field] == after["metadata"][field])
}
