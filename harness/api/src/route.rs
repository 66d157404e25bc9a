//! What a request means, read from its method and path.

use std::fmt;
use std::sync::Arc;

use http::{Method, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::query::Query;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// A collection of objects, whichever version it is read through.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resource {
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

/// Percent-encodes `text` for use as one path segment or query value.
pub fn escape(text: &str) -> impl fmt::Display {
    utf8_percent_encode(text, ESCAPED)
}

/// A verb of the API, as in RBAC, or `see`: being given a watch event.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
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
    /// The verb of a request for one object, if `is_named`, or else for a collection.
    pub fn of(method: &Method, is_named: bool, query: &Query) -> Option<Self> {
        Some(match (method.as_str(), is_named) {
            ("GET" | "HEAD", true) => Self::Get,
            ("GET" | "HEAD", false) if query.flag("watch") == Some(true) => Self::Watch,
            ("GET" | "HEAD", false) => Self::List,
            ("POST", _) => Self::Create,
            ("PUT", _) => Self::Update,
            ("PATCH", _) => Self::Patch,
            ("DELETE", true) => Self::Delete,
            ("DELETE", false) => Self::DeleteCollection,
            _ => return None,
        })
    }

    pub fn writes(self) -> bool {
        !matches!(self, Self::Get | Self::List | Self::Watch | Self::See)
    }
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Passes the decoded, non-empty segments of a path to `read`.
pub fn with_segments<T>(uri: &Uri, read: impl FnOnce(&[&str]) -> T) -> T {
    let path = percent_decode_str(uri.path()).decode_utf8_lossy();
    read(&Vec::from_iter(path.split('/').filter(|segment| !segment.is_empty())))
}

/// The parts of a path such as `/apis/apps/v1/namespaces/a/deployments/b/status`.
#[derive(Clone, Copy)]
pub struct ResourcePath<'a> {
    pub group: &'a str,
    pub version: &'a str,
    /// Empty for a cluster-scoped resource, or for every namespace.
    pub namespace: &'a str,
    pub plural: &'a str,
    /// Empty for a collection.
    pub name: &'a str,
    pub subresource: Option<&'a str>,
}

impl<'a> ResourcePath<'a> {
    /// `None` for a path that names no resource, such as discovery's.
    pub fn parse(segments: &[&'a str]) -> Option<Self> {
        let (group, version, rest) = match segments {
            ["api", version, rest @ ..] => ("", *version, rest),
            ["apis", group, version, rest @ ..] => (*group, *version, rest),
            _ => return None,
        };
        let (namespace, rest) = match rest {
            ["namespaces", _, "status" | "finalize"] => ("", rest),
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            _ => ("", rest),
        };
        let part = |index: usize| rest.get(index).copied();
        let (plural, name) = (part(0)?, part(1).unwrap_or_default());
        Some(Self { group, version, namespace, plural, name, subresource: part(2) })
    }
}

/// A request for objects. Discovery and health checks have no route.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    pub verb: Verb,
    pub resource: Resource,
    pub version: String,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub subresource: Option<String>,
    pub dry_run: bool,
    /// It has `resourceVersion=0`, which allows the server to answer from an outdated cache.
    pub accepts_stale: bool,
}

impl Route {
    /// The route of a watch event or of a built-in controller's step, which have no URL.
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
        let query = Query::of(request.uri());
        let given = |part: &str| (!part.is_empty()).then(|| part.to_owned());
        with_segments(request.uri(), |segments| {
            let path = ResourcePath::parse(segments)?;
            Some(Self {
                verb: Verb::of(request.method(), !path.name.is_empty(), &query)?,
                resource: Resource::new(path.group, path.plural),
                version: path.version.to_owned(),
                namespace: given(path.namespace),
                name: given(path.name),
                subresource: path.subresource.map(str::to_owned),
                dry_run: query.all("dryRun").any(|value| !value.is_empty()),
                accepts_stale: query.text("resourceVersion") == "0",
            })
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
        let verb = |query| route("GET", &format!("/apis/a.b/v1/cs?{query}")).unwrap().verb;
        for query in
            ["&watch=true", "watch=True", "watch=1", "watch", "watch=no", "watch=1&watch=0"]
        {
            assert_eq!(verb(query), Verb::Watch, "{query}");
        }
        // Python's client sends `False`.
        for query in ["", "watch=false", "watch=False", "watch=0", "watch=0&watch=1"] {
            assert_eq!(verb(query), Verb::List, "{query}");
        }
    }

    #[test]
    fn discovery_has_no_route() {
        assert_eq!(route("GET", "/apis/a.b/v1"), None);
    }

    #[test]
    fn a_name_stays_one_segment() {
        let path = Resource::new("a.b", "cs").path("v1", None, Some("x:y?z #"));
        assert_eq!(route("GET", &path).unwrap().name.as_deref(), Some("x:y?z #"));
    }
}
