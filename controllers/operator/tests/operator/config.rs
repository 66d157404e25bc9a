use std::{path::Path, process::Command};

use tempfile::TempDir;

use crate::support::{SWEEP, command};

fn check(config: &str) -> (Option<i32>, String) {
    let output = command(&TempDir::new().unwrap(), config).arg("--check").output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_mistake_gets_its_line_and_its_cause() {
    for (entries, cause) in [
        ("", "none is on by default"),
        ("{use: app-relase}", "unknown controller \"app-relase\""),
        ("{use: app-release, behavior: original}", "behavior"),
        ("{use: app-release, with: {kind: cm}}", "app-release has no option `kind`"),
        ("{use: app-release, name: 'a\"b'}", "may hold only"),
        ("{use: app-release}, {use: app-release, name: b}", "would both handle"),
        ("{use: finalizer-sweep, with: {knd: cm}}", "knd"),
        ("{use: finalizer-sweep, with: {kind: }}", "null"),
        ("{use: finalizer-sweep, with: {finalizer: ''}}", "must be one name"),
        ("{use: finalizer-sweep}, {use: finalizer-sweep}", "give one another `name`"),
        (
            "{use: reference-protection}, {use: finalizer-sweep, with: {finalizer: gardener.cloud/reference-protection}}",
            "would both handle the finalizer gardener.cloud/reference-protection",
        ),
        ("{use: finalizer-sweep, with: {finalizer: orphan}}", "belongs to Kubernetes itself"),
        ("{use: app-release, name: leader-election}", "is taken"),
        ("{use: module-removal}", "needs the option `manifest`"),
        ("{use: module-removal, with: {manifest: m.yaml}}", "m.yaml: cannot read"),
        ("{use: module-removal, with: {manifest: m.yaml, strategy: gentle}}", "gentle"),
    ] {
        let (status, text) = check(&format!("version: 1\ncontrollers: [{entries}]\n"));
        assert_eq!(status, Some(2), "{entries}");
        assert!(
            text.contains(cause) && (text.contains("yaml:2") || text.contains("line 2")),
            "{text}"
        );
    }
    for (line, cause) in [
        ("leaderElection: {leaseSeconds: 1}", "from 5 to 3600"),
        ("leaderElection: {name: a/b}", "cannot be the name"),
        ("leaderelection: {}", "leaderElection"),
        ("logLevel: loud", "loud"),
        ("---\nversion: 1", "multiple"),
    ] {
        let (status, text) = check(&format!("{SWEEP}{line}\n"));
        assert!(status == Some(2) && text.contains(cause), "{text}");
    }
    assert!(check(&SWEEP.replace("version: 1", "version: 2")).1.contains("only `version: 1`"));
}

#[test]
fn a_file_as_windows_saves_it_is_valid() {
    let saved = format!("\u{feff}---\n# Ours\n{SWEEP}").replace('\n', "\r\n");
    assert_eq!(check(&saved), (Some(0), String::new()));
}

#[test]
fn the_examples_and_the_frozen_configs_are_valid() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let frozen = ["all", "minimal"].map(|name| format!("compatibility/v1/operator/{name}.yaml"));
    let examples = ["example", "example-module"].map(|name| format!("deploy/{name}/operator.yaml"));
    for config in frozen.iter().chain(&examples) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_finale-operator"));
        assert!(
            command
                .args(["--check", "--config"])
                .arg(root.join(config))
                .status()
                .unwrap()
                .success(),
            "{config}"
        );
    }
}

#[test]
fn the_manuals_config_is_valid() {
    let page =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/operator.md"))
            .unwrap();
    let (_, rest) = page.split_once("```yaml\n").unwrap();
    assert_eq!(check(rest.split_once("```").unwrap().0), (Some(0), String::new()));
}

#[test]
fn without_a_cluster_it_ends_with_3() {
    let output = command(&TempDir::new().unwrap(), SWEEP).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(
        String::from_utf8(output.stderr).unwrap().contains("cannot load the cluster's credentials")
    );
}
