//! Turns a diagnosis into a scenario that ends in the same state.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::{Map, Value, json};

use super::{
    Capture,
    diagnosis::{Cause, Diagnosis, Node, Webhook},
    item::Item,
    reader::Reader,
    replica, tree,
};
use crate::{
    api::{catalog::Kind, object::Key, route::Resource},
    error::Failure,
    report::plural,
    scenario::yaml,
};

/// How many objects to keep of those that are blocked in the same way.
const MAX_ALIKE: usize = 20;

struct Selection<'a> {
    reader: &'a Reader,
    is_full: bool,
    /// By uid.
    nodes: BTreeMap<&'a str, &'a Node>,
    left_out: usize,
    /// The labels that some webhook selects by.
    labels: BTreeSet<String>,
}

pub(super) async fn scenario(
    reader: &Reader,
    diagnosis: &Diagnosis,
    is_full: bool,
) -> Result<Capture, Failure> {
    let selection = Selection::of(reader, &diagnosis.root, is_full);
    let mut objects = selection.definitions(diagnosis).await;
    objects.extend(selection.objects(diagnosis).await);
    objects.extend(selection.obstacles());

    let mut description =
        format!("{} and what blocks it, as captured from a cluster.", diagnosis.root.item.label());
    if selection.left_out > 0 {
        let count = plural(selection.left_out as u64, "more object");
        description += &format!(" It had {count}, each blocked like one of these or not at all.");
    }
    let steps = json!([{"apply": objects}, {"expect": selection.expectations(&diagnosis.root)}]);
    let scenario =
        json!({"version": 1, "description": description, "snapshot": false, "steps": steps});
    let text = yaml::to_string(&scenario).map_err(Failure::input)?;
    let gaps = reader
        .gaps()
        .into_iter()
        .map(|gap| format!("not read, so the scenario may lack it: {gap}"));
    let doubts = diagnosis.root.all().into_iter().flat_map(Node::all_causes).filter_map(|cause| match cause {
        Cause::Webhook(it, _) if it.outage.is_some() && it.is_conditional() => Some(format!("the dead webhook {} is left out, since its matchConditions may spare these objects", it.name())),
        _ => None,
    });
    Ok(Capture { text, warnings: gaps.chain(BTreeSet::from_iter(doubts)).collect() })
}

impl<'a> Selection<'a> {
    fn of(reader: &'a Reader, root: &'a Node, is_full: bool) -> Self {
        let all = root.all();
        let traced = all.iter().rev().filter(|node| !node.is_repeat());
        let traced = BTreeMap::from_iter(traced.map(|node| (&*node.item.meta.uid, *node)));
        let (mut nodes, mut pending) = (BTreeMap::new(), vec![root]);
        while let Some(node) = pending.pop() {
            if nodes.insert(&*node.item.meta.uid, node).is_some() {
                continue;
            }
            let children =
                node.children().filter_map(|child| traced.get(&*child.item.meta.uid).copied());
            for group in tree::alike(children) {
                let is_needed = group[0].is_stuck() || !group[0].item.meta.finalizers.is_empty();
                let most = if is_full { usize::MAX } else { MAX_ALIKE * usize::from(is_needed) };
                pending.extend(group.into_iter().take(most));
            }
        }
        let left_out = traced.len() - nodes.len();
        let mut selection = Self { reader, is_full, nodes, left_out, labels: BTreeSet::new() };
        selection.labels =
            selection.webhooks().into_values().flat_map(Webhook::label_names).collect();
        selection
    }

