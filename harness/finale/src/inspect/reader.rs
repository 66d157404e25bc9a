//! Reads the cluster. It sends only GET requests, and records what it could not read.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, stream};
use http::StatusCode;
use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use serde_json::Value;

use super::{Question, item::Item};
use crate::{
    api::{
        blockers::Blockers,
        catalog::{Catalog, Kind},
        object::Key,
        request::{JSON, METADATA_LIST},
        route::Resource,
    },
    backend::{
        chain,
        connection::{CallError, Connection},
        reading::{self, AT_ONCE},
    },
    error::Failure,
};

const ONE_METADATA: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const DENIED: &str = "RBAC does not allow it";
const CONNECT_LIMIT: Duration = Duration::from_secs(10);

pub(super) struct Reader {
    connection: Connection,
    pub catalog: Catalog,
    pub default_namespace: String,
    pub context: Option<String>,
    /// Each group and version whose discovery fails, and how.
    pub failing: Vec<(String, String, String)>,
    /// What could not be read, by cause.
    gaps: RefCell<BTreeMap<String, BTreeSet<String>>>,
    scopes: RefCell<BTreeMap<Option<String>, Rc<Listing>>>,
}

pub(super) struct Listing {
    pub items: Blockers<Arc<Item>>,
    /// The kinds that the server fails to list in their preferred version, and how.
    pub failures: Vec<(Arc<Kind>, String)>,
    /// Whether every kind could be listed.
    pub is_complete: bool,
}

impl Reader {
    pub async fn open(question: &Question<'_>) -> Result<Self, Failure> {
        let mut context = question.context.map(str::to_owned);
        let load = async {
            let kubeconfig =
                question.kubeconfig.map_or_else(Kubeconfig::read, Kubeconfig::read_from)?;
            context = context.take().or(kubeconfig.current_context.clone());
            let options = KubeConfigOptions { context: context.clone(), ..Default::default() };
            Config::from_custom_kubeconfig(kubeconfig, &options).await
        };
        let mut config = load.await.map_err(|cause| {
            Failure::input(format!("cannot load the kubeconfig: {}", chain(&cause)))
        })?;
        config.connect_timeout = Some(CONNECT_LIMIT);
        let (server, default_namespace) =
            (config.cluster_url.to_string(), config.default_namespace.clone());
        let connection = Connection::open(config).map_err(Failure::backend)?;
        let discovery = reading::discover(&connection).await.map_err(|cause| {
            Failure::backend(format!("cannot use the API server at {server}: {cause}"))
        })?;
        let (catalog, failures) =
            (Catalog::of(discovery.deletable()), discovery.failures.into_iter());
        Ok(Self {
            connection,
            catalog,
            default_namespace,
            context,
            failing: failures
                .map(|(group, version, how)| (group, version, how.to_string()))
                .collect(),
            gaps: RefCell::default(),
            scopes: RefCell::default(),
        })
    }

    /// A line for each cause of something not being read.
    pub fn gaps(&self) -> Vec<String> {
        const MAX_NAMED: usize = 8;
        let line = |(cause, subjects): (&String, &BTreeSet<String>)| {
            let named = Vec::from_iter(subjects.iter().take(MAX_NAMED).cloned()).join(", ");
            match subjects.len().saturating_sub(MAX_NAMED) {
                0 => format!("{named}: {cause}"),
                more => format!("{named} and {more} more: {cause}"),
            }
        };
        self.gaps.borrow().iter().map(line).collect()
    }

    pub fn was_denied(&self) -> bool {
        self.gaps.borrow().contains_key(DENIED)
    }

    pub fn note_gap(&self, subject: String, cause: String) {
        self.gaps.borrow_mut().entry(cause).or_default().insert(subject);
    }

    fn note_error(&self, resource: &Resource, error: &CallError) {
        let is_denied = error.is(StatusCode::FORBIDDEN);
        let cause = if is_denied { DENIED.to_owned() } else { error.to_string() };
        self.note_gap(resource.to_string(), cause);
    }

