//! Finds the scenarios that paths name.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::Value;
use walkdir::WalkDir;

use super::source::{Problem, Source};

/// Every scenario under `paths`, once each, and a problem for whatever cannot be one.
pub(crate) fn scenarios(paths: &[PathBuf]) -> Vec<Result<Arc<Source>, Problem>> {
    let mut by_snapshot = BTreeMap::new();
    let mut found = Vec::new();
    for source in paths.iter().flat_map(|path| scenarios_in(path)) {
        let Ok(Source { path, .. }) = source.as_deref() else {
            found.push(source);
            continue;
        };
        let real = std::fs::canonicalize(path).unwrap_or_else(|_| path.clone());
        match by_snapshot.insert(snapshot_of(&real), real.clone()) {
            None => found.push(source),
            Some(other) if other == real => {}
            Some(other) => {
                let message =
                    format!("it would share a snapshot with {}; rename one", other.display());
                found.push(Err(Problem::in_file(path, message)));
            }
        }
    }
    found
}

pub(crate) fn snapshot_of(scenario: &Path) -> PathBuf {
    scenario.with_extension("snap")
}

fn scenarios_in(path: &Path) -> Vec<Result<Arc<Source>, Problem>> {
    let files = match files(path, &["yaml", "yml"]) {
        Ok(files) => files,
        Err(problem) => return vec![Err(problem)],
    };
    let sources = files.iter().map(|file| Source::read(file));
    let found: Vec<_> = sources.filter(|source| !source.as_ref().is_ok_and(is_manifest)).collect();
    if !found.is_empty() {
        return found;
    }
    let why =
        if path.is_dir() { "it holds no scenario" } else { "it is a manifest, not a scenario" };
    vec![Err(Problem::in_file(path, why))]
}

fn is_manifest(source: &Arc<Source>) -> bool {
    let typed = |document: &Value| document.get("apiVersion").and(document.get("kind")).is_some();
    source.documents().is_ok_and(|documents| !documents.is_empty() && documents.iter().all(typed))
}

/// `path` itself, or if it is a folder, the files below it with these extensions, sorted.
pub(crate) fn files(path: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>, Problem> {
    let mut files = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|error| match error.io_error() {
            Some(cause) => Problem::in_file(error.path().unwrap_or(path), cause),
            None => Problem::in_file(path, &error),
        })?;
        let extension = entry.path().extension().unwrap_or_default();
        let wanted = extensions.iter().any(|wanted| extension.eq_ignore_ascii_case(wanted));
        if !entry.file_type().is_dir() && (wanted || entry.depth() == 0) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}
