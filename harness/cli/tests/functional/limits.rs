//! Input that is large, or written by other tools.

use std::fs;

use serde_json::json;

use crate::support::{HELD, Project, play, scenario};

fn applying(manifest: &str, expectation: &str) -> Project {
    let project = Project::new();
    let steps = scenario(&["apply: m.yaml", &format!("expect: {expectation}")]);
    project.write("m.yaml", manifest).write("s.yaml", &(steps + "snapshot: false\n"));
    project
}

#[test]
fn past_each_limit_the_error_names_it() {
    let levels = (1..10)
        .map(|at| format!("a{at}: &a{at} [{}]\n", vec![format!("*a{}", at - 1); 9].join(",")));
    for (text, limit) in [
        (format!("a0: &a0 x\n{}", String::from_iter(levels)), "values that aliases expand to"),
        (format!("a: {}{}", "[".repeat(120), "]".repeat(120)), "100 levels of nesting"),
        ("#".repeat((64 << 20) + 1), "limit of 64 MiB"),
    ] {
        applying(&text, "{cm/a: absent}").finale(&["lint", "s.yaml"]).is(2, &["m.yaml", limit]);
    }
}

#[test]
fn a_crd_of_megabytes_is_within_them() {
    let field =
        |at| (format!("f{at}"), json!({"type": "string", "description": "word ".repeat(50)}));
    let schema =
        json!({"type": "object", "properties": serde_json::Map::from_iter((0..4500).map(field))});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "bigs.a.io"},
        "spec": {"group": "a.io", "scope": "Cluster", "names": {"plural": "bigs", "kind": "Big"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}]},
    });
    let text = format!("{crd:#}").replace("  ", "        ");
    assert!(text.len() > 2 << 20);
    applying(&text, "{crd/bigs.a.io: present}").finale(&["run", "s.yaml"]).is(0, &[]);
}

#[test]
fn what_powershell_redirects_is_read_and_other_encodings_are_named() {
    let project = applying("", "{cm/held: present}");
    let utf16 = format!("\u{feff}{HELD} # é\r\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    fs::write(project.path("m.yaml"), utf16).unwrap();
    project.finale(&["run", "s.yaml"]).is(0, &[]);
    fs::write(project.path("m.yaml"), [HELD.as_bytes(), b" # \xe9"].concat()).unwrap();
    project.finale(&["run", "s.yaml"]).is(2, &["m.yaml: it is not valid UTF-8"]);
}

#[test]
fn lists_are_read_as_the_server_and_kubectl_write_them() {
    let lists = "{apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: a}}]}\n---\n{apiVersion: v1, kind: List, items: null}";
    applying(lists, "{cm/a: present}").finale(&["run", "s.yaml"]).is(0, &[]);
}

#[test]
fn a_scenario_may_be_json_beside_other_json() {
    let project = Project::new();
    let text = json!({"version": 1, "snapshot": false, "steps": [{"wait": "1s"}]}).to_string();
    project
        .write("s.json", &text)
        .write("package.json", "{}")
        .write("settings.json", "// mine\n{}");
    project.finale(&["run", "."]).is(0, &["1 passed, 0 failed"]);
    project
        .write("s.json", &text.replace("steps", "stesp"))
        .finale(&["run", "."])
        .is(2, &["did you mean `steps`?"]);
}

#[test]
fn a_slip_in_a_manifest_gets_the_right_word() {
    for (right, wrong, hint) in [
        ("finalizers", "finalizer", "did you mean `finalizers`?"),
        ("apiVersion", "apiversion", "did you mean `apiVersion`?"),
        ("metadata", "metdata", "did you mean `metadata`?"),
        ("v1", "kustomize.config.k8s.io/v1beta1", "kubectl kustomize"),
    ] {
        play(&[&format!("apply: {}", HELD.replace(right, wrong))]).is(2, &["s.yaml:3", hint]);
    }
}

#[test]
fn cel_is_judged_up_to_its_depth_and_refused_past_it() {
    let sum = |terms: usize| {
        format!("expect: {{cm/held: {{cel: '{}0 == {terms}'}}}}", "1+".repeat(terms))
    };
    play(&["apply: HELD", &sum(45)]).is(0, &[]);
    play(&["apply: HELD", &sum(400)]).is(2, &["50 levels"]);
}
