//! Infers from the objects what a real control plane still has to do.
//!
//! Its controllers act on timers of up to a minute, so silence proves nothing. A run waits only
//! while there is such work, and only for as long as that work can take: some of it never gets done.

use std::{sync::Arc, time::Duration};

use crate::{
    api::{
        blockers::{Blockers, Wait},
        catalog::Catalog,
        object::{Condition, Key, Object, Owner, split_api_version},
    },
    history::{History, Presence},
};

/// The collector, and the controllers that set a CRD's or an APIService's conditions, act at once.
const PROMPT: Duration = Duration::from_secs(10);
/// The namespace controller starts after 5 s and retries every 8 s. The CRD finalizer polls every 5 s.
const PERIODIC: Duration = Duration::from_secs(30);
/// The namespace controller's longest backoff after an error.
const MAX_BACKOFF: Duration = Duration::from_secs(60);

/// The time until which the control plane may still act, given the time of the last change.
pub(super) fn busy_until(history: &History, catalog: &Catalog, last_change: Duration) -> Duration {
    let blockers = Blockers::new(history.existing().map(Arc::as_ref));
    let until = |object: &Arc<Object>| {
        let content =
            [Wait::Content, Wait::Instances].map(|wait| blockers.pending(object, wait)).concat();
        let has_content_to_delete =
            content.is_empty() || content.iter().any(|each| !each.meta.deleting());
        if Wait::Content.blocks(object) {
            let conditions = object.conditions();
            if conditions.iter().any(Condition::is_namespace_failure) {
                return next_retry(history, object);
            }
            // The namespace controller deletes Pods first, and does nothing else until they go.
            if !conditions.is_empty() && waits_for_pods(&content) {
                return Duration::ZERO;
            }
            if has_content_to_delete || !is_reported(&conditions, &content) {
                return last_change + PERIODIC;
            }
        }
        if Wait::Instances.blocks(object) && has_content_to_delete {
            return last_change + PERIODIC;
        }
        let is_collectable = !object.meta.deleting()
            && object.meta.owner_references.iter().any(|it| is_gone(history, catalog, object, it));
        let is_releasable = Wait::Orphaning.blocks(object)
            || (Wait::Dependents.blocks(object)
                && blockers.awaited(object, Wait::Dependents).is_empty());
        if awaits_conditions(object) || is_collectable || is_releasable {
            last_change + PROMPT
        } else {
            Duration::ZERO
        }
    };
    let touched = history.existing().filter(|object| history.touched().contains(&object.key));
    touched.map(until).max().unwrap_or_default()
}

fn waits_for_pods(content: &[&Object]) -> bool {
    let mut pods = content.iter().filter(|each| each.key.resource.is("", "pods")).peekable();
    pods.peek().is_some() && pods.all(|pod| pod.meta.deleting())
}

/// Whether a namespace's conditions already count the objects and finalizers that it has left.
fn is_reported(conditions: &[Condition], content: &[&Object]) -> bool {
    let finalizers: usize = content.iter().map(|each| each.meta.finalizers.len()).sum();
    reported(conditions, "NamespaceContentRemaining") == content.len()
        && reported(conditions, "NamespaceFinalizersRemaining") == finalizers
}

fn awaits_conditions(object: &Object) -> bool {
    let resource = &object.key.resource;
    (resource.is_crds() || resource.is("apiregistration.k8s.io", "apiservices"))
        && object.conditions().is_empty()
}

/// The sum of the counts in a message such as `a has 2 resource instances, b has 1 resource instances`.
fn reported(conditions: &[Condition], name: &str) -> usize {
    let messages = conditions.iter().filter(|condition| condition.is_true(name));
    messages
        .flat_map(|condition| condition.message.split(' '))
        .filter_map(|word| word.parse::<usize>().ok())
        .sum()
}

/// By when a failing namespace controller has tried again since the last change that could help.
///
/// Its backoff doubles, so if it has been failing for 10 s, it tries again within 10 s.
fn next_retry(history: &History, namespace: &Object) -> Duration {
    let could_help = |key: &Key| {
        key.namespace.as_ref() == Some(&namespace.key.name)
            || key.resource.is_crds()
            || matches!(
                &*key.resource.group,
                "apiregistration.k8s.io" | "admissionregistration.k8s.io"
            )
    };
    let mut changes = history.changes().iter();
    let marked = changes.find(|change| {
        change.object.meta.uid == namespace.meta.uid && change.object.meta.deleting()
    });
    let helped = changes.rfind(|change| could_help(&change.object.key));
    marked.zip(helped).map_or(Duration::ZERO, |(marked, helped)| {
        helped.at + (helped.at - marked.at).min(MAX_BACKOFF) + Duration::from_secs(3)
    })
}

/// Whether the collector would find this owner gone, or waiting for its dependents.
fn is_gone(history: &History, catalog: &Catalog, dependent: &Object, owner: &Owner) -> bool {
    let Ok(kind) = catalog.exact(split_api_version(&owner.api_version).0, &owner.kind) else {
        return false;
    };
    let crd = history.record(&Key::crd_of(&kind.resource));
    let is_unserved = crd.is_some_and(|crd| crd.presence != Presence::Exists);
    if is_unserved || (kind.namespaced && dependent.key.namespace.is_none()) {
        return false;
    }
    let found = history.current(&kind.key(dependent.key.namespace.as_deref(), &owner.name));
    found.is_none_or(|found| found.meta.uid != owner.uid || Wait::Dependents.blocks(found))
}
