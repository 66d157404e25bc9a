use std::fs;

use crate::support::{Outcome, Project, with_scenario};

/// Makes a Secret for each ConfigMap, and after a crash no longer knows to delete it.
const FORGETFUL: &str = "actors:
  - name: cloud
    watch: cm/a
    finalizer: a.io/x
    steps: [{apply: manifests/network.yaml}]
    when: \"!has(object.data)\"
    cleanup:
      - patch: {object: cm/a, merge: {data: {cleaned: 'yes'}}}
      - delete: secret/network
steps:
  - apply: [MAP(a), MAP(unrelated)]
  - delete: cm/unrelated
  - delete: cm/a
";

fn forgetful(more: &str) -> Project {
    let project = with_scenario(&format!("{FORGETFUL}{more}"));
    let network =
        "{apiVersion: v1, kind: Secret, metadata: {name: network}, stringData: {a: '${no}'}}";
    project.write("manifests/network.yaml", network);
    project
}

fn explore(project: &Project, flags: &[&str]) -> Outcome {
    project.finale(&[&["explore", "s.yaml"], flags].concat())
}

fn saved(project: &Project) -> Vec<String> {
    let files = fs::read_dir(project.path("found")).unwrap();
    files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
}

fn untimed(outcome: &Outcome) -> Vec<&str> {
    outcome
        .text
        .lines()
        .filter(|line| !line.contains("s.yaml (") && !line.contains(" passed, "))
        .collect()
}

#[test]
fn a_failure_is_reported_once_and_saved_as_a_small_self_contained_scenario() {
    // The last step does not settle, so the added `expect` has to wait for that itself.
    let project = forgetful("    settle: false\n");
    let flags = ["--runs", "60", "--save", "found"];
    explore(&project, &flags)
        .is(
            1,
            &["end state: Secret/default/network: present, but undisturbed absent", "and 1 fault."],
        )
        .tells_in_order(&["changed data", ">> ", "finale run found/s-"])
        .lacks("Failure 2");
    let [text] = &saved(&project)[..] else { panic!("{:?}", saved(&project)) };
    assert!(!text.contains("unrelated") && !text.contains("seed"), "{text}");
    explore(&project, &flags).is(1, &[]);
    assert_eq!(saved(&project).len(), 1);

    let elsewhere = Project::new();
    elsewhere.write("s.yaml", text);
    for seed in ["0", "1234", "5678"] {
        elsewhere.finale(&["run", "s.yaml", "--seed", seed]).is(1, &["Secret/default/network"]);
    }
    let known = text.replace("# To keep this as a known bug, add:\n# ", "");
    elsewhere.write("s.yaml", &known).finale(&["run", "s.yaml"]).is(0, &["known bug"]);
}

#[test]
fn a_seed_decides_the_search_whatever_the_number_of_jobs() {
    let project = forgetful("");
    let with = |seed, jobs| {
        explore(&project, &["--runs", "30", "--no-shrink", "--seed", seed, "--jobs", jobs])
    };
    assert_eq!(untimed(&with("1", "1")), untimed(&with("1", "3")));
    assert_ne!(untimed(&with("1", "1")), untimed(&with("2", "1")));
}

#[test]
fn shards_share_the_runs_whether_counted_from_0_or_from_1() {
    let project = with_scenario(
        "actors: [{name: x, watch: cm/a, finalizer: a.io/x}]\nsteps: [{apply: MAP(a)}]",
    );
    let shard = |shard| explore(&project, &["--runs", "20", "--shard", shard]);
    for (which, runs) in [("0/3", " 7 runs"), ("1/3", " 7 runs"), ("2/3", " 6 runs")] {
        shard(which).is(0, &[runs]);
    }
    assert_eq!(untimed(&shard("3/3")), untimed(&shard("0/3")));
    assert_ne!(untimed(&shard("1/3")), untimed(&shard("0/3")));
    for bad in ["4/3", "0/0", "1", "a/b"] {
        shard(bad).is(2, &["expected I/N"]);
    }
    explore(&project, &["--time", "300ms"]).is(0, &["1 passed"]);
}

