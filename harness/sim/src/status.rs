//! API errors, in the API server's words.

use std::borrow::Cow;
use std::fmt::Display;

use serde_json::{Value, json};

use crate::callout::Question;
use crate::catalog::Resource;
use crate::patch;
use crate::schema::Violation;

const NOT_IMPLEMENTED: &str = "NotImplemented";

pub type Result<T, E = Status> = std::result::Result<T, E>;

/// An API error: the `Status` object of a request that failed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Status {
    pub code: u16,
    pub message: String,
    /// The webhook call that could avert this error. A request suspends to make it. A built-in
    /// controller's step cannot suspend, and fails.
    pub question: Option<Box<Question>>,
    reason: Cow<'static, str>,
    details: Value,
}

/// `name.group`, or just `name` in the core group.
pub fn qualified(name: &str, group: &str) -> String {
    if group.is_empty() { name.to_owned() } else { format!("{name}.{group}") }
}

/// The `details` of a Status about one object.
pub fn details(group: &str, kind: &str, name: &str) -> Value {
    let fields = [("name", name), ("group", group), ("kind", kind)];
    fields.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

/// Several errors as one message, without duplicates.
pub fn aggregate(messages: impl IntoIterator<Item = String>) -> String {
    let mut distinct = Vec::new();
    for message in messages {
        if !distinct.contains(&message) {
            distinct.push(message);
        }
    }
    if distinct.len() == 1 { distinct.remove(0) } else { format!("[{}]", distinct.join(", ")) }
}

impl Status {
    pub fn new(
        code: u16,
        reason: impl Into<Cow<'static, str>>,
        message: impl Into<String>,
    ) -> Self {
        Self {
            code,
            reason: reason.into(),
            message: message.into(),
            question: None,
            details: Value::Null,
        }
    }

    pub fn with_details(self, details: Value) -> Self {
        Self { details, ..self }
    }

    pub fn with_cause(mut self, cause: Value) -> Self {
        self.details["causes"] = json!([cause]);
        self
    }

    fn about(self, resource: &Resource, name: &str) -> Self {
        self.with_details(details(&resource.group, &resource.plural, name))
    }

    /// The 501 for something that a real server does and the simulator does not model.
    pub fn unmodelled(what: impl Display) -> Self {
        let message = format!("the simulator does not model {what}; use --backend local");
        Self::new(501, NOT_IMPLEMENTED, message)
    }

    pub fn is_unmodelled(&self) -> bool {
        self.reason == NOT_IMPLEMENTED
    }

    /// Makes a request wait for the answer to `question`, in place of failing with this error.
    pub fn unless_answered(self, question: Question) -> Self {
        Self { question: Some(Box::new(question)), ..self }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(400, "BadRequest", message)
    }

    /// A Go error that reached the client without being classified.
    pub fn unclassified(message: impl Into<String>) -> Self {
        Self::new(500, "", message)
    }

    pub fn internal(message: &str) -> Self {
        Self::new(500, "InternalError", format!("Internal error occurred: {message}"))
            .with_cause(json!({"message": message}))
    }

    pub fn not_found(resource: &Resource, name: &str) -> Self {
        Self::new(404, "NotFound", format!("{resource} {name:?} not found")).about(resource, name)
    }

    pub fn no_such_path() -> Self {
        Self::new(404, "NotFound", "the server could not find the requested resource")
            .with_details(json!({}))
    }

    pub fn method_not_allowed() -> Self {
        let message = "the server does not allow this method on the requested resource";
        Self::new(405, "MethodNotAllowed", message).with_details(json!({}))
    }

    pub fn verb_not_supported(resource: &Resource, verb: &str) -> Self {
        let message = format!("{verb} is not supported on resources of kind \"{resource}\"");
        Self::new(405, "MethodNotAllowed", message).about(resource, "")
    }

    pub fn already_exists(resource: &Resource, name: &str, deleting: bool) -> Self {
        let prefix = if deleting { "object is being deleted: " } else { "" };
        Self::new(409, "AlreadyExists", format!("{prefix}{resource} {name:?} already exists"))
            .about(resource, name)
    }

    pub fn forbidden(resource: &Resource, name: &str, why: impl Display) -> Self {
        let subject =
            if name.is_empty() { resource.to_string() } else { format!("{resource} {name:?}") };
        Self::new(403, "Forbidden", format!("{subject} is forbidden: {why}")).about(resource, name)
    }

    pub fn conflict(resource: &Resource, name: &str, why: impl Display) -> Self {
        Self::conflict_on(&resource.group, &resource.plural, name, why)
    }

    pub fn conflict_on(group: &str, kind: &str, name: &str, why: impl Display) -> Self {
        let message =
            format!("Operation cannot be fulfilled on {} {name:?}: {why}", qualified(kind, group));
        Self::new(409, "Conflict", message).with_details(details(group, kind, name))
    }

    pub fn expired(message: impl Into<String>) -> Self {
        Self::new(410, "Expired", message)
    }

    pub fn invalid(group: &str, kind: &str, name: &str, violations: &[Violation]) -> Self {
        let all = aggregate(violations.iter().map(|v| format!("{}: {}", v.field, v.message)));
        let cause =
            |v: &Violation| json!({"reason": v.reason, "message": v.message, "field": v.field});
        let mut details = details(group, kind, name);
        details["causes"] = violations.iter().map(cause).collect();
        let message = format!("{} {name:?} is invalid: {all}", qualified(kind, group));
        Self::new(422, "Invalid", message).with_details(details)
    }

    /// Fails with a 422 if there are any violations, or a 501 if a check could not be made.
    pub fn check(group: &str, kind: &str, name: &str, violations: &[Violation]) -> Result<()> {
        if let Some(check) = violations.iter().find(|it| it.reason == Violation::UNMODELLED) {
            Err(Self::unmodelled(&check.message))
        } else if violations.is_empty() {
            Ok(())
        } else {
            Err(Self::invalid(group, kind, name, violations))
        }
    }

    /// The 422 of a patch that cannot be applied, which does not say why.
    pub fn unprocessable() -> Self {
        let message = "the server rejected our request due to an error in our request";
        Self::new(422, "Invalid", message).with_details(json!({}))
    }

    pub fn to_json(&self) -> Value {
        let mut status = json!({
            "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure",
            "message": self.message, "code": self.code,
        });
        if !self.reason.is_empty() {
            status["reason"] = (*self.reason).into();
        }
        if !self.details.is_null() {
            status["details"] = self.details.clone();
        }
        status
    }
}

impl From<patch::Error> for Status {
    fn from(error: patch::Error) -> Self {
        match error {
            patch::Error::Conflicts { message, causes } => {
                let cause = |conflict: patch::Conflict| json!({"reason": "FieldManagerConflict", "message": conflict.message, "field": conflict.field});
                let causes: Value = causes.into_iter().map(cause).collect();
                Self::new(409, "Conflict", message).with_details(json!({"causes": causes}))
            }
            patch::Error::BadRequest(message) => Self::bad_request(message),
            patch::Error::Unprocessable(message) => {
                Self::new(422, "Invalid", message).with_details(json!({}))
            }
            patch::Error::Internal(message) => Self::unclassified(message),
        }
    }
}
