//! Waits for a CRD that a step has written to take effect.

use std::{sync::Arc, time::Duration};

use serde_json::Value;

use super::stage::Stage;
use crate::{
    api::{
        catalog::Kind,
        object::Key,
        request,
        route::{Resource, escape},
    },
    error::{ErrorKind, Failure},
    history::Who,
};

const CRD_PATIENCE: Duration = Duration::from_secs(30);

/// Established comes first, and discovery, which controllers rely on, a moment later.
pub(super) async fn wait_until_served(
    stage: &Stage<'_>,
    crd: &Key,
    written: &Value,
) -> Result<(), Failure> {
    let is_deleting = written["metadata"]["deletionTimestamp"].is_string();
    let Some(kind) = Kind::defined_by(written).filter(|_| !is_deleting) else { return Ok(()) };
    let Kind { resource, version, .. } = kind.clone();

    stage.catalog.borrow_mut().learn(kind);
    let deadline = stage.now() + CRD_PATIENCE;
    let stored = loop {
        let stored = stage.history().current(crd).cloned();
        if let Some(stored) = stored.as_ref().filter(|stored| stored.is_established())
            && is_discoverable(stage, &resource, &version).await?
        {
            break Arc::clone(stored);
        }
        if stage.now() > deadline {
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
        stage.sleep(Duration::from_millis(20)).await;
    };
    // Nothing shows when the server has switched to a changed schema. It takes milliseconds.
    if stored.value()["metadata"]["generation"] != 1 {
        stage.sleep(Duration::from_millis(300)).await;
    }
    Ok(())
}

async fn is_discoverable(
    stage: &Stage<'_>,
    resource: &Resource,
    version: &str,
) -> Result<bool, Failure> {
    let lists = async |path: &str, field: &str, name: &str| {
        let reply = stage.call(Who::Harness, request::get(path)).await?.unwrap_or_default();
        Ok::<_, Failure>(
            reply[field].as_array().is_some_and(|all| all.iter().any(|one| one["name"] == name)),
        )
    };
    let group_version = format!("/apis/{}/{}", escape(&resource.group), escape(version));
    Ok(lists(&group_version, "resources", &resource.plural).await?
        && lists("/apis", "groups", &resource.group).await?)
}
