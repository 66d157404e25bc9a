//! What each step does, and that each expectation can fail.

use crate::support::{Project, end_state, play, scenario};

const WIDGETS: &str = "apply: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, \
    metadata: {name: widgets.a.io}, spec: {group: a.io, scope: Cluster, names: {kind: Widget, plural: widgets, \
    shortNames: [wg]}, versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, \
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}";

#[test]
fn every_kind_of_expectation_can_fail() {
    for (expected, actual) in [
        ("gone", "present [a.io/x]"),
        ("absent", "present [a.io/x]"),
        ("{deleting: true}", "present [a.io/x]"),
        ("{finalizers: []}", "present [a.io/x]"),
        ("{finalizers: [a.io/x, a.io/x]}", "present [a.io/x]"),
        ("{matches: {data: {a: b}}}", "no data.a"),
        (
            "{cel: \"object.metadata.name == 'other'\"}",
            r#"false for {"apiVersion":"v1","kind":"ConfigMap","metadata":{"finalizers":["a.io/x"],"name":"held","namespace":"default"}}"#,
        ),
        ("{cel: object.spec.on}", "No such key: spec"),
        ("{count: 2}", "count 1, such as ConfigMap/default/held"),
        ("{events: [Created]}", "no events"),
    ] {
        play(&["apply: HELD", &format!("expect: {{cm/held: {expected}}}")])
            .is(1, &["s.yaml:4", &format!("actual:   {actual}\n")]);
    }
}

#[test]
fn a_misspelt_name_is_absent_but_nothing_else() {
    play(&["apply: HELD", "expect: {cm/hled: absent}"]).is(0, &[]);
    for expected in ["gone", "present", "{finalizers: []}", "{noEvents: [Failed]}"] {
        play(&["apply: HELD", &format!("expect: {{cm/hled: {expected}}}")])
            .is(1, &["no such object ever existed; did you mean `ConfigMap/default/held`?"]);
    }
}

#[test]
fn an_empty_set_neither_passes_nor_is_acted_on() {
    play(&["apply: HELD", "expect: {cm/default/* where a=b: {deleting: false}}"])
        .is(1, &["no such object ever existed"]);
    play(&["apply: HELD", "delete: cm/default/x-*"]).is(1, &["no object matches"]);
    play(&["{delete: cm/default/x-*, allow: NotFound}"]).is(0, &[]);
}

#[test]
fn an_expectation_must_outlast_settling() {
    let doomed = [
        "apply: {apiVersion: v1, kind: Namespace, metadata: {name: a}}",
        "{delete: ns/a, settle: false}",
    ];
    play(&[doomed[0], doomed[1], "expect: {ns/a: {deleting: true}}"])
        .is(1, &["no longer was once the cluster had settled"]);
    play(&[doomed[0], doomed[1], "{expect: {ns/a: {deleting: true}}, settle: false}"]).is(0, &[]);
    play(&[doomed[0], doomed[1], "{expect: {ns/a: gone}, within: 2s}"])
        .is(1, &["did not come true within 2s"]);
    play(&[
        doomed[0],
        doomed[1],
        "{wait: 4s, settle: false}",
        "{expect: {ns/a: gone}, within: 2s}",
    ])
    .is(0, &[]);
}

#[test]
fn events_are_matched_by_object_reason_type_and_message() {
    let event = "apply: {apiVersion: v1, kind: Event, metadata: {name: e}, reason: Held, type: Warning, \
        message: waiting for x, involvedObject: {kind: ConfigMap, namespace: default, name: held}}";
    let expect =
        |expected: &str| play(&["apply: HELD", event, &format!("expect: {{cm/held: {expected}}}")]);
    expect("{events: [{reason: Held, type: Warning, message: for x}], noEvents: [Freed]}")
        .is(0, &[]);
    for wrong in [
        "{noEvents: [Held]}",
        "{events: [{reason: Held, type: Normal}]}",
        "{events: [{reason: Held, message: for z}]}",
    ] {
        expect(wrong).is(1, &["events Warning Held \"waiting for x\""]);
    }
    assert_eq!(end_state(&["apply: HELD", event]), "ConfigMap/default/held: present [a.io/x]\n");
}

