//! The `status.conditions` list that several kinds share.

use finale_api::json::Json;
use serde_json::{Value, json};

/// One condition, without its `lastTransitionTime`.
pub struct Condition {
    pub kind: &'static str,
    pub holds: bool,
    pub reason: &'static str,
    pub message: String,
}

impl Condition {
    pub fn new(
        kind: &'static str,
        holds: bool,
        reason: &'static str,
        message: impl Into<String>,
    ) -> Self {
        Self { kind, holds, reason, message: message.into() }
    }

    /// Adds or replaces the condition. `lastTransitionTime` moves only when `status` changes.
    pub fn set_on(&self, object: &mut Value, now: &str) {
        let status = if self.holds { "True" } else { "False" };
        let mut entry = json!({
            "type": self.kind, "status": status, "lastTransitionTime": now,
            "reason": self.reason, "message": self.message,
        });
        let mut conditions = object["status"]["conditions"].items().to_vec();
        match conditions.iter_mut().find(|old| old["type"] == self.kind) {
            Some(old) => {
                if old["status"] == status {
                    entry.copy_from(old, "lastTransitionTime");
                }
                *old = entry;
            }
            None => conditions.push(entry),
        }
        object["status"]["conditions"] = conditions.into();
    }
}

/// Whether `object` has a true condition of this type.
pub fn holds(object: &Value, kind: &str) -> bool {
    let mut conditions = object["status"]["conditions"].items().iter();
    conditions.any(|condition| condition["type"] == kind && condition["status"] == "True")
}
