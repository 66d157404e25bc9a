//! Reads which objects a cluster holds.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::item::Item;
use crate::{
    api::{catalog::Kind, request::METADATA_LIST, route::escape},
    backend::{
        connection::{CallError, Connection},
        reading::{self, AT_ONCE, Discovery},
    },
};

#[derive(Debug, thiserror::Error)]
#[error("cannot read {path}: {source}")]
pub(super) struct SurveyError {
    path: String,
    source: CallError,
}

/// Fails if any API does not answer, since a cascade could reach its objects unseen.
pub(super) async fn discover(connection: &Connection) -> Result<Discovery, SurveyError> {
    let discovery = reading::discover(connection).await;
    let mut discovery = discovery.map_err(|source| SurveyError { path: "/apis".into(), source })?;
    match std::mem::take(&mut discovery.failures).into_iter().next() {
        Some((group, version, source)) => {
            Err(SurveyError { path: format!("/apis/{group}/{version}"), source })
        }
        None => Ok(discovery),
    }
}

/// The objects of the whole cluster, or one namespace and those in it.
///
/// Read afresh each time: a cache could miss a dependent that was added a moment ago.
pub(super) async fn objects(
    connection: &Connection,
    namespace: Option<&str>,
) -> Result<Vec<Item>, SurveyError> {
    let mut lists = Vec::new();
    for kind in discover(connection).await?.deletable() {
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
    items.retain(|item| seen.insert(item.meta.uid.clone()));
    Ok(items)
}

async fn pages(connection: &Connection, kind: Kind, uri: String) -> Result<Vec<Item>, SurveyError> {
    let read = |object: &Value| Item::read(&kind.resource, &kind.version, object);
    let items = reading::pages(connection, &uri, METADATA_LIST, read).await;
    items.map_err(|source| SurveyError { path: kind.resource.to_string(), source })
}
