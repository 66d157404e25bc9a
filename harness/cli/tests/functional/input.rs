//! Files as people save them, and mistakes in them.

use crate::support::{HELD, Project, scenario};

#[test]
fn a_mistake_in_a_step_gets_its_line_and_its_cause() {
    for (step, cause) in [
        ("delet: cm/a", "unknown key `delet`; did you mean `delete`?"),
        ("delete: Secert/a", "did you mean `Secret`?"),
        ("delete: {object: cm/a, propagation: foreground}", "did you mean `Foreground`?"),
        ("delete: ns/a/b", "a Namespace has no namespace"),
        ("delete: cm", "is not KIND/NAME or KIND/NAMESPACE/NAME"),
        ("delete: cm/default/* where a b", "is not a label selector"),
        ("{delete: cm/a, wait: 1s}", "`delete` and `wait` are two steps"),
        ("{delete: cm/a, refused: Forbiden}", "did you mean `Forbidden`?"),
        ("{delete: cm/a, within: 1s}", "`within` belongs beside `expect`"),
        ("{wait: 1s, allow: 404}", "can be refused"),
        ("delete:", "this needs a value"),
        ("{delete: cm/a, refused: }", "this needs a value"),
        ("settle: false", "a step needs one of"),
        ("delete: cm/*", "a set needs its namespace"),
        ("expect: {cm/a: {cel: obj.a == 1}}", "does not know `obj`"),
        ("wait: 5", "is not a length of time"),
        ("stop: nobody", "unknown controller `nobody`"),
        ("expect: {cm/a: goen}", "did you mean `gone`?"),
        ("expect: {cm/a: {finalisers: []}}", "did you mean `finalizers`?"),
        ("expect: {cm/a: {}}", "this expects nothing"),
        ("expect: {cm/a: {cel: '1 +'}}", "is not valid CEL"),
        ("expect: {cm/a: gone, cm/a: present}", "duplicate"),
        ("expect: {cm/a: {matches: {}}}", "expects nothing"),
        ("expect: {cm/a: {matches: {metadata: {finalizer: []}}}}", "did you mean `finalizers`?"),
        ("expect: {'cm/{a,b}': absent}", "the only wildcard is `*`"),
        ("{delete: cm/a, refused: []}", "at least one reason"),
        ("expect: {}", "at least one object"),
        ("patch: {object: cm/a}", "one of `merge`, `json` and `apply`"),
        ("patch: {object: cm/a, json: [{op: drop}]}", "not a JSON patch"),
        ("apply: missing.yaml", "missing.yaml: No such file"),
        ("apply: {apiVersion: v1, kind: ConfigMap}", "needs `metadata.name`"),
        ("apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: no}}", "quote it"),
        ("apply: {apiVersion: a.io/v1, kind: Widget, metadata: {name: a}}", "needs its CRD"),
        ("parallel: [[{delet: cm/a}]]", "did you mean `delete`?"),
        ("repeat: {count: 2, steps: [{delete: 'cm/${j}'}]}", "cannot fill in `${j}`"),
        ("repeat: {count: 4000000000, steps: [{wait: 1s}]}", "limited to 1000000 steps"),
    ] {
        let project = Project::new();
        project.write("s.yaml", &scenario(&["wait: 1s", step]));
        project.finale(&["lint", "s.yaml"]).is(2, &["s.yaml:4", step, cause]);
    }
}

#[test]
fn a_mistake_in_a_controller_is_never_ignored() {
    for (entry, cause) in [
        ("{use: finaliser-sweep}", "did you mean `finalizer-sweep`?"),
        ("{use: app-release, with: {a: 1}}", "it takes no options"),
        ("{use: app-release, behavior: orignal}", "did you mean `original`?"),
        ("{use: finalizer-sweep, with: {knd: cm}}", "did you mean `kind`?"),
        ("{use: module-removal}", "missing field `manifest`"),
        (
            "{use: module-removal, with: {manifest: m.yaml, strategy: gentle}}",
            "unknown variant `gentle`",
        ),
        ("{use: app-release}, {use: app-release}", "give one another `name`"),
        ("{use: app-release}, {use: constraint-cleanup}", "`Cluster` is ambiguous"),
    ] {
        let project = Project::new();
        project.write(
            "s.yaml",
            &format!("{}controllers: [{entry}]\n", scenario(&["delete: Cluster/a"])),
        );
        project.finale(&["lint", "s.yaml"]).is(2, &[cause]);
    }
}

