//! Creates, updates and the four kinds of patch.

use http::Method;
use serde_json::{Value, json};

use super::metadata::{HOLDS, overlay};
use super::{Generator, Target};
use crate::call::{APPLY, Body, Call, JSON, JSON_PATCH, MERGE, STRATEGIC};
use crate::kind::{JOB, NAMESPACE, POD, SERVICE};

impl Generator {
    fn options(&mut self, mut call: Call) -> Call {
        if call.content_type == APPLY || self.chance(50) {
            call = call.query(self.pick(&["fieldManager=one", "fieldManager=two"]));
        }
        if self.chance(4) {
            call = call.query("fieldValidation=Strict");
        }
        if self.chance(5) { call.query("dryRun=All") } else { call }
    }

    /// Sends `body` to the object, or at times to its status, with a change to that.
    fn write(
        &mut self,
        method: Method,
        media: &'static str,
        target: &Target,
        mut body: Value,
    ) -> Call {
        let mut call = Call::on(method, target.kind, &target.name);
        // A real server tries to create a missing Service even through its status.
        let would_create = target.kind == SERVICE && target.metadata.is_null();
        if self.chance(if target.kind.has_status { 18 } else { 2 }) && !would_create {
            call = call.through("status");
            overlay(&mut body, self.status(target.kind));
            // As with the empty metadata below.
            if media == APPLY && target.kind.is_custom() && body["status"].is_null() {
                body["status"] = json!({"seen": 0});
            }
        }
        self.guard(target, &mut body["metadata"]);
        if body["metadata"]["uid"] == target.its("wrong") {
            body["metadata"]["uid"] = wrong_uid(target).into();
        }
        // A real server stores these as they are applied, and a later write that drops them is a change.
        if media == APPLY && target.kind.is_custom() {
            drop_empty_values(&mut body["metadata"]);
        }
        self.options(call.with(media, body))
    }

    fn fresh(&mut self, target: &Target) -> Value {
        let mut object = target.kind.object(&target.name);
        if self.chance(50) {
            object["metadata"]["finalizers"] = self.finalizers();
        }
        if !self.live().is_empty() && self.chance(65) {
            object["metadata"]["ownerReferences"] = self.owners(target);
        }
        if self.chance(50) {
            object["metadata"]["labels"]["tier"] = self.pick(&["x", "y"]).into();
        }
        object
    }

    pub(super) fn create(&mut self) -> Call {
        let target = self.any_target();
        let mut object = self.fresh(&target);
        // With no kubelet, a namespace would wait out the grace period of a scheduled pod.
        let namespace_stays = self.doomed.as_ref().is_none_or(|(kind, _)| *kind != NAMESPACE);
        if target.kind == POD && namespace_stays && self.chance(60) {
            object["spec"]["nodeName"] = "node".into();
            object["spec"]["terminationGracePeriodSeconds"] = 7200.into();
        }
        if self.chance(12) {
            overlay(&mut object, self.change(&target));
        }
        if self.chance(8) {
            self.guard(&target, &mut object["metadata"]);
        }
        self.options(Call::create(target.kind, object))
    }

    pub(super) fn merge_patch(&mut self) -> Call {
        let target = self.target();
        let patch = self.change(&target);
        self.write(Method::PATCH, MERGE, &target, patch)
    }

    pub(super) fn strategic_patch(&mut self) -> Call {
        let target = self.target_where(|target| !target.kind.is_custom());
        let mut patch = self.change(&target);
        let metadata = &mut patch["metadata"];
        match self.roll() {
            0..20 => metadata["$deleteFromPrimitiveList/finalizers"] = json!([self.finalizer()]),
            20..24 => metadata["$setElementOrder/finalizers"] = json!([]),
            24..32 => metadata["$setElementOrder/finalizers"] = self.changed_finalizers(&target),
            32..45 => {
                let uid = self.target().its("uid");
                metadata["ownerReferences"] = json!([{"$patch": "delete", "uid": uid}]);
            }
            _ => {}
        }
        self.write(Method::PATCH, STRATEGIC, &target, patch)
    }

    pub(super) fn json_patch(&mut self) -> Call {
        let target = self.target();
        let mut patch = vec![self.operation(&target)];
        // The real server panics on a path through a null that an earlier operation has put there.
        let puts_null = patch[0]["op"] != "remove" && patch[0]["value"].is_null();
        if self.chance(33) && !puts_null {
            patch.push(self.operation(&target));
        }
        self.options(
            Call::on(Method::PATCH, target.kind, &target.name).with(JSON_PATCH, patch.into()),
        )
    }

