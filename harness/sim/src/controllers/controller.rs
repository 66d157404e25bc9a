//! The interface of a built-in controller.

use std::any::Any;
use std::sync::Arc;

use finale_api::route::Verb;

use super::queue::{Queue, WorkQueue};
use super::task::Task;
use crate::registry::Server;
use crate::status::{Result, Status};
use crate::store::{Change, CollectionId, Key, Object};

/// A controller that sees every change at once, queues work, and does it in steps of about one write.
pub trait Controller: Clone + Send + 'static {
    /// What a step does to its item. Tasks about one item that are due together run in this order.
    type Work: Ord + Send + Sync + 'static;

    /// What a step is going to do, so that the caller can decide whether to delay it.
    fn intent(item: &Item, work: &Self::Work) -> Intent;

    /// Queues the work that a change to `item` calls for.
    fn observe(
        &mut self,
        server: &Server,
        queue: &mut Queue<Self::Work>,
        item: &Item,
        change: &Change,
    );

    /// Takes one step. If it fails, it is retried with backoff.
    fn run(
        &mut self,
        server: &mut Server,
        queue: &mut Queue<Self::Work>,
        item: &Item,
        work: &Self::Work,
    ) -> Result<Outcome>;
}

/// One object, as distinct from a later one of the same name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item {
    pub collection: CollectionId,
    pub key: Key,
    pub uid: Arc<str>,
}

impl Item {
    pub fn new(collection: CollectionId, object: &Object) -> Self {
        Self { collection, key: object.key.clone(), uid: object.uid.clone() }
    }

    pub fn find(&self, server: &Server) -> Option<Arc<Object>> {
        let found = server.store.get(self.collection, &self.key);
        found.filter(|object| object.uid == self.uid).cloned()
    }
}

/// The controller that takes a step, and the API request that a fault matches it by.
pub struct Intent {
    pub controller: &'static str,
    pub verb: Verb,
    pub collection: CollectionId,
    /// The name is empty for a whole collection.
    pub key: Key,
}

impl Intent {
    pub fn new(controller: &'static str, verb: Verb, item: &Item) -> Self {
        Self { controller, verb, collection: item.collection, key: item.key.clone() }
    }
}

/// What a step did.
pub struct Outcome {
    pub description: String,
    /// Set if the step needed something that the simulator does not model.
    pub unmodelled: Option<String>,
}

impl Outcome {
    pub fn new(description: impl Into<String>) -> Self {
        Self { description: description.into(), unmodelled: None }
    }

    pub fn nothing_to_do() -> Self {
        Self::new("nothing to do")
    }

    /// A step that met `error`, described as `{what}: {error}`.
    pub fn failed(what: &str, error: &Status) -> Self {
        let unmodelled = error.is_unmodelled().then(|| error.message.clone());
        Self { description: format!("{what}: {error}"), unmodelled }
    }

    pub fn will_retry(error: &Status) -> Self {
        Self::failed("failed, and will be retried", error)
    }
}

/// A [`Controller`] with its `Work` type erased, so that different ones fit in a list.
pub trait AnyController: Send {
    fn intent(&self, task: &Task) -> Intent;
    /// `index` is the controller's place in the list, which its tasks carry.
    fn observe(
        &mut self,
        index: usize,
        server: &Server,
        queue: &mut WorkQueue,
        item: &Item,
        change: &Change,
    );
    fn run(&mut self, server: &mut Server, queue: &mut WorkQueue, task: &Task) -> Result<Outcome>;
    fn clone_box(&self) -> Box<dyn AnyController>;
}

fn work_of<C: Controller>(task: &Task) -> &C::Work {
    (&task.work as &dyn Any).downcast_ref().expect("a controller is given only its own tasks")
}

impl<C: Controller> AnyController for C {
    fn intent(&self, task: &Task) -> Intent {
        C::intent(&task.item, work_of::<C>(task))
    }

    fn observe(
        &mut self,
        index: usize,
        server: &Server,
        queue: &mut WorkQueue,
        item: &Item,
        change: &Change,
    ) {
        Controller::observe(self, server, &mut queue.of(index), item, change);
    }

    fn run(&mut self, server: &mut Server, queue: &mut WorkQueue, task: &Task) -> Result<Outcome> {
        Controller::run(
            self,
            server,
            &mut queue.of(task.controller),
            &task.item,
            work_of::<C>(task),
        )
    }

    fn clone_box(&self) -> Box<dyn AnyController> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn AnyController> {
    fn clone(&self) -> Self {
        (**self).clone_box()
    }
}
