//! The garbage collector.

use std::collections::BTreeMap;
use std::sync::Arc;

use finale_api::json::Json;
use finale_api::route::Verb;
use serde_json::Value;

use super::graph::Graph;
use super::{
    CONTROLLER_MANAGER, Controller, Intent, Item, Outcome, Queue, Retries, remove_finalizer,
};
use crate::catalog::{Resource, split_api_version};
use crate::registry::{Call, DeleteOptions, Propagation, Server};
use crate::status::{Result, Status};
use crate::store::{Change, Key, Object, Owner};
use crate::validation::metadata::{FOREGROUND, ORPHAN};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    Collect,
    BeginOrphaning,
    /// Removes the item's reference to the owner with this uid.
    Orphan(Arc<str>),
    EndOrphaning,
}

#[derive(Clone, Default)]
pub struct Collector {
    graph: Graph,
    /// By uid, each owner whose dependents are being orphaned, and how many of them remain.
    orphaning: BTreeMap<Arc<str>, (Item, usize)>,
}

/// What an owner reference points at. `solid` and `dangling` are the real collector's terms.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OwnerState {
    /// An owner that exists and is not waiting.
    Solid,
    /// An owner that is being deleted in the foreground.
    Waiting,
    /// An owner that does not exist.
    Dangling,
    /// A kind that is not served.
    Unresolvable,
    /// A namespaced kind, from a cluster-scoped dependent.
    OutOfScope,
}

pub fn owner_state(
    server: &Server,
    graph: &Graph,
    dependent: &Item,
    owner: &Owner,
) -> Result<OwnerState> {
    let (group, version) = split_api_version(&owner.api_version);
    // A real server also serves HorizontalPodAutoscalers at v1, which the simulator does not.
    let version = if (group, version) == ("autoscaling", "v1") { "v2" } else { version };
    let is_kind = |resource: &&Arc<Resource>| {
        resource.group == group
            && (resource.kind == *owner.kind || resource.singular == *owner.kind)
    };
    let Some(resource) =
        server.catalog.discovered().filter(is_kind).find(|resource| resource.version == version)
    else {
        let seen_to_go =
            graph.dependents(&owner.uid).is_some_and(|dependents| dependents.owner_gone);
        let kind_went_too =
            seen_to_go && !server.catalog.discovered().any(|resource| is_kind(&resource));
        return Ok(if kind_went_too { OwnerState::Dangling } else { OwnerState::Unresolvable });
    };
    let namespace = if resource.namespaced { dependent.key.namespace() } else { "" };
    if resource.namespaced && namespace.is_empty() {
        return Ok(OwnerState::OutOfScope);
    }
    let Some(found) = server.store.get(resource.collection, &Key::new(namespace, &owner.name))
    else {
        return Ok(OwnerState::Dangling);
    };
    // Reading the owner fails if it needs a conversion webhook.
    server.present(resource, found)?;
    Ok(match found {
        _ if found.uid != owner.uid => OwnerState::Dangling,
        _ if found.deleting && found.has_finalizer(FOREGROUND) => OwnerState::Waiting,
        _ => OwnerState::Solid,
    })
}

fn resource_of(server: &Server, item: &Item) -> Result<Arc<Resource>> {
    server.catalog.preferred_for(item.collection).cloned().ok_or_else(Status::no_such_path)
}

fn edit_metadata(server: &mut Server, item: &Item, change: impl FnOnce(&mut Value)) -> Result<()> {
    let resource = resource_of(server, item)?;
    server
        .edit(&Call::by(CONTROLLER_MANAGER, &resource, &item.key), |object| {
            change(&mut object["metadata"])
        })
        .map(drop)
}

fn remove_owners(server: &mut Server, item: &Item, uids: &[&str]) -> Result<()> {
    edit_metadata(server, item, |metadata| {
        let owners = metadata["ownerReferences"].items().iter();
        let kept = owners.filter(|owner| !uids.contains(&owner["uid"].text())).cloned().collect();
        metadata.set_list("ownerReferences", kept);
    })
}

/// Removes one of the collector's own finalizers.
fn finish(server: &mut Server, item: &Item, name: &str) -> Result<Outcome> {
    if !item.find(server).is_some_and(|object| object.has_finalizer(name)) {
        return Ok(Outcome::nothing_to_do());
    }
    edit_metadata(server, item, |metadata| remove_finalizer(metadata, name))?;
    Ok(Outcome::new(format!("removed the finalizer {name}")))
}

impl Controller for Collector {
    type Work = Work;

    fn intent(item: &Item, _: &Work) -> Intent {
        Intent::new("garbage-collector", Verb::Delete, item)
    }

    fn observe(&mut self, server: &Server, queue: &mut Queue<Work>, item: &Item, change: &Change) {
        self.graph.observe(server, queue, item, change);
    }

    fn run(
        &mut self,
        server: &mut Server,
        queue: &mut Queue<Work>,
        item: &Item,
        work: &Work,
    ) -> Result<Outcome> {
        match work {
            Work::Collect => self.collect(server, queue, item),
            Work::BeginOrphaning => Ok(self.begin_orphaning(queue, item)),
            Work::Orphan(owner) => self.orphan(server, queue, item, owner),
            Work::EndOrphaning => finish(server, item, ORPHAN),
        }
    }
}

