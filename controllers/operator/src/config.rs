//! The config file.

use std::path::{Path, PathBuf};

use finale_controllers::{
    finalizer_sweep,
    module_removal::{self, Manifest, Strategy},
};
use serde::Deserialize;
use serde_saphyr::Spanned;

use crate::{
    Error,
    controller::{Controller, ControllerKind},
    election::{self, LeaseConfig},
};

/// Kubernetes' own finalizers. Sweeping one would break deletion across the cluster.
const CONTROL_PLANE: [&str; 6] = [
    "orphan",
    "foregroundDeletion",
    "kubernetes",
    "customresourcecleanup.apiextensions.k8s.io",
    "kubernetes.io/pv-protection",
    "kubernetes.io/pvc-protection",
];

pub(crate) struct Config {
    pub controllers: Vec<Controller>,
    pub election: Option<LeaseConfig>,
    pub log_level: tracing::Level,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct File {
    version: Spanned<u32>,
    controllers: Spanned<Vec<Spanned<Entry>>>,
    #[serde(default, deserialize_with = "given")]
    leader_election: Option<Spanned<LeaseConfig>>,
    #[serde(default)]
    log_level: Level,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(rename = "use")]
    registered: String,
    name: Option<String>,
    #[serde(default)]
    with: Options,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    #[serde(default, deserialize_with = "given")]
    kind: Option<String>,
    #[serde(default, deserialize_with = "given")]
    finalizer: Option<String>,
    manifest: Option<PathBuf>,
    #[serde(default, deserialize_with = "given")]
    strategy: Option<Strategy>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Error,
    Warn,
    #[default]
    Info,
    Debug,
}

/// Keeps a key with a null value, such as a bare `leaderElection:`, from being read as absent.
fn given<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}

impl Config {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let in_file =
            |cause: &dyn std::fmt::Display| Error::Config(format!("{}: {cause}", path.display()));
        let bytes = std::fs::read(path).map_err(|cause| in_file(&cause))?;
        let (text, _, false) = encoding_rs::UTF_8.decode(&bytes) else {
            return Err(in_file(&"it is not valid UTF-8"));
        };
        let file: File = serde_saphyr::from_str(&text).map_err(|cause| in_file(&cause))?;
        file.validate(path.parent().unwrap_or(Path::new("")))
            .map_err(|(line, cause)| Error::Config(format!("{}:{line}: {cause}", path.display())))
    }
}

fn at<T>(place: &Spanned<T>, cause: impl Into<String>) -> (u64, String) {
    (place.referenced.line(), cause.into())
}

impl File {
    fn validate(self, folder: &Path) -> Result<Config, (u64, String)> {
        if self.version.value != 1 {
            return Err(at(&self.version, "this release reads only `version: 1`"));
        }
        if self.controllers.value.is_empty() {
            let why = "choose at least one controller; none is on by default, since each removes finalizers";
            return Err(at(&self.controllers, why));
        }
        let mut controllers = Vec::new();
        for entry in &self.controllers.value {
            let controller = entry.value.controller(folder).map_err(|cause| at(entry, cause))?;
            if let Some(clash) = controllers.iter().find_map(|other| controller.clash_with(other)) {
                return Err(at(entry, clash));
            }
            controllers.push(controller);
        }
        if let Some(settings) = &self.leader_election {
            settings.value.validate().map_err(|cause| at(settings, cause))?;
        }
        let log_level = match self.log_level {
            Level::Error => tracing::Level::ERROR,
            Level::Warn => tracing::Level::WARN,
            Level::Info => tracing::Level::INFO,
            Level::Debug => tracing::Level::DEBUG,
        };
        Ok(Config {
            controllers,
            election: self.leader_election.map(|settings| settings.value),
            log_level,
        })
    }
}

impl Entry {
    fn controller(&self, folder: &Path) -> Result<Controller, String> {
        let (kind, options): (_, &[_]) = match self.registered.as_str() {
            "app-release" => (ControllerKind::AppRelease, &[]),
            "constraint-cleanup" => (ControllerKind::ConstraintCleanup, &[]),
            "finalizer-sweep" => (self.with.sweep()?, &["kind", "finalizer"]),
            "module-removal" => (self.with.removal(folder)?, &["manifest", "strategy"]),
            "reference-protection" => (ControllerKind::ReferenceProtection, &[]),
            other => {
                return Err(format!(
                    "unknown controller {other:?}; expected one of app-release, constraint-cleanup, \
                     finalizer-sweep, module-removal, reference-protection"
                ));
            }
        };
        if let Some(option) = self.with.given().find(|option| !options.contains(option)) {
            return Err(format!("{} has no option `{option}`", self.registered));
        }
        let name = self.name.clone().unwrap_or_else(|| self.registered.clone());
        // It becomes the value of a label, which the metrics crate does not escape.
        if !is_name(&name) {
            return Err(format!("the name {name:?} may hold only a-z, 0-9, `-` and `.`"));
        }
        if name == election::NAME {
            return Err(format!("the name {name} is taken; choose another"));
        }
        Ok(Controller { name, kind })
    }
}

pub(crate) fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.'))
}

impl Options {
    fn given(&self) -> impl Iterator<Item = &'static str> {
        let all = [
            ("kind", self.kind.is_some()),
            ("finalizer", self.finalizer.is_some()),
            ("manifest", self.manifest.is_some()),
            ("strategy", self.strategy.is_some()),
        ];
        all.into_iter().filter_map(|(name, is_given)| is_given.then_some(name))
    }

    fn sweep(&self) -> Result<ControllerKind, String> {
        let mut config = finalizer_sweep::Config::default();
        config.kind = self.kind.clone().unwrap_or(config.kind);
        config.finalizer = self.finalizer.clone().unwrap_or(config.finalizer);
        for (option, value) in [("kind", &config.kind), ("finalizer", &config.finalizer)] {
            if value.is_empty()
                || value.contains(|c: char| c.is_whitespace() || c == '*' || c == ',')
            {
                return Err(format!("`{option}` must be one name, not {value:?}"));
            }
        }
        if CONTROL_PLANE.contains(&config.finalizer.as_str()) {
            return Err(format!(
                "{} belongs to Kubernetes itself, which is never retired",
                config.finalizer
            ));
        }
        Ok(ControllerKind::FinalizerSweep(config))
    }

    fn removal(&self, folder: &Path) -> Result<ControllerKind, String> {
        let path = folder
            .join(self.manifest.as_ref().ok_or("module-removal needs the option `manifest`")?);
        let manifest =
            Manifest::read(&path).map_err(|cause| format!("{}: {cause}", path.display()))?;
        let mut config = module_removal::Config::new(manifest);
        config.strategy = self.strategy.unwrap_or_default();
        Ok(ControllerKind::ModuleRemoval(config))
    }
}
