use crate::support::{run, with_scenario};

const OUTLIVES: &str = "invariants: [{name: outlives, object: cm/a, with: {users: cm/default/u*}, cel: object != null || size(users) == 0}]";

#[test]
fn an_invariant_sees_other_objects_as_they_were_at_the_write() {
    let order = |first: &str, second: &str| {
        with_scenario(&format!(
            "{OUTLIVES}\nsteps: [{{apply: [MAP(a), MAP(u)]}}, {{delete: cm/{first}, settle: false}}, {{delete: cm/{second}}}]"
        ))
    };
    for seed in ["0", "1", "2", "3"] {
        let args = ["run", "s.yaml", "--seed", seed];
        order("u", "a").finale(&args).is(0, &[]);
        order("a", "u").finale(&args).is(
            1,
            &["the invariant outlives broke when the step at line 4 removed ConfigMap/default/a"],
        );
    }
}

#[test]
fn an_invariant_knows_the_writer_and_the_old_object() {
    let check = |cel: &str| {
        run(&format!(
            "invariants: [{{name: i, object: cm/default/* where a=b, cel: \"{cel}\"}}]
steps: [{{apply: MAP(a, labels: {{a: b}})}}, {{patch: {{object: cm/a, merge: {{metadata: {{labels: null}}}}}}}}]"
        ))
    };
    check("by == 'steps'").is(0, &[]).lacks("warning");
    check("oldObject == null").is(1, &["the invariant i broke"]);
    check("oldObject.metadata.name != 'b'").is(2, &["cannot evaluate i for ConfigMap/default/a"]);
}

#[test]
fn an_invariant_that_judged_nothing_gets_a_warning() {
    run("invariants: [{name: i, object: cm/b, cel: 'false'}]\nsteps: [{apply: MAP(a)}]")
        .is(0, &["the invariant i was never evaluated"]);
}

#[test]
fn one_of_the_endings_must_hold_and_none_is_in_the_snapshot() {
    let project = crate::support::Project::new();
    let write = |endings: &str| {
        let steps = crate::support::scenario(&[
            "apply: HELD",
            "apply: {apiVersion: v1, kind: Secret, metadata: {name: a}}",
        ]);
        project.write("s.yaml", &format!("{steps}endings: [{endings}]"));
    };
    write("{secret/a: gone}, {secret/a: present}");
    project.finale(&["run", "s.yaml", "--update"]).is(0, &[]);
    assert!(project.read("s.snap").ends_with("---\nConfigMap/default/held: present [a.io/x]\n"));
    write("{secret/a: gone, cm/held: gone}, {secret/a: {deleting: true}}");
    project
        .finale(&["run", "s.yaml"])
        .is(1, &["none of the scenario's endings", "expected: deleting"]);
}

#[test]
fn a_known_bug_accepts_its_own_failure_and_no_other() {
    let known = |steps: &str| {
        run(&format!(
            "knownBug: {{check: expect, object: cm/a}}\n{OUTLIVES}\nsteps: [{{apply: [MAP(a), MAP(u)]}}, {steps}]"
        ))
    };
    known("{expect: {cm/a: gone, cm/u: present}}").is(0, &["known bug"]);
    known("{expect: {cm/a: present}}").is(1, &["this known bug did not occur"]);
    known("{expect: {cm/a: gone, cm/u: gone}}").is(1, &["ConfigMap/default/u"]);
    known("{expect: {cm/a: gone}}, {expect: {cm/u: gone}}").is(1, &["can fail only the last step"]);
    known("{delete: cm/a}, {expect: {cm/a: present}}").is(1, &["the invariant outlives broke"]);
    known("{apply: MAP(a), refused: 403}").is(1, &["but the server accepted the step"]);
}

#[test]
fn a_mistake_in_a_check_is_bad_input() {
    for (keys, why) in [
        ("waive: {settle: slow}", "did you mean `settles`?"),
        ("waive: {settles: ' '}", "say why"),
        ("knownBug: {check: expect}", "takes an `object`"),
        ("knownBug: {check: expected, object: cm/a}", "did you mean `expect`?"),
        ("knownBug: []", "needs a check and an object"),
        ("invariants: [{name: expect, object: cm/a, cel: 'true'}]", "another check is called"),
    ] {
        run(&format!("{keys}\nsteps: [{{wait: 1s}}]")).is(2, &[why, "s.yaml:3"]);
    }
}

#[test]
fn both_changes_of_a_pod_that_goes_at_once_are_its_deleters() {
    crate::support::run_anywhere(
        "invariants: [{name: who, object: Pod/p, cel: by == 'steps'}]
steps:
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i}]}}
  - delete: Pod/p",
    )
    .is(0, &["Pod/default/p: deleted"]);
}
