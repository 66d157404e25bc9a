//! What the cluster backend refuses before the first step.

use crate::{
    cleanup::PASSES,
    run::Run,
    team::{Team, config_map, crd, deployment, namespace},
};

#[test]
#[ignore = "needs Docker"]
fn every_cause_is_listed_and_nothing_is_written() {
    let team = Team::start();
    team.create(&config_map("name: theirs"));
    team.create(&crd("Widget"));
    team.kubectl("wait --for=condition=Established crd/widgets.example.com").unwrap();
    let theirs = "configmap/theirs crd/widgets.example.com";
    let before = (team.inventory(), team.state(theirs));

    let cluster_wide = |group: &str, kind: &str| {
        format!(
            "{{apiVersion: {group}.k8s.io/v1, kind: {kind}, metadata: {{name: v1.example.com}}}}"
        )
    };
    let objects = [
        namespace("harmless"),
        config_map("name: theirs"),
        crd("Widget").replace("plural:", "shortNames: [w], plural:"),
        cluster_wide("apiregistration", "APIService"),
        cluster_wide("admissionregistration", "ValidatingWebhookConfiguration"),
        cluster_wide("admissionregistration", "MutatingWebhookConfiguration"),
        cluster_wide("admissionregistration", "ValidatingAdmissionPolicy"),
        deployment("default"),
    ];
    let steps = objects.map(|object| format!("  - apply: {object}\n")).concat();
    team.play(&format!("steps:\n{steps}")).end().assert(
        2,
        &[
            "scenario.yaml:5",
            "configmaps/default/theirs already exists",
            "the CRD widgets.example.com already exists, and this would change it",
            "apiservices.apiregistration.k8s.io act on the whole cluster",
            "validatingwebhookconfigurations.admissionregistration.k8s.io act on",
            "mutatingwebhookconfigurations.admissionregistration.k8s.io act on",
            "validatingadmissionpolicies.admissionregistration.k8s.io act on",
            "did not create namespace default",
        ],
    );
    assert_eq!((team.inventory(), team.state(theirs)), before);

    // The same CRD, unchanged, is used and left alone.
    let widget = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: ours}}";
    team.play(&format!("steps:\n  - apply: [{}, {widget}]", crd("Widget"))).end().assert(0, &[]);
    assert_eq!((team.inventory(), team.state(theirs)), before);
    assert_eq!(team.kubectl("get widgets -oname").unwrap(), "");

    // The current context is never taken for consent.
    let env = [("KUBECONFIG", &*team.kubeconfig())];
    Run::with_env(PASSES, &["--backend", "cluster"], &env).end().assert(2, &["--context"]);
}
