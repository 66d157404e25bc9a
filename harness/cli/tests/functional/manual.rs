//! The manual's examples run, and its links lead somewhere.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use regex::Regex;
use serde_json::{Value, json};

use crate::support::{HELD, Project, in_repository, repository_files};

fn pages() -> Vec<(PathBuf, String)> {
    let others = ["README.md", "CONTRIBUTING.md", "scenarios/README.md"].map(in_repository);
    let paths = repository_files("docs", "md").into_iter().chain(others);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn blocks(page: &str, language: &str) -> Vec<String> {
    let fenced = Regex::new(&format!("(?ms)^```{language}\n(.*?)^```")).unwrap();
    fenced.captures_iter(page).map(|block| block[1].to_owned()).collect()
}

#[test]
fn the_readme_shows_the_real_output_of_its_scenario() {
    let readme = fs::read_to_string(in_repository("README.md")).unwrap();
    let project = Project::new();
    project.write("stuck.yaml", &blocks(&readme, "yaml")[0]);
    let outcome = project.finale(&["run", "stuck.yaml"]);
    let shown = blocks(&readme, "text").remove(0);
    // The first two lines are the command, and the real time that it took.
    let parts = shown.splitn(3, '\n').last().unwrap().split("...\n");
    outcome.is(1, &[]).tells_in_order(&Vec::from_iter(parts));
}

#[test]
fn the_tutorial_shows_the_files_that_ci_follows_it_with() {
    let read = |path: &str| fs::read_to_string(in_repository(path)).unwrap();
    for (language, file) in
        [("yaml", "scenarios/delete.yaml"), ("rust", "tests/scenarios.rs"), ("diff", "fix.patch")]
    {
        let shown = &blocks(&read("docs/tutorial.md"), language)[0];
        assert!(read(&format!("examples/mirror-operator/{file}")).contains(shown), "{file}");
    }
}

fn crd(group: &str, kind: &str) -> Value {
    let plural = kind.to_lowercase() + "s";
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {"group": group, "scope": "Namespaced", "names": {"plural": plural, "kind": kind}, "versions": [version]},
    })
}

/// A whole scenario is played. A part of one, or one with a program, is completed and linted.
#[test]
fn every_scenario_and_part_of_one_is_valid() {
    let project = Project::new();
    let crds = format!("{}\n---\n{}", crd("keda.sh", "ScaledObject"), crd("a.io", "Memcached"));
    project.write("config/crd/bases/all.yaml", &crds);
    let file = Regex::new(r"apply: ([\w/-]+\.yaml)").unwrap();
    let others = ["README.md", "tutorial.md", "operator.md"];
    let pages = pages().into_iter().filter(|(path, _)| !others.iter().any(|it| path.ends_with(it)));
    for block in pages.flat_map(|(_, page)| blocks(&page, "yaml")) {
        let module =
            json!({"use": "module-removal", "with": {"manifest": "config/crd/bases/all.yaml"}});
        let mut whole = json!({
            "version": 1, "snapshot": false, "setup": "config/crd/bases", "steps": [{"wait": "1s"}],
            "controllers": [{"use": "constraint-cleanup"}, {"use": "reference-protection"}, module],
        });
        let mut command = "lint";
        match serde_yaml::from_str(&block).unwrap() {
            steps @ Value::Array(_) => whole["steps"] = steps,
            workflow if block.contains("- run: finale") => {
                let lines = workflow["steps"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter_map(|it| it["run"].as_str());
                lines.for_each(|line| is_grammatical(&line.replace("${{ matrix.shard }}", "1")));
            }
            object if object.get("apiVersion").is_some() => {
                (whole["steps"], command) = (json!([{"apply": object}]), "run")
            }
            keys => {
                if keys.get("version").is_some() && !block.contains("command:") {
                    (whole, command) = (json!({"snapshot": false}), "run");
                }
                whole.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
            }
        }
        file.captures_iter(&block).for_each(|path| _ = project.write(&path[1], HELD));
        project.write("s.yaml", &whole.to_string()).finale(&[command, "s.yaml"]).is(0, &[]);
    }
}

#[track_caller]
fn is_grammatical(line: &str) {
    let call = line.split(['#', '&', '>', '|']).next().unwrap().replace(['[', ']'], "");
    let words = Vec::from_iter(call.split_whitespace().skip(1).chain(["--help"]));
    Project::new().finale(&words).is(0, &["Usage:"]);
}

/// Those that need no cluster are played, on a few of the scenarios.
#[cfg(unix)]
#[test]
fn every_command_runs_or_is_at_least_grammatical() {
    let needs_more = Regex::new("--backend|serve|explain|capture|stuck.yaml").unwrap();
    let is_wanted = Regex::new("manifests|races/c2|/f10-|benches").unwrap();
    let binaries = Path::new(env!("CARGO_BIN_EXE_finale")).parent().unwrap();
    let search = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut played = 0;
    for block in pages().into_iter().flat_map(|(_, page)| blocks(&page, "sh")) {
        let project = Project::new();
        let files = [("scenarios", "yaml"), ("scenarios", "snap"), ("benches", "yaml")];
        for path in
            files.into_iter().flat_map(|(folder, extension)| repository_files(folder, extension))
        {
            let name = path.strip_prefix(in_repository("")).unwrap().to_str().unwrap();
            if is_wanted.is_match(name) {
                project.write(name, &fs::read_to_string(&path).unwrap());
            }
        }
        for line in block.lines().filter(|line| line.starts_with("finale ")) {
            is_grammatical(line);
            if !needs_more.is_match(line) {
                let mut shell = Command::new("sh");
                shell.args(["-c", line]).current_dir(project.path("")).env("PATH", &search);
                let (output, fails) = (shell.output().unwrap(), line.contains("found"));
                assert_eq!(output.status.code(), Some(i32::from(fails)), "{line}: {output:?}");
                played += 1;
            }
        }
    }
    assert!(played > 5);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        let kept = heading.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
        kept.trim().to_lowercase().replace(' ', "-")
    };
    for (path, page) in pages() {
        for found in link.captures_iter(&page) {
            let target =
                if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            assert!(target.exists(), "{path:?}: {}", &found[0]);
            if let Some(wanted) = found.get(2) {
                let text = fs::read_to_string(&target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                assert!(
                    headings.any(|it| anchor(it) == wanted.as_str()),
                    "{path:?}: {}",
                    &found[0]
                );
            }
        }
    }
}
