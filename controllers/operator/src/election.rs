//! Leader election, on kube-lease-manager.
//!
//! That crate does not say when it has failed to renew. So a replica leads only while its last
//! accepted write to the Lease is recent, and stops well before another may take over.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use http::{Method, Request};
use k8s_openapi::api::core::v1::ObjectReference;
use kube::{
    Client,
    client::Body,
    runtime::events::{Event, EventType, Recorder, Reporter},
};
use kube_lease_manager::{LeaseManager, LeaseManagerBuilder, LeaseManagerError};
use serde::Deserialize;
use tokio::time::{Instant, sleep, timeout};
use tower::{BoxError, service_fn};

use crate::{
    client::Connection,
    config::{InvalidConfig, is_name},
    readiness::Readiness,
};

pub(crate) const NAME: &str = "leader-election";
/// How often a standby looks at the Lease, and the pause after a failure.
const RETRY: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct LeaseConfig {
    namespace: Option<String>,
    name: String,
    lease_seconds: u64,
}

impl Default for LeaseConfig {
    fn default() -> Self {
        Self { namespace: None, name: "finale-operator".to_owned(), lease_seconds: 15 }
    }
}

impl LeaseConfig {
    pub fn validate(&self) -> Result<(), InvalidConfig> {
        if let Some(name) = self.namespace.iter().chain([&self.name]).find(|name| !is_name(name)) {
            return Err(InvalidConfig::LeaseName(name.clone()));
        }
        match self.lease_seconds {
            5..=3600 => Ok(()),
            _ => Err(InvalidConfig::LeaseSeconds),
        }
    }
}

/// The time until which this replica is certain to hold the Lease.
#[derive(Clone, Default)]
pub(crate) struct Leadership(Arc<Mutex<Option<Instant>>>);

impl Leadership {
    pub fn is_current(&self) -> bool {
        self.end().is_some_and(|end| Instant::now() < end)
    }

    fn end(&self) -> MutexGuard<'_, Option<Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct Election {
    pub leadership: Leadership,
    client: Client,
    namespace: String,
    settings: LeaseConfig,
    identity: String,
}

impl Election {
    pub fn new(settings: LeaseConfig, connection: &Connection) -> Self {
        let namespace =
            settings.namespace.as_deref().unwrap_or(connection.default_namespace()).to_owned();
        let (leadership, lease) =
            (Leadership::default(), Duration::from_secs(settings.lease_seconds));
        let shared = (connection.clone(), leadership.clone());
        let service = service_fn(move |request: Request<Body>| {
            let (connection, leadership) = shared.clone();
            async move {
                let (is_patch, sent) = (request.method() == Method::PATCH, Instant::now());
                let reply = timeout(lease / 3, connection.send(NAME, request)).await??;
                if is_patch && reply.status().is_success() {
                    *leadership.end() = Some(sent + lease * 4 / 5);
                }
                Ok::<_, BoxError>(reply)
            }
        });
        // A restarted container keeps its host name, and must not pass for the previous leader.
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "finale-operator".to_owned());
        let identity = format!("{host:.63}_{:08x}", rand::random::<u32>());
        Self { leadership, client: Client::new(service, &namespace), namespace, settings, identity }
    }

    /// Waits until this replica leads.
    pub async fn acquire(&self, readiness: &Readiness) -> LeaseManager {
        tracing::info!(identity = self.identity, lease = self.lease(), "standing by");
        loop {
            match self.attempt(readiness).await {
                Ok(Some(manager)) => return manager,
                Ok(None) => {}
                Err(error) => {
                    let why = format!("cannot use the Lease {}: {error}", self.lease());
                    tracing::warn!("{why}");
                    readiness.starting(NAME, why);
                    sleep(RETRY).await;
                }
            }
        }
    }

    /// Tries for the Lease with a new manager. An old one sleeps until a held Lease expires, and
    /// would miss an early release.
    async fn attempt(
        &self,
        readiness: &Readiness,
    ) -> Result<Option<LeaseManager>, LeaseManagerError> {
        let manager = self.manager().await?;
        let holds = timeout(RETRY, manager.changed()).await.unwrap_or(Ok(false))?;
        readiness.clear(NAME);
        if holds && !self.leadership.is_current() {
            // The Lease still names this replica from before it stopped leading.
            manager.release().await?;
            return Ok(None);
        }
        Ok(holds.then_some(manager))
    }

    async fn manager(&self) -> Result<LeaseManager, LeaseManagerError> {
        let LeaseConfig { name, lease_seconds, .. } = &self.settings;
        LeaseManagerBuilder::new(self.client.clone(), name)
            .with_namespace(&self.namespace)
            .with_identity(&self.identity)
            .with_duration(*lease_seconds)
            .with_grace(lease_seconds * 2 / 3)
            .build()
            .await
    }

    /// Renews the Lease, and returns once this replica can no longer be sure to lead.
    pub async fn renew(&self, manager: LeaseManager) {
        let renew = async {
            while let Err(error) = manager.changed().await {
                tracing::warn!(%error, "cannot renew the Lease");
                sleep(RETRY / 2).await;
            }
        };
        let lapse = async {
            self.announce().await;
            while self.leadership.is_current() {
                sleep(POLL).await;
            }
        };
        tokio::select! {
            () = renew => {}
            () = lapse => {}
        }
        *self.leadership.end() = None;
    }

    /// Lets a standby take over at once.
    pub async fn resign(&self) {
        if self.leadership.is_current()
            && let Err(error) = async { self.manager().await?.release().await }.await
        {
            tracing::warn!(%error, "cannot release the Lease");
        }
    }

    async fn announce(&self) {
        tracing::info!(identity = self.identity, lease = self.lease(), "leading");
        let reporter = Reporter {
            controller: "finale-operator".to_owned(),
            instance: Some(self.identity.clone()),
        };
        let event = Event {
            type_: EventType::Normal,
            reason: "LeaderElection".to_owned(),
            note: Some(format!("{} became leader", self.identity)),
            action: "Lead".to_owned(),
            secondary: None,
        };
        let lease = ObjectReference {
            api_version: Some("coordination.k8s.io/v1".to_owned()),
            kind: Some("Lease".to_owned()),
            namespace: Some(self.namespace.clone()),
            name: Some(self.settings.name.clone()),
            ..ObjectReference::default()
        };
        if let Err(error) =
            Recorder::new(self.client.clone(), reporter).publish(&event, &lease).await
        {
            tracing::warn!(%error, "event lost");
        }
    }

    fn lease(&self) -> String {
        format!("{}/{}", self.namespace, self.settings.name)
    }
}
