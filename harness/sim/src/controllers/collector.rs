//! The garbage collector's decisions.

use std::sync::Arc;

use serde_json::Value;

use super::agenda::Retries;
use super::graph::Graph;
use super::{CONTROLLER_MANAGER, Controllers, Done, Item, Task, Work, nothing_to_do};
use crate::catalog::{Resource, split_api_version};
use crate::json::Json;
use crate::registry::{Call, DeleteOptions, Propagation, Server};
use crate::status::{Failure, Result};
use crate::store::{Key, Object, Owner};
use crate::validation::metadata::{FOREGROUND, ORPHAN};

/// What an owner reference points at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Solid,
    /// An owner that is being deleted in the foreground.
    Waiting,
    Absent,
    /// A kind that is not served.
    Unresolvable,
    /// A namespaced kind, from a cluster-scoped dependent.
    OutOfScope,
}

pub fn standing(
    server: &Server,
    graph: &Graph,
    dependent: &Item,
    owner: &Owner,
) -> Result<Standing> {
    let (group, version) = split_api_version(&owner.api_version);
    // The one older version that a real server still serves. Its objects are the newer one's.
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
        return Ok(if kind_went_too { Standing::Absent } else { Standing::Unresolvable });
    };
    let namespace = if resource.namespaced { dependent.key.namespace() } else { "" };
    if resource.namespaced && namespace.is_empty() {
        return Ok(Standing::OutOfScope);
    }
    let Some(found) = server.store.get(resource.collection, &Key::new(namespace, &owner.name))
    else {
        return Ok(Standing::Absent);
    };
    // Reading the owner fails if it needs a conversion webhook.
    server.present(resource, found)?;
    Ok(match found {
        _ if found.uid != owner.uid => Standing::Absent,
        _ if found.deleting && found.has_finalizer(FOREGROUND) => Standing::Waiting,
        _ => Standing::Solid,
    })
}

