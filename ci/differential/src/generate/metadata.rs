//! Finalizers, owner references and the other parts of a write.

use serde_json::{Value, json};

use super::{Generator, Target};
use crate::kind::{
    ACCOUNT, CONFIG_MAP, DEPLOYMENT, JOB, Kind, POD, PRIVATE, ROLE, SECRET, SERVICE,
};

pub const HOLDS: [&str; 3] = ["finale.test/a", "finale.test/b", "finale.test/c"];

impl Generator {
    pub(super) fn finalizer(&mut self) -> &'static str {
        match self.roll() {
            0..84 => self.pick(&HOLDS),
            84..97 => self.pick(&["orphan", "foregroundDeletion"]),
            _ => self.pick(&["unqualified", "not/a/name"]),
        }
    }

    pub(super) fn finalizers(&mut self) -> Value {
        let mut names =
            Vec::from_iter((0..self.pick(&[1, 1, 1, 2, 2, 3])).map(|_| self.finalizer()));
        if self.chance(85) {
            names.sort_unstable();
            names.dedup();
        }
        names.into()
    }

    /// The finalizers that `target` has, changed a little.
    pub(super) fn changed_finalizers(&mut self, target: &Target) -> Value {
        let mut names = target.list("finalizers").to_vec();
        match self.roll() {
            0..35 => names.push(self.finalizer().into()),
            35..55 => drop(names.pop()),
            55..70 => names.reverse(),
            70..80 => names.clear(),
            80..88 => return Value::Null,
            _ => return self.finalizers(),
        }
        names.into()
    }

    pub(super) fn owner(&mut self, dependent: &Target) -> Value {
        let owner = self.target_where(|owner| {
            owner.id() != dependent.id()
                && !owner.is_deleting()
                && (dependent.kind.namespaced || !owner.kind.namespaced)
        });
        // For up to 30 s after a CRD has gone, the real collector may or may not still know its kind.
        let owner = match self.ending && PRIVATE.contains(&owner.kind) {
            true => self.target_named(CONFIG_MAP, "a".into()),
            false => owner,
        };
        let uid = owner.its(if self.chance(4) { "wrong" } else { "uid" });
        let mut reference = json!({
            "apiVersion": owner.kind.api_version, "kind": owner.kind.name, "name": owner.name, "uid": uid,
        });
        if self.chance(75) {
            reference["blockOwnerDeletion"] = self.chance(85).into();
        }
        if self.chance(15) {
            reference["controller"] = true.into();
        }
        reference
    }

    pub(super) fn owners(&mut self, dependent: &Target) -> Value {
        let count = self.pick(&[1, 1, 1, 1, 2, 2, 3]);
        let mut owners = Vec::from_iter((0..count).map(|_| self.owner(dependent)));
        if self.chance(90) {
            owners.sort_by_key(|owner| owner["uid"].to_string());
            owners.dedup_by_key(|owner| owner["uid"].clone());
        }
        owners.into()
    }

    /// A merge patch of something outside the metadata and the status.
    pub(super) fn content(&mut self, kind: Kind) -> Value {
        let number = self.pick(&[1, 2, 3]);
        match kind {
            CONFIG_MAP => json!({"data": {self.pick(&["a", "b"]): number.to_string()}}),
            SECRET => json!({"stringData": {self.pick(&["a", "b"]): number.to_string()}}),
            ACCOUNT => json!({"automountServiceAccountToken": number == 1}),
            POD => json!({"spec": {"activeDeadlineSeconds": number * 1000}}),
            SERVICE => json!({"spec": {"selector": {"app": number.to_string()}}}),
            DEPLOYMENT => json!({"spec": {"replicas": number}}),
            JOB => json!({"spec": {"parallelism": number}}),
            ROLE => {
                json!({"rules": [{"verbs": ["get"], "nonResourceURLs": [format!("/{number}")]}]})
            }
            _ => match self.roll() {
                0..55 => json!({"spec": {"size": number}}),
                55..70 => json!({"spec": {"size": 1, "tags": [self.pick(&["x", "y"])]}}),
                70..80 => json!({"spec": {"size": 1, "mode": self.pick(&["drop", "other"])}}),
                80..88 => json!({"spec": {"size": 1, "unknown": true}}),
                88..94 => json!({"spec": {"size": -1}}),
                _ => json!({"spec": {"size": null}}),
            },
        }
    }

    /// A merge patch of the status.
    pub(super) fn status(&mut self, kind: Kind) -> Value {
        let number = self.pick(&[1, 2]);
        let status = match kind {
            _ if self.chance(10) => Value::Null,
            POD => json!({"phase": self.pick(&["Running", "Succeeded"])}),
            SERVICE => json!({"loadBalancer": {}}),
            DEPLOYMENT => json!({"replicas": number}),
            JOB => json!({"active": number}),
            _ => self.pick(&[json!({"phase": "Ready"}), json!({"seen": number})]),
        };
        json!({"status": status})
    }

    /// A merge patch of one or two things.
    pub(super) fn change(&mut self, target: &Target) -> Value {
        let mut patch = json!({"metadata": {}});
        for _ in 0..self.pick(&[0, 1, 1, 1, 1, 1, 2, 2]) {
            let metadata = &mut patch["metadata"];
            match self.roll() {
                0..32 => metadata["finalizers"] = self.changed_finalizers(target),
                32..52 => metadata["ownerReferences"] = self.owners(target),
                52..57 => metadata["ownerReferences"] = self.pick(&[Value::Null, json!([])]),
                57..65 => {
                    metadata["labels"]["tier"] = self.pick(&[json!("x"), json!("y"), Value::Null])
                }
                65..69 => metadata["annotations"]["note"] = self.pick(&["x", "y"]).into(),
                69..72 => {
                    metadata["deletionTimestamp"] =
                        self.pick(&[Value::Null, json!("2001-01-01T00:00:00Z")]);
                }
                72..74 => {
                    metadata["deletionGracePeriodSeconds"] =
                        self.pick(&[Value::Null, json!(0), json!(7)])
                }
                74..82 => overlay(&mut patch, self.status(target.kind)),
                _ => overlay(&mut patch, self.content(target.kind)),
            }
        }
        patch
    }

    /// Sometimes names a uid or a resource version, which is sometimes not the right one.
    pub(super) fn guard(&mut self, target: &Target, fields: &mut Value) {
        match self.roll() {
            0..12 => fields["resourceVersion"] = target.its("version").into(),
            12..19 => fields["resourceVersion"] = target.its("stale").into(),
            _ => {}
        }
        match self.roll() {
            0..10 => fields["uid"] = target.its("uid").into(),
            10..15 => fields["uid"] = target.its("wrong").into(),
            _ => {}
        }
    }
}

/// Like a merge patch, but it keeps nulls.
pub fn overlay(base: &mut Value, top: Value) {
    match top {
        Value::Object(fields) if base.is_object() => {
            fields.into_iter().for_each(|(key, value)| overlay(&mut base[key], value));
        }
        _ => *base = top,
    }
}
