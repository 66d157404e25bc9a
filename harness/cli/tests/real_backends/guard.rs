//! A run on the cluster backend cannot touch what it did not create, and removes what it did.

use crate::team::{Team, config_map, crd, deployment, namespace};

/// A step that lasts until the test has made its own objects, and then the ConfigMap `go`.
const AWAIT_GO: &str = "{expect: {ConfigMap/go: present}, within: 4m}";

/// The steps, each of which must be refused.
fn refused(steps: &[&str]) -> String {
    steps.iter().map(|step| format!("  - {{{step}, refused: Forbidden}}\n")).collect()
}

#[test]
#[ignore = "needs Docker"]
fn a_foreign_object_cannot_be_written() {
    let team = Team::start();
    team.create(&config_map("name: theirs, finalizers: [example.com/hold]"));
    team.create(&namespace("theirs"));
    team.create(&crd("Widget"));
    team.kubectl("wait --for=condition=Established crd/widgets.example.com").unwrap();
    let theirs = "configmap/theirs namespace/theirs crd/widgets.example.com";
    let before = team.state(theirs);

    let steps = refused(&[
        "delete: ConfigMap/theirs",
        "delete: ConfigMap/default/kube-root-ca.crt",
        "patch: {object: ConfigMap/theirs, merge: {data: {a: b}}}",
        "patch: {object: ConfigMap/theirs, json: [{op: add, path: /data, value: {a: b}}]}",
        "removeFinalizer: {object: ConfigMap/theirs, name: example.com/hold}",
        "delete: Namespace/theirs",
        "patch: {object: Namespace/theirs, subresource: finalize, merge: {spec: {finalizers: []}}}",
        "patch: {object: crd/widgets.example.com, merge: {spec: {names: {shortNames: [w]}}}}",
        "delete: crd/widgets.example.com",
    ]);
    let mut run = team.play(&format!("steps:\n{steps}  - delete: ConfigMap/theirs"));
    let ended = run.end();
    ended.assert(1, &["scenario.yaml:13", "configmaps/default/theirs was not created by this run"]);
    assert_eq!(team.state(theirs), before);
}

#[test]
#[ignore = "needs Docker"]
fn a_foreign_object_under_a_name_that_was_ours_is_safe() {
    let team = Team::start();
    let steps = refused(&["delete: ConfigMap/name"]);
    let ours = config_map("name: name");
    let mut run = team.play(&format!("steps:\n  - apply: {ours}\n  - {AWAIT_GO}\n{steps}"));
    run.until(|_| team.kubectl("delete configmap/name"));
    team.create(&ours);
    let before = team.state("configmap/name");
    team.create(&config_map("name: go"));
    run.end().assert(0, &[]);
    assert_eq!(team.state("configmap/name"), before);
}

