//! Follows what holds an object, down to the root causes.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

use futures::{FutureExt, future::LocalBoxFuture};
use serde::Deserialize;

use super::{
    diagnosis::{Diagnosis, Hold, Node, Operation, Wait, Webhook},
    item::Item,
    obstacles,
    reader::{Listing, Reader},
};
use crate::{
    api::{
        catalog::KindError,
        json::{items, text},
        object::{Condition, Key},
        route::Resource,
    },
    error::{ErrorKind, Failure},
    input::InputError,
    scenario::reference::Reference,
};

const DEEPEST: usize = 40;
/// Each costs a request for the whole Pod.
const MAX_NODE_LOOKUPS: usize = 20;

struct Tracer<'a> {
    reader: &'a Reader,
    webhooks: Vec<Rc<Webhook>>,
    namespaces: BTreeMap<String, Option<Arc<Item>>>,
    /// The uids of the objects above the one in hand.
    branch: Vec<String>,
    traced: BTreeSet<String>,
    node_lookups: usize,
}

pub(super) async fn diagnose(reader: &Reader, object: &Reference) -> Result<Diagnosis, Failure> {
    let item = find(reader, object).await?;
    let mut tracer = Tracer {
        reader,
        webhooks: obstacles::webhooks(reader).await,
        namespaces: BTreeMap::new(),
        branch: Vec::new(),
        traced: BTreeSet::new(),
        node_lookups: 0,
    };
    let mut root = tracer.trace(Arc::clone(&item)).await;
    if item.version != item.kind.version {
        let cause = format!("it can be read as {} only", item.version);
        root.holds.push(obstacles::unreadable(reader, &item.kind, &cause).await);
    }
    let crd = lookup(reader, &Key::crd_of(&item.kind.resource)).await;
    let containers = tracer.namespace_of(&item).await.into_iter().chain(crd).collect();
    Ok(Diagnosis {
        root,
        containers,
        gaps: reader.gaps(),
        was_denied: reader.was_denied(),
        context: reader.context.clone(),
    })
}

async fn find(reader: &Reader, object: &Reference) -> Result<Arc<Item>, Failure> {
    let input = |cause: String| Failure::new(ErrorKind::Input, cause);
    let kind = reader.catalog.resolve(&object.kind).map_err(|error| match error {
        KindError::Unknown { word, hint } => {
            let failing = reader
                .failing
                .iter()
                .map(|(group, version, _)| format!("; {group}/{version} does not answer"));
            let hint = Some(hint).filter(|hint| hint.ends_with('?')).unwrap_or_default();
            input(format!(
                "this cluster serves no kind called `{word}`{}{hint}",
                String::from_iter(failing)
            ))
        }
        ambiguous => input(ambiguous.to_string()),
    })?;
    let target = object
        .resolve_from(Arc::clone(&kind), &reader.default_namespace)
        .map_err(InputError::from)?;
    let key =
        target.single().ok_or_else(|| input(format!("`{object}` is a set; name one object")))?;
    let found = reader.item(&kind, key).await.map_err(|cause| {
        Failure::new(ErrorKind::Backend, format!("cannot read {}: {cause}", target.label()))
    })?;
    found.ok_or_else(|| {
        input(format!("there is no {}: it has gone, or never existed", target.label()))
    })
}

/// For an object that only adds detail.
async fn lookup(reader: &Reader, key: &Key) -> Option<Arc<Item>> {
    let kind = reader.catalog.kinds().iter().find(|kind| kind.resource == key.resource)?;
    reader.item(kind, key).await.ok()?
}

