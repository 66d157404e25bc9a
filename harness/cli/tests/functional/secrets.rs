//! A Secret's value is in no report, however it could get there.

use crate::support::{Project, scenario};

const SECRET: &str = "apply: {apiVersion: v1, kind: Secret, metadata: {name: postgres-login}, stringData: {user: postgres, password: open-sesame}}";
const FORMS: [&str; 2] = ["open-sesame", "b3Blbi1zZXNhbWU"];

#[track_caller]
fn everything_said(command: &str, text: &str, status: i32) -> String {
    let project = Project::new();
    project.write("s.yaml", text);
    let mut command = project
        .command(&[command, "s.yaml", "--junit", "r.xml", "--html", "r.html", "--output", "json"]);
    let output = command.env("GITHUB_ACTIONS", "true").output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
        + &project.read("r.xml")
        + &project.read("r.html");
    assert_eq!(output.status.code(), Some(status), "{said}");
    assert!(!FORMS.iter().any(|form| said.contains(form)), "{said}");
    said
}

#[test]
fn not_through_an_expectation_or_a_copy() {
    let copy = "apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: copy, annotations: {url: 'db://open-sesame@x'}}}";
    for expectation in [
        "expect: {secret/postgres-login: {matches: {data: {password: eA==}}}}",
        "expect: {secret/postgres-login: {cel: \"object.data.password != 'b3Blbi1zZXNhbWU='\"}}",
        "expect: {secret/postgres-login: {cel: 'int(object.data.password) > 0'}}",
        "expect: {cm/copy: {cel: 'false'}}",
    ] {
        for command in ["run", "explore"] {
            let said = everything_said(command, &scenario(&[SECRET, copy, expectation]), 1);
            assert!(said.contains("Secret/default/postgres-login"), "{said}");
        }
    }
}

#[test]
fn not_through_the_line_of_an_error() {
    for (step, status) in [
        (SECRET.replace("postgres-login", "Bad_Name"), 1),
        (SECRET.replace("apply", "aply"), 2),
        (SECRET.replace("}}", "}"), 2),
        ("apply:\n      kind: Secret\n      stringData:\n        password: open-sesame: x".to_owned(), 2),
        ("patch: {object: secret/absent, json: [{value: open-sesame, op: add, path: /stringData/a}]}".to_owned(), 1),
    ] {
        assert!(everything_said("run", &scenario(&[&step]), status).contains("(hidden)"));
    }
}

#[test]
fn not_through_a_description_or_a_stale_copy() {
    everything_said("run", &(scenario(&[SECRET]) + "description: Uses open-sesame.\n"), 1);
    let rotated = "apply: {apiVersion: v1, kind: Secret, metadata: {name: a, annotations: {copy: open-sesame}}}";
    everything_said(
        "run",
        &scenario(&[rotated, "expect: {secret/a: {matches: {metadata: {annotations: null}}}}"]),
        1,
    );
}

#[cfg(unix)]
#[test]
fn not_through_a_programs_output() {
    let setup = SECRET.replace("apply", "setup");
    let program = "controllers: [{command: [sh, -c, 'echo password is open-sesame; exit 1']}]";
    let said =
        everything_said("run", &format!("{}{setup}\n{program}\n", scenario(&["wait: 1s"])), 3);
    assert!(said.contains("password is (secret)"), "{said}");
}
