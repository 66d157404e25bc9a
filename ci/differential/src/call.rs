//! One API call, in a form that fits either control plane and survives the removal of earlier calls.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;
use std::sync::LazyLock;

use bytes::Bytes;
use http::Method;
use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT, WARNING};
use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::kind::{CRD, Kind, PRIVATE};

pub const JSON: &str = "application/json";
pub const MERGE: &str = "application/merge-patch+json";
pub const JSON_PATCH: &str = "application/json-patch+json";
pub const STRATEGIC: &str = "application/strategic-merge-patch+json";
pub const APPLY: &str = "application/apply-patch+yaml";

pub type Request = http::Request<Bytes>;

/// Besides `$NS`, its text may hold `$uid(ID)`, `$wrong(ID)` (a uid that nothing has), `$version(ID)` and
/// `$stale(ID)` (the version before that), where `ID` is `Kind/name`.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub method: Method,
    pub kind: Kind,
    pub path: String,
    pub content_type: &'static str,
    pub accept: &'static str,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Empty,
    Json(Value),
    /// The object with this id as it was last seen, with a merge patch laid over it.
    Edited(String, Value),
}

impl Call {
    pub fn new(method: Method, kind: Kind, path: String) -> Self {
        Self { method, kind, path, content_type: JSON, accept: JSON, body: Body::Empty }
    }

    pub fn on(method: Method, kind: Kind, name: &str) -> Self {
        Self::new(method, kind, format!("{}/{name}", kind.collection()))
    }

    pub fn create(kind: Kind, object: Value) -> Self {
        Self::new(Method::POST, kind, kind.collection()).with(JSON, object)
    }

    pub fn with(self, content_type: &'static str, body: Value) -> Self {
        Self { content_type, body: Body::Json(body), ..self }
    }

    pub fn through(self, subresource: &str) -> Self {
        Self { path: format!("{}/{subresource}", self.path), ..self }
    }

    pub fn query(self, pair: &str) -> Self {
        let separator = if self.path.contains('?') { '&' } else { '?' };
        Self { path: format!("{}{separator}{pair}", self.path), ..self }
    }

    /// The private kind whose CRD this call creates.
    pub fn defines(&self) -> Option<Kind> {
        let creates = |kind: &Kind| *self == Self::create(CRD, kind.definition());
        (self.kind == CRD).then(|| PRIVATE.into_iter().find(creates)).flatten()
    }

    pub fn request(&self, namespace: &str, seen: &Seen) -> Request {
        let fill = |text: &str| seen.fill(&text.replace("$NS", namespace), namespace);
        let body = match &self.body {
            Body::Empty => String::new(),
            Body::Json(body) => fill(&body.to_string()),
            Body::Edited(id, patch) => {
                let mut object = seen.last(&fill(id)).cloned().unwrap_or_default();
                json_patch::merge(&mut object, patch);
                fill(&object.to_string())
            }
        };
        http::Request::builder()
            .method(&self.method)
            .uri(fill(&self.path))
            .header(CONTENT_TYPE, self.content_type)
            .header(ACCEPT, self.accept)
            .header(USER_AGENT, "differential")
            .body(body.into())
            .expect("paths are made of plain words")
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)?;
        if self.accept != JSON {
            write!(f, " (accept: {})", self.accept)?;
        }
        if self.content_type != JSON {
            write!(f, " ({})", self.content_type)?;
        }
        match &self.body {
            Body::Empty => Ok(()),
            Body::Json(body) => write!(f, " {body}"),
            Body::Edited(id, patch) => write!(f, " {id} as last seen, with {patch}"),
        }
    }
}

/// What is compared of a response: its code, its warnings and its body.
pub fn reply(response: &http::Response<Bytes>) -> Value {
    let text = |bytes| Value::from(String::from_utf8_lossy(bytes));
    let warnings = response.headers().get_all(WARNING).iter().map(|it| text(it.as_bytes()));
    json!({
        "code": response.status().as_u16(),
        "warnings": warnings.collect::<Value>(),
        "body": serde_json::from_slice(response.body()).unwrap_or_else(|_| text(response.body())),
    })
}

/// Watch events by the id of their object. Different kinds have different watches, so only each
/// object's own events have an order.
pub type Events = BTreeMap<String, Vec<Value>>;

pub fn record(events: &mut Events, event: Value) {
    let text = |pointer| event.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let id = format!("{}/{}", text("/object/kind"), text("/object/metadata/name"));
    events.entry(id).or_default().push(event);
}

/// Every event so far from one control plane.
#[derive(Clone, Default)]
pub struct Seen(BTreeMap<String, Vec<Rc<Value>>>);

impl Seen {
    pub fn extend(&mut self, events: &Events) {
        for (id, events) in events {
            self.0.entry(id.clone()).or_default().extend(events.iter().cloned().map(Rc::new));
        }
    }

    fn last(&self, id: &str) -> Option<&Value> {
        Some(&self.0.get(id)?.last()?["object"])
    }

    /// The objects that exist.
    pub fn live(&self) -> impl Iterator<Item = &Value> {
        let lasts = self.0.values().filter_map(|events| events.last());
        lasts.filter(|event| event["type"] != "DELETED").map(|event| &event["object"])
    }

    fn fill(&self, text: &str, namespace: &str) -> String {
        static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\$(uid|wrong|version|stale)\(([^)]+)\)").expect("the pattern is valid")
        });
        let filled = PLACEHOLDER.replace_all(text, |found: &Captures| {
            let field = |age: usize, name: &str| {
                self.0.get(&found[2])?.iter().nth_back(age)?["object"]["metadata"][name].as_str()
            };
            match (&found[1], field(0, "uid")) {
                ("uid", Some(uid)) => uid.to_owned(),
                // The real collector indexes owners by uid alone, so no two objects may share one.
                ("uid" | "wrong", _) => format!("wrong-{namespace}-{}", found[2].replace('/', "-")),
                (which, _) => {
                    field(usize::from(which == "stale"), "resourceVersion").unwrap_or("1").into()
                }
            }
        });
        filled.into_owned()
    }
}
