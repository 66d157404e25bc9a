//! The namespace controller.
//!
//! A pass deletes the pods, and once none remain the other kinds, one whole kind at a time and in any
//! order. It then writes the conditions, and removes its finalizer if nothing is left.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use finale_api::json::Json;
use finale_api::route::Verb;

use super::namespace_status::Findings;
use super::{
    CONTROLLER_MANAGER, Controller, Intent, Item, Outcome, Queue, Retries, remove_finalizer,
};
use crate::catalog::{self, NAMESPACES, PODS, Resource, api_version};
use crate::kinds::pod;
use crate::registry::{Call, DeleteOptions, Propagation, Server};
use crate::status::Result;
use crate::store::{Change, CollectionId, Key, Object, Span};
use crate::time;
use crate::validation::metadata::KUBERNETES;

/// How long after any change to a terminating namespace the controller looks at it.
const START_DELAY: Duration = Duration::from_secs(5);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// How long the controller expects finalizers to take.
const FINALIZER_ESTIMATE_SECONDS: u64 = 15;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    BeginPass,
    /// Deletes the next object of this kind, unless another kind is being deleted.
    Sweep(CollectionId),
    ReportPass,
    Finalize,
}

#[derive(Clone, Default)]
pub struct NamespaceController {
    /// The terminating namespaces, by name.
    namespaces: BTreeMap<String, Teardown>,
}

#[derive(Clone)]
struct Teardown {
    item: Item,
    pass: Option<Pass>,
    failing_since: Option<Duration>,
}

#[derive(Clone, Default)]
struct Pass {
    /// The kinds still to be swept. While none is being swept, each has a `Sweep` task ready.
    kinds: Vec<Arc<Resource>>,
    /// The kinds that wait until the pods have gone.
    after_pods: Vec<Arc<Resource>>,
    /// The kind that is being swept, and the last object of it that was deleted.
    sweeping: Option<(Arc<Resource>, Key)>,
    findings: Findings,
    /// The next pass may find something different: the content has changed, or a grace period is running.
    unstable: bool,
    reconfigurations: u64,
    /// When someone else first changed the namespace during this pass.
    touched: Option<Duration>,
    wrote_status: bool,
}

/// Whether a change to an object in a terminating namespace can alter what a pass finds.
fn matters(change: &Change) -> bool {
    match (&change.old, &change.new) {
        (Some(old), Some(new)) => {
            change.collection == PODS
                || old.finalizers != new.finalizers
                || old.labels != new.labels
        }
        _ => true,
    }
}

fn has_spec_finalizers(namespace: &Object) -> bool {
    !namespace.value()["spec"]["finalizers"].items().is_empty()
}

impl Controller for NamespaceController {
    type Work = Work;

    fn intent(namespace: &Item, work: &Work) -> Intent {
        let intent = Intent::new("namespace-controller", Verb::Delete, namespace);
        match *work {
            Work::Sweep(collection) => {
                Intent { collection, key: Key::new(namespace.key.name(), ""), ..intent }
            }
            _ => intent,
        }
    }

    fn observe(&mut self, server: &Server, queue: &mut Queue<Work>, item: &Item, change: &Change) {
        let own = |name: &str| queue.ignoring().is_some_and(|key| key.name() == name);
        if change.collection != NAMESPACES {
            let name = item.key.namespace();
            if let Some(teardown) =
                self.namespaces.get_mut(name).filter(|_| !own(name) && matters(change))
            {
                match &mut teardown.pass {
                    Some(pass) => pass.unstable = true,
                    None => queue.wake(&teardown.item, server.now),
                }
            }
            return;
        }
        let name = item.key.name();
        match &change.new {
            None => drop(self.namespaces.remove(name)),
            Some(namespace)
                if namespace.deleting && !own(name) && has_spec_finalizers(namespace) =>
            {
                let fresh = || Teardown { item: item.clone(), pass: None, failing_since: None };
                match &mut self.namespaces.entry(name.into()).or_insert_with(fresh).pass {
                    Some(pass) => pass.touched = pass.touched.or(Some(server.now)),
                    None => queue.schedule(item, Work::BeginPass, server.now + START_DELAY),
                }
            }
            Some(_) => {}
        }
    }

