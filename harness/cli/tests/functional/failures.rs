//! What a failure tells the user.

use crate::support::{Project, play};

const STUCK: &str = "version: 1
description: The namespace should go.
controllers: [{use: reference-protection}]
steps:
  - apply:
      - {apiVersion: v1, kind: Namespace, metadata: {name: dev}}
      - {apiVersion: v1, kind: Secret, metadata: {name: dns, namespace: dev}}
      - apiVersion: core.gardener.cloud/v1beta1
        kind: Shoot
        metadata: {name: a, namespace: dev}
        spec: {dns: {providers: [{secretName: dns}]}}
  - stop: reference-protection
  - delete: Namespace/dev
  - expect:
      Namespace/dev: gone
";

#[test]
fn a_failure_shows_the_place_the_gap_the_writes_the_chain_and_the_next_command() {
    let outcome = Project::new().write("my stuck.yaml", STUCK).finale(&[
        "run",
        "my stuck.yaml",
        "--seed",
        "3",
    ]);
    outcome.is(
        1,
        &[
            "FAIL my stuck.yaml",
            "The namespace should go.",
            "--> my stuck.yaml:14",
            "Namespace/dev (line 15)\n  expected: gone\n  actual:   deleting, spec.finalizers [kubernetes]\n",
            "the step at line 5    Secret/dev/dns: created\n",
            "reference-protection  Secret/dev/dns: added gardener.cloud/reference-protection\n",
            "the step at line 13   Namespace/dev: deleted\n",
            "the control plane     Secret/dev/dns: deleted\n",
            "  Namespace/dev is blocked by\n    spec.finalizers kubernetes, which waits for its content\n      Secret/dev/dns is blocked by\n        \
             finalizer gardener.cloud/reference-protection, last added by reference-protection at ",
            "; reference-protection could remove it, but is stopped\n",
            "finale run 'my stuck.yaml' --seed 3\n",
            "0 passed, 1 failed",
        ],
    );
}

#[test]
fn the_chain_follows_a_foreground_deletion_and_names_the_last_adder() {
    play(&[
        "apply: {apiVersion: v1, kind: Secret, metadata: {name: owner}}",
        "apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [a.io/x], \
         ownerReferences: [{kind: Secret, name: owner, blockOwnerDeletion: true}]}}",
        "removeFinalizer: {object: cm/held, name: a.io/x}",
        "apply: HELD",
        "delete: {object: secret/owner, propagation: Foreground}",
        "expect: {secret/owner: gone}",
    ])
    .is(1, &["finalizer foregroundDeletion, last added by the step at line 7", "      ConfigMap/default/held is blocked by\n        finalizer a.io/x, last added by the step at line 6"]);
}

#[test]
fn a_write_says_what_it_changed() {
    play(&[
        "apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, finalizers: [a.io/x, a.io/x]}}",
        "patch: {object: cm/a, merge: {data: {a: b}, metadata: {labels: {a: b}, finalizers: [a.io/x]}}}",
        "expect: {cm/a: gone}",
    ])
    .is(1, &["ConfigMap/default/a: changed data and labels, removed a duplicate of a.io/x\n"]);
}

#[test]
fn a_pass_is_one_line() {
    let outcome = play(&["apply: HELD", "delete: cm/held"]);
    let lines: Vec<_> = outcome
        .is(0, &[])
        .text
        .lines()
        .map(|line| line.split(['(', ',']).next().unwrap())
        .collect();
    assert_eq!(lines, ["ok   s.yaml ", "", "1 passed"]);
}

#[test]
fn the_highest_status_wins_and_good_scenarios_still_run() {
    let project = Project::new();
    project.write("a.yaml", STUCK).write("b.yaml", "version: 1\n");
    project.finale(&["run", "."]).is(2, &["FAIL ./a.yaml", "b.yaml:1", "0 passed, 2 failed"]);
}

#[test]
fn a_controller_that_exits_fails_the_run() {
    let scenario = "version: 1\ncontrollers: [{use: finalizer-sweep, with: {kind: Nothing}}]\nsteps: [{wait: 1s}]\n";
    Project::new()
        .write("s.yaml", scenario)
        .finale(&["run", "s.yaml"])
        .is(1, &["finalizer-sweep exited with", "Nothing", "s.yaml:2"]);
}

#[test]
fn neither_control_characters_nor_secret_values_reach_the_terminal() {
    let secret = "apply: {apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {a: \"\\e[2J\"}}, data: {k: aHVudGVy}}";
    let outcome = play(&[
        secret,
        "expect: {secret/s: {matches: {data: {k: eA==}, metadata: {annotations: {a: b}}}}}",
    ]);
    outcome.is(1, &["data.k: (another value)"]);
    assert!(
        !outcome.text.contains('\x1b') && !outcome.text.contains("aHVudGVy"),
        "{}",
        outcome.text
    );
}
