//! What blocks an object's deletion, and what a deletion cascades to. Nothing here does I/O.
//!
//! These are Kubernetes' rules of containment and ownership, over any source of objects: a run's
//! history, the listings of `explain`, or the cluster guard's survey.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    ops::Deref,
};

use super::{
    object::{Meta, Object},
    route::Resource,
};

/// An object, as far as these rules need to know it.
pub(crate) trait Metadata {
    fn resource(&self) -> &Resource;
    fn meta(&self) -> &Meta;
}

impl Metadata for Object {
    fn resource(&self) -> &Resource {
        &self.key.resource
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }
}

/// What one of the control plane's own finalizers waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    /// A namespace waits for the objects in it to go.
    Content,
    /// A CRD waits for the objects of its kind to go.
    Instances,
    /// A foreground deletion waits for the dependents with `blockOwnerDeletion` to go.
    Dependents,
    /// An orphaning deletion waits for every dependent to lose its owner reference.
    Orphaning,
}

impl Wait {
    /// The finalizer's name. `Content`'s is in `spec.finalizers`, and the others are in the metadata.
    pub const fn finalizer(self) -> &'static str {
        match self {
            Self::Content => "kubernetes",
            Self::Instances => "customresourcecleanup.apiextensions.k8s.io",
            Self::Dependents => "foregroundDeletion",
            Self::Orphaning => "orphan",
        }
    }

    /// Whether `object` is being deleted and still has this finalizer.
    pub fn blocks(self, object: &Object) -> bool {
        object.meta.deleting()
            && Blocker::all(object, &object.spec_finalizers()).contains(&Blocker::Wait(self))
    }
}

/// One thing that has to end before a deleted object goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blocker<'a> {
    Wait(Wait),
    /// A finalizer that some controller has to remove.
    Finalizer(&'a str),
    /// The same, in a namespace's `spec.finalizers`.
    SpecFinalizer(&'a str),
    /// In seconds.
    GracePeriod(i64),
}

impl<'a> Blocker<'a> {
    /// An object's blockers: its `spec_finalizers`, then its finalizers, then its grace period.
    pub fn all(object: &'a impl Metadata, spec_finalizers: &'a [String]) -> Vec<Self> {
        let in_spec = spec_finalizers.iter().map(|name| match name {
            _ if name == Wait::Content.finalizer() => Self::Wait(Wait::Content),
            _ => Self::SpecFinalizer(name),
        });
        let instances = object.resource().is_crds().then_some(Wait::Instances);
        let in_metadata = object.meta().finalizers.iter().map(|name| {
            let mut waits = [Wait::Dependents, Wait::Orphaning].into_iter().chain(instances);
            waits.find(|wait| wait.finalizer() == name).map_or(Self::Finalizer(name), Self::Wait)
        });
        let grace = object.meta().deletion_grace_period_seconds.filter(|seconds| *seconds > 0);
        in_spec.chain(in_metadata).chain(grace.map(Self::GracePeriod)).collect()
    }
}

/// Objects, indexed by what contains or owns them. `P` points to one, as `&Object` does.
pub(crate) struct Blockers<P> {
    by_namespace: BTreeMap<String, Vec<P>>,
    by_resource: BTreeMap<Resource, Vec<P>>,
    by_owner: BTreeMap<String, Vec<P>>,
}

impl<P: Clone + Deref<Target: Metadata + Sized>> Blockers<P> {
    pub fn new(objects: impl IntoIterator<Item = P>) -> Self {
        let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
        let mut by_resource = BTreeMap::<_, Vec<_>>::new();
        let mut by_owner = BTreeMap::<_, Vec<_>>::new();
        for object in objects {
            let meta = object.meta();
            if let Some(namespace) = &meta.namespace {
                by_namespace.entry(namespace.clone()).or_default().push(object.clone());
            }
            for uid in BTreeSet::from_iter(meta.owner_references.iter().map(|owner| &owner.uid)) {
                by_owner.entry(uid.clone()).or_default().push(object.clone());
            }
            by_resource.entry(object.resource().clone()).or_default().push(object);
        }
        Self { by_namespace, by_resource, by_owner }
    }

    /// The objects that `object` waits for under one of its finalizers. Events never block.
    pub fn awaited(&self, object: &P::Target, wait: Wait) -> Vec<P> {
        let meta = object.meta();
        let candidates = match wait {
            _ if !meta.deleting() => &[],
            Wait::Content | Wait::Instances => self.contained(object),
            Wait::Dependents | Wait::Orphaning => self.dependents(object),
        };
        let blocks = |candidate: &&P| {
            let mut owners = candidate.meta().owner_references.iter();
            !candidate.resource().is_events()
                && (wait != Wait::Dependents
                    || owners.any(|owner| owner.uid == meta.uid && owner.block_owner_deletion))
        };
        candidates.iter().filter(blocks).cloned().collect()
    }

    /// Every object that deleting `root` would delete or change, nearest first.
    ///
    /// The propagation policy makes no difference: orphaning a dependent rewrites it too.
    pub fn cascade<'a>(&'a self, root: &P::Target) -> impl Iterator<Item = P> + use<'a, P> {
        let next =
            |object: &P::Target| self.contained(object).iter().chain(self.dependents(object));
        let (mut queue, mut seen) = (VecDeque::from_iter(next(root)), BTreeSet::new());
        std::iter::from_fn(move || {
            loop {
                let object = queue.pop_front()?;
                if seen.insert(&object.meta().uid) {
                    queue.extend(next(object));
                    return Some(object.clone());
                }
            }
        })
    }

    /// The content of a namespace, or the instances of a CRD.
    fn contained(&self, object: &P::Target) -> &[P] {
        let (resource, name) = (object.resource(), &object.meta().name);
        let found = match name.split_once('.') {
            _ if resource.is_namespaces() => self.by_namespace.get(name),
            Some((plural, group)) if resource.is_crds() => {
                self.by_resource.get(&Resource::new(group, plural))
            }
            _ => None,
        };
        found.map_or(&[], Vec::as_slice)
    }

    fn dependents(&self, owner: &P::Target) -> &[P] {
        self.by_owner.get(&owner.meta().uid).map_or(&[], Vec::as_slice)
    }
}

