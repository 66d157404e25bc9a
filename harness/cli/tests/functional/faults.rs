use crate::support::run;

const OWNER: &str = "actors: [{name: owner, watch: cm/default/*, finalizer: a.io/x}]\nsteps:";
const HELD: &str = "{finalizers: [a.io/x]}";

#[test]
fn a_named_hold_lasts_until_its_release() {
    run(&format!(
        "{OWNER}
  - {{hold: {{by: owner, object: cm/a}}, name: slow}}
  - apply: MAP(a)
  - wait: 5m
  - expect: {{cm/a: {{finalizers: []}}}}
  - release: slow
  - expect: {{cm/a: {HELD}}}"
    ))
    .is(0, &[])
    .tells_in_order(&[
        "its patch of ConfigMap/default/a is held",
        "is released",
        "added a.io/x",
    ]);
}

#[test]
fn holds_that_wait_for_rest_end_in_the_order_of_their_arming() {
    for [first, second] in [["a", "b"], ["b", "a"]] {
        run(&format!(
            "steps:
  - hold: {{by: steps, object: cm/{first}}}
  - hold: {{by: steps, object: cm/{second}}}
  - parallel: [{{apply: MAP(a)}}, {{apply: MAP(b)}}, {{apply: MAP(c)}}]"
        ))
        .is(0, &[])
        .tells_in_order(&[
            "/c: created",
            &format!("/{first}: created"),
            &format!("/{second}: created"),
        ]);
    }
}

#[test]
fn a_hold_ends_with_its_until_or_its_time() {
    let race = |end: &str| {
        run(&format!(
            "steps:
  - {{hold: {{by: steps, object: cm/a}}, {end}}}
  - parallel: [{{apply: MAP(a)}}, [{{apply: MAP(b)}}, {{wait: 5s}}, {{apply: MAP(c)}}]]"
        ))
    };
    race("until: {by: steps, object: cm/b}").tells_in_order(&[
        "/b: created",
        "/a: created",
        "/c: created",
    ]);
    race("for: 3s").tells_in_order(&["/b: created", "3.20s", "/a: created", "/c: created"]);
    race("for: 9s").tells_in_order(&["/c: created", "9.20s", "/a: created"]);
    race("until: {by: steps, object: cm/d}").is(0, &["ended without its `until`"]);
}

#[test]
fn an_error_comes_before_or_after_the_effect() {
    let fail = |keys: &str| {
        run(&format!(
            "{OWNER}\n  - {{fail: {{by: owner, verb: patch, object: cm/a}}, {keys}}}\n  - apply: MAP(a)\n  - expect: {{cm/a: {HELD}}}"
        ))
    };
    fail("code: 503").is(0, &[]).tells_in_order(&["fails with 503", "added a.io/x"]);
    fail("when: after").is(0, &[]).tells_in_order(&["added a.io/x", "is answered with 500"]);
    fail("times: 5").is(0, &[]).tells_in_order(&["fails with 500", "0.66s  owner", "added a.io/x"]);
    fail("name: outage").is(1, &["expected: present [a.io/x]"]);
}

#[test]
fn a_crash_comes_before_or_after_the_effect_and_ends_in_a_restart() {
    let crash = |keys: &str| {
        run(&format!(
            "{OWNER}\n  - {{crash: {{by: owner, object: cm/default/*, nth: 2}}, {keys}}}\n  - apply: [MAP(a), MAP(b)]\n  - expect: {{cm/b: {HELD}}}\n    within: 0s"
        ))
    };
    crash("for: 10m").is(0, &[]).tells_in_order(&[
        "/a: added",
        "crashes before",
        "starts again",
        "/b: added",
    ]);
    crash("when: after").is(0, &[]).tells_in_order(&[
        "/b: added",
        "crashes after",
        "starts again",
        "lists",
    ]);
}

#[test]
fn a_lagging_watch_keeps_its_order() {
    run(&format!(
        "{OWNER}
  - {{lag: {{by: owner, object: cm/a}}, name: behind}}
  - apply: [MAP(a), MAP(b)]
  - expect: {{cm/b: {{finalizers: []}}}}
  - release: behind
  - expect: {{cm/b: {HELD}}}"
    ))
    .is(0, &[])
    .tells_in_order(&[
        "falls behind",
        "catches up",
        "sees ConfigMap/default/a",
        "sees ConfigMap/default/b",
    ]);
}

