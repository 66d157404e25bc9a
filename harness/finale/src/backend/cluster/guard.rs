//! Carries out a write only if it touches nothing but what the run created.

use std::sync::{Mutex, MutexGuard, PoisonError};

use finale_api::{json::Json, query::Query};
use http::{
    HeaderValue, Method, StatusCode,
    header::{ACCEPT, ACCEPT_ENCODING},
};
use serde_json::Value;
use tokio::sync::RwLock;

use super::{
    cascade,
    item::{self, Item},
    ledger::Ledger,
    policy::{self, Denial},
    preconditions, survey,
};
use crate::{
    api::{
        Request, Response,
        blockers::Blockers,
        reply,
        request::JSON,
        route::{Resource, Route, Verb},
        status::{REFUSED_HEADER, Status},
    },
    backend::connection::{CallError, Connection},
};

/// How often a write is tried again when only the guard's own precondition was stale.
const ATTEMPTS: usize = 10;

pub(super) struct Guard {
    pub connection: Connection,
    ledger: Mutex<Ledger>,
    /// Shared by the creations in flight. A watch can show an object before its reply arrives.
    creating: RwLock<()>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum WriteError {
    #[error(transparent)]
    Denied(#[from] Denial),
    #[error(transparent)]
    Call(#[from] CallError),
}

impl From<kube::Error> for WriteError {
    fn from(error: kube::Error) -> Self {
        Self::Call(error.into())
    }
}

type Outcome<T = Response> = Result<T, WriteError>;

impl Guard {
    pub fn new(connection: Connection) -> Self {
        Self { connection, ledger: Mutex::default(), creating: RwLock::default() }
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn write(&self, route: &Route, request: &Request) -> Outcome {
        match route.verb {
            Verb::Create => self.create(route, request.clone()).await,
            Verb::Delete => self.delete(route, request).await,
            Verb::DeleteCollection => self.delete_collection(route, request).await,
            _ => self.edit(route, request).await,
        }
    }

    async fn create(&self, route: &Route, request: Request) -> Outcome {
        let object = preconditions::body(&request)?;
        policy::allow_content(&route.resource, &object)?;
        if let Some(namespace) = &route.namespace
            && policy::acts_on_neighbours(&route.resource)
        {
            let namespaces = Resource::namespaces();
            let home = self.connection.get(&namespaces.path("v1", None, Some(namespace))).await?;
            if !self.owns(&read(&namespaces, "v1", &home)?).await {
                let (resource, namespace) = (route.resource.clone(), namespace.clone());
                return Err(Denial::ForeignNamespace { resource, namespace }.into());
            }
        }
        let metadata = &object["metadata"];
        let name = match (metadata["name"].as_str(), metadata["generateName"].as_str()) {
            (Some(name), _) => name.to_owned(),
            (None, prefix) => format!("{}*", prefix.unwrap_or_default()),
        };
        let label = item::label(&route.resource, route.namespace.as_deref(), &name);

        let _creating = self.creating.read().await;
        self.ledger().asked_to_create(&label);
        let reply = self.connection.exchange(readable(request)).await?;
        let mut ledger = self.ledger();
        // After a server error, such as a time-out, the object may still have been stored.
        if !reply.status().is_server_error() {
            ledger.was_answered(&label);
        }
        if reply.status() == StatusCode::CREATED && !route.dry_run {
            let created = serde_json::from_slice(reply.body()).unwrap_or_default();
            if let Some(item) = Item::read(&route.resource, &route.version, &created) {
                ledger.record(item);
            }
        }
        Ok(reply)
    }

    async fn edit(&self, route: &Route, request: &Request) -> Outcome {
        let may_create = preconditions::is_apply(request) && route.subresource.is_none();
        let mut conflict: Option<(Value, Response)> = None;
        let mut attempts = 0;
        loop {
            let current = match self.connection.get(&policy::path(route)).await {
                Err(error) if may_create && error.is(StatusCode::NOT_FOUND) => Value::Null,
                found => found?,
            };
            let pinned = match &current["metadata"] {
                Value::Null => preconditions::creation(request)?,
                metadata => {
                    self.require_ours(&[read(&route.resource, &route.version, &current)?]).await?;
                    preconditions::edit(request, metadata, route.subresource.is_some())?
                }
            };
            // If a fresh read gives the same request, the stale precondition was the sender's.
            let body = preconditions::body(&pinned)?;
            if let Some((_, reply)) = conflict.filter(|(sent, _)| *sent == body) {
                return Ok(reply);
            }
            let outcome = match current {
                Value::Null => self.create(route, pinned).await,
                _ => self.change(route, pinned, &current).await,
            };
            let reply = match outcome {
                Err(WriteError::Call(CallError::Rejected(reply))) => *reply,
                outcome => outcome?,
            };
            attempts += 1;
            if reply.status() != StatusCode::CONFLICT || attempts == ATTEMPTS {
                return Ok(reply);
            }
            conflict = Some((body, reply));
        }
    }

    /// Only the server knows what a patch will do, so a dry run goes first.
    async fn change(&self, route: &Route, pinned: Request, before: &Value) -> Outcome {
        let sets_off = route.subresource.as_deref() == Some("scale") || {
            let separator = if pinned.uri().query().is_some() { '&' } else { '?' };
            let uri = format!("{}{separator}dryRun=All", pinned.uri());
            let after = self.connection.call(readable(retarget(pinned.clone(), &uri)?)).await?;
            policy::allow_content(&route.resource, &after)?;
            cascade::set_off_by_edit(&route.resource, before, &after)
        };
        if sets_off {
            self.require_contained(&[read(&route.resource, &route.version, before)?]).await?;
        }
        Ok(self.connection.exchange(pinned).await?)
    }

    async fn delete(&self, route: &Route, request: &Request) -> Outcome {
        let current = self.connection.get(&policy::path(route)).await?;
        let target = [read(&route.resource, &route.version, &current)?];
        self.require_ours(&target).await?;
        self.require_contained(&target).await?;
        Ok(self.connection.exchange(preconditions::deletion(request, &target[0].meta.uid)?).await?)
    }

    /// The server would also delete whatever came to match after the check, so each is deleted by name.
    async fn delete_collection(&self, route: &Route, request: &Request) -> Outcome {
        let query = Query::of(request.uri());
        let selectors =
            query.pairs().filter(|(name, _)| matches!(*name, "labelSelector" | "fieldSelector"));
        let selectors =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(selectors).finish();
        let listed = self.connection.get(&format!("{}?{selectors}", policy::path(route))).await?;
        let targets = (listed["items"].items().iter())
            .map(|object| read(&route.resource, &route.version, object))
            .collect::<Result<Vec<_>, _>>()?;
        if targets.iter().any(|target| target.meta.namespace != route.namespace) {
            return Err(Denial::Unclassified("a deletion across namespaces".into()).into());
        }
        self.require_ours(&targets).await?;
        self.require_contained(&targets).await?;
        for target in &targets {
            let single =
                retarget(preconditions::deletion(request, &target.meta.uid)?, &target.path())?;
            let reply = self.connection.exchange(single).await?;
            if !reply.status().is_success() && reply.status() != StatusCode::NOT_FOUND {
                return Ok(reply);
            }
        }
        Ok(reply::json(&listed))
    }

    async fn owns(&self, item: &Item) -> bool {
        if !self.ledger().owns(item) {
            drop(self.creating.write().await);
        }
        self.ledger().owns(item)
    }

    /// The targets share a namespace, or have none.
    async fn require_ours(&self, targets: &[Item]) -> Result<(), Denial> {
        for target in targets {
            if self.owns(target).await {
                continue;
            }
            // The control plane may have derived it from one of ours.
            if target.meta.namespace.is_some() {
                self.survey(target.meta.namespace.as_deref()).await?;
            }
            if !self.ledger().owns(target) {
                return Err(Denial::Foreign(target.to_string()));
            }
        }
        Ok(())
    }

    /// The roots share a namespace, which their cascade cannot leave, or have none.
    async fn require_contained(&self, roots: &[Item]) -> Result<(), Denial> {
        let Some(first) = roots.first() else { return Ok(()) };
        let items = self.survey(first.meta.namespace.as_deref()).await?;
        let (objects, ledger) = (Blockers::new(&items), self.ledger());
        roots.iter().try_for_each(|root| match cascade::foreign_reach(&objects, root, &ledger) {
            Some(item) => {
                Err(Denial::Cascade { root: root.to_string(), foreign: item.to_string() })
            }
            None => Ok(()),
        })
    }

    async fn survey(&self, namespace: Option<&str>) -> Result<Vec<Item>, Denial> {
        let items = survey::objects(&self.connection, namespace).await;
        let items = items.map_err(|error| Denial::Blind(error.to_string()))?;
        drop(self.creating.write().await);
        self.ledger().adopt(&items);
        Ok(items)
    }
}

pub(super) fn forbidden(method: &Method, denial: &Denial) -> Response {
    let message = format!("the cluster backend refused this {method}: {denial}");
    let mut reply = Status::new(403, "Forbidden", message).into_response();
    reply.headers_mut().insert(REFUSED_HEADER, HeaderValue::from_static("1"));
    reply
}

fn read(resource: &Resource, version: &str, object: &Value) -> Result<Item, Denial> {
    Item::read(resource, version, object)
        .ok_or_else(|| Denial::Unclassified(format!("a write to {resource}, which have no uid")))
}

/// Asks for the whole object as plain JSON, for the guard to read.
fn readable(mut request: Request) -> Request {
    request.headers_mut().insert(ACCEPT, HeaderValue::from_static(JSON));
    request.headers_mut().remove(ACCEPT_ENCODING);
    request
}

fn retarget(mut request: Request, uri: &str) -> Result<Request, kube::Error> {
    *request.uri_mut() =
        uri.try_into().map_err(|error| kube::Error::HttpError(http::Error::from(error)))?;
    Ok(request)
}
