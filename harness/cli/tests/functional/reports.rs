//! JUnit, JSON, annotations and HTML. `ci/page` looks at the page in a browser.

use serde_json::json;

use crate::support::{Project, in_repository, scenario};

fn mixed() -> Project {
    let project = Project::new();
    let unsnapped = |steps| scenario(steps) + "snapshot: false\n";
    project
        .write("s/bad.yaml", &scenario(&["wait: 1s", "delet: cm/a"]))
        .write("s/good.yaml", &unsnapped(&["apply: HELD"]))
        .write(
            "s/stuck, a:b.yaml",
            &unsnapped(&["apply: HELD", "delete: cm/held", "expect: {cm/held: gone}"]),
        );
    project
}

#[test]
fn json_has_each_scenario_and_the_line_of_each_failure() {
    let report = mixed().json(&["run", "s"]);
    assert_eq!(report["version"], 1);
    assert_eq!(report["summary"], json!({"passed": 1, "failed": 1, "error": 1, "skipped": 0}));
    let rows = report["scenarios"].as_array().unwrap().iter().map(|it| {
        json!([
            it["path"],
            it["status"],
            it["failures"][0]["line"],
            it["failures"][0]["check"],
            it["endState"]
        ])
    });
    assert_eq!(
        Vec::from_iter(rows),
        [
            json!(["s/bad.yaml", "error", 4, null, null]),
            json!([
                "s/good.yaml",
                "passed",
                null,
                null,
                "ConfigMap/default/held: present [a.io/x]"
            ]),
            json!(["s/stuck, a:b.yaml", "failed", 5, "expect", null]),
        ]
    );
}

#[test]
fn junit_tells_failures_errors_and_what_was_not_run() {
    let project = mixed();
    project.finale(&["run", "s", "--junit", "out/r.xml"]).is(2, &["1 passed, 2 failed"]);
    let xml = project.read("out/r.xml");
    for part in [
        r#"tests="3""#,
        r#"failures="1""#,
        r#"errors="1""#,
        r#"<testcase name="s/good.yaml""#,
        "is blocked by",
    ] {
        assert!(xml.contains(part), "{part} in {xml}");
    }
    project.finale(&["run", "s", "--junit", "out/r.xml", "--fail-fast"]).is(2, &["2 not run"]);
    assert_eq!(project.read("out/r.xml").matches("<skipped").count(), 2);
}

#[test]
fn annotations_name_the_line_from_the_root_of_the_repository() {
    let project = mixed();
    let mut command = project.command(&["run", "."]);
    command.current_dir(project.path("s")).env("GITHUB_WORKSPACE", project.path(""));
    let mut commands = |actions| {
        let text =
            String::from_utf8(command.env("GITHUB_ACTIONS", actions).output().unwrap().stdout)
                .unwrap();
        let lines = text.lines().filter(|line| line.starts_with("::"));
        Vec::from_iter(lines.map(|line| line.split(",title=").next().unwrap().to_owned()))
    };
    assert_eq!(
        commands("true"),
        ["::error file=s/bad.yaml,line=4", "::error file=s/stuck%2C a%3Ab.yaml,line=5"]
    );
    assert!(commands("").is_empty());
}

#[test]
fn other_peoples_words_stay_text() {
    let project = Project::new();
    let words = r#""<script>]]>&\e[2J\u202e\uffff\n::error::x ##[error]y""#;
    let steps =
        scenario(&["apply: HELD", &format!("expect: {{cm/held: {{finalizers: [{words}]}}}}")]);
    project.write("s.yaml", &format!("{steps}description: {words}\n"));
    let mut command = project.command(&["run", "s.yaml", "--junit", "r.xml", "--html", "r.html"]);
    let terminal =
        String::from_utf8(command.env("GITHUB_ACTIONS", "true").output().unwrap().stdout).unwrap();
    assert_eq!(terminal.lines().filter(|line| line.trim_start().starts_with("::")).count(), 1);
    for text in [&terminal, &project.read("r.xml"), &project.read("r.html")] {
        assert!(text.contains(r"\u{1b}[2J\u{202e}\u{ffff}"), "{text}");
        assert!(
            !text.contains(['\u{1b}', '\u{202e}', '\u{ffff}']) && !text.contains("##["),
            "{text}"
        );
    }
    for markup in [project.read("r.xml"), project.read("r.html")] {
        assert!(
            markup.contains("&lt;script&gt;]]&gt;&amp;") && !markup.contains("<script"),
            "{markup}"
        );
    }
    let description = project.json(&["run", "s.yaml"])["scenarios"][0]["description"].take();
    assert_eq!(description, "<script>]]>&\u{1b}[2J\u{202e}\u{ffff}\n::error::x ##[error]y");
}

#[test]
fn an_exploration_reports_each_shrunk_failure() {
    let (project, race) =
        (Project::new(), in_repository("scenarios/races/a1-wrong-finalizer.yaml"));
    let report = project.json(&[
        "explore",
        race.to_str().unwrap(),
        "--fail-fast",
        "--save",
        "found",
        "--html",
        "r.html",
    ]);
    let failure = &report["scenarios"][0]["failures"][0];
    assert!(failure["details"].as_str().unwrap().contains("Shrunk to"), "{report}");
    project.finale(&["run", failure["saved"].as_str().unwrap()]).is(1, &[]);
    assert!(project.read("r.html").contains("card fault"));
}

#[test]
fn a_report_that_cannot_be_written_stops_the_command_first() {
    let project = mixed();
    project.finale(&["run", "s", "--html", "s"]).is(2, &["cannot write s"]).lacks("passed");
    project.finale(&["run", "--html", "s/good.yaml"]).is(2, &["would overwrite"]);
    project.finale(&["run", "s", "--trace", "s/good.yaml"]).is(2, &["would overwrite"]);
    project.finale(&["run", "s", "--junit", "r", "--html", "./r"]).is(2, &["two reports"]);
    assert!(project.read("s/good.yaml").starts_with("version"));
}
