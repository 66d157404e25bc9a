//! Finds, before the first step, what the guard would have to refuse halfway through.

use std::collections::BTreeSet;

use finale_api::json::Json;
use futures::{StreamExt, stream};
use http::Method;
use serde_json::{Value, json};

use super::{
    item::label,
    policy::{self, Denial},
    survey,
};
use crate::{
    api::{catalog::Kind, object::split_api_version, route::Resource},
    backend::{
        Planned, Preexisting, UnsafeScenario,
        connection::{CallError, Connection},
        reading::AT_ONCE,
    },
};

/// Why an object of the scenario cannot be created on this cluster.
#[derive(Debug, thiserror::Error)]
enum Obstacle {
    #[error(transparent)]
    Denied(#[from] Denial),
    #[error(transparent)]
    Call(#[from] CallError),
    #[error("cannot look for {label}: {cause}")]
    Lookup { label: String, cause: CallError },
    #[error("{0} already exists")]
    Exists(String),
    #[error("the CRD {0} already exists, and is being deleted")]
    CrdDeleting(String),
    #[error("the CRD {0} already exists, and this would change it")]
    CrdDiffers(String),
    #[error("the CRD {name} already exists, and this would change it: {cause}")]
    CrdChangeRejected { name: String, cause: CallError },
}

/// Has the object's name if it is a CRD that exists already, which the run must leave alone.
type Admission = Result<Option<String>, Obstacle>;

pub(super) async fn admit(
    connection: &Connection,
    objects: &[Planned],
    brought_crds: &[Value],
) -> Result<Preexisting, UnsafeScenario> {
    let discovery = survey::discover(connection).await;
    let discovery =
        discovery.map_err(|error| UnsafeScenario { causes: vec![error.to_string()] })?;
    let kinds = discovery.deletable();
    let namespaces: BTreeSet<&str> = (objects.iter().map(|planned| &planned.object))
        .filter(|object| object["apiVersion"] == "v1" && object["kind"] == "Namespace")
        .filter_map(|object| object["metadata"]["name"].as_str())
        .collect();
    let checks = stream::iter(objects).map(async |Planned { object, place }| {
        let admission = planned(connection, &kinds, &namespaces, object).await;
        admission.map_err(|cause| format!("{place}: {cause}"))
    });
    let mut admissions: Vec<_> = checks.buffered(AT_ONCE).collect().await;
    for crd in brought_crds {
        admissions.push(brought(connection, crd).await.map_err(|cause| cause.to_string()));
    }

    let mut seen = BTreeSet::new();
    let causes = admissions.iter().filter_map(|admission| admission.as_ref().err());
    let causes: Vec<String> = causes.filter(|cause| seen.insert(*cause)).cloned().collect();
    if !causes.is_empty() {
        return Err(UnsafeScenario { causes });
    }
    Ok(Preexisting {
        crds: admissions.into_iter().flatten().flatten().collect(),
        // The core group is the same on every cluster, and the catalog has it already.
        kinds: discovery.kinds.into_iter().filter(|it| !it.resource.group.is_empty()).collect(),
    })
}

async fn planned(
    connection: &Connection,
    kinds: &[Kind],
    own_namespaces: &BTreeSet<&str>,
    object: &Value,
) -> Admission {
    let (group, _) = split_api_version(object["apiVersion"].text());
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
        match found.map_err(|cause| Obstacle::Lookup { label: label.clone(), cause })? {
            None => {}
            Some(existing) if resource.is_crds() => {
                ensure_not_deleting(name, &existing)?;
                // A dry run fills in the defaults, which the existing CRD has and the file lacks.
                let patch = json!({"metadata": given_metadata(object), "spec": object["spec"]});
                let dry_run = format!("{path}?dryRun=All");
                return match connection.write(Method::PATCH, &dry_run, &patch).await {
                    Ok(after) if same_definition(&existing, &after) => Ok(Some(name.to_owned())),
                    Ok(_) => Err(Obstacle::CrdDiffers(name.to_owned())),
                    Err(cause) => Err(Obstacle::CrdChangeRejected { name: name.to_owned(), cause }),
                };
            }
            Some(_) => return Err(Obstacle::Exists(label)),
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

async fn brought(connection: &Connection, crd: &Value) -> Admission {
    let name = crd["metadata"]["name"].as_str().unwrap_or_default();
    let found = connection.find(&Resource::crds().path("v1", None, Some(name))).await;
    let Some(existing) =
        found.map_err(|cause| Obstacle::Lookup { label: format!("the CRD {name}"), cause })?
    else {
        return Ok(None);
    };
    ensure_not_deleting(name, &existing)?;
    Ok(Some(name.to_owned()))
}

fn ensure_not_deleting(name: &str, existing: &Value) -> Result<(), Obstacle> {
    if existing["metadata"]["deletionTimestamp"].is_string() {
        return Err(Obstacle::CrdDeleting(name.to_owned()));
    }
    Ok(())
}

const WRITABLE_METADATA: [&str; 4] = ["labels", "annotations", "finalizers", "ownerReferences"];

fn given_metadata(object: &Value) -> Value {
    let given = WRITABLE_METADATA.map(|field| (field, &object["metadata"][field]));
    let set = |value: &Value| value.is_object() || !value.items().is_empty();
    given.into_iter().filter(|(_, value)| set(value)).map(|(k, v)| (k, v.clone())).collect()
}

fn same_definition(before: &Value, after: &Value) -> bool {
    before["spec"] == after["spec"]
        && WRITABLE_METADATA
            .iter()
            .all(|field| before["metadata"][field] == after["metadata"][field])
}
