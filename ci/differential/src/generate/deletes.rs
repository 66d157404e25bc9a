//! Deletes of objects, collections, namespaces and CRDs.

use std::collections::BTreeSet;

use http::Method;
use serde_json::{Value, json};

use super::metadata::HOLDS;
use super::writes::{edited, identity};
use super::{Generator, Target};
use crate::call::{Call, JSON, MERGE};
use crate::kind::NAMESPACE;

const POLICIES: [&str; 4] = ["Background", "Foreground", "Foreground", "Orphan"];

impl Generator {
    fn delete_options(&mut self, mut call: Call, target: Option<&Target>) -> Call {
        if self.chance(15) {
            call = call.query(&format!("propagationPolicy={}", self.pick(&POLICIES)));
            if self.chance(80) {
                return call;
            }
        }
        let mut options = json!({});
        match self.roll() {
            0..15 => return call,
            15..80 => options["propagationPolicy"] = self.pick(&POLICIES).into(),
            80..88 => options["orphanDependents"] = self.chance(50).into(),
            88..90 => options = json!({"orphanDependents": true, "propagationPolicy": "Orphan"}),
            _ => {}
        }
        if self.chance(20) {
            options["gracePeriodSeconds"] = self.pick(&[0, 0, 3600, 9000]).into();
        }
        if self.chance(8) {
            options["dryRun"] = json!(["All"]);
        }
        if let Some(target) = target {
            self.guard(target, &mut options["preconditions"]);
        }
        call.with(JSON, options)
    }

    pub(super) fn delete(&mut self) -> Call {
        let live = self.live();
        let target = self.target_where(|target| {
            let mut references = live.iter().flat_map(|other| other.list("ownerReferences"));
            !target.is_deleting() && references.any(|owner| owner["uid"] == target.metadata["uid"])
        });
        self.delete_options(Call::on(Method::DELETE, target.kind, &target.name), Some(&target))
    }

    pub(super) fn delete_collection(&mut self) -> Call {
        // A real deletecollection takes its objects one by one, while the collector acts on the first.
        let call = self.selection(Method::DELETE);
        let list = self.model.clone().play(&Call { method: Method::GET, ..call.clone() }, 0).reply;
        let items = list["body"]["items"].as_array().into_iter().flatten();
        let mut families = BTreeSet::new();
        if items
            .map(|item| self.family(&item["metadata"]["uid"]))
            .all(|family| families.insert(family))
        {
            self.delete_options(call, None)
        } else {
            call.query("dryRun=All")
        }
    }

    /// The uids that any chain of owner references joins to this one.
    fn family(&self, uid: &Value) -> BTreeSet<String> {
        let households = Vec::from_iter(self.existing().map(|target| {
            let members = target.list("ownerReferences").iter().chain([&target.metadata]);
            BTreeSet::from_iter(members.map(|member| member["uid"].to_string()))
        }));
        let mut family = BTreeSet::from([uid.to_string()]);
        while let Some(more) =
            households.iter().find(|it| !it.is_disjoint(&family) && !it.is_subset(&family))
        {
            family.extend(more.iter().cloned());
        }
        family
    }

    pub(super) fn delete_container(&mut self, container: &Target) -> Call {
        let call = Call::on(Method::DELETE, container.kind, &container.name);
        if self.chance(70) { call } else { self.delete_options(call, Some(container)) }
    }

    /// A call on a namespace or a CRD that is, most likely, being deleted.
    pub(super) fn touch_container(&mut self, container: &Target) -> Call {
        let on = |method| Call::on(method, container.kind, &container.name);
        let is_namespace = container.kind == NAMESPACE;
        match self.roll() {
            0..30 => self.delete_options(on(Method::DELETE), Some(container)),
            30..45 => {
                on(Method::PATCH).with(MERGE, json!({"metadata": {"annotations": {"note": "x"}}}))
            }
            45..75 if is_namespace => {
                let mut patch = identity(container);
                patch["spec"]["finalizers"] = self.pick(&[json!([]), json!([]), json!([HOLDS[0]])]);
                self.guard(container, &mut patch["metadata"]);
                edited(on(Method::PUT).through("finalize").with(JSON, patch), container)
            }
            75..82 if is_namespace => {
                on(Method::PATCH).with(MERGE, json!({"spec": {"finalizers": []}}))
            }
            82..94 if is_namespace => Call::create(NAMESPACE, NAMESPACE.object("$NS")),
            45..75 => self.create(),
            _ => on(Method::GET),
        }
    }
}
