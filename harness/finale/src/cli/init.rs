//! `finale init`.

use std::{fs, path::Path};

use super::{console, invocation::shell_command};
use crate::{
    input::{InputError, Source},
    runner::job,
    scenario::{self, find, snapshot_file},
};

const SCENARIO: &str = include_str!("first.yaml");

pub(super) fn init(folder: &Path) -> Result<(), InputError> {
    let (path, schema) = (folder.join("first.yaml"), folder.join("finale.schema.json"));
    let snapshot = find::snapshot_of(&path);
    if let Some(taken) = [&path, &snapshot].into_iter().find(|path| path.exists()) {
        return Err(InputError::in_file(taken, "it exists already; name another folder"));
    }
    let end_state = job::simulate(&Source::new(&path, SCENARIO))
        .map_err(|report| InputError::in_file(&path, report))?;
    let write = |path: &Path, text: &str| {
        fs::write(path, text).map_err(|cause| InputError::in_file(path, cause))
    };
    fs::create_dir_all(folder).map_err(|cause| InputError::in_file(folder, cause))?;
    write(&path, SCENARIO)?;
    snapshot_file::write(&path, &end_state)?;
    let mut written = vec![&path, &snapshot];
    if !schema.exists() {
        write(&schema, &format!("{:#}\n", scenario::json_schema()))?;
        written.push(&schema);
    }
    written.iter().for_each(|path| console::print(&format!("wrote {}", path.display())));
    let command = shell_command(["run".to_owned(), folder.display().to_string()]);
    console::print(&format!("\nTo play it:\n  {command}"));
    Ok(())
}