    fn causes(&self) -> impl Iterator<Item = &'a Cause> {
        self.nodes.values().flat_map(|node| node.all_causes())
    }

    /// The webhooks that cannot be reached, by configuration and name.
    fn webhooks(&self) -> BTreeMap<(&'a str, &'a str, &'a str), &'a Webhook> {
        let dead = self.causes().filter_map(|cause| match cause {
            Cause::Webhook(it, _) if it.surely_fails() => {
                Some(((it.kind, &*it.configuration, it.name()), &**it))
            }
            _ => None,
        });
        dead.collect()
    }

    /// The kinds whose conversion fails.
    fn unconvertible(&self) -> impl Iterator<Item = &'a Arc<Kind>> {
        self.causes().filter_map(|cause| match cause {
            Cause::Unreadable { kind, converts: true, .. } => Some(kind),
            _ => None,
        })
    }

    /// The version in which objects of a kind could be read, or else one that needs converting.
    fn storage(&self, kind: &Kind) -> String {
        let mut items = self.nodes.values().map(|node| &node.item);
        let read = items.find(|item| item.kind.resource == kind.resource).map(|item| &item.version);
        let is_unconvertible = self.unconvertible().any(|it| it.resource == kind.resource);
        let other = kind.statuses.keys().find(|it| is_unconvertible && **it != kind.version);
        read.or(other).unwrap_or(&kind.version).clone()
    }

    async fn definitions(&self, diagnosis: &Diagnosis) -> Vec<Value> {
        let items = Vec::from_iter(self.nodes.values().map(|node| &node.item));
        let crds = items
            .iter()
            .copied()
            .chain(&diagnosis.containers)
            .filter(|it| it.kind.resource.is_crds());
        let crds = BTreeMap::from_iter(crds.map(|crd| (&crd.meta.name, crd)));
        let used = items.iter().map(|item| &item.kind).chain(self.unconvertible());
        let used = BTreeSet::from_iter(used.map(|kind| &kind.resource));
        let mut definitions = Vec::new();
        for kind in self.reader.catalog.kinds().iter().filter(|kind| !replica::is_built_in(kind)) {
            let own = crds.get(&kind.resource.to_string());
            if own.is_none() && !used.contains(&kind.resource) {
                continue;
            }
            let is_unconvertible = self.unconvertible().any(|it| it.resource == kind.resource);
            let mut crd = replica::crd(kind, &self.storage(kind), is_unconvertible);
            if let Some(own) =
                own.filter(|own| own.meta.deleting() || self.nodes.contains_key(&*own.meta.uid))
            {
                json_patch::merge(&mut crd["metadata"], &self.metadata(own));
            }
            if self.is_full
                && let Some(Some(real)) =
                    self.reader.whole(&Key::crd_of(&kind.resource), "v1").await
            {
                replica::with_schemas(&mut crd, &real);
            }
            definitions.push(crd);
        }
        definitions
    }

    async fn objects(&self, diagnosis: &Diagnosis) -> Vec<Value> {
        let chosen = self.nodes.values().map(|node| &node.item).chain(&diagnosis.containers);
        let chosen = chosen.filter(|item| !item.kind.resource.is_crds());
        let mut items = BTreeMap::from_iter(chosen.map(|item| (item.key(), Arc::clone(item))));
        if !self.labels.is_empty() {
            self.add_namespaces(&mut items).await;
        }
        let mut items = Vec::from_iter(items.into_values());
        items.sort_by_key(|item| !item.kind.resource.is_namespaces());
        let mut objects = Vec::new();
        for item in &items {
            objects.extend(self.object(item).await);
        }
        // Some object must need converting, even if none could be read.
        let unread = self
            .unconvertible()
            .filter(|kind| items.iter().all(|it| it.kind.resource != kind.resource));
        let root = &diagnosis.root.item;
        let namespace =
            if root.kind.resource.is_namespaces() { &root.meta.name } else { "default" };
        objects.extend(unread.map(|kind| {
            let api_version = format!("{}/{}", kind.resource.group, self.storage(kind));
            json!({"apiVersion": api_version, "kind": kind.name, "metadata": {"name": "unreadable", "namespace": namespace}})
        }));
        objects
    }

    /// Namespaces are kept for the labels that a webhook selects them by.
    async fn add_namespaces(&self, items: &mut BTreeMap<Key, Arc<Item>>) {
        let Ok(kind) = self.reader.catalog.exact("", "Namespace") else { return };
        let names =
            BTreeSet::from_iter(items.values().filter_map(|item| item.meta.namespace.clone()));
        for key in names.iter().map(|name| Key::cluster_scoped(Resource::namespaces(), name)) {
            if let Ok(Some(namespace)) = self.reader.item(&kind, &key).await {
                items.entry(key).or_insert(namespace);
            }
        }
    }

    fn metadata(&self, item: &Item) -> Value {
        let owners = item.meta.owner_references.iter().map(|owner| &*owner.uid);
        let owners = owners.filter(|uid| self.nodes.contains_key(uid)).collect();
        let all = BTreeSet::from_iter(item.meta.labels.keys().filter(|_| self.is_full).cloned());
        replica::metadata(item, &owners, if self.is_full { &all } else { &self.labels })
    }

    async fn object(&self, item: &Item) -> Option<Value> {
        let (kind, skeleton) = (&item.kind, replica::skeleton(&item.kind));
        // A webhook or an API that works would be called, so those are never copied whole.
        let calls_out = kind.resource.group.ends_with("registration.k8s.io") && skeleton.is_some();
        let mut metadata = self.metadata(item);
        let mut whole = None;
        if skeleton.is_none() || (self.is_full && !replica::holds_values(kind) && !calls_out) {
            whole = self.reader.whole(&item.key(), &item.version).await.flatten();
        }
        if let Some(annotations) =
            whole.as_ref().filter(|_| self.is_full).and_then(replica::annotations)
        {
            metadata["annotations"] = annotations;
        }
        let mut object = whole.or(skeleton)?;
        if !self.is_full {
            object.as_object_mut()?.remove("status");
        }
        let api_version = format!("{}/{}", kind.resource.group, item.version);
        object["apiVersion"] = api_version.trim_start_matches('/').into();
        (object["kind"], object["metadata"]) = (kind.name.as_str().into(), metadata);
        for cause in self.nodes.get(&*item.meta.uid).into_iter().flat_map(|node| &node.causes) {
            match cause {
                Cause::GracePeriod { .. } if object["spec"]["nodeName"].is_null() => {
                    object["spec"]["nodeName"] = "placeholder".into();
                }
                Cause::SpecFinalizer(name) if !self.is_full => {
                    match &mut object["spec"]["finalizers"] {
                        Value::Array(names) => names.push(name.as_str().into()),
                        absent => *absent = json!([name]),
                    }
                }
                _ => {}
            }
        }
        Some(object)
    }

    fn obstacles(&self) -> Vec<Value> {
        let webhooks = Vec::from_iter(self.webhooks().into_values());
        let configurations =
            webhooks.chunk_by(|a, b| (a.kind, &a.configuration) == (b.kind, &b.configuration));
        let apis = self.causes().filter_map(|cause| match cause {
            Cause::Api { group, version, .. } => Some((group, version)),
            _ => None,
        });
        let apis = BTreeSet::from_iter(apis)
            .into_iter()
            .map(|(group, version)| replica::api_service(group, version));
        configurations.map(replica::webhook_configuration).chain(apis).collect()
    }

    /// The state of the root, and of each object that stays as it is.
    fn expectations(&self, root: &Node) -> Map<String, Value> {
        let stuck = self.nodes.values().copied().filter(|node| node.is_stuck());
        let expectation = |node: &Node| {
            let Item { kind, meta, .. } = &*node.item;
            let is_plain =
                replica::is_built_in(kind) && self.reader.catalog.resolve(&kind.name).is_ok();
            let label =
                node.item.key().label(&if is_plain { kind.name.clone() } else { kind.qualified() });
            (label, json!({"deleting": meta.deleting(), "finalizers": meta.finalizers}))
        };
        stuck.chain([root]).map(expectation).collect()
    }
}
