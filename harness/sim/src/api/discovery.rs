//! The documents that say what is served.

use std::collections::BTreeMap;

use finale_api::json::Json;
use serde_json::{Value, json};

use crate::catalog::{BUILTINS, Catalog, NAMESPACES, Resource, api_version, version_rank};
use crate::wire;

const ALL_VERBS: &[&str] =
    &["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];
const CREATE: &[&str] = &["create"];
const AUTHENTICATION: &str = "authentication.k8s.io";
const AUTHORIZATION: &str = "authorization.k8s.io";

/// A `v1` resource that a real server lists and the simulator refuses.
pub struct Unmodelled {
    pub group: &'static str,
    pub plural: &'static str,
    kind: &'static str,
    namespaced: bool,
    verbs: &'static [&'static str],
}

const fn unmodelled(
    group: &'static str,
    plural: &'static str,
    kind: &'static str,
    namespaced: bool,
    verbs: &'static [&'static str],
) -> Unmodelled {
    Unmodelled { group, plural, kind, namespaced, verbs }
}

pub const UNMODELLED: &[Unmodelled] = &[
    unmodelled("", "bindings", "Binding", true, CREATE),
    unmodelled("", "componentstatuses", "ComponentStatus", false, &["get", "list"]),
    unmodelled(AUTHENTICATION, "selfsubjectreviews", "SelfSubjectReview", false, CREATE),
    unmodelled(AUTHENTICATION, "tokenreviews", "TokenReview", false, CREATE),
    unmodelled(
        AUTHORIZATION,
        "localsubjectaccessreviews",
        "LocalSubjectAccessReview",
        true,
        CREATE,
    ),
    unmodelled(AUTHORIZATION, "selfsubjectaccessreviews", "SelfSubjectAccessReview", false, CREATE),
    unmodelled(AUTHORIZATION, "selfsubjectrulesreviews", "SelfSubjectRulesReview", false, CREATE),
    unmodelled(AUTHORIZATION, "subjectaccessreviews", "SubjectAccessReview", false, CREATE),
    unmodelled(
        "autoscaling",
        "horizontalpodautoscalers",
        "HorizontalPodAutoscaler",
        true,
        ALL_VERBS,
    ),
];

/// The verbs of a subresource, and the group and kind of its replies where they are not the parent's.
fn subresource(name: &str) -> (&'static [&'static str], Option<(&'static str, &'static str)>) {
    const EDIT: &[&str] = &["get", "patch", "update"];
    const CONNECT: &[&str] = &["create", "get"];
    match name {
        "finalize" => (&["update"], None),
        "scale" => (EDIT, Some(("autoscaling", "Scale"))),
        "eviction" => (CREATE, Some(("policy", "Eviction"))),
        "binding" => (CREATE, Some(("", "Binding"))),
        "token" => (CREATE, Some((AUTHENTICATION, "TokenRequest"))),
        "log" => (&["get"], None),
        "attach" => (CONNECT, Some(("", "PodAttachOptions"))),
        "exec" => (CONNECT, Some(("", "PodExecOptions"))),
        "portforward" => (CONNECT, Some(("", "PodPortForwardOptions"))),
        "proxy" => (&["create", "delete", "get", "patch", "update"], None),
        _ => (EDIT, None),
    }
}

/// A resource in the aggregated form, from which the older form is derived.
fn entry(plural: &str, singular: &str, kind: &str, namespaced: bool, verbs: &[&str]) -> Value {
    json!({
        "resource": plural, "singularResource": singular, "verbs": verbs,
        "responseKind": {"group": "", "version": "", "kind": kind},
        "scope": if namespaced { "Namespaced" } else { "Cluster" },
    })
}

fn describe(catalog: &Catalog, resource: &Resource) -> Value {
    let verbs: &[&str] = match catalog.definition(resource.collection) {
        Some(definition) if definition.state.terminating => {
            &["delete", "deletecollection", "get", "list", "watch"]
        }
        Some(_) => {
            &["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"]
        }
        None if resource.collection == NAMESPACES => {
            &["create", "delete", "get", "list", "patch", "update", "watch"]
        }
        None => ALL_VERBS,
    };
    let mut entry =
        entry(&resource.plural, &resource.singular, &resource.kind, resource.namespaced, verbs);
    if resource.custom.is_some() {
        entry["responseKind"] =
            json!({"group": resource.group, "version": resource.version, "kind": resource.kind});
    }
    let sub = |name: &&str| {
        let (verbs, reply) = subresource(name);
        let foreign = |(group, kind): (&str, &str)| json!({"group": group, "version": if group.is_empty() { "" } else { "v1" }, "kind": kind});
        let proxy_options = format!("{}ProxyOptions", resource.kind);
        let reply = if *name == "proxy" { Some(("", proxy_options.as_str())) } else { reply };
        json!({"subresource": name, "verbs": verbs, "responseKind": reply.map_or_else(|| entry["responseKind"].clone(), foreign)})
    };
    let subresources = resource.subresources.iter().map(sub).collect();
    entry.set_list("subresources", subresources);
    entry.set_list("shortNames", resource.short_names.clone());
    entry.set_list("categories", resource.categories.clone());
    entry
}

pub struct Discovery<'a> {
    catalog: &'a Catalog,
    /// Each group's versions, the preferred first. Built-in groups come before the others.
    groups: Vec<(&'a str, Vec<&'a str>)>,
}

