//! The config file.

use std::path::{Path, PathBuf};

use finale_controllers::{
    finalizer_sweep,
    module_removal::{self, Manifest, ManifestError, Strategy},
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

/// What is wrong with a config file that parses.
#[derive(Debug, thiserror::Error)]
pub(crate) enum InvalidConfig {
    #[error("this release reads only `version: 1`")]
    Version,
    #[error("choose at least one controller; none is on by default, since each removes finalizers")]
    NoController,
    #[error(
        "unknown controller {0:?}; expected one of app-release, constraint-cleanup, \
         finalizer-sweep, module-removal, reference-protection"
    )]
    UnknownController(String),
    #[error("{0} has no option `{1}`")]
    UnknownOption(String, &'static str),
    #[error("the name {0:?} may hold only a-z, 0-9, `-` and `.`")]
    Name(String),
    #[error("the name {0} is taken; choose another")]
    ReservedName(String),
    #[error("{0}")]
    Clash(String),
    #[error("`{0}` must be one name, not {1:?}")]
    NotOneName(&'static str, String),
    #[error("{0} belongs to Kubernetes itself, which is never retired")]
    BuiltInFinalizer(String),
    #[error("module-removal needs the option `manifest`")]
    NoManifest,
    #[error("{}: {}", .0.display(), .1)]
    Manifest(PathBuf, #[source] ManifestError),
    #[error("{0:?} cannot be the name of a Lease or of its namespace")]
    LeaseName(String),
    #[error("`leaseSeconds` must be from 5 to 3600")]
    LeaseSeconds,
}

fn at<T>(place: &Spanned<T>, cause: InvalidConfig) -> (u64, InvalidConfig) {
    (place.referenced.line(), cause)
}

impl File {
    fn validate(self, folder: &Path) -> Result<Config, (u64, InvalidConfig)> {
        if self.version.value != 1 {
            return Err(at(&self.version, InvalidConfig::Version));
        }
        if self.controllers.value.is_empty() {
            return Err(at(&self.controllers, InvalidConfig::NoController));
        }
        let mut controllers = Vec::new();
        for entry in &self.controllers.value {
            let controller = entry.value.controller(folder).map_err(|cause| at(entry, cause))?;
            if let Some(clash) = controllers.iter().find_map(|other| controller.clash_with(other)) {
                return Err(at(entry, InvalidConfig::Clash(clash)));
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
    fn controller(&self, folder: &Path) -> Result<Controller, InvalidConfig> {
        let (kind, options): (_, &[_]) = match self.registered.as_str() {
            "app-release" => (ControllerKind::AppRelease, &[]),
            "constraint-cleanup" => (ControllerKind::ConstraintCleanup, &[]),
            "finalizer-sweep" => (self.with.sweep()?, &["kind", "finalizer"]),
            "module-removal" => (self.with.removal(folder)?, &["manifest", "strategy"]),
            "reference-protection" => (ControllerKind::ReferenceProtection, &[]),
            other => return Err(InvalidConfig::UnknownController(other.to_owned())),
        };
        if let Some(option) = self.with.given().find(|option| !options.contains(option)) {
            return Err(InvalidConfig::UnknownOption(self.registered.clone(), option));
        }
        let name = self.name.clone().unwrap_or_else(|| self.registered.clone());
        // It becomes the value of a label, which the metrics crate does not escape.
        if !is_name(&name) {
            return Err(InvalidConfig::Name(name));
        }
        if name == election::NAME {
            return Err(InvalidConfig::ReservedName(name));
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

    fn sweep(&self) -> Result<ControllerKind, InvalidConfig> {
        let mut config = finalizer_sweep::Config::default();
        config.kind = self.kind.clone().unwrap_or(config.kind);
        config.finalizer = self.finalizer.clone().unwrap_or(config.finalizer);
        for (option, value) in [("kind", &config.kind), ("finalizer", &config.finalizer)] {
            if value.is_empty()
                || value.contains(|c: char| c.is_whitespace() || c == '*' || c == ',')
            {
                return Err(InvalidConfig::NotOneName(option, value.clone()));
            }
        }
        if CONTROL_PLANE.contains(&config.finalizer.as_str()) {
            return Err(InvalidConfig::BuiltInFinalizer(config.finalizer));
        }
        Ok(ControllerKind::FinalizerSweep(config))
    }

    fn removal(&self, folder: &Path) -> Result<ControllerKind, InvalidConfig> {
        let path = folder.join(self.manifest.as_ref().ok_or(InvalidConfig::NoManifest)?);
        let manifest =
            Manifest::read(&path).map_err(|cause| InvalidConfig::Manifest(path, cause))?;
        let mut config = module_removal::Config::new(manifest);
        config.strategy = self.strategy.unwrap_or_default();
        Ok(ControllerKind::ModuleRemoval(config))
    }
}
