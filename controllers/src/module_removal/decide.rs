//! What to do about a Keda, and which objects to delete in which order.

use super::keda::{Keda, Outcome};
use super::manifest::ModuleObject;
use super::{FINALIZER, KEDA, Manifest, Strategy};
use crate::Behavior;
use crate::error::Error;
use crate::object::Key;

/// The manager's own leader lock.
const MANAGER_LEASE: &str = "4123c01c.operator.kyma-project.io";
const OPERATOR_LEASE: &str = "operator.keda.sh";

/// Whether a change to a Keda triggers the original behaviour.
pub(super) fn triggers_original(old: Option<&Keda>, new: Option<&Keda>) -> bool {
    let (Some(old), Some(new)) = (old, new) else { return true };
    let (old, new) = (&old.object.metadata, &new.object.metadata);
    old.generation != new.generation
        || old.labels != new.labels
        || old.annotations != new.annotations
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// Find out whether another Keda serves the module.
    Elect,
    /// Add the finalizer, and record that.
    Initialise,
    Record(Outcome),
    Remove,
}

pub(super) fn step(keda: &Keda, behavior: Behavior) -> Option<Step> {
    match (keda.status("served"), keda.meta.deleting, keda.meta.has(FINALIZER)) {
        ("", ..) => Some(Step::Elect),
        ("False", ..) | (_, true, false) => None,
        (_, false, false) => Some(Step::Initialise),
        (_, false, true) => {
            let interrupted = behavior == Behavior::Hardened && keda.status("state").is_empty();
            interrupted.then_some(Step::Record(Outcome::Initialised))
        }
        (_, true, true) if keda.deleted().is_none() => Some(Step::Record(Outcome::Started)),
        (_, true, true) => Some(Step::Remove),
    }
}

/// The Keda that serves the module or, if none does, the first whose `status.served` is unset.
pub(super) fn elected(kedas: &[Keda]) -> Option<&Keda> {
    let undecided = || kedas.iter().find(|keda| keda.status("served").is_empty());
    kedas.iter().find(|keda| keda.is_served()).or_else(undecided)
}

/// Why the safe strategy cannot go on, given the count of one CRD's instances.
pub(super) fn blocker(crd: &ModuleObject, count: Result<usize, Error>) -> Option<Outcome> {
    match count {
        Ok(0) => None,
        Ok(count) => Some(Outcome::InstancesRemain { count, crd: crd.key.name.clone() }),
        Err(error) if error.code() == Some(404) => None,
        Err(error) => Some(Outcome::CheckFailed { error: error.to_string() }),
    }
}

/// What the original behaviour deletes, in order.
pub(super) fn deletions(manifest: &Manifest, strategy: Strategy) -> Vec<ModuleObject> {
    to_delete(manifest, strategy).chain([MANAGER_LEASE, OPERATOR_LEASE].map(lease)).collect()
}

/// What the hardened behaviour deletes, in stages. Each starts once the previous one's objects have gone.
///
/// The CRDs come first, because the operator must still run to finalize their instances. Its Lease
/// comes last, because the operator renews it for as long as it runs.
pub(super) fn stages(manifest: &Manifest, strategy: Strategy) -> [Vec<ModuleObject>; 3] {
    let (crds, mut rest): (Vec<_>, Vec<_>) =
        to_delete(manifest, strategy).partition(|object| object.defines.is_some());
    let leases = [MANAGER_LEASE, OPERATOR_LEASE].map(lease);
    rest.retain(|object| !leases.contains(object));
    [crds, rest, vec![lease(OPERATOR_LEASE)]]
}

/// Whether the object cannot go before this Keda does, so that waiting for it would never end.
pub(super) fn outlives(object: &ModuleObject, keda: &Key) -> bool {
    match (object.api_version.as_str(), object.kind.as_str(), &object.defines) {
        (_, _, Some(defined)) => defined.group == KEDA.group && defined.kind == KEDA.kind,
        ("v1", "Namespace", _) => object.key.name == keda.namespace,
        (_, kind, _) => kind == KEDA.kind && object.key == *keda,
    }
}

fn to_delete(manifest: &Manifest, strategy: Strategy) -> impl Iterator<Item = ModuleObject> {
    let spares_crds = strategy == Strategy::Upstream;
    manifest.objects.iter().filter(move |object| !spares_crds || object.defines.is_none()).cloned()
}

fn lease(name: &str) -> ModuleObject {
    ModuleObject {
        api_version: "coordination.k8s.io/v1".to_owned(),
        kind: "Lease".to_owned(),
        key: Key::new("kyma-system", name),
        defines: None,
    }
}
