//! Asks the server which kinds it serves.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;
use kube::Client;
use kube::api::{ApiResource, GroupVersionKind};

use crate::error::{Error, found};

/// A kind at one version, as discovery describes it.
#[derive(Clone, Debug)]
pub(crate) struct Served {
    pub resource: ApiResource,
    pub details: APIResource,
}

/// Splits an `apiVersion` into its group, which is empty for the core group, and its version.
pub(crate) fn split(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// Every served `apiVersion`, with each group's preferred version before its others.
pub(crate) async fn api_versions(client: &Client) -> Result<Vec<String>, Error> {
    let reply = client.list_api_groups().await;
    let groups = reply.map_err(|error| Error::request("discover", "API groups".into(), error))?;
    let mut all = vec!["v1".to_owned()];
    for mut group in groups.groups {
        group.versions.sort_by_key(|version| Some(version) != group.preferred_version.as_ref());
        all.extend(group.versions.into_iter().map(|version| version.group_version));
    }
    Ok(all)
}

/// The kinds of one `apiVersion`, without subresources. One that is not served has none.
pub(crate) async fn kinds(client: &Client, api_version: &str) -> Result<Vec<Served>, Error> {
    let (group, version) = split(api_version);
    let reply = match group {
        "" => client.list_core_api_resources(version).await,
        _ => client.list_api_group_resources(api_version).await,
    };
    let list = found(reply.map_err(|error| Error::request("discover", api_version.into(), error)))?;
    let resources = list.into_iter().flat_map(|list| list.resources);
    let served = resources.filter(|details| !details.name.contains('/')).map(|details| {
        let kind = GroupVersionKind::gvk(group, version, &details.kind);
        Served { resource: ApiResource::from_gvk_with_plural(&kind, &details.name), details }
    });
    Ok(served.collect())
}