#[test]
fn racing_steps_are_told_how_to_declare_their_endings() {
    let race = "steps:
  - parallel: [{apply: MAP(a)}, [{wait: 1s}, {delete: cm/a, allow: NotFound}]]\n";
    let advice = "endings: [{ConfigMap/default/a: absent}, {ConfigMap/default/a: {deleting: false, finalizers: []}}]";
    explore(&with_scenario(race), &["--fail-fast"]).is(1, &[advice]);
    explore(&with_scenario(&format!("{race}{advice}")), &["--runs", "20"]).is(0, &[]);
    explore(&with_scenario(&race.replace(", allow: NotFound", "")), &["--fail-fast"])
        .is(1, &["`allow: [NotFound]`"]);
}

#[test]
fn a_race_with_the_control_plane_blames_the_ending_that_is_stuck() {
    let project = with_scenario(
        "actors: [{name: x, watch: secret/dev/a, finalizer: a.io/x, diesWith: cm/dev/host}]
steps:
  - apply:
      - {apiVersion: v1, kind: Namespace, metadata: {name: dev}}
      - MAP(host, namespace: dev)
      - {apiVersion: v1, kind: Secret, metadata: {name: a, namespace: dev}}
  - delete: ns/dev",
    );
    explore(&project, &["--fail-fast", "--save", "found"])
        .is(1, &["expected: absent", "either may be the wrong one"]);
    assert!(saved(&project)[0].contains("Namespace/dev: absent"), "{:?}", saved(&project));
}

#[test]
fn correct_scenarios_raise_no_false_alarm() {
    let mirror = "actors:
  - name: mirror
    watch: cm/a
    steps: [{patch: {object: cm/b, merge: {data: {v: \"${object.metadata.labels.v}\"}}}}]
steps:
  - apply: [MAP(b), MAP(a, labels: {v: '1'})]
  - patch: {object: cm/a, merge: {metadata: {labels: {v: '2'}}}}
  - stop: mirror
  - expect: {cm/b: {matches: {data: {v: '2'}}}}";
    explore(&with_scenario(mirror), &["--runs", "100"]).is(0, &["more discarded"]);
    let passing_state = "steps:
  - apply: MAP(a)
  - {delete: {object: cm/a, propagation: Foreground}, settle: false}
  - {expect: {cm/a: {deleting: true}}, settle: false}";
    explore(&with_scenario(passing_state), &["--runs", "100"]).is(0, &[]);
}

#[test]
fn a_known_bug_hides_no_other_failure_and_must_show() {
    let known = |state: &str| {
        forgetful(&format!(
            "  - {{expect: {{cm/unrelated: {state}}}, within: 0s}}\nknownBug: {{check: expect, object: cm/unrelated}}"
        ))
    };
    explore(&known("present"), &["--fail-fast"])
        .is(1, &["end state: Secret/default/network", "Shrunk to"]);
    explore(
        &with_scenario(
            "knownBug: {check: expect, object: cm/a}\nsteps: [{expect: {cm/a: absent}}]",
        ),
        &["--runs", "5"],
    )
    .is(1, &["no run showed this known bug"]);
}

#[test]
fn an_event_that_a_crash_loses_is_neither_a_failure_nor_in_the_way_of_one() {
    let project =
        forgetful("  - expect: {cm/a: {events: [Cleaned]}}\n  - expect: {secret/network: gone}");
    let event = "      - apply: {apiVersion: v1, kind: Event, metadata: {name: e}, reason: Cleaned, \
        involvedObject: {kind: ConfigMap, name: a, namespace: default}}\n";
    let delete = "      - delete: secret/network";
    project.write("s.yaml", &project.read("s.yaml").replace(delete, &format!("{event}{delete}")));
    explore(&project, &["--runs", "60", "--save", "found"])
        .is(1, &["expect: Secret/default/network: expected gone", "Shrunk to"])
        .lacks("expected event");
    project.finale(&["run", "found"]).is(1, &["expected: gone"]);
}
