use crate::support::run;

#[test]
fn an_owner_cleans_up_for_as_long_as_its_host_lives() {
    run("actors:
  - name: cloud
    watch: cm/default/* where cloud=yes
    finalizer: a.io/x
    diesWith: cm/host
    steps: [{apply: {apiVersion: v1, kind: Secret, metadata: {name: 'net-${object.metadata.name}'}}}]
    cleanup: [{delete: 'secret/net-${object.metadata.name}', allow: NotFound}]
steps:
  - apply: [MAP(a, labels: {cloud: 'yes'}), MAP(b, labels: {cloud: 'yes'})]
  - expect: {cm/a: {finalizers: []}}
  - apply: MAP(host)
  - expect: {cm/a: {finalizers: [a.io/x]}, cm/host: {finalizers: []}, secret/default/net-*: {count: 2}}
  - delete: cm/a
  - expect: {cm/a: gone, secret/net-a: gone}
  - delete: cm/host
  - delete: cm/b
  - expect: {cm/b: {deleting: true}, secret/net-b: present}")
    .is(0, &["cloud could remove it, but has died"]);
}

#[test]
fn a_condition_is_judged_again_when_other_objects_change() {
    run("actors:
  - name: guard
    watch: cm/project
    finalizer: a.io/x
    with: {users: cm/default/user-*}
    when: '!has(object.metadata.deletionTimestamp) || users.size() == 0'
steps:
  - apply: [MAP(project), MAP(user-1)]
  - delete: cm/project
  - expect: {cm/project: {deleting: true}}
  - delete: cm/user-1
  - expect: {cm/project: gone}")
    .is(0, &[]);
}

#[test]
fn what_an_actor_reads_through_with_counts_as_seen() {
    run("actors:
  - name: marker
    watch: cm/a
    with: {targets: cm/b}
    when: targets.size() == 1
    steps: [{patch: {object: cm/b, merge: {data: {marked: 'yes'}}}}]
steps: [{apply: [MAP(a), MAP(b)]}, {delete: cm/b}, {apply: MAP(b)}, {expect: {cm/b: {matches: {data: {marked: 'yes'}}}}}]")
    .is(0, &[]);
}

#[test]
fn the_cluster_does_not_settle_while_an_actor_waits() {
    run("actors: [{name: slow, watch: cm/a, finalizer: a.io/x, cleanup: [{wait: 2m}]}]
steps: [{apply: MAP(a)}, {delete: cm/a}, {expect: {cm/a: gone}, within: 0s}]")
    .is(0, &[]);
}

#[test]
fn an_actor_that_never_ran_or_still_fails_gets_a_warning() {
    run("actors:
  - {name: unborn, watch: cm/a, finalizer: a.io/x, diesWith: cm/hots}
  - {name: broken, watch: cm/a, steps: [{delete: cm/b}]}
steps: [{apply: MAP(a)}]")
    .is(
        0,
        &[
            "unborn never ran, since cm/hots never existed",
            "broken still fails: ConfigMap/default/b: refused with 404",
        ],
    );
}

#[test]
fn a_mistake_in_an_actor_is_bad_input() {
    for (keys, why) in [
        ("when: 'true'", "needs a `finalizer` or `steps`"),
        ("finalizer: a.io/x, when: objekt.a", "CEL does not know `objekt`"),
        (
            "finalizer: a.io/x, when: object.data.b == 'c'",
            "cannot evaluate `when` for ConfigMap/default/a",
        ),
        ("steps: [{delete: 'cm/${objekt.a}'}]", "CEL does not know `objekt`"),
        ("steps: [{delete: cn/a}]", "no kind is called `cn`"),
        ("steps: [{stop: x}]", "an actor cannot stop"),
    ] {
        run(&format!("actors: [{{name: x, watch: cm/a, {keys}}}]\nsteps: [{{apply: MAP(a)}}]"))
            .is(2, &[why, "s.yaml:3"]);
    }
}

#[test]
fn a_filter_hides_the_changes_that_it_is_false_of() {
    run("actors:
  - name: lazy
    watch: cm/a
    finalizer: a.io/x
    filter: object.data != oldObject.data
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {n: '1'}}
  - delete: cm/a
  - expect: {cm/a: {deleting: true, finalizers: [a.io/x]}}
  - patch: {object: cm/a, merge: {data: {n: '2'}}}
  - expect: {cm/a: gone}")
    .is(0, &[]);
}

#[test]
fn steps_take_conditions_and_whole_values() {
    run("actors:
  - name: copier
    watch: cm/a
    steps:
      - {apply: MAP(never), if: object.metadata.name == 'b'}
      - patch: {object: cm/b, apply: {metadata: {finalizers: \"${{ object.metadata.finalizers + ['a.io/y'] }}\"}}}
steps:
  - apply: MAP(a, finalizers: [a.io/x])
  - expect:
      cm/never: absent
      cm/b: {finalizers: [a.io/x, a.io/y], matches: {metadata: {managedFields: [{manager: copier, operation: Apply}]}}}")
    .is(0, &[]);
    run("steps: [{wait: 1s, if: 'false'}]").is(2, &["`if` only works in a `repeat` or an actor"]);
}

#[test]
fn a_refusal_that_is_allowed_can_have_steps_of_its_own() {
    let play = |allow: &str| {
        run(&format!(
            "steps:
  - apply: MAP(a)
  - {{delete: cm/a, allow: NotFound, otherwise: [{{apply: MAP(first)}}]}}
  - {{delete: cm/a, {allow} otherwise: [{{apply: MAP(second)}}]}}
  - expect: {{cm/first: absent, cm/second: present}}"
        ))
    };
    play("allow: 404,").is(0, &[]);
    play("allow: Conflict,").is(1, &["refused with 404"]);
    play("").is(2, &["`otherwise` belongs beside `allow`"]);
}

#[test]
fn a_resync_wakes_an_actor_with_what_it_last_saw() {
    run("actors: [{name: maker, watch: cm/a, steps: [{apply: MAP(b)}]}]
steps:
  - apply: MAP(a)
  - delete: cm/b
  - expect: {cm/b: gone}
  - resync: maker
  - expect: {cm/b: present}")
    .is(0, &[]);
    run("controllers: [{use: app-release}]\nsteps: [{resync: app-release}]").is(2, &["actor"]);
}

#[test]
fn a_failure_says_what_an_actor_waits_for() {
    run("actors: [{name: waiter, watch: cm/a, finalizer: a.io/x, cleanup: [{expect: {cm/b: present}}]}]
steps: [{apply: MAP(a)}, {delete: cm/a}, {expect: {cm/a: gone}}]")
    .is(1, &["Actors that keep trying:\n  waiter, for default/a: expects ConfigMap/default/b to be present"]);
}
