//! Confirms that a quiet cluster has settled.
//!
//! On a real control plane, silence can also mean that a watch is behind, or that the garbage
//! collector has yet to discover a new CRD.

use std::{cell::RefCell, collections::BTreeSet, sync::Arc, time::Duration};

use http::Method;
use serde::Deserialize;
use serde_json::json;

use crate::{
    api::{
        blockers::Wait,
        catalog::Kind,
        object::{Head, Key, split_api_version},
        request::{self, JSON, METADATA_LIST},
        route::Resource,
    },
    backend::canary,
    error::Failure,
    history::Who,
    runner::client::Client,
};

/// The garbage collector looks for new kinds every 30 s.
const COLLECTOR_TIMEOUT: Duration = Duration::from_secs(120);
const CANARY_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct Confirmer<'a> {
    client: &'a Client<'a>,
    /// The uids of the CRDs that the garbage collector is known to follow.
    collected_crds: RefCell<BTreeSet<String>>,
}

impl<'a> Confirmer<'a> {
    pub fn new(client: &'a Client<'a>) -> Self {
        Self { client, collected_crds: RefCell::default() }
    }

    pub async fn is_settled(&self) -> Result<bool, Failure> {
        let engine = self.client.engine;
        let collections = engine.gate().observed();
        let is_real = engine.has_real_control_plane();
        for (resource, version) in collections {
            // A CRD may have come back, with objects that it had left behind.
            self.client.observe(&resource, &version).await?;
            if is_real && !self.history_is_current(&resource, &version).await? {
                return Ok(false);
            }
        }
        if is_real {
            self.wait_for_collector().await?;
        }
        Ok(true)
    }

    /// Whether the gate's watch has delivered everything that the server holds of a collection.
    async fn history_is_current(
        &self,
        resource: &Resource,
        version: &str,
    ) -> Result<bool, Failure> {
        // These change for ever, and a write to one reaches the watch long before the window ends.
        if resource.is_events() || resource.is_leases() {
            return Ok(true);
        }
        let request = request::get_as(&resource.path(version, None, None), METADATA_LIST);
        let listed = match self.client.call(Who::Harness, request).await? {
            Ok(list) => Head::deserialize(list).unwrap_or_default().items.unwrap_or_default(),
            Err(status) if matches!(status.code, 404 | 405) => Vec::new(),
            Err(_) => return Ok(false),
        };
        let history = self.client.engine.history();
        let matters = |key: &Key| match history.record(key) {
            Some(record) => history.is_tracked(&record.last),
            None => history.touched().contains(key),
        };
        let listed = listed.iter().map(|item| &item.metadata);
        let listed = listed.filter(|meta| matters(&Key::of(resource, meta)));
        let known = history.records_of(resource).filter_map(|record| record.current());
        let known = known.filter(|object| matters(&object.key)).map(|object| &object.meta);
        Ok(BTreeSet::from_iter(listed.map(|meta| (&meta.uid, &meta.resource_version)))
            == BTreeSet::from_iter(known.map(|meta| (&meta.uid, &meta.resource_version))))
    }

    /// Waits until the garbage collector follows each custom kind that owns or is owned.
    ///
    /// Until then it would neither collect those objects nor wait for them in a foreground deletion.
    async fn wait_for_collector(&self) -> Result<(), Failure> {
        let (engine, unconfirmed) = (self.client.engine, self.unconfirmed_kinds());
        if unconfirmed.is_empty() {
            return Ok(());
        }
        engine.refresh_collector();
        let deadline = engine.now() + COLLECTOR_TIMEOUT;
        for (crd_uid, kind) in unconfirmed {
            while !self.canary_is_collected(&kind).await? {
                if engine.now() > deadline {
                    let message =
                        format!("the garbage collector has not discovered {}", kind.resource);
                    return Err(Failure::backend(message));
                }
            }
            self.collected_crds.borrow_mut().insert(crd_uid);
        }
        engine.note_activity();
        Ok(())
    }

    /// Each such kind that has not been confirmed, with the uid of its CRD.
    fn unconfirmed_kinds(&self) -> Vec<(String, Arc<Kind>)> {
        let (history, catalog) = (self.client.engine.history(), self.client.catalog());
        let mut involved = BTreeSet::new();
        for object in history.existing().filter(|object| history.touched().contains(&object.key)) {
            let (meta, owners) = (&object.meta, &object.meta.owner_references);
            if !owners.is_empty()
                || meta.has_finalizer(Wait::Dependents.finalizer())
                || meta.has_finalizer(Wait::Orphaning.finalizer())
            {
                involved.insert((&*object.key.resource.group, &*object.kind));
            }
            involved
                .extend(owners.iter().map(|it| (split_api_version(&it.api_version).0, &*it.kind)));
        }
        let unconfirmed = involved.into_iter().filter_map(|(group, kind)| {
            let kind = catalog.exact(group, kind).ok()?;
            let uid = &history.current(&Key::crd_of(&kind.resource))?.meta.uid;
            (!self.collected_crds.borrow().contains(uid)).then(|| (uid.clone(), kind))
        });
        unconfirmed.collect()
    }

    /// The collector can tell that the canary's owner is missing only once it knows the kind. Each
    /// attempt is a new object, since the collector backs off on one that it could not judge.
    async fn canary_is_collected(&self, kind: &Kind) -> Result<bool, Failure> {
        let (client, engine) = (self.client, self.client.engine);
        let (key, create) = canary::orphan(&kind.api_version(), &kind.name);
        client.call(Who::Harness, create).await?.map_err(|status| {
            let message = format!("cannot create a Lease to test the garbage collector: {status}");
            Failure::backend(message)
        })?;
        let gone = || engine.history().current(&key).is_none().then_some(());
        if engine.within(CANARY_TIMEOUT, gone).await.is_some() {
            return Ok(true);
        }
        let delete = request::write(Method::DELETE, &key.path("v1"), JSON, &json!({}));
        Ok(client.call(Who::Harness, delete).await?.is_err_and(|status| status.code == 404))
    }
}
