//! The built-in controllers, cut into steps of about one write each.
//!
//! They see every change at once. The caller chooses when each of their steps runs.

mod availability;
mod collector;
mod controller;
mod crd;
mod graph;
mod namespace;
mod namespace_status;
mod queue;
mod task;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use controller::{Controller, Intent, Item, Outcome};
use finale_api::json::Json;
use finale_api::route::Verb;
use queue::{Queue, Retries, WorkQueue};
use serde_json::Value;
use task::Task;

use crate::callout::Progress;
use crate::catalog::{
    self, API_SERVICES, CRDS, ENDPOINT_SLICES, MUTATING_WEBHOOKS, NAMESPACES, POLICIES,
    POLICY_BINDINGS, Resource, SERVICES, VALIDATING_WEBHOOKS,
};
use crate::registry::{Call, Server};
use crate::status::Result;
use crate::store::Change;

/// The field manager of the collector and the namespace controller.
const CONTROLLER_MANAGER: &str = "kube-controller-manager";
/// The field manager of the controllers inside the API server.
const API_SERVER: &str = "kube-apiserver";
const LONGEST_BACKOFF: Duration = Duration::from_secs(1000);

/// One thing that a built-in controller did. It displays as what was done, without its name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// `garbage-collector`, `namespace-controller`, `crd-registrar`, `crd-finalizer` or
    /// `apiservice-controller`.
    pub controller: &'static str,
    description: String,
    unmodelled: Option<String>,
}

impl Step {
    /// The message of the 501, if the step met something that is not modelled. A real cluster would
    /// have gone on, so the simulator's later state cannot be trusted.
    pub fn unmodelled(&self) -> Option<&str> {
        self.unmodelled.as_deref()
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
    intent: Intent,
    resource: Option<Arc<Resource>>,
}

impl PendingStep {
    /// As [`Step::controller`].
    pub fn controller(&self) -> &'static str {
        self.intent.controller
    }

    /// The verb by which a fault addresses it. That is `delete` for every step of the default
    /// controllers, even one that only updates a status.
    pub fn verb(&self) -> Verb {
        self.intent.verb
    }

    /// The group and plural of what it acts on, unless that kind is no longer served.
    pub fn resource(&self) -> Option<(&str, &str)> {
        self.resource.as_ref().map(|resource| (&*resource.group, &*resource.plural))
    }

    /// The namespace of what it acts on, if that has one.
    pub fn namespace(&self) -> Option<&str> {
        Some(self.intent.key.namespace()).filter(|name| !name.is_empty())
    }

    /// The name of what it acts on, unless that is a whole kind within a namespace.
    pub fn name(&self) -> Option<&str> {
        Some(self.intent.key.name()).filter(|name| !name.is_empty())
    }
}

/// The running controllers and the queue that they share.
#[derive(Clone)]
pub struct Controllers {
    /// In the order that they see each change, which decides the order of their steps.
    all: Vec<Box<dyn controller::AnyController>>,
    queue: WorkQueue,
    /// When each failing task first failed, which sets its backoff.
    failing_since: BTreeMap<Arc<Task>, Duration>,
}

impl Default for Controllers {
    fn default() -> Self {
        Self { all: Vec::new(), queue: WorkQueue::default(), failing_since: BTreeMap::new() }
            .with(collector::Collector::default())
            .with(namespace::NamespaceController::default())
            .with(crd::CrdController::default())
            .with(availability::AvailabilityController)
    }
}

impl Controllers {
    /// Adds a controller, which sees the changes from now on.
    pub fn with(mut self, controller: impl Controller) -> Self {
        self.all.push(Box::new(controller));
        self
    }

    pub fn ready(&self) -> usize {
        self.queue.ready()
    }

    pub fn next_timer(&self) -> Option<Duration> {
        self.queue.next_timer()
    }

