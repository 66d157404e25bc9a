//! What a stored CustomResourceDefinition makes the server serve.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use finale_api::json::Json;
use serde_json::Value;

use super::{Resource, api_version};
use crate::condition;
use crate::kinds::Traits;
use crate::store::{CollectionId, Object};

#[derive(Clone)]
pub struct Definition {
    pub group: String,
    pub collection: CollectionId,
    /// Every version, served or not, the most preferred first.
    pub versions: Vec<Arc<Resource>>,
    /// The `clientConfig` of the conversion webhook, if conversion needs one.
    pub conversion_webhook: Option<Value>,
    pub accepted_names: Value,
    /// The resource version at which `versions` was built. A watch cannot start before it.
    pub built_at: u64,
    pub state: State,
    generation: i64,
}

/// What the definition's conditions say.
#[derive(Clone, Copy)]
pub struct State {
    /// The names that the spec asks for have not all been accepted.
    pub names_pending: bool,
    pub names_accepted: bool,
    pub established: bool,
    pub terminating: bool,
}

impl State {
    pub fn of(crd: &Value) -> Self {
        let names_accepted = condition::holds(crd, "NamesAccepted");
        Self {
            names_pending: !names_accepted
                || crd["spec"]["names"] != crd["status"]["acceptedNames"],
            names_accepted,
            established: condition::holds(crd, "Established"),
            terminating: condition::holds(crd, "Terminating"),
        }
    }
}

/// The stage, the major number and the minor one of a version such as `v2beta1`.
type Maturity = (u8, u64, u64);

/// Sorts versions as Kubernetes prefers them: stable, beta, alpha, each newest first, then the rest.
pub fn version_rank(version: &str) -> (Reverse<Option<Maturity>>, String) {
    let parse = || {
        let rest = version.strip_prefix('v')?;
        let staged =
            |word, stage| rest.split_once(word).map(|(major, minor)| (stage, major, minor));
        let (stage, major, minor) =
            staged("alpha", 0).or(staged("beta", 1)).unwrap_or((2, rest, "0"));
        Some((stage, major.parse().ok()?, minor.parse().ok()?))
    };
    (Reverse(parse()), version.to_owned())
}

/// The warning for a deprecated version that has none of its own.
fn default_warning(crd: &Value, deprecated: &str) -> String {
    let (group, kind) = (crd["spec"]["group"].text(), crd["spec"]["names"]["kind"].text());
    let current = crd["spec"]["versions"]
        .items()
        .iter()
        .filter(|v| v["served"] == true && v["deprecated"] != true);
    let best = current.map(|version| version_rank(version["name"].text())).min();
    let advice = match best.filter(|best| *best < version_rank(deprecated)) {
        Some((_, name)) => format!("; use {group}/{name} {kind}"),
        None => String::new(),
    };
    format!("{group}/{deprecated} {kind} is deprecated{advice}")
}

impl Definition {
    /// `next_form` supplies a [`Resource::form`] for each version.
    pub fn new(
        crd: &Value,
        stored: &Object,
        collection: CollectionId,
        mut next_form: impl FnMut() -> u64,
    ) -> Self {
        let (spec, names) = (&crd["spec"], &crd["status"]["acceptedNames"]);
        let group = spec["group"].text();
        let resource = |version: &Value| {
            let name = version["name"].text();
            let mut entry = version.clone();
            if entry["deprecated"] == true {
                entry.set_default("deprecationWarning", default_warning(crd, name));
            }
            let offered = |subresource: &&str| !version["subresources"][subresource].is_null();
            Arc::new(Resource {
                group: group.into(),
                version: name.into(),
                api_version: api_version(group, name),
                kind: names["kind"].text().into(),
                list_kind: names["listKind"].text().into(),
                plural: spec["names"]["plural"].text().into(),
                singular: names["singular"].text().into(),
                short_names: names["shortNames"].texts().map(String::from).collect(),
                categories: names["categories"].texts().map(String::from).collect(),
                subresources: ["status", "scale"].into_iter().filter(offered).collect(),
                namespaced: spec["scope"] == "Namespaced",
                collection,
                form: next_form(),
                traits: Traits::CUSTOM,
                custom: Some(entry),
                schema: OnceLock::new(),
            })
        };
        let mut versions: Vec<_> = spec["versions"].items().iter().map(resource).collect();
        versions.sort_by_key(|resource| version_rank(&resource.version));
        let conversion = &spec["conversion"];
        Self {
            group: group.into(),
            collection,
            versions,
            conversion_webhook: (conversion["strategy"] == "Webhook")
                .then(|| conversion["webhook"]["clientConfig"].clone()),
            accepted_names: names.clone(),
            built_at: stored.version,
            state: State::of(crd),
            generation: crd["metadata"]["generation"].integer(),
        }
    }

    /// Whether `crd` still describes the resources that were built.
    pub fn describes(&self, crd: &Value) -> bool {
        crd["metadata"]["generation"] == self.generation
            && crd["status"]["acceptedNames"] == self.accepted_names
    }

    fn flagged(&self, flag: &'static str) -> impl Iterator<Item = &Arc<Resource>> {
        self.versions.iter().filter(move |resource| {
            resource.custom.as_ref().is_some_and(|entry| entry[flag] == true)
        })
    }

    /// The versions that answer requests. They do so a moment before discovery lists them.
    pub fn served(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.flagged("served").filter(|_| self.state.names_accepted || self.state.established)
    }

    pub fn discovered(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.flagged("served").filter(|_| self.state.established)
    }

    pub fn storage(&self) -> &Arc<Resource> {
        self.flagged("storage").next().expect("validation requires a storage version")
    }
}
