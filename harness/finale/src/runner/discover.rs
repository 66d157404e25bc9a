//! Learns the kinds that an existing cluster serves.

use serde::Deserialize;
use serde_json::Value;

use super::stage::Stage;
use crate::{
    api::{catalog::Kind, json::items, request, route::Resource},
    error::{ErrorKind, Failure},
    history::Who,
};

pub(super) async fn learn_kinds(stage: &Stage<'_>) -> Result<(), Failure> {
    let groups = stage.call(Who::Harness, request::get_as("/apis", request::DISCOVERY)).await?;
    let groups = groups.map_err(|status| {
        Failure::new(ErrorKind::Backend, format!("discovery failed: {status}"))
    })?;
    for group in items(&groups["items"]) {
        // The preferred version comes first, and is learnt last.
        for version in items(&group["versions"]).iter().rev() {
            let kinds = items(&version["resources"])
                .iter()
                .filter_map(|served| kind(group, version, served));
            kinds.for_each(|kind| stage.catalog.borrow_mut().learn(kind));
        }
    }
    Ok(())
}

fn kind(group: &Value, version: &Value, served: &Value) -> Option<Kind> {
    let mut aliases = Vec::<String>::deserialize(&served["shortNames"]).unwrap_or_default();
    aliases.extend(served["singularResource"].as_str().map(str::to_owned));
    let version = version["version"].as_str()?;
    let has_status =
        items(&served["subresources"]).iter().any(|each| each["subresource"] == "status");
    Some(Kind {
        name: served["responseKind"]["kind"].as_str()?.to_owned(),
        resource: Resource::new(group["metadata"]["name"].as_str()?, served["resource"].as_str()?),
        version: version.to_owned(),
        namespaced: served["scope"] == "Namespaced",
        statuses: [(version.to_owned(), has_status)].into(),
        aliases,
    })
}
