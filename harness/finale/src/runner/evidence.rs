//! Asks a real control plane for proof that silence means rest.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::stage::Stage;
use crate::{
    api::{
        catalog::Kind,
        object::{Head, Key, split_api_version},
        request::{self, JSON, METADATA_LIST},
        route::Resource,
    },
    error::{ErrorKind, Failure},
    history::Who,
};

/// The garbage collector looks for new kinds every 30 s.
const COLLECTOR_PATIENCE: Duration = Duration::from_secs(120);

/// Whether the gate's watch has delivered everything that the server holds of a collection.
pub(super) async fn history_is_current(
    stage: &Stage<'_>,
    resource: &Resource,
    version: &str,
) -> Result<bool, Failure> {
    // These never rest, and a write to one has reached the watch long before the window ends.
    if resource.is_events() || resource.is_leases() {
        return Ok(true);
    }
    let request = request::get_as(&resource.path(version, None, None), METADATA_LIST);
    let live = match stage.call(Who::Harness, request).await? {
        Ok(list) => Head::deserialize(list).unwrap_or_default().items.unwrap_or_default(),
        Err(status) if matches!(status.code, 404 | 405) => Vec::new(),
        Err(_) => return Ok(false),
    };
    let history = stage.history();
    let matters = |key: &Key| match history.record(key) {
        Some(record) => history.is_tracked(&record.last),
        None => history.touched.contains(key),
    };
    let live = live
        .iter()
        .filter(|item| matters(&Key::of(resource, &item.metadata)))
        .map(|item| &item.metadata);
    let known = history
        .records_of(resource)
        .filter_map(|record| record.current())
        .filter(|object| matters(&object.key));
    let known: BTreeSet<_> =
        known.map(|object| (&object.meta.uid, &object.meta.resource_version)).collect();
    Ok(live.map(|meta| (&meta.uid, &meta.resource_version)).collect::<BTreeSet<_>>() == known)
}

/// Waits until the garbage collector follows each custom kind that owns or is owned.
///
/// Until then it would neither collect those objects nor wait for them in a foreground deletion.
pub(super) async fn prove_collector(stage: &Stage<'_>) -> Result<(), Failure> {
    let unproven = unproven_kinds(stage);
    if unproven.is_empty() {
        return Ok(());
    }
    stage.driver.borrow_mut().refresh_collector();
    let deadline = stage.now() + COLLECTOR_PATIENCE;
    for (crd_uid, kind) in unproven {
        while !canary_is_collected(stage, &kind).await? {
            if stage.now() > deadline {
                let message = format!("the garbage collector has not taken up {}", kind.resource);
                return Err(Failure::new(ErrorKind::Backend, message));
            }
        }
        stage.collected_crds.borrow_mut().insert(crd_uid);
    }
    stage.gate.borrow_mut().activity.note(stage.now());
    Ok(())
}

fn unproven_kinds(stage: &Stage<'_>) -> Vec<(String, Arc<Kind>)> {
    let (history, catalog) = (stage.history(), stage.catalog.borrow());
    let mut involved = BTreeSet::new();
    for object in history.existing().filter(|object| history.touched.contains(&object.key)) {
        let meta = &object.meta;
        if !meta.owner_references.is_empty()
            || meta.has_finalizer("foregroundDeletion")
            || meta.has_finalizer("orphan")
        {
            involved.insert((&*object.key.resource.group, &*object.kind));
        }
        involved.extend(
            meta.owner_references
                .iter()
                .map(|owner| (split_api_version(&owner.api_version).0, &*owner.kind)),
        );
    }
    let unproven = involved.into_iter().filter_map(|(group, kind)| {
        let kind = catalog.exact(group, kind).ok()?;
        let crd = history.current(&Key::crd_of(&kind.resource))?;
        (!stage.collected_crds.borrow().contains(&crd.meta.uid))
            .then(|| (crd.meta.uid.clone(), kind))
    });
    unproven.collect()
}

/// The canary's owner does not exist, which the collector can only tell once it knows the kind.
/// Each attempt is a new object, since the collector backs off on one that it could not judge.
async fn canary_is_collected(stage: &Stage<'_>, kind: &Kind) -> Result<bool, Failure> {
    let leases = Resource::new("coordination.k8s.io", "leases");
    let owner = json!({"apiVersion": kind.api_version(), "kind": kind.name, "name": "finale-canary", "uid": format!("{:x}", rand::random::<u64>())});
    let canary = json!({
        "apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
        "metadata": {"generateName": "finale-canary-", "ownerReferences": [owner]},
    });
    let create =
        request::write(Method::POST, &leases.path("v1", Some("default"), None), JSON, &canary);
    let created = stage.call(Who::Harness, create).await?.map_err(|status| {
        Failure::new(
            ErrorKind::Backend,
            format!("cannot create a Lease to test the garbage collector: {status}"),
        )
    })?;
    let key = Key::of(&leases, &Head::deserialize(created).unwrap_or_default().metadata);
    let gone = || stage.history().current(&key).is_none().then_some(());
    if stage.within(Duration::from_secs(1), gone).await.is_some() {
        return Ok(true);
    }
    let delete = request::write(Method::DELETE, &key.path("v1"), JSON, &json!({}));
    Ok(stage.call(Who::Harness, delete).await?.is_err_and(|status| status.code == 404))
}
