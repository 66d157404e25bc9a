//! Finds the scenarios that paths name.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::Value;
use walkdir::WalkDir;

use crate::{
    input::{InputError, Source},
    util::spelling,
};

/// A path, and the scenario there or why there is none.
pub(crate) type Found = (PathBuf, Result<Arc<Source>, InputError>);

pub(crate) const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// Every scenario under `paths`, once each.
pub(crate) fn scenarios(paths: &[PathBuf]) -> Vec<Found> {
    let mut by_snapshot = BTreeMap::new();
    let mut found = Vec::new();
    for (path, source) in paths.iter().flat_map(|path| scenarios_in(path)) {
        let real = std::fs::canonicalize(&path).unwrap_or_else(|_| path.clone());
        match by_snapshot.insert(snapshot_of(&real), real.clone()) {
            Some(other) if other == real => {}
            Some(other) if source.is_ok() => {
                let message =
                    format!("it would share a snapshot with {}; rename one", other.display());
                let error = InputError::in_file(&path, message);
                found.push((path, Err(error)));
            }
            _ => found.push((path, source)),
        }
    }
    found
}

/// The snapshots in the folders among `paths` that belong to none of `scenarios`.
pub(crate) fn orphans(paths: &[PathBuf], scenarios: &[Found]) -> BTreeSet<PathBuf> {
    let owned = BTreeSet::from_iter(scenarios.iter().map(|(path, _)| snapshot_of(path)));
    let has_sibling =
        |snapshot: &Path| EXTENSIONS.iter().any(|it| snapshot.with_extension(it).exists());
    let folders = paths.iter().filter(|path| path.is_dir());
    let snapshots = folders.flat_map(|folder| files(folder, &["snap"]).unwrap_or_default());
    snapshots.filter(|snapshot| !owned.contains(snapshot) && !has_sibling(snapshot)).collect()
}

pub(crate) fn snapshot_of(scenario: &Path) -> PathBuf {
    scenario.with_extension("snap")
}

fn scenarios_in(path: &Path) -> Vec<Found> {
    let files = match files(path, &EXTENSIONS) {
        Ok(files) => files,
        Err(error) => return vec![(path.to_owned(), Err(error))],
    };
    let is_other = |source: &Arc<Source>| {
        is_manifest(source) || (source.path != path && is_other_json(source))
    };
    let sources = files.into_iter().map(|file| (file.clone(), Source::read(&file)));
    let found = Vec::from_iter(sources.filter(|(_, source)| !source.as_ref().is_ok_and(is_other)));
    if !found.is_empty() {
        return found;
    }
    let why =
        if path.is_dir() { "it holds no scenario" } else { "it is a manifest, not a scenario" };
    vec![(path.to_owned(), Err(InputError::in_file(path, why)))]
}

/// Schemas, reports and tools' settings lie beside scenarios.
fn is_other_json(source: &Arc<Source>) -> bool {
    let is_scenario = |document: &Value| {
        let mut keys = document.as_object().into_iter().flat_map(|fields| fields.keys());
        keys.any(|key| spelling::suggestion(key, ["steps"]).is_some())
    };
    let looks_like_one = || {
        serde_json::from_str(&source.text)
            .as_ref()
            .map_or_else(|_| source.text.contains(r#""steps""#), is_scenario)
    };
    has_extension(&source.path, &["json"]) && !looks_like_one()
}

fn is_manifest(source: &Arc<Source>) -> bool {
    let typed = |document: &Value| {
        document.get("apiVersion").and(document.get("kind")).is_some()
            && document.get("steps").is_none()
    };
    crate::scenario::parse::documents(source)
        .is_ok_and(|documents| !documents.is_empty() && documents.iter().all(typed))
}

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

/// `path` itself, or if it is a folder, the files below it with these extensions, sorted.
pub(crate) fn files(path: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>, InputError> {
    // Editors and archivers leave hidden files beside the real ones.
    let is_hidden = |found: &Path| {
        found
            .strip_prefix(path)
            .is_ok_and(|below| below.iter().any(|part| part.as_encoded_bytes().starts_with(b".")))
    };
    let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in entries.filter_entry(|entry| !is_hidden(entry.path())) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) if entry.depth() == 0 || has_extension(entry.path(), extensions) => {
                files.push(entry.into_path())
            }
            Ok(_) => {}
            Err(error) if error.path().is_some_and(is_hidden) => {}
            Err(error) => {
                return Err(match error.io_error() {
                    Some(cause) => InputError::in_file(error.path().unwrap_or(path), cause),
                    None => InputError::in_file(path, &error),
                });
            }
        }
    }
    Ok(files)
}