#[test]
fn a_controller_cannot_be_switched_out_of_turn() {
    for (step, cause) in [
        ("start: app-release", "already running"),
        ("parallel: [{stop: app-release}, {start: app-release}]", "only one entry"),
    ] {
        let project = Project::new();
        project.write("s.yaml", &(scenario(&[step]) + "controllers: [{use: app-release}]\n"));
        project.finale(&["lint", "s.yaml"]).is(2, &[cause]);
    }
}

#[test]
fn nothing_in_a_folder_is_skipped_in_silence() {
    let project = Project::new();
    project.write("a/m.yaml", HELD);
    project.finale(&["run", "a"]).is(2, &["it holds no scenario"]);
    project.finale(&["run", "a/m.yaml"]).is(2, &["it is a manifest"]);
    project.finale(&["run", "nowhere"]).is(2, &["nowhere: No such file"]);

    project.write("a/b/s.YML", &scenario(&["apply: ../m.yaml"]));
    project.write("a/._s.yaml", "\0").finale(&["lint", "a", "a/b"]).is(0, &["1 valid, 0 invalid"]);
    project.write("c/typed.yaml", &(scenario(&["wait: 1s"]) + "apiVersion: v1\nkind: Test\n"));
    project.finale(&["lint", "a", "c"]).is(2, &["unknown key `apiVersion`"]);
    project
        .write("a/values.yaml", "replicas: 1\n")
        .write("a/empty.yaml", "")
        .write("a/b/s.yaml", &scenario(&["wait: 1s"]));
    project.finale(&["lint", "a"]).is(
        2,
        &["values.yaml:1", "empty.yaml: it is empty", "share a snapshot", "1 valid, 3 invalid"],
    );
}

#[test]
fn another_format_version_is_refused() {
    let project = Project::new();
    project.write("s.yaml", &scenario(&["wait: 1s"]).replace("version: 1", "version: 2"));
    project.finale(&["lint", "s.yaml"]).is(2, &["reads only `version: 1`"]);
}

#[test]
fn files_as_windows_and_tools_save_them_read_as_clean_ones() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let manifest = "---\n# Source: chart\n---\napiVersion: v1\nkind: List\nitems:\n\
        - &base {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, immutable: yes}\n\
        - {<<: *base, metadata: {name: b}}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\ndata:\n  text: |\n    ${HOME}\n";
    let steps = scenario(&[
        "apply: dépôt 1",
        "expect: {cm/default/*: {count: 4}, cm/b: {matches: {immutable: true}}, cm/c: {matches: {data: {text: \"${HOME}\\n\"}}}}",
    ]);
    let project = Project::new();
    project
        .write("dépôt 1/a.yml", &windows(manifest))
        .write("s.yaml", &windows(&format!("---\n{steps}snapshot: false\n---\n")));
    project.write("dépôt 1/d.json", &windows("{\n\t\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\",\n\t\"metadata\": {\"name\": \"d\"}\n}"));
    project.finale(&["run", "."]).is(0, &["1 passed"]);
}

#[test]
fn flags_that_do_not_fit_the_backend_are_usage_errors() {
    let project = Project::new();
    project.write("s.yaml", &scenario(&["wait: 1s"]));
    project.finale(&["run", "s.yaml", "--context", "prod"]).is(2, &["need --backend cluster"]);
    project.finale(&["run", "s.yaml", "--backend", "cluster"]).is(2, &["needs --context"]);
    project.finale(&["run", "s.yaml", "--image", "k3s"]).is(2, &["needs --backend k3s"]);
}

#[test]
fn the_schema_describes_every_key() {
    let schema: serde_json::Value =
        serde_json::from_str(&Project::new().finale(&["schema"]).is(0, &[]).text).unwrap();
    let definitions = schema["definitions"].as_object().unwrap().values();
    let keys: Vec<_> = definitions
        .chain([&schema])
        .filter_map(|each| each["properties"].as_object())
        .flatten()
        .collect();
    assert!(keys.iter().any(|(name, _)| *name == "removeFinalizer"));
    for (name, key) in keys {
        assert!(key["description"].is_string(), "{name} has no description");
    }
}