#[test]
fn apply_keeps_what_it_does_not_mention() {
    play(&[
        "apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, finalizers: [a.io/x]}, data: {a: '1'}}",
        "apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {b: '2'}}",
        "apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, finalizers: [a.io/y]}}",
        "expect: {cm/a: {finalizers: [a.io/y, a.io/x], matches: {data: {a: '1', b: '2'}}}}",
    ])
    .is(0, &[]);
}

#[test]
fn apply_onto_a_deleting_object_fails() {
    play(&["apply: HELD", "delete: cm/held", "apply: HELD"])
        .is(1, &["s.yaml:5", "ConfigMap/default/held, which is deleting"]);
}

#[test]
fn apply_writes_status_and_owners_and_a_kind_outlives_its_crd() {
    play(&[
        WIDGETS,
        "apply: {apiVersion: a.io/v1, kind: Widget, metadata: {name: w}, status: {phase: Up}}",
        "apply: {apiVersion: v1, kind: Secret, metadata: {name: s, ownerReferences: [{kind: Widget, name: w}]}}",
        "expect: {wg/w: {matches: {status: {phase: Up}}}, secret/s: present}",
        "delete: crd/widgets.a.io",
        "expect: {WIDGETS.a.io/w: gone}",
    ])
    .is(0, &[]);
    play(&["apply: {apiVersion: v1, kind: Secret, metadata: {name: s, ownerReferences: [{kind: Pod, name: p}]}}"])
        .is(1, &["the owner Pod/default/p does not exist"]);
}

#[test]
fn an_object_whose_crd_is_forced_away_is_hidden_until_it_returns() {
    let forced = [
        WIDGETS,
        "apply: {apiVersion: a.io/v1, kind: Widget, metadata: {name: w, finalizers: [a.io/x]}}",
        "delete: crd/widgets.a.io",
        "removeFinalizer: {object: crd/widgets.a.io, name: customresourcecleanup.apiextensions.k8s.io}",
    ];
    play(&[&forced[..], &["expect: {wg/w: gone}"]].concat()).is(1, &["actual:   hidden [a.io/x]"]);
    assert!(end_state(&forced).ends_with("Widget/w: hidden [a.io/x]\n"));
    assert!(
        end_state(&[&forced[..], &[WIDGETS]].concat()).ends_with("Widget/w: deleting [a.io/x]\n")
    );
}

#[test]
fn a_refusal_fails_unless_the_step_provides_for_it() {
    play(&["delete: cm/a"]).is(1, &["refused with 404 NotFound"]);
    play(&["{delete: cm/a, refused: 404}", "{delete: cm/a, allow: [Conflict, NotFound]}"])
        .is(0, &[]);
    play(&["{delete: cm/a, allow: Conflict}"]).is(1, &["expected Conflict, but refused with 404"]);
    play(&["apply: HELD", "{delete: cm/held, refused: Forbidden}"])
        .is(1, &["the server accepted the step"]);
    play(&["apply: HELD", "removeFinalizer: {object: cm/held, name: a.io/y}"])
        .is(1, &["it has no finalizer a.io/y"]);
    play(&["apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, dta: {}}"])
        .is(1, &["unknown field \"dta\""]);
}

#[test]
fn parallel_branches_overlap() {
    let release = "[{expect: {cm/held: {deleting: true}}, settle: false}, {removeFinalizer: {object: cm/held, name: a.io/x}}]";
    play(&[
        "apply: HELD",
        &format!("parallel: [{release}, {{delete: cm/held}}]"),
        "expect: {cm/held: gone}",
    ])
    .is(0, &[]);
}

