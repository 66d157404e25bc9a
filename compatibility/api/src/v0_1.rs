//! The API of `finale`, `finale-controllers` and `finale-cli` 0.1.0.
//!
//! A generic function is called from one with the same bounds, so that a stricter bound fails.

use std::{
    error::Error as StdError,
    fmt::Debug,
    hash::Hash,
    panic::{RefUnwindSafe, UnwindSafe},
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition as Crd;
use kube::Client;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

type BoxError = Box<dyn StdError + Send + Sync>;

macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {
        const _: fn() = {
            fn check<T: $($bounds)+>() {}
            check::<$type>
        };
    };
}

/// The auto traits that a plain value has.
trait Plain: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe {}
impl<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe> Plain for T {}

pub mod cli {
    pub const HARNESS: fn() -> finale::Harness = finale_cli::harness;
}

pub mod harness {
    use finale::{Behavior, Controller, Error, Harness, Settings, Simulator};

    use super::*;

    implements!(Harness: Clone + Default + Send + Sync + Unpin);
    implements!(Controller: Clone + Debug + Send + Sync + Unpin);
    implements!(Settings<'static>: Debug + Send + Unpin + UnwindSafe);
    implements!(Simulator: Clone + Debug + Plain);
    implements!(Behavior: Copy + Debug + Default + Eq + DeserializeOwned + JsonSchema + Plain);

    pub const ERROR: fn(Error) -> BoxError = |error| error;
    pub const BEHAVIORS: [Behavior; 2] = [Behavior::Hardened, Behavior::Original];

    pub const NEW: fn() -> Harness = Harness::new;
    pub const MAIN: fn(&Harness) -> ExitCode = Harness::main;

    pub fn controller(
        harness: Harness,
        name: &str,
        configure: impl Fn(&Settings<'_>) -> Result<Controller, BoxError> + Send + Sync + 'static,
    ) -> Harness {
        Harness::controller(harness, name, configure)
    }

    pub fn test(harness: &Harness, path: impl AsRef<Path>) -> ExitCode {
        Harness::test(harness, path)
    }

    pub fn behavior(settings: &Settings<'_>) -> Behavior {
        Settings::behavior(settings)
    }

    pub fn options<T: DeserializeOwned>(settings: &Settings<'_>) -> Result<T, BoxError> {
        Settings::options::<T>(settings)
    }

    pub fn path(settings: &Settings<'_>, path: impl AsRef<Path>) -> PathBuf {
        Settings::path(settings, path)
    }

    pub fn new_controller<F: Future<Output = T> + 'static, T: Debug>(
        run: impl Fn(Client) -> F + Send + Sync + 'static,
    ) -> Controller {
        Controller::new::<F, T>(run)
    }

    pub fn crds(controller: Controller, crds: impl IntoIterator<Item = Crd>) -> Controller {
        Controller::crds(controller, crds)
    }

    pub fn finalizers(
        controller: Controller,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Controller {
        Controller::finalizers(controller, names)
    }

    pub const QUIET: fn(Controller, Duration) -> Controller = Controller::quiet;

    pub const START: fn() -> Simulator = Simulator::start;
    pub const CLIENT: fn(&Simulator) -> Client = Simulator::client;

    pub fn install(
        simulator: &Simulator,
        crd: &Crd,
    ) -> impl Future<Output = Result<(), BoxError>> + Send {
        Simulator::install(simulator, crd)
    }

    pub fn settle(simulator: &Simulator) -> impl Future<Output = ()> + Send {
        Simulator::settle(simulator)
    }
}

pub mod controllers {
    use finale_controllers::{
        Action, Behavior, CacheState, Progress, Timers, finalizer_sweep,
        module_removal::{self, Manifest, ManifestError, Strategy},
    };

    use super::*;

    macro_rules! controller {
        ($name:ident -> $output:ty, $($traits:tt)+) => {
            pub mod $name {
                use finale_controllers::$name::Config;

                use super::*;

                implements!(Config: $($traits)+);

                pub const CRDS: fn(&Config) -> Vec<Crd> = Config::crds;
                pub const FINALIZERS: fn(&Config) -> Vec<String> = Config::finalizers;

                pub fn fields(config: Config) -> (Behavior, Timers) {
                    (config.behavior, config.timers)
                }

                pub fn run(
                    client: Client,
                    config: Config,
                ) -> impl Future<Output = $output> + Send + 'static {
                    finale_controllers::$name::run(client, config)
                }
            }
        };
    }

    pub mod each {
        use finale_controllers::finalizer_sweep::Error as SweepError;

        use super::*;

        controller!(app_release -> (), Clone + Debug + Default + Plain);
        controller!(constraint_cleanup -> (), Clone + Debug + Default + Plain);
        controller!(finalizer_sweep -> Result<(), SweepError>, Clone + Debug + Default + Plain);
        controller!(module_removal -> (), Clone + Debug + Plain);
        controller!(reference_protection -> (), Clone + Debug + Default + Plain);
    }

    implements!(Behavior: Copy + Debug + Default + Eq + Hash + DeserializeOwned + Plain);
    implements!(Timers: Copy + Debug + Default + Eq + Plain);
    implements!(Progress<'static>: Copy + Debug + Plain);
    implements!(Action<'static>: Copy + Debug + Eq + Plain);
    implements!(CacheState: Copy + Debug + Eq + Plain);
    implements!(Strategy: Copy + Debug + Default + Eq + DeserializeOwned + Plain);
    implements!(Manifest: Clone + Debug + Plain);
    implements!(ManifestError: StdError + Send + Sync + Unpin);
    implements!(finalizer_sweep::Error: StdError + Send + Sync + Unpin);

    pub const BEHAVIORS: [Behavior; 2] = [Behavior::Hardened, Behavior::Original];
    pub const CAPPED: fn(Duration) -> Timers = Timers::capped;

    pub fn with_progress<F: Future>(
        listener: impl Fn(Progress<'_>) + Send + Sync + 'static,
        controller: F,
    ) -> impl Future<Output = F::Output> {
        finale_controllers::with_progress::<F>(listener, controller)
    }

    pub fn with_progress_is_send(controller: impl Future + Send) -> impl Send {
        finale_controllers::with_progress(|_| (), controller)
    }

    pub fn progress<'a>(progress: Progress<'a>) {
        match progress {
            Progress::Pass { took, failed, .. } => {
                let _: (Duration, bool) = (took, failed);
            }
            Progress::Write { action, kind, namespace, name, .. } => {
                let _: (Action<'a>, &&'a str, &&'a str, &&'a str) =
                    (action, &kind, &namespace, &name);
            }
            Progress::Cache { resource, state, .. } => {
                let _: (&&'a str, CacheState) = (&resource, state);
            }
            _ => {}
        }
    }

    pub fn actions(finalizer: &str) -> [Action<'_>; 4] {
        use Action::{AddFinalizer, Delete, RemoveFinalizer, UpdateStatus};
        [AddFinalizer(finalizer), RemoveFinalizer(finalizer), Delete, UpdateStatus]
    }

    pub const CACHE_STATES: [CacheState; 4] =
        [CacheState::Listing, CacheState::Synced, CacheState::NotInstalled, CacheState::Failing];

    pub fn sweep_fields(config: finalizer_sweep::Config) -> (String, String) {
        (config.kind, config.finalizer)
    }

    pub fn sweep_errors(kind: String, cause: BoxError) -> [finalizer_sweep::Error; 5] {
        use finalizer_sweep::Error;
        [
            Error::EmptyFinalizer,
            Error::UnknownKind(kind.clone()),
            Error::AmbiguousKind { kind: kind.clone(), candidates: Vec::<String>::new() },
            Error::UnsupportedKind { kind, verb: "" },
            Error::Discovery(cause),
        ]
    }

    pub const STRATEGIES: [Strategy; 3] = [Strategy::Safe, Strategy::Cascade, Strategy::Upstream];
    pub const NEW_REMOVAL: fn(Manifest) -> module_removal::Config = module_removal::Config::new;
    pub const READ: fn(&Path) -> Result<Manifest, ManifestError> = Manifest::read;
    pub const PARSE: fn(&str) -> Result<Manifest, ManifestError> = Manifest::parse;

    pub fn removal_fields(config: module_removal::Config) -> (Manifest, Strategy) {
        (config.manifest, config.strategy)
    }

    pub fn manifest_errors(
        (read, yaml): (std::io::Error, BoxError),
        (position, problem): (usize, String),
    ) -> [ManifestError; 3] {
        use ManifestError::{Object, Read, Yaml};
        [Read(read), Yaml(yaml), Object { position, problem }]
    }
}
