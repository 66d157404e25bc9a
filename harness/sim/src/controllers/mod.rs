//! The built-in controllers, cut into steps of about one write each.
//!
//! They see every change at once. What the caller can reorder is when each of them acts on it.

mod agenda;
mod availability;
mod collector;
mod crd_cleanup;
mod crd_names;
mod graph;
mod namespace;
mod namespace_status;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use agenda::{Agenda, Retries};

use crate::catalog::{
    API_SERVICES, CRDS, ENDPOINT_SLICES, MUTATING_WEBHOOKS, NAMESPACES, POLICIES, POLICY_BINDINGS,
    Resource, SERVICES, VALIDATING_WEBHOOKS,
};
use crate::registry::Server;
use crate::status::Result;
use crate::store::{Change, CollectionId, Key, Object};

/// The field manager of the collector and the namespace controller.
const CONTROLLER_MANAGER: &str = "kube-controller-manager";
/// The field manager of the controllers inside the API server.
const API_SERVER: &str = "kube-apiserver";
const LONGEST_BACKOFF: Duration = Duration::from_secs(1000);

/// One thing that a built-in controller did. It displays as what was done, without the actor.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// `garbage-collector`, `namespace-controller`, `crd-registrar`, `crd-finalizer` or
    /// `apiservice-controller`.
    pub actor: &'static str,
    description: String,
}

impl Step {
    /// The refusal, if the step met something that is not modelled. A real cluster would have gone
    /// on, so what follows is not to be trusted.
    pub fn unmodelled(&self) -> Option<&str> {
        self.description.find(crate::status::UNMODELLED).map(|start| &self.description[start..])
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.description)
    }
}

/// A ready step that has been set aside, to be taken when the caller chooses.
pub struct PendingStep {
    task: Arc<Task>,
    resource: Option<Arc<Resource>>,
}

impl PendingStep {
    /// As [`Step::actor`].
    pub fn actor(&self) -> &'static str {
        self.task.work.actor()
    }

    /// The group and plural of what it acts on, unless that kind is no longer served.
    pub fn resource(&self) -> Option<(&str, &str)> {
        self.resource.as_ref().map(|resource| (&*resource.group, &*resource.plural))
    }

    /// The namespace of what it acts on, if that has one.
    pub fn namespace(&self) -> Option<&str> {
        let key = &self.task.item.key;
        let sweeps = matches!(self.task.work, Work::Sweep(_));
        Some(if sweeps { key.name() } else { key.namespace() }).filter(|name| !name.is_empty())
    }

    /// The name of what it acts on, unless that is a whole kind within a namespace.
    pub fn name(&self) -> Option<&str> {
        (!matches!(self.task.work, Work::Sweep(_))).then(|| self.task.item.key.name())
    }
}

/// One object, as distinct from a later one of the same name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Item {
    collection: CollectionId,
    key: Key,
    uid: Arc<str>,
}

impl Item {
    fn new(collection: CollectionId, object: &Object) -> Self {
        Self { collection, key: object.key.clone(), uid: object.uid.clone() }
    }

