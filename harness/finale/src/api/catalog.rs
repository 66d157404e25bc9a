//! The kinds that a scenario can name, and how a name resolves to one.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinitionNames;
use serde::Deserialize;
use serde_json::Value;

use super::{
    object::Key,
    route::{Resource, Route},
};
use crate::util::spelling::suggestion;

#[derive(Clone, Debug)]
pub(crate) struct Kind {
    pub name: String,
    pub resource: Resource,
    /// The version to read and write it through, when a manifest does not say.
    pub version: String,
    pub namespaced: bool,
    /// For each version, whether it has a status subresource.
    pub statuses: BTreeMap<String, bool>,
    /// The singular and the short names.
    pub aliases: Vec<String>,
}

impl Kind {
    /// The kind that a CRD defines, unless the CRD is too incomplete to say.
    pub fn defined_by(crd: &Value) -> Option<Self> {
        let spec = &crd["spec"];
        let names = CustomResourceDefinitionNames::deserialize(&spec["names"]).ok()?;
        let served =
            spec["versions"].as_array()?.iter().filter(|version| version["served"] == true);
        let status = |version: &Value| {
            Some((
                version["name"].as_str()?.to_owned(),
                version["subresources"]["status"].is_object(),
            ))
        };
        let statuses = served.clone().filter_map(status).collect();
        let version = served.max_by_key(|version| version["storage"] == true)?;
        Some(Self {
            resource: Resource::new(spec["group"].as_str()?, &names.plural),
            name: names.kind,
            version: version["name"].as_str()?.to_owned(),
            namespaced: spec["scope"] == "Namespaced",
            statuses,
            aliases: names
                .singular
                .into_iter()
                .chain(names.short_names.into_iter().flatten())
                .collect(),
        })
    }

    /// The key of an object of this kind. A cluster-scoped kind ignores `namespace`.
    pub fn key(&self, namespace: Option<&str>, name: &str) -> Key {
        let namespace = namespace.filter(|_| self.namespaced).map(str::to_owned);
        Key { resource: self.resource.clone(), namespace, name: name.to_owned() }
    }

    pub fn has_status(&self, version: &str) -> bool {
        self.statuses.get(version).or(self.statuses.get(&self.version)) == Some(&true)
    }

    pub fn api_version(&self) -> String {
        format!("{}/{}", self.resource.group, self.version).trim_start_matches('/').to_owned()
    }

    /// `Kind.group`, which is never ambiguous.
    pub fn qualified(&self) -> String {
        qualify(&self.name, &self.resource)
    }

    fn answers_to(&self, word: &str) -> bool {
        let (name, qualifier) = word.split_once('.').map_or((word, None), |(a, b)| (a, Some(b)));
        let group = &*self.resource.group;
        let in_group = match qualifier {
            // `events.k8s.io` serves the core group's Events under another name.
            None => group != "events.k8s.io",
            Some("" | "core" | "v1" | "v1.") => group.is_empty(),
            Some(qualifier) => [group, &format!("{}.{group}", self.version)]
                .iter()
                .any(|known| qualifier.eq_ignore_ascii_case(known)),
        };
        let aliases = self.aliases.iter().map(String::as_str);
        let mut names = aliases.chain([&*self.name, &*self.resource.plural]);
        in_group && names.any(|known| known.eq_ignore_ascii_case(name))
    }
}

