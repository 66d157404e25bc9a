//! Reads which kinds a cluster serves, and their objects a page at a time.

use std::{collections::BTreeSet, time::Duration};

use futures::{StreamExt, stream};
use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::Value;

use super::connection::{CallError, Connection, request};
use crate::api::{
    catalog::Kind,
    json::{items, text},
    route::{Resource, escape},
};

/// How many requests to make at once for one purpose.
pub(crate) const AT_ONCE: usize = 16;
pub(crate) const METADATA_ONLY: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const PAGE: usize = 2000;

#[derive(Debug, Default)]
pub(crate) struct Discovery {
    /// Those that a cascade can delete. `version` is the preferred one, and `statuses` has all.
    pub kinds: Vec<Kind>,
    /// Each group and version that is registered, and does not answer.
    pub failures: Vec<(String, String, CallError)>,
}

pub(crate) async fn discover(connection: &Connection) -> Result<Discovery, CallError> {
    let groups = connection.get("/apis").await?;
    let mut versions = vec![(String::new(), "v1".to_owned())];
    for group in items(&groups["groups"]) {
        let each = |version: &Value| (text(&group["name"]), text(&version["version"]));
        versions.extend(items(&group["versions"]).iter().map(each));
    }
    let ask = async |(group, version): (String, String)| {
        let path =
            if group.is_empty() { "/api/v1".into() } else { format!("/apis/{group}/{version}") };
        (connection.find(&path).await, group, version)
    };
    let answers: Vec<_> = stream::iter(versions).map(ask).buffered(AT_ONCE).collect().await;
    let mut discovery = Discovery::default();
    for (answer, group, version) in answers {
        match answer {
            Ok(list) => {
                discovery.learn(&group, &version, items(&list.unwrap_or_default()["resources"]))
            }
            Err(cause) => discovery.failures.push((group, version, cause)),
        }
    }
    Ok(discovery)
}

impl Discovery {
    fn learn(&mut self, group: &str, version: &str, entries: &[Value]) {
        let names = BTreeSet::from_iter(entries.iter().map(|entry| text(&entry["name"])));
        let is_deletable = |entry: &&Value| {
            ["list", "delete"]
                .iter()
                .all(|verb| items(&entry["verbs"]).iter().any(|has| has == verb))
        };
        for entry in entries.iter().filter(is_deletable) {
            let resource = Resource::new(group, &text(&entry["name"]));
            let status =
                (version.to_owned(), names.contains(&format!("{}/status", resource.plural)));
            if let Some(known) = self.kinds.iter_mut().find(|known| known.resource == resource) {
                known.statuses.extend([status]);
                continue;
            }
            let mut aliases = Vec::<String>::deserialize(&entry["shortNames"]).unwrap_or_default();
            aliases.extend(Some(text(&entry["singularName"])).filter(|name| !name.is_empty()));
            self.kinds.push(Kind {
                name: text(&entry["kind"]),
                resource,
                version: version.to_owned(),
                namespaced: entry["namespaced"] == true,
                statuses: [status].into(),
                aliases,
            });
        }
    }
}

/// What `read` makes of each object. `uri` ends in `?` or `&`. A kind that has just gone has none.
pub(crate) async fn pages<T>(
    connection: &Connection,
    uri: &str,
    accept: &str,
    read: impl Fn(&Value) -> Option<T>,
) -> Result<Vec<T>, CallError> {
    let (mut all, mut token) = (Vec::new(), String::new());
    loop {
        let uri = format!("{uri}limit={PAGE}&continue={}", escape(&token));
        let page = match patiently(connection, &uri, accept).await {
            Err(error) if error.is(StatusCode::NOT_FOUND) => return Ok(Vec::new()),
            page => page?,
        };
        all.extend(items(&page["items"]).iter().filter_map(&read));
        token = text(&page["metadata"]["continue"]);
        if token.is_empty() {
            return Ok(all);
        }
    }
}

/// A busy server, or one that is still opening a new CRD's storage, asks to be tried again.
pub(crate) async fn patiently(
    connection: &Connection,
    uri: &str,
    accept: &str,
) -> Result<Value, CallError> {
    let request = request(Method::GET, uri, accept, None)?;
    for _ in 0..20 {
        match connection.call(request.clone()).await {
            Err(error) if error.is(StatusCode::TOO_MANY_REQUESTS) => {
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
            outcome => return outcome,
        }
    }
    connection.call(request).await
}