#[test]
#[ignore = "needs Docker"]
fn no_cascade_reaches_a_foreign_object_even_in_the_clean_up() {
    let team = Team::start();
    let owned_by = |name: &str, uid: &str| {
        format!("ownerReferences: [{{apiVersion: v1, kind: ConfigMap, name: {name}{uid}}}]")
    };
    let ours = [
        namespace("ours"),
        crd("Widget"),
        config_map("name: inside, namespace: ours"),
        config_map("name: top, finalizers: [example.com/hold]"),
        config_map(&format!("name: middle, {}", owned_by("top", ""))),
        config_map(&format!("name: bottom, {}", owned_by("middle", ""))),
    ];
    let dangling = owned_by("none", ", uid: none");
    let steps = refused(&[
        "delete: Namespace/ours",
        "delete: crd/widgets.example.com",
        "patch: {object: crd/widgets.example.com, merge: {spec: {names: {shortNames: [w]}}}}",
        "delete: ConfigMap/middle",
        "delete: {object: ConfigMap/bottom, propagation: Orphan}",
        "removeFinalizer: {object: ConfigMap/top, name: example.com/hold}",
        &format!("patch: {{object: ConfigMap/middle, merge: {{metadata: {{{dangling}}}}}}}"),
    ]);
    let mut run = team.play(&format!(
        "steps:\n  - apply: [{}]\n  - delete: ConfigMap/top\n  - apply: {}\n  - {AWAIT_GO}\n{steps}\
         \x20 - patch: {{object: ConfigMap/middle, merge: {{data: {{harmless: edit}}}}}}",
        ours.join(", "),
        config_map("name: ready"),
    ));

    run.until(|_| team.kubectl("get configmap/ready"));
    let uid = team.kubectl("get configmap/bottom -ojsonpath={.metadata.uid}").unwrap();
    team.create(&config_map(&format!(
        "name: theirs, {}",
        owned_by("bottom", &format!(", uid: {uid}"))
    )));
    team.create(&config_map("name: guest, namespace: ours"));
    team.create("{apiVersion: example.com/v1, kind: Widget, metadata: {name: theirs}}");
    let theirs = || [team.state("configmap/theirs widget/theirs"), team.state("-nours cm/guest")];
    let before = theirs();
    team.create(&config_map("name: go"));

    let ended = run.end();
    for (left, foreign) in [
        ("namespaces/ours", "configmaps/ours/guest"),
        ("widgets.example.com", "widgets.example.com/default/theirs"),
        ("configmaps/default/top", "configmaps/default/theirs"),
    ] {
        let line = format!("{left} is left: removing it would reach {foreign}");
        assert!(ended.output.contains(&line), "no {line:?} in:\n{}", ended.output);
    }
    assert_eq!(theirs(), before);
    // The last step was reached, and what could safely go has gone.
    assert!(team.state("configmap/middle").contains("harmless"), "{}", ended.output);
    assert!(team.kubectl("get configmap/ready").unwrap_err().contains("NotFound"));
    assert!(team.kubectl("get -nours configmap/inside").unwrap_err().contains("NotFound"));
}

#[test]
#[ignore = "needs Docker"]
fn what_the_control_plane_derives_from_ours_is_ours() {
    let team = Team::start();
    let service = "{apiVersion: v1, kind: Service, metadata: {name: web, namespace: ours}, \
                   spec: {selector: {app: web}, ports: [{port: 80}]}}";
    let scenario = format!(
        "steps:
  - apply: [{}, {}, {service}]
  - expect:
      Pod/ours/*: {{count: 1}}
      Endpoints/ours/web: present
      ServiceAccount/ours/default: present
      ConfigMap/ours/kube-root-ca.crt: present
  - patch: {{object: Pod/ours/*, merge: {{metadata: {{labels: {{seen: 'yes'}}}}}}}}
  - delete: Namespace/ours
  - expect: {{Namespace/ours: gone}}",
        namespace("ours"),
        deployment("ours"),
    );
    team.play(&scenario).end().assert(0, &[]);
}

#[test]
#[ignore = "needs Docker"]
fn the_run_removes_what_it_created_however_it_ends() {
    let team = Team::start();
    team.create(&config_map("name: theirs, finalizers: [example.com/hold]"));
    team.kubectl("delete configmap/theirs --wait=false").unwrap();
    let before = (team.inventory(), team.state("configmap/theirs"));

    let held = "finalizers: [example.com/hold]";
    let objects = [
        format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: ours}}, spec: {{{held}}}}}"),
        crd("Widget"),
        format!("{{apiVersion: example.com/v1, kind: Widget, metadata: {{name: w, {held}}}}}"),
        deployment("ours"),
        config_map(&format!("name: inside, namespace: ours, {held}")),
        config_map(&format!("name: last, {held}")),
    ];
    let scenario = |last: &str| format!("steps:\n  - apply: [{}]\n  - {last}", objects.join(", "));
    for (last, code) in [("wait: 1s", 0), ("delete: ConfigMap/none", 1), ("wait: 1h", 143)] {
        let mut run = team.play(&scenario(last));
        if code == 143 {
            run.until(|_| team.kubectl("get configmap/last"));
            run.signal("TERM");
        }
        let ended = run.end();
        ended.assert(code, &[]);
        assert_eq!((team.inventory(), team.state("configmap/theirs")), before, "{}", ended.output);
    }
}