impl Tracer<'_> {
    fn trace(&mut self, item: Arc<Item>) -> LocalBoxFuture<'_, Node> {
        async move {
            let uid = &item.meta.uid;
            let holds = if self.branch.contains(uid) {
                vec![Hold::Cycle]
            } else if !self.traced.insert(uid.clone()) {
                vec![Hold::Repeat]
            } else if self.branch.len() > DEEPEST {
                vec![Hold::TooDeep]
            } else if !item.meta.deleting() {
                self.webhooks_on(&item, Operation::Delete).await
            } else {
                self.branch.push(uid.clone());
                let holds = self.holds_of(&item).await;
                self.branch.pop();
                holds
            };
            Node { item, holds }
        }
        .boxed_local()
    }

    async fn holds_of(&mut self, item: &Item) -> Vec<Hold> {
        let mut holds = Vec::new();
        if item.kind.resource.is_namespaces() {
            holds.extend(self.spec_finalizers(item).await);
        }
        let waits = [Wait::Dependents, Wait::Orphaning].into_iter();
        let waits = waits.chain(item.kind.resource.is_crds().then_some(Wait::Instances));
        for (name, managers) in item.meta.finalizers.iter().zip(&item.managers) {
            holds.push(match waits.clone().find(|wait| wait.finalizer() == name) {
                Some(Wait::Instances) => self.instances(item).await,
                Some(on) => self.dependents(item, on).await,
                None => Hold::Finalizer { name: name.clone(), managers: managers.clone() },
            });
        }
        if !item.meta.finalizers.is_empty() {
            holds.extend(self.webhooks_on(item, Operation::Update).await);
        }
        if let Some(seconds @ 1..) = item.meta.deletion_grace_period_seconds {
            holds.push(Hold::GracePeriod { seconds, node: self.node_of(item).await });
            holds.extend(self.webhooks_on(item, Operation::Delete).await);
        }
        holds
    }

    async fn spec_finalizers(&mut self, namespace: &Item) -> Vec<Hold> {
        let whole = self.reader.whole(&namespace.key(), "v1").await.flatten().unwrap_or_default();
        let mut holds = Vec::new();
        for name in items(&whole["spec"]["finalizers"]).iter().map(text) {
            if name != Wait::Content.finalizer() {
                holds.push(Hold::SpecFinalizer(name));
                continue;
            }
            let listing = self.reader.scope(Some(&namespace.meta.name)).await;
            let objects = self.trace_all(listing.items.iter()).await;
            let mut obstacles = obstacles::apis(self.reader).await;
            obstacles.extend(self.failures(&listing).await);
            let is_explained = !obstacles.is_empty() || objects.iter().any(Node::is_stuck);
            if !is_explained || !listing.is_complete {
                let conditions = Vec::<Condition>::deserialize(&whole["status"]["conditions"]);
                let reported = conditions.into_iter().flatten().filter(|it| it.status == "True");
                obstacles.extend(reported.map(Hold::Reported));
            }
            holds.push(Hold::Wait { on: Wait::Content, objects, obstacles });
        }
        if !holds.is_empty() {
            holds.extend(self.webhooks_on(namespace, Operation::Finalize).await);
        }
        holds
    }

    async fn instances(&mut self, crd: &Item) -> Hold {
        let kinds = self.reader.catalog.kinds().iter();
        let kinds = kinds.filter(|kind| kind.resource.to_string() == crd.meta.name);
        let listing = self.reader.list(kinds, None).await;
        let objects = self.trace_all(listing.items.iter()).await;
        Hold::Wait { on: Wait::Instances, objects, obstacles: self.failures(&listing).await }
    }

    async fn dependents(&mut self, owner: &Item, on: Wait) -> Hold {
        let listing = self.reader.scope(owner.meta.namespace.as_deref()).await;
        let all = listing.dependents.get(&owner.meta.uid).into_iter().flatten();
        let all = all.map(|position| &listing.items[*position]);
        let mut objects = Vec::new();
        if on == Wait::Orphaning {
            for item in all {
                let holds = self.webhooks_on(item, Operation::Update).await;
                objects.push(Node { item: Arc::clone(item), holds });
            }
        } else {
            let blocks = |item: &&Arc<Item>| {
                item.meta
                    .owner_references
                    .iter()
                    .any(|it| it.uid == owner.meta.uid && it.block_owner_deletion)
            };
            objects = self.trace_all(all.filter(blocks)).await;
            // The collector patches a dependent that another owner keeps, and does not delete it.
            for Node { item, holds } in &mut objects {
                if !item.meta.deleting() && item.meta.owner_references.len() > 1 {
                    holds.extend(self.webhooks_on(item, Operation::Update).await);
                }
            }
        }
        Hold::Wait { on, objects, obstacles: Vec::new() }
    }

    /// Those that wait for others come first, so that the others are shown below them.
    async fn trace_all(&mut self, items: impl Iterator<Item = &Arc<Item>>) -> Vec<Node> {
        let mut items = Vec::from_iter(items);
        items.sort_by_key(|item| {
            (
                !item.meta.deleting(),
                !item.meta.has_finalizer(Wait::Dependents.finalizer()),
                item.meta.owner_references.len(),
            )
        });
        let mut nodes = Vec::new();
        for item in items {
            nodes.push(self.trace(Arc::clone(item)).await);
        }
        nodes
    }

    async fn failures(&self, listing: &Listing) -> Vec<Hold> {
        let mut holds = Vec::new();
        for (kind, cause) in &listing.failures {
            holds.push(obstacles::unreadable(self.reader, kind, cause).await);
        }
        holds
    }

    async fn webhooks_on(&mut self, item: &Item, operation: Operation) -> Vec<Hold> {
        let mut covering = self.webhooks.clone();
        covering.retain(|webhook| webhook.covers(item, operation));
        if covering.is_empty() {
            return Vec::new();
        }
        let namespace = self.namespace_of(item).await;
        let own = Some(&item.meta.labels).filter(|_| item.kind.resource.is_namespaces());
        if let Some(labels) = own.or(namespace.as_ref().map(|namespace| &namespace.meta.labels)) {
            covering.retain(|webhook| webhook.selects("namespaceSelector", labels));
        }
        covering.into_iter().map(|webhook| Hold::Webhook(webhook, operation)).collect()
    }

    async fn namespace_of(&mut self, item: &Item) -> Option<Arc<Item>> {
        let name = item.meta.namespace.as_ref()?;
        if !self.namespaces.contains_key(name) {
            let found =
                lookup(self.reader, &Key::cluster_scoped(Resource::namespaces(), name)).await;
            self.namespaces.insert(name.clone(), found);
        }
        self.namespaces[name].clone()
    }

    async fn node_of(&mut self, pod: &Item) -> Option<String> {
        self.node_lookups += 1;
        if self.node_lookups > MAX_NODE_LOOKUPS || !pod.kind.resource.is("", "pods") {
            return None;
        }
        let whole = self.reader.whole(&pod.key(), "v1").await??;
        whole["spec"]["nodeName"].as_str().map(str::to_owned)
    }
}
