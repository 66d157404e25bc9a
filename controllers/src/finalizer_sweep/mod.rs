//! Removes a finalizer whose owner has been retired from every object of one kind.

mod resolve;
#[cfg(test)]
mod tests;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::Client;

use crate::cache::Cache;
use crate::collection::Collection;
use crate::finalizer::{self, ByName};
use crate::kinds::CustomKind;
use crate::object::{Key, Meta};
use crate::queue::{self, Next, Reconciler};
use crate::{Behavior, Timers, error};
use resolve::KindName;

const BINDING: CustomKind = CustomKind {
    group: "kubermatic.k8c.io",
    version: "v1",
    kind: "UserProjectBinding",
    plural: "userprojectbindings",
    namespaced: false,
    has_status: false,
};

/// The controller's options.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// Which behaviour runs.
    pub behavior: Behavior,
    /// How long it waits.
    pub timers: Timers,
    /// The kind to sweep, as kubectl takes it: a kind, plural or short name in any case, with an
    /// optional `.group`. The default is `UserProjectBinding.kubermatic.k8c.io`.
    pub kind: String,
    /// The finalizer to remove. The default is `kubermatic.k8c.io/mla`.
    pub finalizer: String,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            behavior: Behavior::default(),
            timers: Timers::default(),
            kind: format!("{}.{}", BINDING.kind, BINDING.group),
            finalizer: "kubermatic.k8c.io/mla".to_owned(),
        }
    }
}

impl Config {
    /// A minimal definition of UserProjectBinding if `kind` names it, and otherwise none.
    pub fn crds(&self) -> Vec<CustomResourceDefinition> {
        let name = KindName::parse(&self.kind);
        let is_binding = name.allows(BINDING.group, BINDING.version)
            && (name.is(BINDING.kind) || name.is(BINDING.plural));
        is_binding.then(|| BINDING.crd()).into_iter().collect()
    }

    /// The finalizers that the controller may remove.
    pub fn finalizers(&self) -> Vec<String> {
        vec![self.finalizer.clone()]
    }
}

/// Why the sweep could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The finalizer's name is empty.
    #[error("the finalizer to sweep has an empty name")]
    EmptyFinalizer,
    /// No served kind has this name.
    #[error("the server does not serve a kind named {0:?}")]
    UnknownKind(String),
    /// Several served kinds have this name.
    #[error("the kind {kind:?} is ambiguous: write one of {}", candidates.join(", "))]
    AmbiguousKind {
        /// The name as configured.
        kind: String,
        /// An unambiguous name for each match.
        candidates: Vec<String>,
    },
    /// The kind's objects cannot be listed, watched or patched.
    #[error("the kind {kind:?} cannot be swept: it does not support {verb}")]
    UnsupportedKind {
        /// The name as configured.
        kind: String,
        /// The first verb that it lacks.
        verb: &'static str,
    },
    /// The server refused to say what it serves.
    #[error("cannot resolve the kind: {0}")]
    Discovery(#[source] Box<dyn std::error::Error + Send + Sync>),
}

/// Runs the controller until the future is dropped.
///
/// # Errors
///
/// Fails before any write if the options do not name one served kind and a finalizer. It waits
/// for a server that is unavailable. Once started, it keeps running if the kind's CRD is deleted.
pub async fn run(client: Client, config: Config) -> Result<(), Error> {
    let Config { behavior, timers, kind, finalizer } = config;
    if finalizer.is_empty() {
        return Err(Error::EmptyFinalizer);
    }
    let kind = Collection::new(&client, resolve::resolve(&client, &kind, timers).await?);
    let (cache, changes) = Cache::watch(&kind, timers, {
        let finalizer = finalizer.clone();
        move |_, new: Option<&Meta>| new.filter(|new| new.has(&finalizer)).map(|m| m.key.clone())
    });
    let controller = Controller { kind, cache, finalizer, behavior, timers };
    queue::run(controller, vec![changes], behavior.workers(4), timers).await;
    Ok(())
}

struct Controller {
    kind: Collection,
    cache: Cache<Meta>,
    finalizer: String,
    behavior: Behavior,
    timers: Timers,
}

impl Reconciler for Controller {
    async fn pass(&self, key: &Key) -> Result<Next, error::Error> {
        let Self { kind, cache, finalizer, behavior, timers } = self;
        if let Some(object) = cache.get(key).filter(|object| object.has(finalizer)) {
            match behavior {
                Behavior::Hardened => finalizer::remove(kind, &object, finalizer).await?,
                Behavior::Original => {
                    ByName { kind, cache, timers: *timers }.try_remove(key, finalizer).await?;
                }
            }
        }
        Ok(Next::Idle)
    }
}
