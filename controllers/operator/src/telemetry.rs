//! Turns what a controller does into logs, metrics and readiness.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, PoisonError},
};

use finale_controllers::{Action, Progress};

use crate::{metrics::Metrics, readiness::Readiness};

pub(crate) struct Telemetry {
    pub controller: String,
    pub metrics: Arc<Metrics>,
    pub readiness: Readiness,
    /// In a dry run, the writes logged so far. Controllers repeat them, since none takes effect.
    pub dry_run_writes: Option<Mutex<HashSet<String>>>,
}

impl Telemetry {
    pub fn record(&self, progress: Progress<'_>) {
        let controller = || ("controller", self.controller.clone());
        match progress {
            Progress::Pass { took, failed, .. } => {
                let result = ("result", if failed { "error" } else { "success" }.to_owned());
                self.metrics.passes.get_or_create(&[controller(), result]).inc();
                self.metrics
                    .pass_seconds
                    .get_or_create(&[controller()])
                    .observe(took.as_secs_f64());
            }
            Progress::Write { action, kind, namespace, name, .. } => {
                self.write(action, kind, namespace, name)
            }
            Progress::Cache { resource, state, .. } => {
                self.readiness.cache(&self.controller, resource, state)
            }
            _ => {}
        }
    }

    fn write(&self, action: Action<'_>, kind: &str, namespace: &str, name: &str) {
        let (action, finalizer, [done, undone]) = match action {
            Action::AddFinalizer(name) => {
                ("add-finalizer", Some(name), ["added a finalizer", "would add a finalizer"])
            }
            Action::RemoveFinalizer(name) => (
                "remove-finalizer",
                Some(name),
                ["removed a finalizer", "would remove a finalizer"],
            ),
            Action::Delete => ("delete", None, ["deleted an object", "would delete an object"]),
            _ => ("update-status", None, ["updated a status", "would update a status"]),
        };
        let Some(dry_run_writes) = &self.dry_run_writes else {
            let labels = [("controller", self.controller.clone()), ("action", action.to_owned())];
            self.metrics.writes.get_or_create(&labels).inc();
            return tracing::info!(action, kind, namespace, name, finalizer, "{done}");
        };
        let write = format!("{action} {kind} {namespace} {name} {finalizer:?}");
        if dry_run_writes.lock().unwrap_or_else(PoisonError::into_inner).insert(write) {
            // A warning, so that a dry run's only output shows at `logLevel: warn` too.
            tracing::warn!(action, kind, namespace, name, finalizer, "dry run: {undone}");
        }
    }
}
