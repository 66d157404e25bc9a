//! Waits for a CRD that a step has written to take effect.

use std::{sync::Arc, time::Duration};

use serde_json::Value;

use crate::{
    api::{
        catalog::Kind,
        object::Key,
        request,
        route::{Resource, escape},
    },
    error::{ErrorKind, Failure},
    history::Who,
    runner::client::Client,
};

const TIMEOUT: Duration = Duration::from_secs(30);

/// A CRD is `Established` a moment before discovery lists it, and controllers rely on discovery.
pub(super) async fn wait_until_served(
    client: &Client<'_>,
    crd: &Key,
    written: &Value,
) -> Result<(), Failure> {
    let is_deleting = written["metadata"]["deletionTimestamp"].is_string();
    let Some(kind) = Kind::defined_by(written).filter(|_| !is_deleting) else { return Ok(()) };
    let Kind { resource, version, .. } = kind.clone();

    client.learn(kind);
    let deadline = client.engine.now() + TIMEOUT;
    let stored = loop {
        let stored = client.engine.history().current(crd).cloned();
        if let Some(stored) = stored.as_ref().filter(|stored| stored.is_established())
            && is_discoverable(client, &resource, &version).await?
        {
            break Arc::clone(stored);
        }
        if client.engine.now() > deadline {
            let conditions = stored.iter().flat_map(|stored| stored.conditions());
            let why: String = conditions
                .filter(|c| c.status != "True")
                .map(|c| format!("; {}", c.message))
                .collect();
            return Err(Failure::new(
                ErrorKind::Check,
                format!("the CRD {} is not served{why}", crd.name),
            ));
        }
        client.engine.sleep(Duration::from_millis(20)).await;
    };
    // Nothing shows when the server has switched to a changed schema. It takes milliseconds.
    if stored.value()["metadata"]["generation"] != 1 {
        client.engine.sleep(Duration::from_millis(300)).await;
    }
    Ok(())
}

async fn is_discoverable(
    client: &Client<'_>,
    resource: &Resource,
    version: &str,
) -> Result<bool, Failure> {
    let lists = async |path: &str, field: &str, name: &str| {
        let reply = client.call(Who::Harness, request::get(path)).await?.unwrap_or_default();
        Ok::<_, Failure>(
            reply[field].as_array().is_some_and(|all| all.iter().any(|one| one["name"] == name)),
        )
    };
    let group_version = format!("/apis/{}/{}", escape(&resource.group), escape(version));
    Ok(lists(&group_version, "resources", &resource.plural).await?
        && lists("/apis", "groups", &resource.group).await?)
}
