//! The connection to the API server, and the rules for what may go over it.

use std::{sync::Arc, time::Duration};

use http::{HeaderValue, Method, Request, Response, header::USER_AGENT};
use kube::{
    Client,
    client::{Body, retry::RetryPolicy},
};
use tokio::sync::{RwLock, RwLockWriteGuard};
use tower::{BoxError, retry::Retry, service_fn};

use crate::{Error, dry_run, election::Leadership, metrics::Metrics};

/// Longer than a watch lasts. Without a timeout, a read from a dead connection would hang for ever.
const READ_TIMEOUT: Duration = Duration::from_secs(295);
const AGENT: &str = concat!("finale-operator/", env!("CARGO_PKG_VERSION"));

/// When a controller's write is sent.
#[derive(Clone)]
pub(crate) enum Writes {
    Always,
    Never,
    During(Leadership),
}

#[derive(Clone)]
pub(crate) struct Connection {
    server: Client,
    metrics: Arc<Metrics>,
    /// Each write in flight holds a read lock, so that `pause_writes` can wait for them all.
    writing: Arc<RwLock<()>>,
}

impl Connection {
    pub async fn open(metrics: Arc<Metrics>) -> Result<Self, Error> {
        let mut config = kube::Config::infer().await?;
        tracing::info!(server = %config.cluster_url, "connecting");
        // `Self::client` does the retries, so that each is counted and checked against `Writes`.
        config.default_retry = false;
        config.read_timeout = Some(READ_TIMEOUT);
        config.headers.push((USER_AGENT, HeaderValue::from_static(AGENT)));
        Ok(Self { server: Client::try_from(config)?, metrics, writing: Arc::default() })
    }

    pub fn default_namespace(&self) -> &str {
        self.server.default_namespace()
    }

    /// A controller's client. It waits out a 429, 503 or 504 for as long as Retry-After asks.
    pub fn client(&self, controller: &str, writes: Writes) -> Client {
        let (connection, controller) = (self.clone(), Arc::<str>::from(controller));
        let service = service_fn(move |request: Request<Body>| {
            let (connection, controller, writes) =
                (connection.clone(), controller.clone(), writes.clone());
            async move {
                if request.method() == Method::GET {
                    return connection.send(&controller, request).await;
                }
                let _share = connection.writing.read().await;
                match writes {
                    Writes::Never => Ok(dry_run::answer(request)),
                    Writes::During(leadership) if !leadership.is_current() => {
                        Err("this replica no longer leads".into())
                    }
                    _ => connection.send(&controller, request).await,
                }
            }
        });
        Client::new(Retry::new(RetryPolicy::server_retry(), service), self.default_namespace())
    }

    /// Sends a request once, and counts it.
    pub async fn send(
        &self,
        sender: &str,
        request: Request<Body>,
    ) -> Result<Response<Body>, BoxError> {
        let method = ("method", request.method().to_string());
        let reply = self.server.send(request).await;
        let code =
            reply.as_ref().map_or("none".to_owned(), |reply| reply.status().as_str().to_owned());
        self.metrics
            .requests
            .get_or_create(&[("controller", sender.to_owned()), method, ("code", code)])
            .inc();
        Ok(reply?)
    }

    /// Holds back every new write, and waits for those in flight.
    pub async fn pause_writes(&self) -> RwLockWriteGuard<'_, ()> {
        self.writing.write().await
    }
}
