//! What a request means, read from its method and path.

use std::{fmt, sync::Arc};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// A collection of objects, whichever version it is read through.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Resource {
    pub group: Arc<str>,
    pub plural: Arc<str>,
}

impl Resource {
    pub fn new(group: &str, plural: &str) -> Self {
        Self { group: group.into(), plural: plural.into() }
    }

    pub fn namespaces() -> Self {
        Self::new("", "namespaces")
    }

    pub fn crds() -> Self {
        Self::new("apiextensions.k8s.io", "customresourcedefinitions")
    }

    pub fn events() -> Self {
        Self::new("", "events")
    }

    pub fn is(&self, group: &str, plural: &str) -> bool {
        *self.plural == *plural && *self.group == *group
    }

    pub fn is_namespaces(&self) -> bool {
        self.is("", "namespaces")
    }

    pub fn is_crds(&self) -> bool {
        self.is("apiextensions.k8s.io", "customresourcedefinitions")
    }

    pub fn is_events(&self) -> bool {
        self.is("", "events") || self.is("events.k8s.io", "events")
    }

    pub fn is_secrets(&self) -> bool {
        self.is("", "secrets")
    }

    pub fn is_leases(&self) -> bool {
        self.is("coordination.k8s.io", "leases")
    }

    /// The path of the collection, or of one object in it.
    pub fn path(&self, version: &str, namespace: Option<&str>, name: Option<&str>) -> String {
        let root: &[&str] =
            if self.group.is_empty() { &["api", version] } else { &["apis", &self.group, version] };
        let scope = namespace.into_iter().flat_map(|namespace| ["namespaces", namespace]);
        let segments = root.iter().copied().chain(scope).chain([&*self.plural]).chain(name);
        segments.map(|segment| format!("/{}", escape(segment))).collect()
    }
}

/// As in a CRD's name: `plural.group`.
impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dot = if self.group.is_empty() { "" } else { "." };
        write!(f, "{}{dot}{}", self.plural, self.group)
    }
}

/// Makes any text one path segment or query value.
pub(crate) fn escape(text: &str) -> impl fmt::Display {
    utf8_percent_encode(text, ESCAPED)
}

/// A verb of the API, as in RBAC, or `see`: being given a watch event.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verb {
    Get,
    List,
    Watch,
    Create,
    Update,
    Patch,
    Delete,
    DeleteCollection,
    See,
}

impl Verb {
    pub fn writes(self) -> bool {
        !matches!(self, Self::Get | Self::List | Self::Watch | Self::See)
    }
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A request for objects. Discovery and health checks have no route.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Route {
    pub verb: Verb,
    pub resource: Resource,
    pub version: String,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub subresource: Option<String>,
    pub dry_run: bool,
    /// It asks for any resource version, so an outdated reply is a right one.
    pub accepts_stale: bool,
}

impl Route {
    /// For what is not a request: a watch event, or a step of the control plane.
    pub fn bare(
        verb: Verb,
        resource: Resource,
        namespace: Option<String>,
        name: Option<String>,
    ) -> Self {
        let (version, subresource) = (String::new(), None);
        let (dry_run, accepts_stale) = (false, false);
        Self { verb, resource, version, namespace, name, subresource, dry_run, accepts_stale }
    }

    pub fn of<B>(request: &http::Request<B>) -> Option<Self> {
        let decoded = percent_decode_str(request.uri().path()).decode_utf8_lossy();
        let segments: Vec<&str> = decoded.split('/').filter(|part| !part.is_empty()).collect();
        let (group, version, rest) = match segments.as_slice() {
            ["api", version, rest @ ..] => ("", *version, rest),
            ["apis", group, version, rest @ ..] => (*group, *version, rest),
            _ => return None,
        };
        let (namespace, rest) = match rest {
            ["namespaces", _, "status" | "finalize"] => (None, rest),
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (Some(*namespace), rest),
            _ => (None, rest),
        };
        let (plural, name) = (*rest.first()?, rest.get(1));
        let query = form_urlencoded::parse(request.uri().query().unwrap_or("").as_bytes());
        let has = |key: &str, off: &[&str]| {
            { query }.any(|(name, value)| name == key && !off.contains(&&*value))
        };
        let verb = match (request.method().as_str(), name) {
            ("GET" | "HEAD", Some(_)) => Verb::Get,
            ("GET" | "HEAD", None) if has("watch", &["false", "0"]) => Verb::Watch,
            ("GET" | "HEAD", None) => Verb::List,
            ("POST", _) => Verb::Create,
            ("PUT", _) => Verb::Update,
            ("PATCH", _) => Verb::Patch,
            ("DELETE", Some(_)) => Verb::Delete,
            ("DELETE", None) => Verb::DeleteCollection,
            _ => return None,
        };
        Some(Self {
            verb,
            resource: Resource::new(group, plural),
            version: version.to_owned(),
            namespace: namespace.map(str::to_owned),
            name: name.map(|name| (*name).to_owned()),
            subresource: rest.get(2).map(|name| (*name).to_owned()),
            dry_run: has("dryRun", &[""]),
            accepts_stale: has("resourceVersion", &[""]) && !has("resourceVersion", &["0"]),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn route(method: &str, uri: &str) -> Option<Route> {
        Route::of(&http::Request::builder().method(method).uri(uri).body(()).unwrap())
    }

    #[test]
    fn a_namespace_subresource_is_not_a_collection_in_it() {
        let finalize = route("PUT", "/api/v1/namespaces/a/finalize").unwrap();
        assert!(finalize.resource.is_namespaces());
        assert_eq!(finalize.name.as_deref(), Some("a"));
        assert_eq!(finalize.subresource.as_deref(), Some("finalize"));

        let secrets = route("DELETE", "/api/v1/namespaces/a/secrets").unwrap();
        assert_eq!(secrets.verb, Verb::DeleteCollection);
        assert_eq!(secrets.namespace.as_deref(), Some("a"));
    }

    #[test]
    fn the_query_tells_a_watch_from_a_list() {
        assert_eq!(route("GET", "/apis/a.b/v1/cs?&watch=true").unwrap().verb, Verb::Watch);
        assert_eq!(route("GET", "/apis/a.b/v1/cs?watch=false").unwrap().verb, Verb::List);
        assert_eq!(route("GET", "/apis/a.b/v1"), None);
    }

    #[test]
    fn a_name_stays_one_segment() {
        let path = Resource::new("a.b", "cs").path("v1", None, Some("x:y?z #"));
        assert_eq!(route("GET", &path).unwrap().name.as_deref(), Some("x:y?z #"));
    }
}