    /// Never fails: after an error the whole pass is retried, not the one step.
    fn run(
        &mut self,
        server: &mut Server,
        queue: &mut Queue<Work>,
        item: &Item,
        work: &Work,
    ) -> Result<Outcome> {
        queue.ignore_own_changes(item);
        let teardown =
            self.namespaces.get_mut(item.key.name()).filter(|teardown| teardown.item == *item);
        let (Some(teardown), Some(namespace)) = (teardown, item.find(server)) else {
            return Ok(Outcome::nothing_to_do());
        };
        let Some(pass) = &mut teardown.pass else {
            if !has_spec_finalizers(&namespace) {
                return Ok(Outcome::nothing_to_do());
            }
            teardown.pass = Some(Pass::begin(server, item, queue));
            return Ok(Outcome::new("started a pass over its content"));
        };
        let (description, result) = match *work {
            Work::Sweep(kind) => return Ok(pass.sweep(server, item, kind, queue)),
            Work::ReportPass => {
                let result = pass.report(server, &namespace);
                if result.is_ok() && !pass.findings.failed() && pass.findings.estimate_seconds == 0
                {
                    queue.push(item, Work::Finalize);
                    return Ok(Outcome::new("reported that no content remains"));
                }
                ("reported what remains", result)
            }
            Work::Finalize => ("removed the finalizer kubernetes", finalize(server, item)),
            Work::BeginPass => {
                pass.unstable = true;
                return Ok(Outcome::nothing_to_do());
            }
        };
        pass.unstable |= pass.reconfigurations != queue.reconfigurations();
        teardown.end_pass(server.now, result.is_err(), queue);
        Ok(result.map_or_else(|error| Outcome::will_retry(&error), |()| Outcome::new(description)))
    }
}

impl Teardown {
    fn end_pass(&mut self, now: Duration, write_failed: bool, queue: &mut Queue<Work>) {
        let Some(pass) = self.pass.take() else { return };
        if let Some(touched) = pass.touched {
            queue.schedule(&self.item, Work::BeginPass, touched + START_DELAY);
        }
        let retries = if write_failed || pass.findings.failed() {
            Retries::backoff(*self.failing_since.get_or_insert(now), LONGEST_BACKOFF)
        } else if pass.findings.estimate_seconds > 0 {
            let gap = Duration::from_secs(pass.findings.estimate_seconds / 2 + 1);
            // Writing the conditions is a change to the namespace like any other.
            Retries {
                since: now,
                first_gap: if pass.wrote_status { gap.min(START_DELAY) } else { gap },
                longest_gap: gap,
            }
        } else {
            return;
        };
        queue.park(&self.item, Work::BeginPass, retries);
        if pass.unstable {
            queue.wake(&self.item, now);
        }
    }
}

impl Pass {
    fn begin(server: &Server, item: &Item, queue: &mut Queue<Work>) -> Self {
        // Nothing can be created in a terminating namespace, so an empty kind stays empty.
        let has_content = |resource: &&Arc<Resource>| {
            resource.namespaced
                && server
                    .store
                    .scan(resource.collection, Span::namespace(item.key.name()))
                    .next()
                    .is_some()
        };
        let (kinds, after_pods) = server
            .catalog
            .preferred()
            .filter(has_content)
            .cloned()
            .partition(|resource| resource.collection == PODS);
        let mut pass = Self {
            kinds,
            after_pods,
            reconfigurations: queue.reconfigurations(),
            ..Self::default()
        };
        pass.findings.unreachable = server
            .catalog
            .aggregated()
            .map(|(_, group, version)| api_version(group, version))
            .collect();
        pass.queue_kinds(item, queue);
        pass
    }

    fn queue_kinds(&mut self, item: &Item, queue: &mut Queue<Work>) {
        if self.kinds.is_empty() {
            self.kinds = std::mem::take(&mut self.after_pods);
        }
        self.kinds.iter().for_each(|kind| queue.push(item, Work::Sweep(kind.collection)));
        if self.kinds.is_empty() {
            queue.push(item, Work::ReportPass);
        }
    }

    fn sweep(
        &mut self,
        server: &mut Server,
        item: &Item,
        kind: CollectionId,
        queue: &mut Queue<Work>,
    ) -> Outcome {
        let namespace = item.key.name();
        let position = self.kinds.iter().position(|waiting| waiting.collection == kind);
        let next = match self.sweeping {
            Some(_) => self.sweeping.take_if(|(resource, _)| resource.collection == kind),
            None => position.map(|position| (self.kinds.remove(position), Key::default())),
        };
        let Some((resource, last)) = next else { return Outcome::nothing_to_do() };
        let outcome = match delete_next(server, &resource, namespace, &last) {
            Ok(Some(key)) => {
                let description = format!("deleted {}/{key}", resource.kind);
                self.sweeping = Some((resource, key));
                queue.push(item, Work::Sweep(kind));
                return Outcome::new(description);
            }
            Ok(None) => {
                let count = self.count_remaining(server, &resource, item);
                Outcome::new(format!("found {count} {resource} remaining"))
            }
            Err(error) => {
                self.findings.errors.push(error.to_string());
                Outcome::failed(&format!("could not delete {resource}"), &error)
            }
        };
        self.queue_kinds(item, queue);
        outcome
    }

