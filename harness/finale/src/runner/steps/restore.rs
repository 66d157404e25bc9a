//! An `apply` of objects that were exported from a cluster, which puts them back as they were.
//!
//! An export's order means nothing, so this chooses one. Namespaces, CRDs and owners come first.
//! Then the objects that were deleting are deleted. Webhooks and APIServices come last, since they
//! could refuse the other writes.

use std::collections::{BTreeMap, BTreeSet};

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Context, apply, edit::check_outcome};
use crate::{
    api::{
        object::{Key, Meta, split_api_version},
        request::{self, JSON, MERGE_PATCH},
        route::Resource,
    },
    error::Failure,
    history::Who,
    plan::ExpectedErrors,
    scenario::{export, manifest::Manifest},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    Container,
    Content,
    /// A webhook or an APIService.
    Obstacle,
}

struct Item<'a> {
    manifest: &'a Manifest,
    meta: Meta,
    tier: Tier,
    /// Known once it has been applied.
    key: Option<Key>,
}

struct Restore<'a, 'p> {
    context: &'a Context<'p>,
    who: Who,
    expected_errors: &'a ExpectedErrors,
    /// The uids that the objects had.
    exported: BTreeSet<String>,
    /// The kind and name of each of those.
    names: BTreeSet<(String, String)>,
}

pub(super) async fn all(
    context: &Context<'_>,
    who: Who,
    manifests: &[Manifest],
    expected_errors: &ExpectedErrors,
) -> Result<(), Failure> {
    let mut items = in_order(manifests.iter().map(Item::read).collect::<Result<_, _>>()?);
    let exported = items.iter().filter(|item| !item.meta.uid.is_empty());
    let restore = Restore {
        context,
        who,
        expected_errors,
        exported: exported.clone().map(|item| item.meta.uid.clone()).collect(),
        names: exported.map(|item| (item.manifest.kind.clone(), item.meta.name.clone())).collect(),
    };
    let first_obstacle = items.partition_point(|item| item.tier < Tier::Obstacle);
    let (objects, obstacles) = items.split_at_mut(first_obstacle);
    restore.create(objects).await?;
    restore.delete(objects.iter().filter(|item| item.tier == Tier::Content)).await?;
    restore.create(obstacles).await?;
    restore.delete(items.iter().filter(|item| item.tier != Tier::Content)).await
}

impl<'a> Item<'a> {
    fn read(manifest: &'a Manifest) -> Result<Self, Failure> {
        let meta = Meta::deserialize(without_nulls(manifest.value()["metadata"].take()));
        let meta = meta.map_err(|cause| {
            Failure::input(format!("cannot read `metadata`: {cause}")).within(&manifest.place)
        })?;
        let tier = match (&*manifest.group, &*manifest.kind) {
            ("", "Namespace") | ("apiextensions.k8s.io", _) => Tier::Container,
            ("admissionregistration.k8s.io" | "apiregistration.k8s.io", _) => Tier::Obstacle,
            _ => Tier::Content,
        };
        Ok(Self { manifest, meta, tier, key: None })
    }
}

fn without_nulls(fields: Value) -> Value {
    let mut kept = Value::Null;
    json_patch::merge(&mut kept, &fields);
    kept
}

