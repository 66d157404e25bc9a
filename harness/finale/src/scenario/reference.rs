//! How a scenario names an object or a set of them.

use std::{fmt, str::FromStr, sync::Arc};

use finale_api::selector::LabelSelector;

use crate::{
    api::{
        catalog::{Catalog, Kind, KindError},
        object::{Key, Object},
        route::Route,
    },
    input::InvalidInput,
};

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReferenceError {
    #[error("`{0}` is not KIND/NAME or KIND/NAMESPACE/NAME")]
    Malformed(String),
    #[error("`{0}` has a `${{...}}`, which only works in a `repeat` or an actor")]
    Template(String),
    #[error("in `{0}`, the only wildcard is `*`")]
    Wildcard(String),
    #[error("`{0}` is not a label selector such as `a=b,c!=d,e in (f,g),h,!i,j>1`")]
    Selector(String),
    #[error(transparent)]
    Kind(#[from] KindError),
    #[error("a {kind} has no namespace: write {kind}/{name}")]
    ClusterScoped { kind: String, name: String },
    #[error("a set needs its namespace: write {kind}/default/{name}, or {kind}/*/{name} for all")]
    SetWithoutNamespace { kind: String, name: String },
}

impl InvalidInput for ReferenceError {}

/// `KIND/NAME` or `KIND/NAMESPACE/NAME`, with optional `*`s and `where SELECTOR`.
#[derive(Clone, Debug)]
pub(crate) struct Reference {
    text: String,
    pub kind: String,
    namespace: Option<String>,
    name: String,
    selector: Option<LabelSelector>,
}

impl FromStr for Reference {
    type Err = ReferenceError;

    fn from_str(text: &str) -> Result<Self, ReferenceError> {
        let (path, selector) = match text.split_once(" where ") {
            Some((path, selector)) => {
                let malformed = |_| ReferenceError::Selector(selector.to_owned());
                (path, Some(LabelSelector::parse_lenient(selector).map_err(malformed)?))
            }
            None => (text, None),
        };
        let parts: Vec<&str> = path.trim().split('/').collect();
        let plain =
            |part: &&str| !matches!(*part, "" | "." | "..") && !part.contains(char::is_whitespace);
        let (kind, namespace, name) = match parts[..] {
            [kind, name] if parts.iter().all(plain) => (kind, None, name),
            [kind, namespace, name] if parts.iter().all(plain) => (kind, Some(namespace), name),
            _ => return Err(ReferenceError::Malformed(text.to_owned())),
        };
        if path.contains("${") {
            return Err(ReferenceError::Template(text.to_owned()));
        }
        if path.contains(['{', '}', '?', '[', ']']) {
            return Err(ReferenceError::Wildcard(text.to_owned()));
        }
        Ok(Self {
            text: text.to_owned(),
            kind: kind.to_owned(),
            namespace: namespace.map(str::to_owned),
            name: name.to_owned(),
            selector,
        })
    }
}

impl Reference {
    pub fn has_selector(&self) -> bool {
        self.selector.is_some()
    }

    pub fn resolve_in(&self, catalog: &Catalog) -> Result<Target, ReferenceError> {
        self.resolve(catalog.resolve(&self.kind)?)
    }

    pub fn resolve(&self, kind: Arc<Kind>) -> Result<Target, ReferenceError> {
        self.resolve_from(kind, "default")
    }

    pub fn resolve_from(
        &self,
        kind: Arc<Kind>,
        default_namespace: &str,
    ) -> Result<Target, ReferenceError> {
        let name = self.name.clone();
        let namespace = match (&self.namespace, kind.namespaced) {
            (Some(_), false) => {
                return Err(ReferenceError::ClusterScoped { kind: kind.name.clone(), name });
            }
            (None, true) if name.contains('*') => {
                return Err(ReferenceError::SetWithoutNamespace { kind: self.kind.clone(), name });
            }
            (None, true) => Some(default_namespace.to_owned()),
            (namespace, _) => namespace.clone(),
        };
        let pattern = Key { resource: kind.resource.clone(), namespace, name };
        Ok(Target { kind, pattern, selector: self.selector.clone() })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// A reference whose kind is known.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub kind: Arc<Kind>,
    pattern: Key,
    selector: Option<LabelSelector>,
}

impl Target {
    /// The one object that it names, unless it is a set.
    pub fn single(&self) -> Option<&Key> {
        let Key { namespace, name, .. } = &self.pattern;
        let wild = namespace.iter().chain([name]).any(|part| part.contains('*'));
        (!wild && self.selector.is_none()).then_some(&self.pattern)
    }

    /// The namespace of its objects, unless it is a wildcard.
    pub fn namespace(&self) -> Option<&str> {
        self.pattern.namespace.as_deref().filter(|name| !name.contains('*'))
    }

    pub fn includes(&self, object: &Object) -> bool {
        self.matches_key(&object.key)
            && self
                .selector
                .as_ref()
                .is_none_or(|selector| selector.matches_map(&object.meta.labels))
    }

    /// Whether the key matches. The label selector is ignored.
    pub fn matches_key(&self, key: &Key) -> bool {
        key.resource == self.pattern.resource
            && self.matches_path(key.namespace.as_ref(), Some(&key.name))
    }

    /// Whether a request is for one of these objects, or for a collection that could contain one.
    pub fn matches_route(&self, route: &Route) -> bool {
        let resource = &self.pattern.resource;
        (route.resource == *resource || (route.resource.is_events() && resource.is_events()))
            && self.matches_path(route.namespace.as_ref(), route.name.as_ref())
    }

    fn matches_path(&self, namespace: Option<&String>, name: Option<&String>) -> bool {
        let namespaces = self.pattern.namespace.as_ref().zip(namespace);
        namespaces.is_none_or(|(pattern, namespace)| glob(pattern, namespace))
            && name.is_none_or(|name| glob(&self.pattern.name, name))
    }

    pub fn label(&self) -> String {
        let path = self.pattern.label(&self.kind.name);
        self.selector.as_ref().map_or(path.clone(), |selector| format!("{path} where {selector}"))
    }
}

fn glob(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    let after = |text, part| str::split_once(text, part).map(|(_, after)| after);
    inner.and_then(|inner| middle.split('*').try_fold(inner, after)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(text: &str) -> Result<Target, ReferenceError> {
        let reference: Reference = text.parse()?;
        reference.resolve(Catalog::builtin().resolve(&reference.kind).unwrap())
    }

    #[test]
    fn a_star_matches_any_text() {
        for (pattern, text) in
            [("*", "a"), ("a*", "a"), ("a*c*e", "abcde"), ("*-1", "x-1"), ("a**", "ab")]
        {
            assert!(glob(pattern, text), "{pattern}");
        }
        for (pattern, text) in [("a", "ab"), ("a*a", "a"), ("a*c*e", "ae"), ("*-1", "x-10")] {
            assert!(!glob(pattern, text), "{pattern}");
        }
    }

    #[test]
    fn the_scope_of_the_kind_decides_the_namespace() {
        assert_eq!(target("cm/a").unwrap().label(), "ConfigMap/default/a");
        assert_eq!(target("ns/a").unwrap().label(), "Namespace/a");
        assert_eq!(
            target("ns/a/b").unwrap_err().to_string(),
            "a Namespace has no namespace: write Namespace/b"
        );
    }

    #[test]
    fn a_selector_may_contain_slashes() {
        let set = target("cm/a/b where app.kubernetes.io/name=db").unwrap();
        assert_eq!(set.label(), "ConfigMap/a/b where app.kubernetes.io/name=db");
        assert!(set.single().is_none());
    }

    #[test]
    fn malformed_references_are_errors() {
        for text in ["cm", "cm/", "cm//a", "cm/a/b/c", "cm/a b", "cm/..", "cm/a where", "cm/a-${i}"]
        {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
    }
}
