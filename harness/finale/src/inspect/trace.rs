//! Follows what blocks an object through a live cluster, down to the root causes.

use std::{collections::BTreeMap, rc::Rc, sync::Arc};

use finale_api::json::Json;
use futures::{FutureExt, future::LocalBoxFuture};
use serde::Deserialize;
use serde_json::Value;

use super::{
    diagnosis::{Cause, Diagnosis, Node, Operation, Webhook},
    item::Item,
    obstacles,
    reader::{Listing, Reader},
};
use crate::{
    api::{
        blockers::{Blocker, Revisit, Wait, Walk},
        catalog::KindError,
        object::{Condition, Key},
        route::Resource,
    },
    error::Failure,
    input::InputError,
    scenario::reference::Reference,
};

const MAX_DEPTH: usize = 40;
/// How many Pods are read in full. Each costs a request.
const MAX_NODE_LOOKUPS: usize = 20;

struct Tracer<'a> {
    reader: &'a Reader,
    webhooks: Vec<Rc<Webhook>>,
    namespaces: BTreeMap<String, Option<Arc<Item>>>,
    walk: Walk,
    node_lookups: usize,
}

pub(super) async fn diagnose(reader: &Reader, object: &Reference) -> Result<Diagnosis, Failure> {
    let item = find(reader, object).await?;
    let mut tracer = Tracer {
        reader,
        webhooks: obstacles::webhooks(reader).await,
        namespaces: BTreeMap::new(),
        walk: Walk::default(),
        node_lookups: 0,
    };
    let mut root = tracer.trace(Arc::clone(&item)).await;
    if item.version != item.kind.version {
        let cause = format!("it can be read as {} only", item.version);
        root.causes.push(obstacles::unreadable(reader, &item.kind, &cause).await);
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
    let input = |cause: String| Failure::input(cause);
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
    let found = reader
        .item(&kind, key)
        .await
        .map_err(|cause| Failure::backend(format!("cannot read {}: {cause}", target.label())))?;
    found.ok_or_else(|| {
        input(format!("there is no {}: it has gone, or never existed", target.label()))
    })
}

/// Reads an object that only adds detail, so an error counts as its absence.
async fn lookup(reader: &Reader, key: &Key) -> Option<Arc<Item>> {
    let kind = reader.catalog.kinds().iter().find(|kind| kind.resource == key.resource)?;
    reader.item(kind, key).await.ok()?
}

/// The write that ends a blocker, which a webhook could reject.
fn ended_by(blocker: Blocker<'_>) -> Operation {
    match blocker {
        Blocker::Wait(Wait::Content) | Blocker::SpecFinalizer(_) => Operation::Finalize,
        Blocker::Wait(_) | Blocker::Finalizer(_) => Operation::Update,
        Blocker::GracePeriod(_) => Operation::Delete,
    }
}

impl Tracer<'_> {
    fn trace(&mut self, item: Arc<Item>) -> LocalBoxFuture<'_, Node> {
        async move {
            let causes = match self.walk.enter(&*item) {
                Err(Revisit::Cycle) => vec![Cause::Cycle],
                Err(Revisit::Repeat) => vec![Cause::Repeat],
                Ok(()) => {
                    let causes = self.causes_of(&item).await;
                    self.walk.leave();
                    causes
                }
            };
            Node { item, causes }
        }
        .boxed_local()
    }

    async fn causes_of(&mut self, item: &Item) -> Vec<Cause> {
        if self.walk.depth() > MAX_DEPTH {
            return vec![Cause::TooDeep];
        }
        if !item.meta.deleting() {
            return self.webhooks_on(item, Operation::Delete).await;
        }
        // Only a namespace has more than its metadata to show.
        let mut whole = Value::Null;
        if item.kind.resource.is_namespaces() {
            whole = self.reader.whole(&item.key(), "v1").await.flatten().unwrap_or_default();
        }
        let spec_finalizers =
            Vec::from_iter(whole["spec"]["finalizers"].texts().map(str::to_owned));
        let blockers = Blocker::all(item, &spec_finalizers);
        let mut causes = Vec::new();
        for group in blockers.chunk_by(|a, b| ended_by(*a) == ended_by(*b)) {
            for blocker in group {
                causes.push(match *blocker {
                    Blocker::Wait(Wait::Content) => self.content(item, &whole).await,
                    Blocker::Wait(Wait::Instances) => self.instances(item).await,
                    Blocker::Wait(on) => self.dependents(item, on).await,
                    Blocker::Finalizer(name) => {
                        Cause::Finalizer { name: name.to_owned(), managers: item.managers_of(name) }
                    }
                    Blocker::SpecFinalizer(name) => Cause::SpecFinalizer(name.to_owned()),
                    Blocker::GracePeriod(seconds) => {
                        Cause::GracePeriod { seconds, node: self.node_of(item).await }
                    }
                });
            }
            causes.extend(self.webhooks_on(item, ended_by(group[0])).await);
        }
        causes
    }

    async fn content(&mut self, namespace: &Item, whole: &Value) -> Cause {
        let listing = self.reader.scope(Some(&namespace.meta.name)).await;
        let objects = self.trace_all(listing.items.awaited(namespace, Wait::Content)).await;
        let mut obstacles = obstacles::apis(self.reader).await;
        obstacles.extend(self.failures(&listing).await);
        let is_explained = !obstacles.is_empty() || objects.iter().any(Node::is_stuck);
        if !is_explained || !listing.is_complete {
            let conditions = Vec::<Condition>::deserialize(&whole["status"]["conditions"]);
            let conditions = conditions.into_iter().flatten();
            let reported = conditions.filter(|condition| condition.status == "True");
            obstacles.extend(reported.map(Cause::Reported));
        }
        Cause::Wait { on: Wait::Content, objects, obstacles }
    }

    async fn instances(&mut self, crd: &Item) -> Cause {
        let kinds = self.reader.catalog.kinds().iter();
        let kinds = kinds.filter(|kind| kind.resource.to_string() == crd.meta.name);
        let listing = self.reader.list(kinds, None).await;
        let objects = self.trace_all(listing.items.awaited(crd, Wait::Instances)).await;
        Cause::Wait { on: Wait::Instances, objects, obstacles: self.failures(&listing).await }
    }

    async fn dependents(&mut self, owner: &Item, on: Wait) -> Cause {
        let listing = self.reader.scope(owner.meta.namespace.as_deref()).await;
        let awaited = listing.items.awaited(owner, on);
        let mut objects = match on {
            Wait::Orphaning => {
                awaited.into_iter().map(|item| Node { item, causes: Vec::new() }).collect()
            }
            _ => self.trace_all(awaited).await,
        };
        // The collector patches a dependent that is orphaned, or that another owner keeps.
        for Node { item, causes } in &mut objects {
            let has_other_owner = !item.meta.deleting() && item.meta.owner_references.len() > 1;
            if on == Wait::Orphaning || has_other_owner {
                causes.extend(self.webhooks_on(item, Operation::Update).await);
            }
        }
        Cause::Wait { on, objects, obstacles: Vec::new() }
    }

    /// Objects that wait for others come first, so that the others are shown below them.
    async fn trace_all(&mut self, mut items: Vec<Arc<Item>>) -> Vec<Node> {
        items.sort_by_key(|item| {
            (
                !item.meta.deleting(),
                !item.meta.has_finalizer(Wait::Dependents.finalizer()),
                item.meta.owner_references.len(),
            )
        });
        let mut nodes = Vec::new();
        for item in items {
            nodes.push(self.trace(item).await);
        }
        nodes
    }

    async fn failures(&self, listing: &Listing) -> Vec<Cause> {
        let mut causes = Vec::new();
        for (kind, cause) in &listing.failures {
            causes.push(obstacles::unreadable(self.reader, kind, cause).await);
        }
        causes
    }

    async fn webhooks_on(&mut self, item: &Item, operation: Operation) -> Vec<Cause> {
        let mut covering = self.webhooks.clone();
        covering.retain(|webhook| webhook.covers(item, operation));
        if covering.is_empty() {
            return Vec::new();
        }
        let namespace = self.namespace_of(item).await;
        let own = Some(&item.meta.labels).filter(|_| item.kind.resource.is_namespaces());
        if let Some(labels) = own.or(namespace.as_ref().map(|namespace| &namespace.meta.labels)) {
            covering.retain(|webhook| webhook.matcher().namespace_selector().matches_map(labels));
        }
        covering.into_iter().map(|webhook| Cause::Webhook(webhook, operation)).collect()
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
