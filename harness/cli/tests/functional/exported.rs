//! `apply` of what `kubectl get -o yaml` prints.

use crate::support::{backend, run, with_scenario};

/// Dependents come before their owners, and the namespace is missing, as in `kubectl get all`.
const LIST: &str = r#"apiVersion: v1
kind: List
metadata: {resourceVersion: ""}
items:
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-1
    generateName: web-
    namespace: team
    uid: 11111111-0000-0000-0000-000000000001
    resourceVersion: "4711"
    creationTimestamp: "2025-01-01T00:00:00Z"
    deletionTimestamp: "2025-01-02T00:00:30Z"
    deletionGracePeriodSeconds: 30
    managedFields: [{manager: kubelet, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {}}]
    ownerReferences:
    - {apiVersion: batch/v1, kind: Job, name: web, uid: 11111111-0000-0000-0000-000000000002, blockOwnerDeletion: true}
  spec: {nodeName: node-a, containers: [{name: a, image: a}]}
  status: {phase: Running, qosClass: BestEffort}
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: web
    namespace: team
    uid: 11111111-0000-0000-0000-000000000002
    deletionTimestamp: "2025-01-02T00:00:00Z"
    deletionGracePeriodSeconds: 0
    finalizers: [foregroundDeletion]
  spec:
    selector: {matchLabels: {batch.kubernetes.io/controller-uid: 11111111-0000-0000-0000-000000000002}}
    template:
      metadata:
        creationTimestamp: null
        labels: {batch.kubernetes.io/controller-uid: 11111111-0000-0000-0000-000000000002}
      spec: {restartPolicy: Never, containers: [{name: a, image: a}]}
- apiVersion: v1
  kind: Service
  metadata:
    name: web
    namespace: team
    uid: 11111111-0000-0000-0000-000000000003
    ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: web, uid: not-exported}]
  spec: {clusterIP: 172.20.1.1, clusterIPs: [172.20.1.1], ports: [{port: 80}]}
"#;

#[test]
fn a_list_comes_back_in_the_state_that_it_shows() {
    let project = with_scenario(
        "steps:
  - apply: list.yaml
  - expect:
      Pod/team/web-1: {deleting: true, matches: {status: {phase: Running}}}
      Job/team/web: {deleting: true, finalizers: [foregroundDeletion]}
      Service/team/web: {deleting: false}",
    );
    let outcome =
        project.write("list.yaml", LIST).finale(&["run", "s.yaml", "-v", "--backend", &backend()]);
    outcome.is(0, &["warning: the Service web lost its owner, the Site web"]);
    outcome.tells_in_order(&[
        "Job/team/web is blocked by",
        "Pod/team/web-1 is blocked by",
        "grace period of 30s",
    ]);
}

fn owned(name: &str, owner: &str, uid: &str) -> String {
    let reference = format!("{{apiVersion: v1, kind: ConfigMap, name: {owner}, uid: {uid}}}");
    format!("MAP({name}, uid: {name}-1, ownerReferences: [{reference}])")
}

#[test]
fn owners_in_a_ring_or_in_an_earlier_step_are_linked() {
    let (a, b, c) = (owned("a", "b", "b-1"), owned("b", "a", "a-1"), owned("c", "b", "b-1"));
    run(&format!(
        "steps:
  - apply: [{a}, {b}]
  - apply: {c}
  - expect: {{cm/default/*: {{count: 3, cel: 'object.metadata.ownerReferences.size() == 1'}}}}
  - delete: cm/b
  - expect: {{cm/default/*: gone}}"
    ))
    .is(0, &[]);
}

#[test]
fn a_reference_to_a_predecessor_stays_dangling() {
    let dependent = owned("a", "b", "b-0");
    run(&format!("steps: [{{apply: [{dependent}, MAP(b, uid: b-1)]}}, {{expect: {{cm/a: gone, cm/b: present}}}}]")).is(0, &[]);
}