pub(crate) fn qualify(kind: &str, resource: &Resource) -> String {
    format!("{kind}.{}", if resource.group.is_empty() { "core" } else { &resource.group })
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum KindError {
    #[error("no kind is called `{word}`{hint}")]
    Unknown { word: String, hint: String },
    #[error("`{word}` is ambiguous: write {}", candidates.join(" or "))]
    Ambiguous { word: String, candidates: Vec<String> },
}

/// Kinds are only ever added, so one stays resolvable after its CRD has gone.
#[derive(Clone, Debug)]
pub(crate) struct Catalog {
    kinds: Vec<Arc<Kind>>,
}

impl Catalog {
    pub fn builtin() -> Self {
        let kinds = finale_api::kinds::builtin_kinds().iter().map(|builtin| Kind {
            name: builtin.kind.to_owned(),
            resource: Resource::new(builtin.group, builtin.plural),
            version: builtin.version.to_owned(),
            namespaced: builtin.namespaced,
            statuses: [(builtin.version.to_owned(), builtin.subresources.contains(&"status"))]
                .into(),
            aliases: builtin.short_names.iter().map(|&name| name.to_owned()).collect(),
        });
        Self { kinds: kinds.map(Arc::new).collect() }
    }

    pub fn of(kinds: Vec<Kind>) -> Self {
        Self { kinds: kinds.into_iter().map(Arc::new).collect() }
    }

    pub fn kinds(&self) -> &[Arc<Kind>] {
        &self.kinds
    }

    /// Adds a kind, or updates it while keeping the names that it had.
    pub fn learn(&mut self, mut kind: Kind) {
        match self.kinds.iter_mut().find(|known| known.resource == kind.resource) {
            Some(known) => {
                kind.aliases.extend(known.aliases.iter().cloned());
                kind.statuses = known.statuses.clone().into_iter().chain(kind.statuses).collect();
                *known = Arc::new(kind);
            }
            None => self.kinds.push(Arc::new(kind)),
        }
    }

    /// Resolves a word as kubectl does.
    pub fn resolve(&self, word: &str) -> Result<Arc<Kind>, KindError> {
        let matches: Vec<_> = self.kinds.iter().filter(|kind| kind.answers_to(word)).collect();
        match matches.as_slice() {
            [kind] => Ok(Arc::clone(kind)),
            [] => Err(self.unknown(word)),
            _ => Err(KindError::Ambiguous {
                word: word.to_owned(),
                candidates: matches.iter().map(|kind| kind.qualified()).collect(),
            }),
        }
    }

    /// Resolves the group and kind of a manifest, which must be exact.
    pub fn exact(&self, group: &str, name: &str) -> Result<Arc<Kind>, KindError> {
        let found =
            self.kinds.iter().find(|kind| kind.name == name && *kind.resource.group == *group);
        found.cloned().ok_or_else(|| self.unknown(&qualify(name, &Resource::new(group, ""))))
    }

    /// The shortest word that resolves to the kind of a collection, and whether that has namespaces.
    pub fn spell(&self, resource: &Resource) -> Option<(String, bool)> {
        let kind = self.kinds.iter().find(|kind| kind.resource == *resource)?;
        let is_plain = self.resolve(&kind.name).is_ok_and(|found| found.resource == *resource);
        Some((if is_plain { kind.name.clone() } else { kind.qualified() }, kind.namespaced))
    }

    /// What a request is for, as a scenario would write it.
    pub fn address(&self, route: &Route) -> Option<String> {
        let (kind, namespaced) = self.spell(&route.resource)?;
        let name = route.name.as_deref().unwrap_or("*");
        Some(match route.namespace.as_deref().unwrap_or("*") {
            namespace if namespaced => format!("{kind}/{namespace}/{name}"),
            _ => format!("{kind}/{name}"),
        })
    }

    fn unknown(&self, word: &str) -> KindError {
        let spell = |kind: &Arc<Kind>| {
            if word.contains('.') { kind.qualified() } else { kind.name.clone() }
        };
        let hint = suggestion(word, self.kinds.iter().map(spell))
            .unwrap_or_else(|| "; a custom kind needs its CRD applied by the scenario".to_owned());
        KindError::Unknown { word: word.to_owned(), hint }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with_clusters() -> Catalog {
        let mut catalog = Catalog::builtin();
        for group in ["kubermatic.k8c.io", "cluster.x-k8s.io"] {
            let crd = json!({"spec": {
                "group": group, "scope": "Cluster", "names": {"kind": "Cluster", "plural": "clusters"},
                "versions": [{"name": "v1", "served": true, "storage": true}, {"name": "v2", "served": true}],
            }});
            catalog.learn(Kind::defined_by(&crd).unwrap());
        }
        catalog
    }

    #[test]
    fn a_kind_resolves_by_any_of_its_names() {
        for word in ["ConfigMap", "configmaps", "CM", "configmap.core", "cm.v1"] {
            assert_eq!(with_clusters().resolve(word).unwrap().name, "ConfigMap");
        }
        assert!(with_clusters().resolve("event").unwrap().resource.group.is_empty());
        assert_eq!(with_clusters().resolve("clusters.kubermatic.k8c.io").unwrap().version, "v1");
    }

    #[test]
    fn an_ambiguous_kind_lists_its_candidates() {
        assert_eq!(
            with_clusters().resolve("cluster").unwrap_err().to_string(),
            "`cluster` is ambiguous: write Cluster.kubermatic.k8c.io or Cluster.cluster.x-k8s.io"
        );
    }

    #[test]
    fn a_misspelt_kind_gets_the_nearest() {
        let error = with_clusters().resolve("Secert").unwrap_err();
        assert_eq!(error.to_string(), "no kind is called `Secert`; did you mean `Secret`?");
    }
}