    fn find(&self, server: &Server) -> Option<Arc<Object>> {
        server
            .store
            .get(self.collection, &self.key)
            .filter(|object| object.uid == self.uid)
            .cloned()
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Work {
    Collect,
    BeginOrphaning,
    /// Removes the item's reference to this owner.
    Disown(Arc<str>),
    EndOrphaning,
    BeginPass,
    /// Deletes the next object of this kind, unless another kind is in hand.
    Sweep(CollectionId),
    ReportPass,
    FinalizeNamespace,
    AcceptNames,
    Establish,
    BeginCleanup,
    DeleteInstance,
    EndCleanup,
    CheckAvailability,
}

impl Work {
    const FIRST: Self = Self::Collect;

    fn actor(&self) -> &'static str {
        match self {
            Self::Collect | Self::BeginOrphaning | Self::Disown(_) | Self::EndOrphaning => {
                "garbage-collector"
            }
            Self::BeginPass | Self::Sweep(_) | Self::ReportPass | Self::FinalizeNamespace => {
                "namespace-controller"
            }
            Self::AcceptNames | Self::Establish => "crd-registrar",
            Self::BeginCleanup | Self::DeleteInstance | Self::EndCleanup => "crd-finalizer",
            Self::CheckAvailability => "apiservice-controller",
        }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Task {
    item: Item,
    work: Work,
}

/// What a step did, in words, unless the server refused it.
type Done = Result<String>;

fn nothing_to_do() -> Done {
    Ok("nothing to do".into())
}

#[derive(Clone, Default)]
pub struct Controllers {
    agenda: Agenda,
    graph: graph::Graph,
    /// For each owner that is being orphaned, itself and how many dependents are still to be freed.
    orphaning: BTreeMap<Arc<str>, (Item, usize)>,
    namespaces: BTreeMap<String, namespace::Teardown>,
    cleanups: BTreeMap<CollectionId, crd_cleanup::Cleanup>,
    /// When each failing task first failed, which sets its back-off.
    failing_since: BTreeMap<Task, Duration>,
    /// Counts the changes that can make any refused request succeed.
    reconfigurations: u64,
    /// The namespace whose controller made the changes in hand, and need not react to them.
    sweeping: Option<Key>,
}

impl Controllers {
    pub fn ready(&self) -> usize {
        self.agenda.ready()
    }

    pub fn next_timer(&self) -> Option<Duration> {
        self.agenda.next_timer()
    }

    pub fn advance(&mut self, now: Duration) {
        self.sweeping = None;
        self.agenda.advance(now);
    }

    pub fn observe(&mut self, server: &Server, change: &Change) {
        let item = Item::new(change.collection, change.object());
        let reconfigures = match change.collection {
            API_SERVICES | CRDS | MUTATING_WEBHOOKS | VALIDATING_WEBHOOKS | POLICIES
            | POLICY_BINDINGS => true,
            SERVICES | ENDPOINT_SLICES => server.calls_services(),
            NAMESPACES => {
                change.new.as_ref().map(|new| &new.labels)
                    != change.old.as_ref().map(|old| &old.labels)
                    && change.new.is_some()
            }
            _ => false,
        };
        if reconfigures {
            self.reconfigurations += 1;
            self.agenda.wake_all(server.now);
        }
        if change.new.is_none() {
            self.agenda.flush(&item);
        } else if self.sweeping.as_ref() != Some(&item.key) {
            self.agenda.wake(&item, server.now);
        }
        self.observe_ownership(server, &item, change);
        self.observe_namespaces(server, &item, change);
        self.observe_cleanups(server, &item, change);
        match change.collection {
            CRDS => self.observe_names(server, &item),
            API_SERVICES | SERVICES | ENDPOINT_SLICES => self.observe_backends(server, &item),
            _ => {}
        }
    }

    pub fn set_aside(&mut self, server: &Server, index: usize) -> Option<PendingStep> {
        let task = self.agenda.set_aside(index)?;
        let collection =
            if let Work::Sweep(kind) = task.work { kind } else { task.item.collection };
        Some(PendingStep { resource: server.catalog.preferred_for(collection).cloned(), task })
    }

    pub fn run(&mut self, server: &mut Server, step: PendingStep) -> Step {
        let task = self.agenda.begin(step.task);
        let actor = task.work.actor();
        let item = &task.item;
        let subject = match server.catalog.preferred_for(item.collection) {
            Some(resource) => format!("{}/{}", resource.kind, item.key),
            None => item.key.to_string(),
        };
        let done = match &task.work {
            Work::Collect => self.collect(server, item),
            Work::BeginOrphaning => self.begin_orphaning(item),
            Work::Disown(owner) => self.disown(server, item, owner),
            Work::EndOrphaning => collector::end_orphaning(server, item),
            Work::BeginPass | Work::Sweep(_) | Work::ReportPass | Work::FinalizeNamespace => {
                self.sweeping = Some(item.key.clone());
                Ok(self.tear_down(server, &task))
            }
            Work::AcceptNames => crd_names::accept(server, item),
            Work::Establish => crd_names::establish(server, item),
            Work::BeginCleanup => self.begin_cleanup(server, item),
            Work::DeleteInstance => self.delete_instance(server, item),
            Work::EndCleanup => self.end_cleanup(server, item),
            Work::CheckAvailability => availability::check(server, item),
        };
        let since = self.failing_since.remove(&task).unwrap_or(server.now);
        let description = match done {
            Ok(done) => format!("{subject}: {done}"),
            Err(failure) => {
                self.failing_since.insert(task.clone(), since);
                self.agenda.park(task, Retries::backoff(since, LONGEST_BACKOFF));
                format!("{subject}: failed, and will be retried: {failure}")
            }
        };
        Step { actor, description }
    }
}

/// For large maps that are never iterated, where a B-tree's comparisons miss the cache.
type FixedHasher = std::hash::BuildHasherDefault<std::hash::DefaultHasher>;
