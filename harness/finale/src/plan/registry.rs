//! How a program registers its controllers.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use futures::{FutureExt, future::LocalBoxFuture};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Program;
use crate::{scenario::controller::Behavior, util::spelling};

/// Any error, so that `?` works on whatever a controller's set-up calls.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

pub(crate) type Factory = Arc<dyn Fn(&Settings<'_>) -> Result<Controller, Error> + Send + Sync>;
pub(crate) type Registry = BTreeMap<String, Factory>;

#[derive(Clone)]
pub(crate) enum EntryPoint {
    Task(Task),
    Program(Arc<Program>),
}

/// Runs a controller from one start until it ends, and says how it ended.
pub(crate) type Task = Arc<dyn Fn(kube::Client) -> LocalBoxFuture<'static, String> + Send + Sync>;

/// What a scenario says about one controller.
///
/// A scenario that gives a setting which the controller never reads is rejected.
#[derive(Debug)]
pub struct Settings<'a> {
    behavior: Option<Behavior>,
    options: &'a BTreeMap<String, Value>,
    folder: &'a Path,
    behavior_read: Cell<bool>,
    options_read: Cell<bool>,
    paths: RefCell<Vec<PathBuf>>,
}

impl<'a> Settings<'a> {
    pub(crate) fn new(
        behavior: Option<Behavior>,
        options: &'a BTreeMap<String, Value>,
        folder: &'a Path,
    ) -> Self {
        Self {
            behavior,
            options,
            folder,
            behavior_read: Cell::default(),
            options_read: Cell::default(),
            paths: RefCell::default(),
        }
    }

    /// The scenario's `behavior`.
    pub fn behavior(&self) -> Behavior {
        self.behavior_read.set(true);
        self.behavior.unwrap_or_default()
    }

    /// The scenario's `with`. An option that `T` does not have is an error.
    pub fn options<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.options_read.set(true);
        let mut unknown = None;
        let given = serde_json::to_value(self.options)?;
        let options = serde_ignored::deserialize(given, |path| unknown = Some(path.to_string()));
        let known = spelling::fields::<T>();
        let misspelt =
            self.options.keys().find(|key| !known.is_empty() && !known.contains(&key.as_str()));
        match (misspelt, unknown) {
            (Some(key), _) => Err(spelling::unknown("option", key, known).into()),
            (None, Some(path)) => Err(format!("unknown option `{path}`").into()),
            (None, None) => Ok(options?),
        }
    }

    /// Resolves a path that the scenario gives relative to itself.
    ///
    /// When `finale explore` saves a failure elsewhere, it rewrites the options that hold such paths.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.paths.borrow_mut().push(path.as_ref().to_owned());
        self.folder.join(path)
    }

    pub(crate) fn into_paths(self) -> Vec<PathBuf> {
        self.paths.into_inner()
    }

    pub(crate) fn unread(&self) -> Option<&'static str> {
        if self.behavior.is_some() && !self.behavior_read.get() {
            Some("it has only one behavior")
        } else if !self.options.is_empty() && !self.options_read.get() {
            Some("it takes no options")
        } else {
            None
        }
    }
}

/// A controller, ready to be started any number of times.
#[derive(Clone)]
pub struct Controller {
    pub(crate) entry_point: EntryPoint,
    pub(crate) crds: Vec<CustomResourceDefinition>,
    pub(crate) finalizers: Option<Vec<String>>,
    pub(crate) quiet: Option<Duration>,
}

impl Controller {
    /// `run` is the controller's main function, which should never return.
    ///
    /// Each start gets a fresh client and a tokio runtime of its own. `stop` drops that runtime,
    /// with every task on it. If `run` returns or any of its tasks panics, the scenario fails.
    pub fn new<F, T>(run: impl Fn(kube::Client) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = T> + 'static,
        T: fmt::Debug,
    {
        let describe = |output: T| match format!("{output:?}").as_str() {
            "()" => "exited".to_owned(),
            output => format!("exited with {output}"),
        };
        Self {
            entry_point: EntryPoint::Task(Arc::new(move |client| {
                run(client).map(describe).boxed_local()
            })),
            crds: Vec::new(),
            finalizers: None,
            quiet: None,
        }
    }

    /// The CRDs to install before it starts.
    #[must_use]
    pub fn crds(mut self, crds: impl IntoIterator<Item = CustomResourceDefinition>) -> Self {
        self.crds.extend(crds);
        self
    }

    /// The finalizers that it may remove. Removing any other then fails a run, and a report names
    /// the controller when one of these stays.
    #[must_use]
    pub fn finalizers(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.finalizers.get_or_insert_default().extend(names.into_iter().map(Into::into));
        self
    }

    /// How long nothing may change before it counts as finished. The default is 3 seconds.
    ///
    /// Make it longer than any requeue or backoff after which it could still write. Without
    /// one, a disturbed run on the simulator waits 20 minutes for a retry after any fault or conflict.
    #[must_use]
    pub fn quiet(mut self, window: Duration) -> Self {
        self.quiet = Some(window);
        self
    }
}

impl fmt::Debug for Controller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Controller").field("finalizers", &self.finalizers).finish_non_exhaustive()
    }
}
