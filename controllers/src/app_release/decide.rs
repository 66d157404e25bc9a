//! What to do about a Cluster and its Apps.

use kube::ResourceExt;

use super::{CHILD_FINALIZER, PARENT_FINALIZER};
use crate::Behavior;
use crate::object::{Meta, MetadataOnly, Observed};

pub(super) const ID_LABEL: &str = "giantswarm.io/cluster";
const PAUSE_ANNOTATIONS: [&str; 2] =
    ["cluster.x-k8s.io/paused", "operatorkit.giantswarm.io/paused"];

#[derive(Clone, Debug, Default)]
pub(super) struct Cluster {
    pub meta: Meta,
    pub paused: bool,
    /// The name of its Apps' namespace. Empty if the label is missing.
    pub id: String,
}

impl Observed for Cluster {
    type Wire = MetadataOnly;

    fn observe(wire: MetadataOnly) -> Self {
        let is_set = |name: &&str| wire.annotations().get(*name).is_some_and(|v| v == "true");
        Self {
            meta: Meta::of(&wire.metadata),
            paused: PAUSE_ANNOTATIONS.iter().any(is_set),
            id: wire.labels().get(ID_LABEL).cloned().unwrap_or_default(),
        }
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    AddFinalizer,
    ReleaseApps,
}

pub(super) fn step(cluster: &Cluster) -> Option<Step> {
    match (cluster.paused, cluster.meta.deleting, cluster.meta.has(PARENT_FINALIZER)) {
        (false, false, false) => Some(Step::AddFinalizer),
        (false, true, true) => Some(Step::ReleaseApps),
        _ => None,
    }
}

/// Whether the server's copy of a Cluster still asks for the release that the cached one did.
pub(super) fn confirms(live: &Cluster, cached: &Cluster) -> bool {
    live.meta.uid == cached.meta.uid
        && live.id == cached.id
        && step(live) == Some(Step::ReleaseApps)
}

/// Excludes app-operator's own App. The hardened behaviour also excludes the Apps of version 0.0.0,
/// whose app-operator outlives the Cluster.
pub(super) fn selector(behavior: Behavior) -> &'static str {
    match behavior {
        Behavior::Hardened => {
            "app.kubernetes.io/name!=app-operator,app-operator.giantswarm.io/version!=0.0.0"
        }
        Behavior::Original => "app.kubernetes.io/name!=app-operator",
    }
}

/// The Apps to strip, deleting or not, each with the first position of the finalizer.
pub(super) fn with_finalizer(apps: &[Meta]) -> Vec<(&Meta, usize)> {
    let position = |app: &Meta| app.finalizers.iter().position(|name| name == CHILD_FINALIZER);
    apps.iter().filter_map(|app| Some((app, position(app)?))).collect()
}
