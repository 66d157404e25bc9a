//! What to do about a Cluster and its Constraints.

use kube::api::DynamicObject;

use super::{CHILD_FINALIZER, PARENT_FINALIZER};
use crate::object::{Meta, Observed};

#[derive(Clone, Debug, Default)]
pub(super) struct Cluster {
    pub meta: Meta,
    pub paused: bool,
    /// Where its Constraints are, once it has a namespace.
    pub namespace: Option<String>,
}

impl Observed for Cluster {
    type Wire = DynamicObject;

    fn observe(wire: DynamicObject) -> Self {
        let namespace = wire.data["status"]["namespaceName"].as_str();
        Self {
            meta: Meta::of(&wire.metadata),
            paused: wire.data["spec"]["pause"] == true,
            namespace: namespace.filter(|name| !name.is_empty()).map(str::to_owned),
        }
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    AddFinalizer,
    CleanUp,
}

pub(super) fn step(cluster: &Cluster) -> Option<Step> {
    match (cluster.paused, cluster.meta.deleting, cluster.meta.has(PARENT_FINALIZER)) {
        (false, false, false) => Some(Step::AddFinalizer),
        (false, true, true) => Some(Step::CleanUp),
        _ => None,
    }
}

/// Whether the server's copy of a Cluster still asks for the clean-up that the cached one did.
pub(super) fn confirms(live: &Cluster, cached: &Cluster) -> bool {
    live.meta.uid == cached.meta.uid
        && live.namespace == cached.namespace
        && step(live) == Some(Step::CleanUp)
}

/// What the hardened behaviour does next, given a live list of Constraints.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Sweep<'a> {
    /// None is left, so the Cluster can go.
    Release,
    /// Those that are left are held by other finalizers.
    Wait,
    Write {
        delete: Vec<&'a Meta>,
        strip: Vec<&'a Meta>,
    },
}

pub(super) fn sweep(constraints: &[Meta]) -> Sweep<'_> {
    let (mut strip, delete): (Vec<_>, Vec<_>) = constraints.iter().partition(|c| c.deleting);
    strip.retain(|constraint| constraint.has(CHILD_FINALIZER));
    if constraints.is_empty() {
        Sweep::Release
    } else if delete.is_empty() && strip.is_empty() {
        Sweep::Wait
    } else {
        Sweep::Write { delete, strip }
    }
}