#[test]
fn a_dropped_watch_is_resumed_and_an_expired_one_is_listed_again() {
    let end = |how: &str| {
        run(&format!(
            "{OWNER}\n  - {how}: {{by: owner, object: cm/a}}\n  - apply: MAP(a)\n  - expect: {{cm/a: {HELD}}}"
        ))
    };
    end("drop")
        .is(0, &[])
        .tells_in_order(&["is dropped", "sees ConfigMap/default/a: present"])
        .lacks("lists");
    end("expire").is(0, &[]).tells_in_order(&["expires", "lists ConfigMap/default/*: a present"]);
}

#[test]
fn only_a_list_that_accepts_any_version_is_replayed() {
    let steps = |relist: &str| {
        run(&format!(
            "{OWNER}
  - apply: MAP(a)
  - replay: {{by: owner, object: cm/default/*}}
  - delete: cm/a
{relist}"
        ))
    };
    steps("  - stop: owner\n  - start: owner").is(0, &[]).tells_in_order(&[
        "from the past",
        "lists ConfigMap/default/*: a present",
        "a: gone",
    ]);
    steps("  - expire: {by: owner, object: cm/b}\n  - apply: MAP(b)").is(
        0,
        &["lists ConfigMap/default/*: b present", "the `replay` at s.yaml:6 matched nothing"],
    );
}

#[test]
fn the_namespace_controller_can_be_made_to_take_kinds_in_any_order() {
    let hold = |kind: &str| {
        run(&format!(
            "steps:
  - apply:
      - {{apiVersion: v1, kind: Namespace, metadata: {{name: dev}}}}
      - MAP(a, namespace: dev)
      - {{apiVersion: v1, kind: Secret, metadata: {{name: a, namespace: dev}}}}
  - hold: {{by: namespace-controller, object: {kind}/dev/*}}
  - delete: ns/dev
  - expect: {{ns/dev: gone}}"
        ))
    };
    hold("cm").is(0, &[]).tells_in_order(&["Secret/dev/a: deleted", "ConfigMap/dev/a: deleted"]);
    hold("secret")
        .is(0, &[])
        .tells_in_order(&["ConfigMap/dev/a: deleted", "Secret/dev/a: deleted"]);
}

#[test]
fn a_real_backend_refuses_to_order_its_own_steps() {
    crate::support::with_scenario("steps: [{hold: {by: garbage-collector, object: cm/a}}]")
        .finale(&["run", "s.yaml", "--backend", "local"])
        .is(2, &["only the simulator can delay the garbage-collector"]);
}

#[test]
fn a_fault_that_matches_nothing_says_what_there_was() {
    run(&format!("{OWNER}\n  - hold: {{by: owner, verb: update, object: cm/a}}\n  - apply: MAP(a)"))
        .is(0, &["the `hold` at s.yaml:5 matched nothing; for ConfigMap/default/a the gate saw 1 patch, 2 see"]);
}

#[test]
fn a_fault_that_cannot_be_is_bad_input() {
    for (step, why) in [
        ("hold: {by: ownr, object: cm/a}", "did you mean `owner`?"),
        ("hold: {by: owner, object: cn/a}", "no kind is called `cn`"),
        ("hold: {by: owner, object: cm/a where a=b}", "takes no `where`"),
        ("hold: {by: owner, verb: see, object: cm/a}", "use `lag`"),
        ("lag: {by: owner, verb: get, object: cm/a}", "takes no `verb`"),
        ("crash: {by: steps, object: cm/a}", "take only a `hold`"),
        (
            "{fail: {by: owner, object: cm/a}, when: after, code: 409}",
            "only if nothing took effect",
        ),
        ("{fail: {by: owner, object: cm/a}, code: 200}", "not the HTTP code of an error"),
        ("{fail: {by: owner, object: cm/a}, for: 1s}", "`for` belongs beside"),
        ("release: slow", "unknown fault in force `slow`"),
    ] {
        run(&format!("{OWNER}\n  - {step}")).is(2, &[why, "s.yaml:5"]);
    }
}