fn resource_of(server: &Server, item: &Item) -> Result<Arc<Resource>> {
    server.catalog.preferred_for(item.collection).cloned().ok_or_else(Failure::no_such_path)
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

fn remove_finalizer(server: &mut Server, item: &Item, name: &str) -> Done {
    if !item.find(server).is_some_and(|object| object.has_finalizer(name)) {
        return nothing_to_do();
    }
    edit_metadata(server, item, |metadata| {
        let kept = metadata["finalizers"]
            .items()
            .iter()
            .filter(|finalizer| *finalizer != name)
            .cloned()
            .collect();
        metadata.set_list("finalizers", kept);
    })?;
    Ok(format!("removed the finalizer {name}"))
}

pub fn end_orphaning(server: &mut Server, owner: &Item) -> Done {
    remove_finalizer(server, owner, ORPHAN)
}

impl Controllers {
    /// Looks at one object: deletes it, trims its owners, or lets it go after its dependents.
    pub(super) fn collect(&mut self, server: &mut Server, item: &Item) -> Done {
        match item.find(server) {
            Some(_) if self.graph.waiting.contains_key(&item.uid) => {
                self.wait_for_dependents(server, item)
            }
            Some(object) if !object.deleting && !object.owners.is_empty() => {
                self.judge(server, item, &object)
            }
            _ => nothing_to_do(),
        }
    }

    fn wait_for_dependents(&mut self, server: &mut Server, owner: &Item) -> Done {
        let Some(dependents) =
            self.graph.dependents(&owner.uid).filter(|dependents| dependents.blockers > 0)
        else {
            return remove_finalizer(server, owner, FOREGROUND);
        };
        for dependent in &dependents.live_blockers {
            self.agenda.push(dependent, Work::Collect);
        }
        Ok(format!("waiting for {} blocking dependents", dependents.blockers))
    }

    fn judge(&mut self, server: &mut Server, item: &Item, object: &Object) -> Done {
        let standings = object
            .owners
            .iter()
            .map(|owner| standing(server, &self.graph, item, owner))
            .collect::<Result<Vec<_>>>()?;
        let is_fault = |it: &&Standing| matches!(it, Standing::Unresolvable | Standing::OutOfScope);
        if let Some(fault) = standings.iter().find(is_fault) {
            // A kind may yet be installed. The other fault is never retried, even once it is mended.
            if *fault == Standing::Unresolvable {
                self.agenda
                    .park(Task { item: item.clone(), work: Work::Collect }, Retries::AT_ONCE);
            }
            return Ok("left alone, since an owner cannot be looked up".into());
        }
        if standings.contains(&Standing::Solid) {
            let lost = object
                .owners
                .iter()
                .zip(&standings)
                .filter(|(_, standing)| **standing != Standing::Solid);
            let uids: Vec<_> = lost.map(|(owner, _)| &*owner.uid).collect();
            if uids.is_empty() {
                return nothing_to_do();
            }
            remove_owners(server, item, &uids)?;
            return Ok("removed its references to owners that are gone or going".into());
        }
        let passes_on =
            standings.contains(&Standing::Waiting) && self.graph.dependents(&item.uid).is_some();
        let may_be_cycle = || {
            self.graph
                .all_dependents(&item.uid)
                .any(|dependent| self.graph.waiting.contains_key(&dependent.uid))
        };
        // A custom resource takes no strategic patch, and the fallback also fills in an absent flag.
        let fills_in = resource_of(server, item)?.custom.is_some();
        let unblocks = |owner: &Value| owner["blockOwnerDeletion"].as_bool().unwrap_or(fills_in);
        if passes_on
            && may_be_cycle()
            && object.value()["metadata"]["ownerReferences"].items().iter().any(unblocks)
        {
            edit_metadata(server, item, |metadata| {
                let owners = metadata["ownerReferences"].as_array_mut().into_iter().flatten();
                for owner in owners.filter(|owner| unblocks(owner)) {
                    owner["blockOwnerDeletion"] = false.into();
                }
            })?;
            self.agenda.push(item, Work::Collect);
            return Ok("stopped blocking its owners, to break a possible cycle".into());
        }
        let policy = if passes_on {
            Propagation::Foreground
        } else {
            Propagation::of(object).unwrap_or(Propagation::Background)
        };
        let resource = resource_of(server, item)?;
        server.delete(
            &Call::by(CONTROLLER_MANAGER, &resource, &item.key),
            &DeleteOptions::with(policy),
        )?;
        Ok(format!("deleted with {policy:?} propagation, since its owners are gone or going"))
    }

    /// Frees the dependents that the owner has now. One that comes later is not freed.
    pub(super) fn begin_orphaning(&mut self, owner: &Item) -> Done {
        let count = self.graph.all_dependents(&owner.uid).count();
        if self.orphaning.contains_key(&owner.uid) {
            return nothing_to_do();
        }
        for dependent in self.graph.all_dependents(&owner.uid) {
            self.agenda.push(dependent, Work::Disown(owner.uid.clone()));
        }
        if count == 0 {
            self.agenda.push(owner, Work::EndOrphaning);
        } else {
            self.orphaning.insert(owner.uid.clone(), (owner.clone(), count));
        }
        Ok(format!("found {count} dependents to orphan"))
    }

    pub(super) fn disown(
        &mut self,
        server: &mut Server,
        dependent: &Item,
        owner: &Arc<str>,
    ) -> Done {
        let done = match dependent.find(server).map(|_| remove_owners(server, dependent, &[owner]))
        {
            Some(Ok(())) => Ok("orphaned".into()),
            Some(Err(failure)) if failure.code != 404 => return Err(failure),
            _ => nothing_to_do(),
        };
        if let Some((item, left)) = self.orphaning.get_mut(owner) {
            *left -= 1;
            if *left == 0 {
                self.agenda.push(item, Work::EndOrphaning);
                self.orphaning.remove(owner);
            }
        }
        done
    }
}