    fn operation(&mut self, target: &Target) -> Value {
        let index = self.pick(&["0", "0", "0", "1", "-1"]);
        let finalizers = target.metadata["finalizers"].clone();
        let (op, path, value) = match self.roll() {
            0..15 => ("add", "finalizers/-".into(), self.finalizer().into()),
            15..30 => ("remove", format!("finalizers/{index}"), Value::Null),
            30..36 => ("remove", self.pick(&["finalizers", "ownerReferences"]).into(), Value::Null),
            36..46 => (
                self.pick(&["add", "replace"]),
                "finalizers".into(),
                self.changed_finalizers(target),
            ),
            46..52 => {
                ("test", "finalizers".into(), self.pick(&[finalizers, json!([]), Value::Null]))
            }
            52..58 => ("test", format!("finalizers/{index}"), self.pick(&HOLDS).into()),
            58..68 => ("add", "ownerReferences/-".into(), self.owner(target)),
            68..78 => ("remove", format!("ownerReferences/{index}"), Value::Null),
            78..88 => (
                "add",
                format!("ownerReferences/{index}/blockOwnerDeletion"),
                self.chance(30).into(),
            ),
            88..94 => (
                self.pick(&["test", "replace"]),
                "uid".into(),
                self.pick(&[target.its("uid"), wrong_uid(target)]).into(),
            ),
            _ => {
                let version = target.its(self.pick(&["version", "stale"]));
                (self.pick(&["test", "replace"]), "resourceVersion".into(), version.into())
            }
        };
        json!({"op": op, "path": format!("/metadata/{path}"), "value": value})
    }

    pub(super) fn apply(&mut self) -> Call {
        let target = if self.chance(20) { self.any_target() } else { self.target() };
        let whole = self.chance(if target.metadata.is_null() { 90 } else { 30 });
        let mut object = if whole { self.fresh(&target) } else { identity(&target) };
        if self.chance(70) {
            overlay(&mut object, self.change(&target));
        }
        let call = self.write(Method::PATCH, APPLY, &target, object);
        if self.chance(50) { call.query("force=true") } else { call }
    }

    pub(super) fn put(&mut self) -> Call {
        let target = self.target();
        if self.chance(20) {
            let object = self.fresh(&target);
            return self.write(Method::PUT, JSON, &target, object);
        }
        let mut patch = identity(&target);
        overlay(&mut patch, self.change(&target));
        if self.chance(12) {
            patch["metadata"]["resourceVersion"] = Value::Null;
        }
        edited(self.write(Method::PUT, JSON, &target, patch), &target)
    }

    /// Removes finalizers from an object that is being deleted, in any of the ways that controllers do.
    pub(super) fn release(&mut self) -> Call {
        let target = self.target_where(Target::is_deleting);
        let (first, rest) = target.list("finalizers").split_first().unwrap_or((&Value::Null, &[]));
        let kept = if self.chance(50) { rest } else { &[] };
        let mut patch = identity(&target);
        patch["metadata"]["finalizers"] = kept.into();
        let call = Call::on(Method::PATCH, target.kind, &target.name);
        match self.roll() {
            0..35 => call.with(MERGE, patch),
            35..60 => {
                let path = "/metadata/finalizers/0";
                let test = json!({"op": "test", "path": path, "value": first});
                call.with(JSON_PATCH, json!([test, {"op": "remove", "path": path}]))
            }
            60..72 if !target.kind.is_custom() && first.is_string() => {
                let patch = json!({"metadata": {"$deleteFromPrimitiveList/finalizers": [first]}});
                call.with(STRATEGIC, patch)
            }
            72..80 => self.options(call.with(APPLY, identity(&target))),
            _ => edited(Call { method: Method::PUT, ..call.with(JSON, patch) }, &target),
        }
    }
}

/// A Job keeps its right uid, since the real server also checks its generated labels against that.
fn wrong_uid(target: &Target) -> String {
    target.its(if target.kind == JOB { "uid" } else { "wrong" })
}

fn drop_empty_values(value: &mut Value) {
    if let Some(fields) = value.as_object_mut() {
        fields.values_mut().for_each(drop_empty_values);
        fields.retain(|_, field| ![Value::Null, json!([]), json!({})].contains(field));
    }
}

/// The smallest body that names an object and has its sequence's label.
pub fn identity(target: &Target) -> Value {
    let object = target.kind.object(&target.name);
    json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": object["metadata"]})
}

/// Turns a call's body into a change to the object as it was last seen.
pub fn edited(call: Call, target: &Target) -> Call {
    match call.body {
        Body::Json(patch) => Call { body: Body::Edited(target.id(), patch), ..call },
        _ => call,
    }
}