    fn count_remaining(&mut self, server: &Server, resource: &Resource, item: &Item) -> usize {
        let namespace = item.key.name();
        let (mut count, mut finalizers) = (0, BTreeMap::new());
        for object in server.store.scan(resource.collection, Span::namespace(namespace)) {
            count += 1;
            for finalizer in &object.finalizers {
                *finalizers.entry(&**finalizer).or_insert(0) += 1;
            }
        }
        if count == 0 || server.catalog.preferred_for(resource.collection).is_none() {
            return 0;
        }
        let grace =
            if resource.collection == PODS { longest_running_grace(server, item) } else { 0 };
        self.unstable |= grace > 0;
        let estimate =
            if grace == 0 && !finalizers.is_empty() { FINALIZER_ESTIMATE_SECONDS } else { grace };
        let findings = &mut self.findings;
        findings.estimate_seconds = findings.estimate_seconds.max(estimate);
        if estimate == 0 {
            let Resource { group, version, plural, .. } = resource;
            findings.errors.push(format!("unexpected items still remain in namespace: {namespace} for gvr: {group}/{version}, Resource={plural}"));
        }
        if resource.collection == PODS {
            // The real controller stops here too, before it has added up what remains.
            self.after_pods.clear();
            return count;
        }
        findings.remaining.insert(format!("{}.{}", resource.plural, resource.group), count);
        for (finalizer, held) in finalizers {
            *findings.finalizers.entry(finalizer.to_owned()).or_insert(0) += held;
        }
        count
    }

    fn report(&mut self, server: &mut Server, namespace: &Object) -> Result<()> {
        let (mut value, now) = (namespace.value(), server.timestamp());
        let before = value["status"].clone();
        value["status"]["phase"] = "Terminating".into();
        for condition in self.findings.conditions() {
            condition.set_on(&mut value, &now);
        }
        if value["status"] != before {
            let call = Call::by(CONTROLLER_MANAGER, catalog::builtin(NAMESPACES), &namespace.key)
                .through("status");
            server.edit(&call, |namespace| *namespace = value)?;
            self.wrote_status = true;
        }
        Ok(())
    }
}

/// Deletes the first object after `last` on which a delete could have an effect.
fn delete_next(
    server: &mut Server,
    resource: &Arc<Resource>,
    namespace: &str,
    last: &Key,
) -> Result<Option<Key>> {
    // The definition may have changed or gone since the pass began.
    let Some(current) = server.catalog.preferred_for(resource.collection).cloned() else {
        return Ok(None);
    };
    let can_fail = server.calls_services();
    let span = Span { namespace, after: Some(last.as_str()) };
    let mut objects = server.store.scan(current.collection, span);
    let next =
        objects.find(|object| can_fail || !object.is_held() || Propagation::of(object).is_some());
    let Some(key) = next.map(|object| object.key.clone()) else { return Ok(None) };
    drop(objects);
    server.delete(
        &Call::by(CONTROLLER_MANAGER, &current, &key),
        &DeleteOptions::with(Propagation::Background),
    )?;
    Ok(Some(key))
}

/// The longest grace period among unfinished pods, or zero once the namespace has waited that long.
fn longest_running_grace(server: &Server, namespace: &Item) -> u64 {
    let pods =
        server.store.scan(PODS, Span::namespace(namespace.key.name())).map(|pod| pod.value());
    let periods = pods
        .filter(|pod| !pod::has_finished(pod))
        .map(|pod| pod["spec"]["terminationGracePeriodSeconds"].integer());
    let longest = periods.max().unwrap_or(0);
    let deleted_at = namespace.find(server).and_then(|namespace| {
        time::parse(namespace.value()["metadata"]["deletionTimestamp"].text())
    });
    let waited = deleted_at.map_or(0, |deleted_at| time::unix_seconds(server.now) - deleted_at);
    if waited >= longest { 0 } else { longest.unsigned_abs() }
}

fn finalize(server: &mut Server, item: &Item) -> Result<()> {
    let call =
        Call::by(CONTROLLER_MANAGER, catalog::builtin(NAMESPACES), &item.key).through("finalize");
    let edited = server.edit(&call, |namespace| {
        let spec = &mut namespace["spec"];
        remove_finalizer(spec, KUBERNETES);
        // The real controller writes the others back as a sorted set.
        let others = BTreeSet::from_iter(spec["finalizers"].texts().map(String::from));
        spec.set_list("finalizers", Vec::from_iter(others));
    });
    edited.map(drop)
}
