//! `command` controllers that never get as far as the API. The library's tests have one that does.

#![cfg(unix)]

use crate::support::{Outcome, run, with_scenario};

fn start(entry: &str) -> Outcome {
    run(&format!("settle: {{limit: 1s}}\ncontrollers: [{entry}]\nsteps: [{{wait: 0s}}]"))
}

#[test]
fn a_program_that_cannot_start_is_status_3_and_stops_no_other_scenario() {
    let project = with_scenario("controllers: [{command: [./bin/manager]}]\nsteps: [{wait: 0s}]");
    project.write("t.yaml", "version: 1\nsnapshot: false\nsteps: [{wait: 0s}]");
    project.finale(&["run", ".", "-j1"]).is(
        3,
        &["manager could not be started: ", "/bin/manager: No such file", "1 passed, 1 failed"],
    );
    start("{command: [echo hello]}").is(3, &["there is no shell"]);
}

#[test]
fn an_early_exit_shows_the_output() {
    start("{name: op, command: [sh, -c, 'echo out; printf \"\\033[31merr\\n\" >&2; exit 7']}").is(
        3,
        &[
            "op exited with status 7 before it contacted the API server",
            "The output of op:\n  out\n  err\n",
        ],
    );
}

#[test]
fn a_program_that_never_calls_is_given_up_on() {
    start("{command: [sleep, 600]}")
        .is(3, &["sleep did not contact the API server in KUBECONFIG within 1s"]);
}

#[test]
fn arguments_reach_it_as_written_with_ports_filled_in() {
    let script = r#"test "$1" = "$A" && test "$1" != "$2" && test "$3" = "$KUBECONFIG" && test -s s.yaml && echo "$4""#;
    start(&format!(
        "{{command: [sh, -c, '{script}', sh, '${{port.a}}', '${{port.b}}', '${{kubeconfig}}', '$(id) *; $${{x}}'], env: {{A: '${{port.a}}'}}}}"
    ))
    .is(3, &["\n  $(id) *; ${x}\n"]);
}

#[test]
fn no_exec_starts_nothing() {
    let project = with_scenario("controllers: [{command: [touch, ran]}]\nsteps: [{wait: 0s}]");
    for command in ["run", "explore", "lint"] {
        project
            .finale(&[command, "s.yaml", "--no-exec"])
            .is(2, &["this starts a program, which --no-exec forbids"]);
    }
    project.finale(&["lint", "s.yaml"]).is(0, &[]);
    assert!(!project.path("ran").exists());
}

#[test]
fn a_muddled_entry_is_refused() {
    for (entry, message) in [
        ("{command: []}", "`command` needs a program"),
        ("{name: a}", "either `use` or `command`"),
        ("{use: app-release, command: [a]}", "either `use` or `command`"),
        ("{use: app-release, env: {A: b}}", "`env` belongs beside `command`"),
        ("{command: [a], behavior: original}", "`behavior` belongs beside `use`"),
        ("{command: [a], env: {KUBECONFIG: b}}", "Finale sets KUBECONFIG itself"),
        ("{command: [a, '${HOME}']}", "write `$${` for a literal"),
    ] {
        start(entry).is(2, &[message]);
    }
}
