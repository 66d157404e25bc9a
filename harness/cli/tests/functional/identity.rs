//! `serviceAccount`, and the RBAC behind it.

use crate::support::{run, run_anywhere};

const RBAC: &str = "apiVersion: rbac.authorization.k8s.io/v1";

fn role(kind: &str, metadata: &str, rules: &str) -> String {
    format!("  - {{{RBAC}, kind: {kind}, metadata: {metadata}, rules: [{rules}]}}\n")
}

fn binding(kind: &str, metadata: &str, role: &str, subject: &str) -> String {
    let (role_kind, name) = role.split_once('/').unwrap();
    let role = format!("{{apiGroup: rbac.authorization.k8s.io, kind: {role_kind}, name: {name}}}");
    format!(
        "  - {{{RBAC}, kind: {kind}, metadata: {metadata}, roleRef: {role}, subjects: [{subject}]}}\n"
    )
}

const ACCOUNT: &str = "{kind: ServiceAccount, namespace: default, name: bot}";

#[test]
fn an_account_may_do_what_its_roles_allow_and_no_more() {
    let reader = "{apiGroups: [''], resources: [configmaps], verbs: [list, watch]}";
    let writer = "{apiGroups: ['*'], resources: [secrets, services], resourceNames: [mine], verbs: [patch]}, \
                  {apiGroups: [''], resources: ['*/status'], verbs: [patch]}, \
                  {apiGroups: [''], resources: [namespaces], verbs: [patch]}";
    let group = "{kind: Group, apiGroup: rbac.authorization.k8s.io, name: 'system:serviceaccounts:default'}";
    let setup = [
        role("ClusterRole", "{name: reader}", reader),
        binding("ClusterRoleBinding", "{name: reader}", "ClusterRole/reader", group),
        role("Role", "{name: writer}", writer),
        binding("RoleBinding", "{name: writer}", "Role/writer", ACCOUNT),
        binding("RoleBinding", "{name: lost, namespace: kube-public}", "Role/lost", ACCOUNT),
    ];
    let outcome = run_anywhere(&format!(
        "setup:
{}  - {{apiVersion: v1, kind: Secret, metadata: {{name: mine}}}}
actors:
  - name: bot
    serviceAccount: default/bot
    watch: ConfigMap/go
    steps:
      - {{patch: {{object: Secret/other, merge: {{}}}}, refused: Forbidden}}
      - {{delete: Secret/kube-public/mine, refused: Forbidden}}
      - {{patch: {{object: Service/mine, apply: {{spec: {{ports: [{{port: 80}}]}}}}}}, refused: Forbidden}}
      - {{patch: {{object: Pod/p, subresource: status, merge: {{}}}}, refused: NotFound}}
      - {{delete: Node/n, refused: Forbidden}}
      - patch: {{object: Namespace/default, merge: {{}}}}
      - patch: {{object: Secret/mine, merge: {{metadata: {{labels: {{done: 'yes'}}}}}}}}
steps:
  - apply: MAP(go)
  - {{expect: {{Secret/mine: {{matches: {{metadata: {{labels: {{done: 'yes'}}}}}}}}}}, within: 5s}}",
        setup.concat()
    ));
    let user = r#"is forbidden: User "system:serviceaccount:default:bot" cannot"#;
    outcome.is(
        0,
        &[
            "Denied by RBAC:",
            &format!(r#"warning: RBAC denied bot: secrets "other" {user} patch resource "secrets" in API group "" in the namespace "default""#),
            &format!(r#"nodes "n" {user} delete resource "nodes" in API group "" at the cluster scope"#),
            r#"in the namespace "kube-public": RBAC: role.rbac.authorization.k8s.io "lost" not found"#,
        ],
    );
}

#[test]
fn a_controller_that_may_not_list_is_shown_to_be_denied() {
    run("controllers: [{use: app-release, serviceAccount: default/bot}]\nsteps: [{expect: {cm/a: present}}]")
        .is(1, &["Denied by RBAC:", "app-release: ", "cannot list resource"]);
}

#[test]
fn a_built_in_role_is_refused_by_name_unless_it_is_cluster_admin() {
    let play = |role: &str| {
        run(&format!(
            "setup:\n{}actors: [{{name: bot, serviceAccount: default/bot, watch: cm/a, finalizer: a.io/x}}]
steps: [{{apply: MAP(a)}}, {{expect: {{cm/a: {{finalizers: [a.io/x]}}}}}}]",
            binding("ClusterRoleBinding", "{name: b}", role, ACCOUNT)
        ))
    };
    play("ClusterRole/edit").is(2, &["does not model the built-in ClusterRole edit"]);
    play("ClusterRole/cluster-admin").is(0, &[]);
}

#[test]
fn an_account_needs_its_namespace() {
    run("controllers: [{use: app-release, serviceAccount: bot}]\nsteps: [{wait: 1s}]")
        .is(2, &["`bot` is not the NAMESPACE/NAME of a ServiceAccount"]);
}
