//! Registers the five controllers, through the API that any user has.

use std::{path::PathBuf, time::Duration};

use finale::{Controller, Error, Harness, Settings};
use finale_controllers::{
    Behavior, Timers, app_release, constraint_cleanup, finalizer_sweep, module_removal,
    reference_protection,
};
use serde::Deserialize;

/// A real backend cannot wait out a backoff of 1,000 s, so every backend runs with short timers.
const LONGEST_TIMER: Duration = Duration::from_millis(200);
const QUIET: Duration = Duration::from_millis(500);

/// Finishes a controller from its module and its `Config`. The five share a shape but no trait.
macro_rules! controller {
    ($module:ident, $config:expr, $settings:expr) => {{
        let mut config: $module::Config = $config;
        config.timers = Timers::capped(LONGEST_TIMER);
        config.behavior = match $settings.behavior() {
            finale::Behavior::Hardened => Behavior::Hardened,
            finale::Behavior::Original => Behavior::Original,
            other => return Err(format!("it has no behavior {other:?}").into()),
        };
        let (crds, finalizers) = (config.crds(), config.finalizers());
        let controller = Controller::new(move |client| $module::run(client, config.clone()));
        Ok(controller.crds(crds).finalizers(finalizers).quiet(QUIET))
    }};
}

/// A harness with the five controllers, to which a program can add its own.
pub fn harness() -> Harness {
    Harness::new()
        .controller("app-release", |settings| {
            controller!(app_release, Default::default(), settings)
        })
        .controller("constraint-cleanup", |settings| {
            controller!(constraint_cleanup, Default::default(), settings)
        })
        .controller("finalizer-sweep", sweep)
        .controller("module-removal", removal)
        .controller("reference-protection", |settings| {
            controller!(reference_protection, Default::default(), settings)
        })
}

fn sweep(settings: &Settings<'_>) -> Result<Controller, Error> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Options {
        kind: Option<String>,
        finalizer: Option<String>,
    }
    let Options { kind, finalizer } = settings.options()?;
    let mut config = finalizer_sweep::Config::default();
    config.kind = kind.unwrap_or(config.kind);
    config.finalizer = finalizer.unwrap_or(config.finalizer);
    controller!(finalizer_sweep, config, settings)
}

fn removal(settings: &Settings<'_>) -> Result<Controller, Error> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Options {
        manifest: PathBuf,
        #[serde(default)]
        strategy: module_removal::Strategy,
    }
    let Options { manifest, strategy } = settings.options()?;
    let path = settings.path(manifest);
    let manifest = module_removal::Manifest::read(&path)
        .map_err(|cause| format!("{}: {cause}", path.display()))?;
    let mut config = module_removal::Config::new(manifest);
    config.strategy = strategy;
    controller!(module_removal, config, settings)
}