#[test]
fn a_nested_expectation_must_last_too() {
    let steps = "{expect: {cm/held: {deleting: false}}}, {delete: cm/held}";
    for nesting in
        [format!("parallel: [[{steps}]]"), format!("repeat: {{count: 1, steps: [{steps}]}}")]
    {
        play(&["apply: HELD", &nesting]).is(1, &["no longer was once the cluster had settled"]);
    }
}

#[test]
fn a_set_answers_for_members_that_have_gone_unless_it_is_counted() {
    let expect = |expected: &str| {
        let other = "apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: other}}";
        play(&[
            "apply: HELD",
            other,
            "delete: cm/*/*",
            &format!("expect: {{cm/*/*: {expected}, ns/*: absent}}"),
        ])
    };
    expect("{deleting: true}")
        .is(1, &["ConfigMap/default/other (line 6)\n  expected: deleting\n  actual:   gone"]);
    expect("{deleting: true, count: 1}").is(0, &[]);
}

#[test]
fn an_object_is_followed_to_another_version_of_its_crd() {
    let widget = "apply: {apiVersion: a.io/v1, kind: Widget, metadata: {name: w}}";
    let v2 = "{name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}";
    let add = format!(
        "patch: {{object: crd/widgets.a.io, json: [{{op: add, path: /spec/versions/-, value: {v2}}}]}}"
    );
    // Only v1 has a status subresource.
    let status =
        "apply: {apiVersion: a.io/v2, kind: Widget, metadata: {name: w}, status: {phase: Up}}";
    let retire = "patch: {object: crd/widgets.a.io, json: [{op: replace, path: /spec/versions/0/served, value: false}]}";
    let kept = "expect: {wg/w: {matches: {status: {phase: Up}}}}";
    play(&[WIDGETS, widget, &add, status, retire, kept, "delete: wg/w", "expect: {wg/w: gone}"])
        .is(0, &[]);
}

#[test]
fn a_change_that_the_server_would_drop_is_an_error() {
    let namespace = "apply: {apiVersion: v1, kind: Namespace, metadata: {name: default}, spec: {finalizers: [a.io/x]}}";
    play(&[namespace]).is(2, &["`subresource: finalize`"]);
    play(&["patch: {object: ns/default, subresource: finalize, merge: {spec: {finalisers: []}}}"])
        .is(1, &["unknown field"]);
    play(&["apply: HELD", "{removeFinalizer: {object: cm/held, name: a.io/y}, allow: NotFound}"])
        .is(1, &["NoFinalizer"]);
}

#[test]
fn what_the_simulator_does_not_model_gives_no_verdict() {
    let pod = "apply: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i}]}}";
    let resize = "{patch: {object: pod/p, subresource: resize, merge: {}}, allow: 501}";
    play(&[pod, resize]).is(2, &["the simulator does not model", "--backend local"]);
}

#[test]
fn nor_does_what_the_control_plane_itself_runs_into() {
    play(&[
        "apply: {apiVersion: v1, kind: Secret, metadata: {name: owner}}",
        "apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, ownerReferences: [{kind: Secret, name: owner}]}}",
        "apply: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: w}, \
         webhooks: [{name: w.a.io, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: 'https://127.0.0.1:1'}, \
         rules: [{apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: [DELETE]}]}]}",
        "delete: secret/owner",
    ])
    .is(2, &["garbage-collector: the simulator does not model"]);
}

#[test]
fn a_stopped_controller_does_nothing_until_it_is_started() {
    let steps = scenario(&[
        "stop: sweep",
        "apply: HELD",
        "wait: 1h",
        "expect: {cm/held: {finalizers: [a.io/x]}}",
        "start: sweep",
        "expect: {cm/held: {finalizers: []}}",
    ]);
    let controllers = "controllers: [{use: finalizer-sweep, name: sweep, with: {kind: cm.core, finalizer: a.io/x}}]\nsnapshot: false\n";
    Project::new().write("s.yaml", &(steps + controllers)).finale(&["run", "s.yaml"]).is(0, &[]);
}
