//! Reads and writes insta's `.snap` format, which insta itself only does inside a Cargo project.

use std::{fs, io, path::Path};

use crate::{
    input::{InputError, read_text},
    scenario::find::snapshot_of,
};

/// The stored end state of a scenario, if it has one.
pub(crate) fn read(scenario: &Path) -> Result<Option<String>, InputError> {
    let path = snapshot_of(scenario);
    let text = match read_text(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        text => text.map_err(|error| InputError::in_file(&path, error))?,
    };
    let mut lines = text.lines().map(str::trim_end);
    if lines.next() != Some("---") || !lines.any(|line| line == "---") {
        return Err(InputError::in_file(
            &path,
            "it does not begin with a header between `---` lines; `--update` rewrites it",
        ));
    }
    Ok(Some(Vec::from_iter(lines).join("\n").trim_end().to_owned()))
}

pub(crate) fn write(scenario: &Path, state: &str) -> Result<(), InputError> {
    let path = snapshot_of(scenario);
    let source = scenario.file_name().unwrap_or_default().to_string_lossy();
    let header = serde_saphyr::to_string(&serde_json::json!({"source": source}));
    let header = header.map_err(|error| InputError::in_file(&path, error))?;
    fs::write(&path, format!("---\n{header}---\n{state}\n"))
        .map_err(|error| InputError::in_file(&path, error))
}

#[cfg(test)]
mod tests {
    use super::*;

    const STATE: &str = "Namespace/a: deleting\n  blocked by Secret/a/b";

    #[test]
    fn insta_and_an_independent_parser_read_what_is_written() {
        let folder = tempfile::tempdir().unwrap();
        let scenario = folder.path().join("yes: é #1.yaml");
        write(&scenario, STATE).unwrap();

        let snapshot = insta::Snapshot::from_file(&snapshot_of(&scenario)).unwrap();
        assert_eq!(snapshot.as_text().unwrap().to_string(), STATE);
        let text = fs::read_to_string(snapshot_of(&scenario)).unwrap();
        let header: serde_yaml::Value =
            serde_yaml::from_str(text.split("---\n").nth(1).unwrap()).unwrap();
        assert_eq!(header["source"], "yes: é #1.yaml");
    }

    #[test]
    fn a_file_as_an_editor_saves_it_reads_the_same() {
        let folder = tempfile::tempdir().unwrap();
        let scenario = folder.path().join("a.yaml");
        let saved = format!("\u{feff}---\nsource: a.yaml\n---\n{STATE} \n\n").replace('\n', "\r\n");
        fs::write(snapshot_of(&scenario), saved).unwrap();
        assert_eq!(read(&scenario).unwrap().as_deref(), Some(STATE));
    }
}