    pub fn advance(&mut self, now: Duration) {
        self.queue.advance(now);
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
            self.queue.reconfigured(server.now);
        }
        match change.new {
            Some(_) => self.queue.changed(&item, server.now),
            None => self.queue.removed(&item),
        }
        for (index, controller) in self.all.iter_mut().enumerate() {
            controller.observe(index, server, &mut self.queue, &item, change);
        }
    }

    pub fn set_aside(&mut self, server: &Server, index: usize) -> Option<PendingStep> {
        let task = self.queue.set_aside(index)?;
        let intent = self.all[task.controller].intent(&task);
        let resource = server.catalog.preferred_for(intent.collection).cloned();
        Some(PendingStep { task, intent, resource })
    }

    pub fn run(&mut self, server: &mut Server, step: PendingStep) -> Step {
        let PendingStep { task, intent, .. } = step;
        self.queue.begin(&task);
        let subject = match server.catalog.preferred_for(task.item.collection) {
            Some(resource) => format!("{}/{}", resource.kind, task.item.key),
            None => task.item.key.to_string(),
        };
        server.progress = Progress::default();
        let result = self.all[task.controller].run(server, &mut self.queue, &task);
        let since = self.failing_since.remove(&task).unwrap_or(server.now);
        let Outcome { description, unmodelled } = result.unwrap_or_else(|error| {
            self.failing_since.insert(task.clone(), since);
            self.queue.park(task, Retries::backoff(since, LONGEST_BACKOFF));
            Outcome::will_retry(&error)
        });
        Step {
            controller: intent.controller,
            description: format!("{subject}: {description}"),
            unmodelled,
        }
    }
}

/// Writes the status of a CRD or an APIService, as the API server's own controllers do. `change` is
/// given the object and the time.
fn edit_status(
    server: &mut Server,
    item: &Item,
    change: impl FnOnce(&mut Value, &str),
) -> Result<()> {
    let now = server.timestamp();
    let call = Call::by(API_SERVER, catalog::builtin(item.collection), &item.key).through("status");
    server.edit(&call, |object| change(object, &now)).map(drop)
}

/// Removes a finalizer from an object's `metadata`, or from a namespace's `spec`.
fn remove_finalizer(parent: &mut Value, name: &str) {
    let others = parent["finalizers"].items().iter().filter(|other| *other != name);
    parent.set_list("finalizers", others.cloned().collect());
}

/// For large maps that are never iterated, where a B-tree's comparisons miss the cache.
type FixedHasher = std::hash::BuildHasherDefault<std::hash::DefaultHasher>;

#[cfg(test)]
mod tests {
    use super::*;

    /// Counts the namespaces, one step for each.
    #[derive(Clone)]
    struct Counter(usize);

    impl Controller for Counter {
        type Work = ();

        fn intent(item: &Item, (): &()) -> Intent {
            Intent::new("counter", Verb::Update, item)
        }

        fn observe(&mut self, _: &Server, queue: &mut Queue<()>, item: &Item, _: &Change) {
            queue.push(item, ());
            queue.push(item, ());
        }

        fn run(&mut self, _: &mut Server, _: &mut Queue<()>, _: &Item, (): &()) -> Result<Outcome> {
            self.0 += 1;
            Ok(Outcome::new(format!("number {}", self.0)))
        }
    }

    #[test]
    fn an_added_controller_has_its_own_steps_verb_and_state() {
        let (mut server, mut controllers) =
            (Server::new(0), Controllers::default().with(Counter(0)));
        while let Some(change) = server.store.next_unannounced() {
            controllers.observe(&server, &change);
        }
        assert_eq!(controllers.ready(), 4);
        for mut copy in [controllers.clone(), controllers] {
            let step = copy.set_aside(&server, 3).unwrap();
            assert_eq!(
                (step.controller(), step.verb(), step.name()),
                ("counter", Verb::Update, Some("default"))
            );
            assert_eq!(copy.run(&mut server, step).to_string(), "Namespace/default: number 1");
        }
    }
}
