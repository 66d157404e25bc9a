//! Writes the reports that a command was asked for.

use std::{
    collections::BTreeSet,
    env, fs, io,
    path::{Path, PathBuf},
};

use clap::{Args, ValueEnum};

use super::{console, fail};
use crate::{
    error::ErrorKind,
    report::results::{self, Results, github, json},
    scenario::find,
    util::needs_feature,
};

#[derive(Debug, Args)]
#[command(next_help_heading = "Reports")]
pub(super) struct ReportArgs {
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write one self-contained page, with a timeline of each run
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// With json, the text goes to standard error
    #[arg(long, value_enum, default_value_t)]
    pub output: Output,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum Output {
    #[default]
    Text,
    Json,
}

impl Output {
    pub fn prepare(self) {
        if self == Self::Json {
            console::reserve_stdout();
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ReportError {
    #[error("{0}")]
    MissingFeature(&'static str),
    #[error("a report would overwrite {}, or be taken for input; name another file", .0.display())]
    LooksLikeInput(PathBuf),
    #[error("two reports would be written to {}", .0.display())]
    SamePath(PathBuf),
    #[error("cannot write {}: {}", .0.display(), .1)]
    Write(PathBuf, #[source] io::Error),
}

impl ReportArgs {
    /// Checks that each report can be written, before any scenario is played.
    pub fn prepare(&self, trace: Option<&PathBuf>) -> Result<(), ReportError> {
        self.output.prepare();
        if self.junit.is_some() && !cfg!(feature = "junit") {
            return Err(ReportError::MissingFeature(needs_feature!("--junit", "junit")));
        }
        if self.html.is_some() && !cfg!(feature = "html") {
            return Err(ReportError::MissingFeature(needs_feature!("--html", "html")));
        }
        let mut claimed = BTreeSet::new();
        for path in self.junit.iter().chain(&self.html).chain(trace) {
            // In `--junit a.yaml`, the user forgot the report's name, and a.yaml is a scenario.
            if find::has_extension(path, &find::EXTENSIONS) || find::has_extension(path, &["snap"])
            {
                return Err(ReportError::LooksLikeInput(path.clone()));
            }
            // Emptied now, so that an old report cannot pass for a new one if this command crashes.
            write(path, "")?;
            if path.is_file() && !claimed.insert(fs::canonicalize(path).ok()) {
                return Err(ReportError::SamePath(path.clone()));
            }
        }
        Ok(())
    }

    /// Returns the worst error kind, of the results or of writing them.
    pub fn deliver(&self, results: &Results) -> Option<ErrorKind> {
        let files: [Option<Result<(), ReportError>>; _] = [
            #[cfg(feature = "junit")]
            self.junit.as_ref().map(|path| write(path, &results::junit::render(results))),
            #[cfg(feature = "html")]
            self.html.as_ref().map(|path| write(path, &results::html::render(results))),
        ];
        if env::var("GITHUB_ACTIONS").is_ok_and(|value| value == "true") {
            github::render(results, from_workspace).iter().for_each(|it| console::print_raw(it));
        }
        if self.output == Output::Json {
            console::emit_json(&json::render(results));
        }
        let unwritten = files.into_iter().flatten().filter_map(Result::err);
        unwritten.filter_map(|why| fail(ErrorKind::Input, why)).chain(results.error_kind()).max()
    }
}

pub(super) fn write(path: &Path, text: &str) -> Result<(), ReportError> {
    let attempt = || -> io::Result<()> {
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(path, text)
    };
    attempt().map_err(|cause| ReportError::Write(path.to_owned(), cause))
}

/// A job's step can run in any folder of the repository.
fn from_workspace(path: &Path) -> String {
    let root = fs::canonicalize(env::var_os("GITHUB_WORKSPACE").unwrap_or(".".into()));
    let within = root.ok().zip(fs::canonicalize(path).ok());
    let within = within.and_then(|(root, file)| Some(file.strip_prefix(root).ok()?.to_owned()));
    within.as_deref().unwrap_or(path).to_string_lossy().into_owned()
}
