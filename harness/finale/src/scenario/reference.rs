//! How a scenario names an object or a set of them.

use std::{fmt, str::FromStr, sync::Arc};

use kube::core::{Selector, SelectorExt};

use crate::api::{
    catalog::{Catalog, Kind},
    object::{Key, Object},
    route::Route,
    selector,
};

/// `KIND/NAME` or `KIND/NAMESPACE/NAME`, with optional `*`s and `where SELECTOR`.
#[derive(Clone, Debug)]
pub(crate) struct Reference {
    text: String,
    pub kind: String,
    namespace: Option<String>,
    name: String,
    selector: Option<Selector>,
}

impl FromStr for Reference {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (path, selector) = match text.split_once(" where ") {
            Some((path, selector)) => (path, Some(selector::parse(selector)?)),
            None => (text, None),
        };
        let parts: Vec<&str> = path.trim().split('/').collect();
        let plain =
            |part: &&str| !matches!(*part, "" | "." | "..") && !part.contains(char::is_whitespace);
        let (kind, namespace, name) = match parts[..] {
            [kind, name] if parts.iter().all(plain) => (kind, None, name),
            [kind, namespace, name] if parts.iter().all(plain) => (kind, Some(namespace), name),
            _ => return Err(format!("`{text}` is not KIND/NAME or KIND/NAMESPACE/NAME")),
        };
        if path.contains("${") {
            return Err(format!(
                "`{text}` has a `${{...}}`, which only works in a `repeat` or an actor"
            ));
        }
        if path.contains(['{', '}', '?', '[', ']']) {
            return Err(format!("in `{text}`, the only wildcard is `*`"));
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

    pub fn resolve_in(&self, catalog: &Catalog) -> Result<Target, String> {
        self.resolve(catalog.resolve(&self.kind).map_err(|cause| cause.to_string())?)
    }

    pub fn resolve(&self, kind: Arc<Kind>) -> Result<Target, String> {
        self.resolve_from(kind, "default")
    }

    pub fn resolve_from(&self, kind: Arc<Kind>, default_namespace: &str) -> Result<Target, String> {
        let namespace = match (&self.namespace, kind.namespaced) {
            (Some(_), false) => {
                return Err(format!("a {0} has no namespace: write {0}/{1}", kind.name, self.name));
            }
            (None, true) if self.name.contains('*') => {
                let (kind, name) = (&self.kind, &self.name);
                return Err(format!(
                    "a set needs its namespace: write {kind}/default/{name}, or {kind}/*/{name} for all"
                ));
            }
            (None, true) => Some(default_namespace.to_owned()),
            (namespace, _) => namespace.clone(),
        };
        let pattern = Key { resource: kind.resource.clone(), namespace, name: self.name.clone() };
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
    selector: Option<Selector>,
}

impl Target {
    /// The one object that it names, unless it is a set.
    pub fn single(&self) -> Option<&Key> {
        let Key { namespace, name, .. } = &self.pattern;
        let wild = namespace.iter().chain([name]).any(|part| part.contains('*'));
        (!wild && self.selector.is_none()).then_some(&self.pattern)
    }

    /// The one namespace that its objects are in.
    pub fn namespace(&self) -> Option<&str> {
        self.pattern.namespace.as_deref().filter(|name| !name.contains('*'))
    }

    pub fn includes(&self, object: &Object) -> bool {
        self.names(&object.key)
            && self.selector.as_ref().is_none_or(|selector| selector.matches(&object.meta.labels))
    }

    /// Whether the key fits, whatever the object's labels.
    pub fn names(&self, key: &Key) -> bool {
        key.resource == self.pattern.resource && self.fits(key.namespace.as_ref(), Some(&key.name))
    }

    /// Whether a request is for one of these objects, or for a collection that could hold one.
    pub fn is_reached_by(&self, route: &Route) -> bool {
        let resource = &self.pattern.resource;
        (route.resource == *resource || (route.resource.is_events() && resource.is_events()))
            && self.fits(route.namespace.as_ref(), route.name.as_ref())
    }

    fn fits(&self, namespace: Option<&String>, name: Option<&String>) -> bool {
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
    use crate::api::catalog::Catalog;

    fn target(text: &str) -> Result<Target, String> {
        let reference: Reference = text.parse()?;
        reference.resolve(Catalog::builtin().resolve(&reference.kind).unwrap())
    }

    #[test]
    fn a_star_stands_for_any_run() {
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
            target("ns/a/b").unwrap_err(),
            "a Namespace has no namespace: write Namespace/b"
        );
    }

    #[test]
    fn a_selector_may_hold_slashes() {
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