impl<'a> Blockers<&'a Object> {
    /// The objects that `object` is waiting for now: none, unless `wait` blocks it.
    pub fn pending(&self, object: &Object, wait: Wait) -> Vec<&'a Object> {
        if wait.blocks(object) { self.awaited(object, wait) } else { Vec::new() }
    }
}

/// Keeps a depth-first walk over blockers from visiting an object twice.
#[derive(Default)]
pub(crate) struct Walk {
    /// The uids from the root down to the current object.
    path: Vec<String>,
    seen: BTreeSet<String>,
}

/// Where a walk has met an object before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Revisit {
    /// Higher up in the same branch, so the objects wait for each other.
    Cycle,
    /// In an earlier branch.
    Repeat,
}

impl Walk {
    /// Descends into an object that is new to the walk. [`Self::leave`] returns from it.
    pub fn enter(&mut self, object: &impl Metadata) -> Result<(), Revisit> {
        let uid = &object.meta().uid;
        if !self.seen.insert(uid.clone()) {
            return Err(if self.path.contains(uid) { Revisit::Cycle } else { Revisit::Repeat });
        }
        self.path.push(uid.clone());
        Ok(())
    }

    pub fn leave(&mut self) {
        self.path.pop();
    }

    /// How many objects are above the current one.
    pub fn depth(&self) -> usize {
        self.path.len().saturating_sub(1)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// A deleting object, whose uid is its name.
    fn object(resource: &Resource, name: &str, mut metadata: Value) -> Object {
        let common = json!({"name": name, "uid": name, "deletionTimestamp": "now"});
        json_patch::merge(&mut metadata, &common);
        let json = json!({"metadata": metadata, "spec": {"finalizers": ["kubernetes", "own"]}});
        Object::parse(resource, "", json.to_string().into()).unwrap()
    }

    fn names<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Vec<&'a str> {
        objects.into_iter().map(|object| &*object.meta.name).collect()
    }

    #[test]
    fn a_finalizer_is_the_control_planes_only_where_it_acts_on_it() {
        let cleanup = Wait::Instances.finalizer();
        let metadata = json!({"finalizers": ["kubernetes", "orphan", cleanup]});
        let namespace = object(&Resource::namespaces(), "a", metadata.clone());
        assert_eq!(
            Blocker::all(&namespace, &namespace.spec_finalizers()),
            [
                Blocker::Wait(Wait::Content),
                Blocker::SpecFinalizer("own"),
                Blocker::Finalizer("kubernetes"),
                Blocker::Wait(Wait::Orphaning),
                Blocker::Finalizer(cleanup),
            ]
        );
        let crd = object(&Resource::crds(), "a.b", metadata);
        assert!(Wait::Instances.blocks(&crd) && !Wait::Content.blocks(&crd));
    }

    #[test]
    fn a_cascade_reaches_more_than_a_deletion_waits_for() {
        let pods = Resource::new("", "pods");
        let owned =
            |blocks| json!({"ownerReferences": [{"uid": "a", "blockOwnerDeletion": blocks}]});
        let namespace = object(&Resource::namespaces(), "a", json!({}));
        let objects = [
            object(&Resource::events(), "event", json!({"namespace": "a"})),
            object(&pods, "inside", json!({"namespace": "a"})),
            object(&pods, "blocking", owned(true)),
            object(&pods, "loose", owned(false)),
        ];
        let blockers = Blockers::new(&objects);
        let awaited = |wait| names(blockers.awaited(&namespace, wait));
        assert_eq!(awaited(Wait::Content), ["inside"]);
        assert_eq!(awaited(Wait::Dependents), ["blocking"]);
        assert_eq!(awaited(Wait::Orphaning), ["blocking", "loose"]);
        assert!(blockers.pending(&namespace, Wait::Dependents).is_empty());
        assert_eq!(names(blockers.cascade(&namespace)), ["event", "inside", "blocking", "loose"]);
    }
}
