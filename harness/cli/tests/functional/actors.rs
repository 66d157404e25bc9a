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
            "cannot judge `when` for ConfigMap/default/a",
        ),
        ("steps: [{delete: 'cm/${objekt.a}'}]", "CEL does not know `objekt`"),
        ("steps: [{delete: cn/a}]", "no kind is called `cn`"),
        ("steps: [{stop: x}]", "an actor cannot stop"),
    ] {
        run(&format!("actors: [{{name: x, watch: cm/a, {keys}}}]\nsteps: [{{apply: MAP(a)}}]"))
            .is(2, &[why, "s.yaml:3"]);
    }
}
