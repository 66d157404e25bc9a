//! Reads which kinds a cluster serves and which objects it holds.

use std::collections::{BTreeSet, HashSet};

use futures::{StreamExt, TryStreamExt, stream};
use http::{Method, StatusCode};
use serde_json::Value;

use super::item::{Item, list};
use crate::{
    api::route::{Resource, escape},
    backend::connection::{CallError, Connection, request},
};

/// How many requests the guard makes at once for one purpose.
pub(super) const AT_ONCE: usize = 16;

const METADATA_ONLY: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

#[derive(Debug, thiserror::Error)]
#[error("cannot read {path}: {source}")]
pub(super) struct SurveyError {
    path: String,
    source: CallError,
}

#[derive(Clone, Debug)]
pub(super) struct Kind {
    pub name: String,
    pub resource: Resource,
    pub version: String,
    pub namespaced: bool,
}

/// Every kind that a cascade can delete, each at one version.
pub(super) async fn kinds(connection: &Connection) -> Result<Vec<Kind>, SurveyError> {
    let groups = connection.get("/apis").await;
    let groups = groups.map_err(|source| SurveyError { path: "/apis".into(), source })?;
    let mut versions = vec![(String::new(), "v1".to_owned())];
    for group in list(&groups["groups"]) {
        let name = text(&group["name"]);
        versions
            .extend(list(&group["versions"]).iter().map(|v| (name.clone(), text(&v["version"]))));
    }
    let served = stream::iter(versions).map(|(group, version)| served(connection, group, version));
    let mut kinds: Vec<Kind> = served.buffered(AT_ONCE).try_concat().await?;
    let mut seen = BTreeSet::new();
    kinds.retain(|kind| seen.insert(kind.resource.clone()));
    Ok(kinds)
}

async fn served(
    connection: &Connection,
    group: String,
    version: String,
) -> Result<Vec<Kind>, SurveyError> {
    let path = if group.is_empty() { "/api/v1".into() } else { format!("/apis/{group}/{version}") };
    let found = connection.find(&path).await.map_err(|source| SurveyError { path, source })?;
    let found = found.unwrap_or_default();
    let deletable = list(&found["resources"]).iter().filter(|entry| {
        ["list", "delete"].iter().all(|verb| list(&entry["verbs"]).iter().any(|has| has == verb))
    });
    Ok(deletable
        .map(|entry| Kind {
            name: text(&entry["kind"]),
            resource: Resource::new(&group, &text(&entry["name"])),
            version: version.clone(),
            namespaced: entry["namespaced"] == true,
        })
        .collect())
}

/// The objects of the whole cluster, or one namespace and those in it.
///
/// Read afresh each time: a cache could miss a dependent that was added a moment ago.
pub(super) async fn objects(
    connection: &Connection,
    namespace: Option<&str>,
) -> Result<Vec<Item>, SurveyError> {
    let mut lists = Vec::new();
    for kind in kinds(connection).await? {
        let path = |namespace| kind.resource.path(&kind.version, namespace, None);
        let uri = match namespace {
            None => format!("{}?", path(None)),
            Some(_) if kind.namespaced => format!("{}?", path(namespace)),
            Some(name) if kind.resource.is_namespaces() => {
                format!("{}?fieldSelector=metadata.name%3D{}&", path(None), escape(name))
            }
            Some(_) => continue,
        };
        lists.push(pages(connection, kind, uri));
    }
    let mut items: Vec<Item> = stream::iter(lists).buffered(AT_ONCE).try_concat().await?;
    // Events are served by two groups.
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(item.uid.clone()));
    Ok(items)
}

async fn pages(connection: &Connection, kind: Kind, uri: String) -> Result<Vec<Item>, SurveyError> {
    let (mut items, mut token) = (Vec::new(), String::new());
    loop {
        let uri = format!("{uri}limit=2000&continue={}", escape(&token));
        let page = match patiently(connection, &uri).await {
            Ok(page) => page,
            // Its CRD has just gone.
            Err(error) if error.is(StatusCode::NOT_FOUND) => return Ok(Vec::new()),
            Err(source) => return Err(SurveyError { path: kind.resource.to_string(), source }),
        };
        let read = |object| Item::read(&kind.resource, &kind.version, object);
        items.extend(list(&page["items"]).iter().filter_map(read));
        token = text(&page["metadata"]["continue"]);
        if token.is_empty() {
            return Ok(items);
        }
    }
}

/// A busy server, or one that is still opening a new CRD's storage, asks to be tried again.
async fn patiently(connection: &Connection, uri: &str) -> Result<Value, CallError> {
    let request = request(Method::GET, uri, METADATA_ONLY, None)?;
    for _ in 0..20 {
        match connection.call(request.clone()).await {
            Err(error) if error.is(StatusCode::TOO_MANY_REQUESTS) => {
                tokio::time::sleep(std::time::Duration::from_millis(500)).await;
            }
            outcome => return outcome,
        }
    }
    connection.call(request).await
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
