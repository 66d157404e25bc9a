//! Reads which kinds a cluster serves, and their objects a page at a time.

use std::{collections::BTreeSet, time::Duration};

use finale_api::json::Json;
use futures::{StreamExt, stream};
use http::StatusCode;
use serde_json::Value;

use super::connection::{CallError, Connection};
use crate::api::{
    catalog::Kind,
    request,
    route::{Resource, escape},
};

/// How many requests to make at once for one purpose.
pub(crate) const AT_ONCE: usize = 16;
const PAGE: usize = 2000;

#[derive(Debug, Default)]
pub(crate) struct Discovery {
    /// Each one's `version` is the preferred one, and its `statuses` has all.
    pub kinds: Vec<Kind>,
    /// The resources that have the verbs `list` and `delete`.
    deletable: BTreeSet<Resource>,
    /// Each group and version that is registered, and does not answer.
    pub failures: Vec<(String, String, CallError)>,
}

pub(crate) async fn discover(connection: &Connection) -> Result<Discovery, CallError> {
    let groups = connection.get("/apis").await?;
    let mut versions = vec![(String::new(), "v1".to_owned())];
    for group in groups["groups"].items() {
        let each = |version: &Value| {
            (group["name"].text().to_owned(), version["version"].text().to_owned())
        };
        versions.extend(group["versions"].items().iter().map(each));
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
                discovery.learn(&group, &version, list.unwrap_or_default()["resources"].items())
            }
            Err(cause) => discovery.failures.push((group, version, cause)),
        }
    }
    Ok(discovery)
}

impl Discovery {
    /// The kinds that a cascade can delete.
    pub fn deletable(&self) -> Vec<Kind> {
        self.kinds.iter().filter(|kind| self.deletable.contains(&kind.resource)).cloned().collect()
    }

    fn learn(&mut self, group: &str, version: &str, entries: &[Value]) {
        let names = BTreeSet::from_iter(entries.iter().map(|entry| entry["name"].text()));
        let is_subresource = |entry: &Value| entry["name"].text().contains('/');
        for entry in entries.iter().filter(|entry| !is_subresource(entry)) {
            let resource = Resource::new(group, entry["name"].text());
            let has_verb = |verb: &str| entry["verbs"].texts().any(|has| has == verb);
            if has_verb("list") && has_verb("delete") {
                self.deletable.insert(resource.clone());
            }
            let status =
                (version.to_owned(), names.contains(&*format!("{}/status", resource.plural)));
            if let Some(known) = self.kinds.iter_mut().find(|known| known.resource == resource) {
                known.statuses.extend([status]);
                continue;
            }
            let aliases = entry["shortNames"].texts().chain([entry["singularName"].text()]);
            let aliases = aliases.filter(|name| !name.is_empty()).map(str::to_owned).collect();
            self.kinds.push(Kind {
                name: entry["kind"].text().to_owned(),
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
    accept: &'static str,
    read: impl Fn(&Value) -> Option<T>,
) -> Result<Vec<T>, CallError> {
    let (mut all, mut token) = (Vec::new(), String::new());
    loop {
        let uri = format!("{uri}limit={PAGE}&continue={}", escape(&token));
        let page = match get_with_retries(connection, &uri, accept).await {
            Err(error) if error.is(StatusCode::NOT_FOUND) => return Ok(Vec::new()),
            page => page?,
        };
        all.extend(page["items"].items().iter().filter_map(&read));
        token = page["metadata"]["continue"].text().to_owned();
        if token.is_empty() {
            return Ok(all);
        }
    }
}

/// A busy server, or one that is still opening a new CRD's storage, asks to be tried again.
pub(crate) async fn get_with_retries(
    connection: &Connection,
    uri: &str,
    accept: &'static str,
) -> Result<Value, CallError> {
    let request = request::get_as(uri, accept);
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
