//! One chosen controller, always in its hardened behaviour.

use std::time::Duration;

use finale_controllers::{
    app_release, constraint_cleanup, finalizer_sweep, module_removal, reference_protection,
};
use kube::Client;

use crate::{Error, readiness::Readiness};

const KIND_RETRY: Duration = Duration::from_secs(5);

pub(crate) struct Controller {
    pub name: String,
    pub kind: ControllerKind,
}

pub(crate) enum ControllerKind {
    AppRelease,
    ConstraintCleanup,
    FinalizerSweep(finalizer_sweep::Config),
    ModuleRemoval(module_removal::Config),
    ReferenceProtection,
}

impl Controller {
    /// Why the two cannot run together, if they cannot.
    pub fn clash_with(&self, other: &Self) -> Option<String> {
        let (this, that) = (&self.name, &other.name);
        let is_sweep = |each: &Self| matches!(each.kind, ControllerKind::FinalizerSweep(_));
        let shared = self.finalizers().into_iter().find(|name| other.finalizers().contains(name));
        match shared.filter(|_| !(is_sweep(self) && is_sweep(other))) {
            Some(finalizer) => {
                Some(format!("{this} and {that} would both handle the finalizer {finalizer}"))
            }
            None => (this == that)
                .then(|| format!("two controllers are called {this}; give one another `name`")),
        }
    }

    fn finalizers(&self) -> Vec<String> {
        match &self.kind {
            ControllerKind::AppRelease => app_release::Config::default().finalizers(),
            ControllerKind::ConstraintCleanup => constraint_cleanup::Config::default().finalizers(),
            ControllerKind::FinalizerSweep(config) => config.finalizers(),
            ControllerKind::ModuleRemoval(config) => config.finalizers(),
            ControllerKind::ReferenceProtection => {
                reference_protection::Config::default().finalizers()
            }
        }
    }

    /// Ends only if its options can never work in this cluster.
    pub async fn run(&self, client: Client, readiness: &Readiness) -> Result<(), Error> {
        match &self.kind {
            ControllerKind::AppRelease => app_release::run(client, Default::default()).await,
            ControllerKind::ConstraintCleanup => {
                constraint_cleanup::run(client, Default::default()).await
            }
            ControllerKind::FinalizerSweep(config) => self.sweep(client, config, readiness).await?,
            ControllerKind::ModuleRemoval(config) => {
                module_removal::run(client, config.clone()).await
            }
            ControllerKind::ReferenceProtection => {
                reference_protection::run(client, Default::default()).await
            }
        }
        Ok(())
    }

    /// Restarts the sweep while its kind is not served, since the CRD may be installed later.
    async fn sweep(
        &self,
        client: Client,
        config: &finalizer_sweep::Config,
        readiness: &Readiness,
    ) -> Result<(), Error> {
        loop {
            let why = match finalizer_sweep::run(client.clone(), config.clone()).await {
                Err(finalizer_sweep::Error::UnknownKind(kind)) => {
                    format!("waiting for the CRD of {kind} to be installed")
                }
                Err(error @ finalizer_sweep::Error::Discovery(_)) => error.to_string(),
                ended => {
                    return ended.map_err(|cause| Error::Config(format!("{}: {cause}", self.name)));
                }
            };
            tracing::warn!("{why}");
            readiness.starting(&self.name, why);
            tokio::time::sleep(KIND_RETRY).await;
        }
    }
}
