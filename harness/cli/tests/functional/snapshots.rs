//! The snapshot's content and its life cycle.

use crate::support::{Project, end_state, scenario};

#[test]
fn a_missing_or_different_snapshot_fails_until_it_is_accepted() {
    let project = Project::new();
    project.write("s.yaml", &scenario(&["apply: HELD"]));
    project.finale(&["run", "s.yaml"]).is(
        1,
        &[
            "there is no snapshot",
            "+ConfigMap/default/held: present [a.io/x]",
            "finale run s.yaml --update",
        ],
    );
    assert!(!project.path("s.snap").exists());
    project.finale(&["run", "s.yaml", "--update"]).is(0, &["snapshot written"]);
    project.finale(&["run", "s.yaml"]).is(0, &[]);

    project.write("s.yaml", &scenario(&["apply: HELD", "delete: cm/held"]));
    let difference =
        "-ConfigMap/default/held: present [a.io/x]\n+ConfigMap/default/held: deleting [a.io/x]\n";
    project.finale(&["run", "s.yaml"]).is(1, &[difference, "last added by the step at line 3"]);
}

#[test]
fn a_failed_run_never_updates_its_snapshot() {
    let project = Project::new();
    project.write("s.yaml", &scenario(&["apply: HELD", "expect: {cm/held: gone}"]));
    project.finale(&["run", "s.yaml", "--update"]).is(1, &[]);
    assert!(!project.path("s.snap").exists());
}

#[test]
fn a_damaged_snapshot_is_bad_input() {
    let project = Project::new();
    project
        .write("s.yaml", &scenario(&["apply: HELD"]))
        .write("s.snap", "ConfigMap/default/held: present [a.io/x]\n");
    project.finale(&["run", "s.yaml"]).is(2, &["s.snap: it does not begin with a header"]);
    project.finale(&["run", "s.yaml", "--update"]).is(0, &["snapshot written"]);
}

#[test]
fn it_shows_duplicates_recreation_generated_names_groups_and_blockers() {
    let state = end_state(&[
        "apply: {apiVersion: v1, kind: Namespace, metadata: {name: dev}}",
        "repeat: {count: 6, steps: [{apply: {apiVersion: v1, kind: Secret, metadata: {name: 's-${i}', namespace: dev, finalizers: [a.io/y, a.io/x, a.io/y]}}}]}",
        "patch: {object: secret/dev/s-2, json: [{op: remove, path: /metadata/finalizers}]}",
        "delete: ns/dev",
        "repeat: {count: 2, steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {generateName: job-}}}]}",
        "apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: held}}",
        "delete: cm/held",
        "apply: HELD",
    ]);
    assert_eq!(
        state,
        "ConfigMap/default/held: present [a.io/x], recreated
ConfigMap/default/job-* (2 objects): present
Namespace/dev: deleting, spec.finalizers [kubernetes]
  blocked by Secret/dev/s-{0..1,3..5}
Secret/dev/s-2: gone
Secret/dev/s-{0..1,3..5}: deleting [a.io/x, a.io/y, a.io/y]
"
    );
}

#[test]
fn ignored_objects_stay_out() {
    let project = Project::new();
    project.write("s.yaml", &(scenario(&["apply: HELD"]) + "settle: {ignore: [cm/default/h*]}\n"));
    project.finale(&["run", "s.yaml", "--update"]).is(0, &[]);
    assert!(project.read("s.snap").ends_with("---\nno objects\n"));
}