    /// One object's metadata, if it exists. It is tried in each version, since conversion can fail.
    pub async fn item(&self, kind: &Arc<Kind>, key: &Key) -> Result<Option<Arc<Item>>, CallError> {
        let read = async |version: &str| match reading::get_with_retries(
            &self.connection,
            &key.path(version),
            ONE_METADATA,
        )
        .await
        {
            Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(None),
            object => Ok(Item::read(kind, version, &object?)),
        };
        match in_any_version(kind, read).await {
            (Some(found), _) => Ok(found),
            (None, error) => error.map_or(Ok(None), Err),
        }
    }

    /// A whole object: `Some(None)` if there is none, and `None` if that is not known.
    pub async fn whole(&self, key: &Key, version: &str) -> Option<Option<Value>> {
        let found = self.connection.find(&key.path(version)).await;
        found.inspect_err(|error| self.note_error(&key.resource, error)).ok()
    }

    /// Whole objects, of a kind that has few. `query` is empty or ends in `&`.
    pub async fn wholes(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        query: &str,
    ) -> Option<Vec<Value>> {
        let uri = format!("{}?{query}", resource.path("v1", namespace, None));
        let all = reading::pages(&self.connection, &uri, JSON, |object| Some(object.clone())).await;
        all.inspect_err(|error| self.note_error(resource, error)).ok()
    }

    /// Everything in a namespace, or with `None` in the cluster, but Events.
    pub async fn scope(&self, namespace: Option<&str>) -> Rc<Listing> {
        let scope = namespace.map(str::to_owned);
        if let Some(known) = self.scopes.borrow().get(&scope) {
            return Rc::clone(known);
        }
        for (group, version, how) in &self.failing {
            self.note_gap(format!("the kinds of {group}/{version}"), how.clone());
        }
        let kinds = self.catalog.kinds().iter();
        let kinds = kinds
            .filter(|kind| !kind.resource.is_events() && (kind.namespaced || namespace.is_none()));
        let listing = Rc::new(self.list(kinds, namespace).await);
        self.scopes.borrow_mut().insert(scope, Rc::clone(&listing));
        listing
    }

    pub async fn list<'k>(
        &self,
        kinds: impl Iterator<Item = &'k Arc<Kind>>,
        namespace: Option<&str>,
    ) -> Listing {
        let one = async |kind: &'k Arc<Kind>| {
            let read = async |version: &str| {
                let uri = kind.resource.path(version, namespace, None) + "?";
                let read = |object: &Value| Item::read(kind, version, object);
                reading::pages(&self.connection, &uri, METADATA_LIST, read).await
            };
            (kind, in_any_version(kind, read).await)
        };
        let lists: Vec<_> = stream::iter(kinds).map(one).buffered(AT_ONCE).collect().await;
        let (mut all, mut failures, mut is_complete) = (Vec::new(), Vec::new(), true);
        for (kind, (items, error)) in lists {
            if let (None, Some(error)) = (&items, &error) {
                self.note_error(&kind.resource, error);
                is_complete = false;
            }
            let failure = error.filter(|error| !error.is(StatusCode::FORBIDDEN));
            failures.extend(failure.map(|error| (Arc::clone(kind), error.to_string())));
            all.extend(items.into_iter().flatten());
        }
        Listing { items: Blockers::new(all), failures, is_complete }
    }
}

/// Tries each version. Returns the first result that succeeds, and the preferred version's error.
async fn in_any_version<T>(
    kind: &Kind,
    read: impl AsyncFn(&str) -> Result<T, CallError>,
) -> (Option<T>, Option<CallError>) {
    let error = match read(&kind.version).await {
        Ok(found) => return (Some(found), None),
        Err(error) => error,
    };
    let others = kind.statuses.keys().filter(|version| **version != kind.version);
    for version in others.filter(|_| !error.is(StatusCode::FORBIDDEN)) {
        if let Ok(found) = read(version).await {
            return (Some(found), Some(error));
        }
    }
    (None, Some(error))
}