/// Owners before their dependents, as far as there is no cycle.
fn in_order(items: Vec<Item<'_>>) -> Vec<Item<'_>> {
    let positions =
        BTreeMap::from_iter(items.iter().enumerate().map(|(at, it)| (&it.meta.uid, at)));
    let mut ranks = vec![None; items.len()];
    let mut is_met = vec![false; items.len()];
    let (mut pending, mut next) = (Vec::from_iter((0..items.len()).rev()), 0..);
    while let Some(&at) = pending.last() {
        if std::mem::replace(&mut is_met[at], true) {
            ranks[at] = ranks[at].or_else(|| next.next());
            pending.pop();
        } else {
            let owners = items[at].meta.owner_references.iter().filter(|it| !it.uid.is_empty());
            pending
                .extend(owners.filter_map(|it| positions.get(&it.uid)).filter(|at| !is_met[**at]));
        }
    }
    let mut ranked = Vec::from_iter(items.into_iter().zip(ranks));
    ranked.sort_by_key(|(item, rank)| (item.tier, *rank));
    ranked.into_iter().map(|(item, _)| item).collect()
}

impl Restore<'_, '_> {
    async fn create(&self, items: &mut [Item<'_>]) -> Result<(), Failure> {
        let mut unlinked = Vec::new();
        for (position, item) in items.iter_mut().enumerate() {
            let place = &item.manifest.place;
            if !self.create_one(item).await.map_err(|failure| failure.within(place))? {
                unlinked.push(position);
            }
        }
        for item in unlinked.into_iter().map(|position| &items[position]) {
            let patch = json!({"metadata": {"ownerReferences": self.owners(item).await?.0}});
            self.write(item, Method::PATCH, MERGE_PATCH, &patch).await?;
        }
        Ok(())
    }

    /// Returns whether all its owners were there to be referred to.
    async fn create_one(&self, item: &mut Item<'_>) -> Result<bool, Failure> {
        let (manifest, mut object, mut is_linked) = (item.manifest, item.manifest.value(), true);
        if manifest.is_exported {
            self.provide_namespace(item).await?;
            export::make_new(&mut object, &manifest.group, &manifest.kind);
            if !item.meta.owner_references.is_empty() {
                (object["metadata"]["ownerReferences"], is_linked) = self.owners(item).await?;
            }
        }
        let key =
            apply::one(self.context, self.who, &manifest.with_value(&object), self.expected_errors)
                .await?;
        if let Some(stored) =
            self.context.engine.history().current(&key).filter(|_| !item.meta.uid.is_empty())
        {
            self.context
                .restored_uids
                .borrow_mut()
                .insert(item.meta.uid.clone(), stored.meta.uid.clone());
        }
        item.key = Some(key);
        Ok(is_linked)
    }

    /// An export of a namespace's content seldom has the namespace.
    async fn provide_namespace(&self, item: &Item<'_>) -> Result<(), Failure> {
        let Some(name) = item.meta.namespace.as_ref().filter(|it| !it.is_empty()) else {
            return Ok(());
        };
        self.context.client.observe(&Resource::namespaces(), "v1").await?;
        if self
            .context
            .engine
            .history()
            .current(&Key::cluster_scoped(Resource::namespaces(), name))
            .is_none()
        {
            let namespace =
                json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
            for manifest in Manifest::from_value(&namespace, &item.manifest.place)? {
                apply::one(self.context, self.who, &manifest, &ExpectedErrors::None).await?;
            }
        }
        Ok(())
    }

    /// The item's owner references with this cluster's uids, and whether every owner exists yet.
    async fn owners(&self, item: &Item<'_>) -> Result<(Value, bool), Failure> {
        let (mut references, mut is_complete) = (Vec::new(), true);
        let written = item.manifest.value()["metadata"]["ownerReferences"].take();
        for (owner, reference) in
            item.meta.owner_references.iter().zip(written.as_array().into_iter().flatten())
        {
            let known = self.context.restored_uids.borrow().get(&owner.uid).cloned();
            let uid = if known.is_some() || owner.uid.is_empty() {
                known
            } else if self.exported.contains(&owner.uid) {
                is_complete = false;
                continue;
            } else if self.names.contains(&(owner.kind.clone(), owner.name.clone())) {
                // In the export too, it referred to an earlier object of that name.
                Some(owner.uid.clone())
            } else {
                let group = split_api_version(&owner.api_version).0;
                let found = self.uid_by_name(item, group, &owner.kind, &owner.name).await?;
                if found.is_none() {
                    self.note_missing(item, &owner.kind, &owner.name);
                    continue;
                }
                found
            };
            let mut reference = reference.clone();
            reference["uid"] = uid.into();
            references.push(reference);
        }
        Ok((references.into(), is_complete))
    }

    async fn uid_by_name(
        &self,
        item: &Item<'_>,
        group: &str,
        kind: &str,
        name: &str,
    ) -> Result<Option<String>, Failure> {
        let Ok(kind) = self.context.client.catalog().exact(group, kind) else { return Ok(None) };
        self.context.client.observe(&kind.resource, &kind.version).await?;
        let key = kind.key(item.meta.namespace.as_deref(), name);
        Ok(self.context.engine.history().current(&key).map(|owner| owner.meta.uid.clone()))
    }

    fn note_missing(&self, item: &Item<'_>, kind: &str, name: &str) {
        let note = format!(
            "the {} {} lost its owner, the {kind} {name}, which was not exported with it; \
             the garbage collector would have deleted it",
            item.manifest.kind, item.meta.name
        );
        self.context.engine.history_mut().record_note(note);
    }

    /// Dependents first, since the collector would delete them in its own way.
    async fn delete<'i>(
        &self,
        items: impl DoubleEndedIterator<Item = &'i Item<'i>>,
    ) -> Result<(), Failure> {
        for item in items.rev().filter(|item| item.meta.deleting()) {
            // With no policy given, the finalizers that it has decide.
            let grace = item.meta.deletion_grace_period_seconds;
            let options =
                json!({"apiVersion": "v1", "kind": "DeleteOptions", "gracePeriodSeconds": grace});
            self.write(item, Method::DELETE, JSON, &options).await?;
        }
        Ok(())
    }

    /// A 404 is no error: the object may have gone with its owner, or through a controller.
    async fn write(
        &self,
        item: &Item<'_>,
        method: Method,
        media_type: &'static str,
        body: &Value,
    ) -> Result<(), Failure> {
        let Some(key) = &item.key else { return Ok(()) };
        let request = request::write(method, &key.path(&item.manifest.version), media_type, body);
        let status =
            self.context.client.call(self.who, request).await?.err().filter(|it| it.code != 404);
        check_outcome(
            &ExpectedErrors::None,
            Some(key),
            key.label(&item.manifest.kind),
            status.as_ref(),
        )
        .map_err(|failure| failure.within(&item.manifest.place))
    }
}