impl<'a> Discovery<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        let mut versions: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        let stored = catalog
            .discovered()
            .map(|resource| (resource.group.as_str(), resource.version.as_str()));
        let aggregated = catalog.aggregated().map(|(_, group, version)| (group, version));
        for (group, version) in
            stored.chain(UNMODELLED.iter().map(|resource| (resource.group, "v1"))).chain(aggregated)
        {
            let rank =
                BUILTINS.iter().position(|resource| resource.group == group).unwrap_or(usize::MAX);
            let known = versions.entry((rank, group)).or_default();
            if !known.contains(&version) {
                known.push(version);
                known.sort_by_key(|version| version_rank(version));
            }
        }
        Self {
            catalog,
            groups: versions.into_iter().map(|((_, group), versions)| (group, versions)).collect(),
        }
    }

    fn stored(&self, group: &str, version: &str) -> impl Iterator<Item = &'a Resource> {
        self.catalog
            .discovered()
            .map(|resource| &**resource)
            .filter(move |resource| resource.group == group && resource.version == version)
    }

    fn entries(&self, group: &str, version: &str) -> Vec<Value> {
        let refused =
            UNMODELLED.iter().filter(|resource| resource.group == group && version == "v1");
        let refused = refused
            .map(|it| entry(it.plural, &it.kind.to_lowercase(), it.kind, it.namespaced, it.verbs));
        let mut entries: Vec<_> = self
            .stored(group, version)
            .map(|resource| describe(self.catalog, resource))
            .chain(refused)
            .collect();
        entries.sort_by(|one, other| one["resource"].text().cmp(other["resource"].text()));
        entries
    }

    /// `/api` or `/apis` as an `APIGroupDiscoveryList`.
    pub fn aggregated(&self, core: bool) -> Value {
        let version = |group: &str, version: &str| {
            if self.catalog.aggregated().any(|(_, g, v)| (g, v) == (group, version)) {
                return json!({"version": version, "freshness": "Stale"});
            }
            json!({"version": version, "resources": self.entries(group, version), "freshness": "Current"})
        };
        let item = |(group, versions): &(&str, Vec<&str>)| {
            let versions: Value = versions.iter().map(|name| version(group, name)).collect();
            json!({"metadata": if core { json!({}) } else { json!({"name": group}) }, "versions": versions})
        };
        let items: Value =
            self.groups.iter().filter(|(group, _)| group.is_empty() == core).map(item).collect();
        json!({"kind": "APIGroupDiscoveryList", "apiVersion": "apidiscovery.k8s.io/v2", "metadata": {}, "items": items})
    }

    fn group_entry((group, versions): &(&str, Vec<&str>)) -> Value {
        let versions: Value = versions
            .iter()
            .map(|version| json!({"groupVersion": api_version(group, version), "version": version}))
            .collect();
        json!({"name": group, "preferredVersion": versions[0], "versions": versions})
    }

    pub fn group_list(&self) -> Value {
        let groups: Value = self
            .groups
            .iter()
            .filter(|(group, _)| !group.is_empty())
            .map(Self::group_entry)
            .collect();
        json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups})
    }

    pub fn group(&self, name: &str) -> Option<Value> {
        let mut group = Self::group_entry(self.groups.iter().find(|(group, _)| *group == name)?);
        group["kind"] = "APIGroup".into();
        group["apiVersion"] = "v1".into();
        Some(group)
    }

    pub fn resource_list(&self, group: &str, version: &str) -> Option<Value> {
        let mut resources = Vec::new();
        for entry in self.entries(group, version) {
            let (name, namespaced) = (entry["resource"].text(), entry["scope"] == "Namespaced");
            let mut resource = json!({
                "name": name, "singularName": entry["singularResource"], "namespaced": namespaced,
                "kind": entry["responseKind"]["kind"], "verbs": entry["verbs"],
            });
            resource.copy_from(&entry, "shortNames");
            resource.copy_from(&entry, "categories");
            resources.push(resource);
            for sub in entry["subresources"].items() {
                let reply = &sub["responseKind"];
                let mut resource = json!({
                    "name": format!("{name}/{}", sub["subresource"].text()), "singularName": "",
                    "namespaced": namespaced, "kind": reply["kind"], "verbs": sub["verbs"],
                });
                if reply["group"] != entry["responseKind"]["group"] {
                    resource.copy_from(reply, "group");
                    resource.copy_from(reply, "version");
                }
                resources.push(resource);
            }
        }
        let group_version = api_version(group, version);
        (!resources.is_empty())
            .then(|| json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": group_version, "resources": resources}))
    }

    pub fn openapi_index(&self) -> Value {
        let all = self
            .groups
            .iter()
            .flat_map(|(group, versions)| versions.iter().map(|version| (*group, *version)));
        wire::openapi_index(
            all.filter(|(group, version)| self.stored(group, version).next().is_some()),
        )
    }

    pub fn openapi_document(&self, group: &str, version: &str) -> Option<Value> {
        let describe = |resource: &'a Resource| wire::OpenApiResource {
            kind: &resource.kind,
            plural: &resource.plural,
            namespaced: resource.namespaced,
            crd_schema: resource.crd_schema(),
        };
        let resources: Vec<_> = self.stored(group, version).map(describe).collect();
        (!resources.is_empty()).then(|| wire::openapi_document(group, version, &resources))
    }
}