impl Collector {
    /// Deletes an object, removes its dangling owner references, or ends its foreground deletion.
    fn collect(
        &self,
        server: &mut Server,
        queue: &mut Queue<Work>,
        item: &Item,
    ) -> Result<Outcome> {
        match item.find(server) {
            Some(_) if self.graph.waiting.contains_key(&item.uid) => {
                self.wait_for_dependents(server, queue, item)
            }
            Some(object) if !object.deleting && !object.owners.is_empty() => {
                self.check_owners(server, queue, item, &object)
            }
            _ => Ok(Outcome::nothing_to_do()),
        }
    }

    fn wait_for_dependents(
        &self,
        server: &mut Server,
        queue: &mut Queue<Work>,
        owner: &Item,
    ) -> Result<Outcome> {
        let Some(dependents) =
            self.graph.dependents(&owner.uid).filter(|dependents| dependents.blockers > 0)
        else {
            return finish(server, owner, FOREGROUND);
        };
        for dependent in &dependents.live_blockers {
            queue.push(dependent, Work::Collect);
        }
        Ok(Outcome::new(format!("waiting for {} blocking dependents", dependents.blockers)))
    }

    fn check_owners(
        &self,
        server: &mut Server,
        queue: &mut Queue<Work>,
        item: &Item,
        object: &Object,
    ) -> Result<Outcome> {
        let owner_states = object
            .owners
            .iter()
            .map(|owner| owner_state(server, &self.graph, item, owner))
            .collect::<Result<Vec<_>>>()?;
        let is_invalid =
            |it: &&OwnerState| matches!(it, OwnerState::Unresolvable | OwnerState::OutOfScope);
        if let Some(invalid) = owner_states.iter().find(is_invalid) {
            // A missing kind may be installed later. The real collector never retries a wrong scope.
            if *invalid == OwnerState::Unresolvable {
                queue.park(item, Work::Collect, Retries::AT_ONCE);
            }
            return Ok(Outcome::new("left alone, since an owner cannot be looked up"));
        }
        if owner_states.contains(&OwnerState::Solid) {
            let lost = object
                .owners
                .iter()
                .zip(&owner_states)
                .filter(|(_, owner_state)| **owner_state != OwnerState::Solid);
            let uids: Vec<_> = lost.map(|(owner, _)| &*owner.uid).collect();
            if uids.is_empty() {
                return Ok(Outcome::nothing_to_do());
            }
            remove_owners(server, item, &uids)?;
            return Ok(Outcome::new("removed its references to owners that are gone or going"));
        }
        let is_foreground = owner_states.contains(&OwnerState::Waiting)
            && self.graph.dependents(&item.uid).is_some();
        let may_be_cycle = || {
            self.graph
                .all_dependents(&item.uid)
                .any(|dependent| self.graph.waiting.contains_key(&dependent.uid))
        };
        // A custom resource takes no strategic patch. The real collector's fallback also sets
        // `blockOwnerDeletion: false` where the field is absent.
        let fills_in = resource_of(server, item)?.custom.is_some();
        let unblocks = |owner: &Value| owner["blockOwnerDeletion"].as_bool().unwrap_or(fills_in);
        if is_foreground
            && may_be_cycle()
            && object.value()["metadata"]["ownerReferences"].items().iter().any(unblocks)
        {
            edit_metadata(server, item, |metadata| {
                let owners = metadata["ownerReferences"].as_array_mut().into_iter().flatten();
                for owner in owners.filter(|owner| unblocks(owner)) {
                    owner["blockOwnerDeletion"] = false.into();
                }
            })?;
            queue.push(item, Work::Collect);
            return Ok(Outcome::new("stopped blocking its owners, to break a possible cycle"));
        }
        let policy = if is_foreground {
            Propagation::Foreground
        } else {
            Propagation::of(object).unwrap_or(Propagation::Background)
        };
        let resource = resource_of(server, item)?;
        server.delete(
            &Call::by(CONTROLLER_MANAGER, &resource, &item.key),
            &DeleteOptions::with(policy),
        )?;
        Ok(Outcome::new(format!(
            "deleted with {policy:?} propagation, since its owners are gone or going"
        )))
    }

    /// Orphans the dependents that the owner has now. One that is created later keeps its reference.
    fn begin_orphaning(&mut self, queue: &mut Queue<Work>, owner: &Item) -> Outcome {
        let count = self.graph.all_dependents(&owner.uid).count();
        if self.orphaning.contains_key(&owner.uid) {
            return Outcome::nothing_to_do();
        }
        for dependent in self.graph.all_dependents(&owner.uid) {
            queue.push(dependent, Work::Orphan(owner.uid.clone()));
        }
        if count == 0 {
            queue.push(owner, Work::EndOrphaning);
        } else {
            self.orphaning.insert(owner.uid.clone(), (owner.clone(), count));
        }
        Outcome::new(format!("found {count} dependents to orphan"))
    }

    fn orphan(
        &mut self,
        server: &mut Server,
        queue: &mut Queue<Work>,
        dependent: &Item,
        owner: &Arc<str>,
    ) -> Result<Outcome> {
        let done = match dependent.find(server).map(|_| remove_owners(server, dependent, &[owner]))
        {
            Some(Ok(())) => Ok(Outcome::new("orphaned")),
            Some(Err(error)) if error.code != 404 => return Err(error),
            _ => Ok(Outcome::nothing_to_do()),
        };
        if let Some((item, left)) = self.orphaning.get_mut(owner) {
            *left -= 1;
            if *left == 0 {
                queue.push(item, Work::EndOrphaning);
                self.orphaning.remove(owner);
            }
        }
        done
    }
}
