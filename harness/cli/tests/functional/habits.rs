//! What users expect of any command line.

use std::process::Stdio;

use crate::support::{Project, scenario};

fn three() -> Project {
    let project = Project::new();
    for (name, step) in [("a", "wait: 1s"), ("b", "expect: {cm/a: gone}"), ("c", "wait: 1s")] {
        project
            .write(&format!("scenarios/{name}.yaml"), &(scenario(&[step]) + "snapshot: false\n"));
    }
    project
}

#[test]
fn init_writes_a_scenario_that_passes_and_overwrites_nothing() {
    let project = Project::new();
    project.finale(&["init"]).is(0, &["finale run scenarios"]);
    project.finale(&["run"]).is(0, &["1 passed, 0 failed"]).lacks("warning");
    assert!(
        project
            .read("scenarios/first.snap")
            .ends_with("ConfigMap/demo/settings: gone\nNamespace/demo: gone\n")
    );
    assert!(
        project
            .read("scenarios/first.yaml")
            .starts_with("# yaml-language-server: $schema=finale.schema.json\n")
    );
    assert_eq!(project.read("scenarios/finale.schema.json"), project.finale(&["schema"]).text);

    project.write("scenarios/first.yaml", "mine").finale(&["init"]).is(2, &["exists already"]);
    assert_eq!(project.read("scenarios/first.yaml"), "mine");
}

#[test]
fn a_filter_chooses_by_path_and_must_match() {
    let project = three();
    project.finale(&["run", "--filter", "a.yaml", "--filter", "/c"]).is(0, &["2 passed, 0 failed"]);
    project.finale(&["run", "--filter", "zebra"]).is(2, &["`zebra` is part of no scenario's path"]);
    project
        .finale(&["run", "scenarios", "nowhere", "--filter", "/c"])
        .is(2, &["nowhere: No such file"]);
}

#[test]
fn fail_fast_starts_nothing_after_a_failure() {
    three()
        .finale(&["run", "--fail-fast", "--jobs", "1"])
        .is(1, &["1 passed, 1 failed, 1 not run"]);
}

#[test]
fn a_snapshot_whose_scenario_is_gone_gets_a_warning() {
    let project = three();
    project.write("scenarios/b.snap", "---\n---\n").write("scenarios/old.snap", "---\n---\n");
    project
        .finale(&["run", "--filter", "/c"])
        .is(0, &["warning: scenarios/old.snap is the snapshot of no scenario"])
        .lacks("b.snap");
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    for command in [&["run"][..], &["explore"], &["schema"], &["completions", "bash"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let project = three();
        let output =
            project.command(command).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(
            (output.status.code(), &output.stderr[..]),
            (Some(141), &b""[..]),
            "{command:?}"
        );
    }
}

#[test]
fn colour_yields_to_no_color() {
    let project = three();
    let mut command = project.command(&["run"]);
    assert!(!command.env("CLICOLOR_FORCE", "1").output().unwrap().stdout.contains(&0x1b));
    assert!(command.env_remove("NO_COLOR").output().unwrap().stdout.contains(&0x1b));
}

#[test]
fn every_command_has_an_example_and_is_completed() {
    let project = Project::new();
    let (help, script) =
        (project.finale(&["--help"]).text, project.finale(&["completions", "fish"]).text);
    let listed = help.split("Commands:\n").nth(1).unwrap().lines();
    let commands =
        listed.map_while(|line| line.split_whitespace().next()).filter(|it| *it != "help");
    let checked = commands.inspect(|command| {
        project
            .finale(&[command, "--help"])
            .tells_in_order(&["Example: ", &format!("finale {command}")]);
        assert!(script.contains(&format!("-a \"{command}\"")), "{command}");
    });
    assert_eq!(checked.count(), 10);
}
