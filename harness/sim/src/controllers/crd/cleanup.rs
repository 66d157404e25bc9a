//! The finalizer that deletes a CRD's objects and waits for them to go.

use std::sync::Arc;
use std::time::Duration;

use super::{CrdController, Work, edit_status};
use crate::catalog::{CRDS, Resource};
use crate::condition::Condition;
use crate::controllers::{API_SERVER, Item, Outcome, Queue, Retries, remove_finalizer};
use crate::kinds::crd::CLEANUP_FINALIZER;
use crate::registry::{Call, DeleteOptions, Server};
use crate::status::Result;
use crate::store::{Change, CollectionId, Key, Span};

const POLL_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Cleanup {
    crd: Item,
    /// The last object that was deleted.
    last: Key,
    /// When the deletes were all issued.
    polling_since: Option<Duration>,
}

fn awaits_cleanup(server: &Server, crd: &Item) -> bool {
    crd.find(server).is_some_and(|crd| crd.deleting && crd.has_finalizer(CLEANUP_FINALIZER))
}

fn is_empty(server: &Server, collection: CollectionId) -> bool {
    server.store.scan(collection, Span::default()).next().is_none()
}

pub fn begin(server: &mut Server, queue: &mut Queue<Work>, crd: &Item) -> Result<Outcome> {
    if !awaits_cleanup(server, crd) {
        return Ok(Outcome::nothing_to_do());
    }
    let condition = Condition::new(
        "Terminating",
        true,
        "InstanceDeletionInProgress",
        "CustomResource deletion is in progress",
    );
    edit_status(server, crd, |crd, now| condition.set_on(crd, now))?;
    queue.push(crd, Work::DeleteInstance);
    Ok(Outcome::new("started to delete its objects"))
}

impl CrdController {
    pub(super) fn observe_cleanups(
        &mut self,
        server: &Server,
        queue: &mut Queue<Work>,
        item: &Item,
        change: &Change,
    ) {
        if change.collection == CRDS {
            let Some(collection) = server.catalog.collection_of(item.key.name()) else { return };
            if change.new.is_none() {
                self.cleanups.remove(&collection);
            } else if awaits_cleanup(server, item) && !self.cleanups.contains_key(&collection) {
                self.cleanups.insert(
                    collection,
                    Cleanup { crd: item.clone(), last: Key::default(), polling_since: None },
                );
                queue.push(item, Work::BeginCleanup);
            }
        } else if let Some(cleanup) = self.cleanups.get(&change.collection)
            && is_empty(server, change.collection)
        {
            queue.wake(&cleanup.crd, server.now);
        }
    }

    /// The cleanup of `crd`, and the storage version of its objects if it was ever established.
    fn cleanup(
        &mut self,
        server: &Server,
        crd: &Item,
    ) -> Option<(&mut Cleanup, Option<Arc<Resource>>)> {
        let definition = server.catalog.definition_named(crd.key.name())?;
        let cleanup =
            self.cleanups.get_mut(&definition.collection).filter(|cleanup| cleanup.crd == *crd)?;
        Some((cleanup, definition.state.established.then(|| definition.storage().clone())))
    }

    pub(super) fn delete_instance(
        &mut self,
        server: &mut Server,
        queue: &mut Queue<Work>,
        crd: &Item,
    ) -> Result<Outcome> {
        let Some((cleanup, storage)) = self.cleanup(server, crd) else {
            return Ok(Outcome::nothing_to_do());
        };
        let span = Span { namespace: "", after: Some(cleanup.last.as_str()) };
        let next = storage.and_then(|storage| {
            let key = server
                .store
                .scan(storage.collection, span)
                .find(|object| !object.is_held())?
                .key
                .clone();
            Some((storage, key))
        });
        let Some((storage, key)) = next else {
            cleanup.polling_since = Some(server.now);
            queue.push(crd, Work::EndCleanup);
            return Ok(Outcome::new("has issued every delete"));
        };
        let options = DeleteOptions { unchecked: true, ..DeleteOptions::default() };
        server.delete(&Call::by(API_SERVER, &storage, &key), &options)?;
        let description = format!("deleted {}/{key}", storage.kind);
        cleanup.last = key;
        queue.push(crd, Work::DeleteInstance);
        Ok(Outcome::new(description))
    }

    pub(super) fn end_cleanup(
        &mut self,
        server: &mut Server,
        queue: &mut Queue<Work>,
        crd: &Item,
    ) -> Result<Outcome> {
        let Some((cleanup, storage)) =
            self.cleanup(server, crd).filter(|_| awaits_cleanup(server, crd))
        else {
            return Ok(Outcome::nothing_to_do());
        };
        let (reason, message) = match storage {
            Some(storage) if !is_empty(server, storage.collection) => {
                let since = cleanup.polling_since.unwrap_or(server.now);
                let polls = Retries { since, first_gap: POLL_INTERVAL, longest_gap: POLL_INTERVAL };
                queue.park(crd, Work::EndCleanup, polls);
                return Ok(Outcome::new("waiting for its objects to go"));
            }
            Some(_) => ("InstanceDeletionCompleted", "removed all instances"),
            None => ("NeverEstablished", "resource was never established"),
        };
        edit_status(server, crd, |crd, now| {
            Condition::new("Terminating", false, reason, message).set_on(crd, now);
            remove_finalizer(&mut crd["metadata"], CLEANUP_FINALIZER);
        })?;
        Ok(Outcome::new(format!("removed the finalizer {CLEANUP_FINALIZER}")))
    }
}
