//! `finale explain` and `finale capture`, against clusters that are stuck in each known way.

#![cfg(unix)]

use std::time::{Duration, Instant};

use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
    core::Request,
};
use serde_json::{Value, json};

use crate::{
    serving::Serving,
    support::{Outcome, Project, backend},
};

const MAPS: &str = "/api/v1/namespaces/team/configmaps";
const WIDGETS: &str = "/apis/example.com/v1/namespaces/team/widgets";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const HOLD: &str = "example.com/hold";

struct Cluster {
    client: Client,
    _serving: Serving,
    project: Project,
}

impl Cluster {
    /// It has the namespace `team`.
    async fn start() -> Self {
        let project = Project::new();
        let serving = Serving::start(&project, &backend());
        let kubeconfig = Kubeconfig::from_yaml(&project.read("conf")).unwrap();
        let config =
            Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
        let mut config = config.unwrap();
        config.proxy_url = None;
        let cluster = Self { client: config.try_into().unwrap(), _serving: serving, project };
        cluster.create("/api/v1/namespaces", json!({"metadata": {"name": "team", "labels": {"tier": "gold", "owner": "private"}}})).await;
        cluster
    }

    async fn create(&self, path: &str, object: Value) -> Value {
        let params =
            kube::api::PostParams { field_manager: Some("acme-operator".into()), dry_run: false };
        let request = Request::new(path).create(&params, object.to_string().into()).unwrap();
        self.client.request(request).await.unwrap()
    }

    async fn delete(&self, path: &str, name: &str, params: kube::api::DeleteParams) {
        self.client
            .request::<Value>(Request::new(path).delete(name, &params).unwrap())
            .await
            .unwrap();
    }

    async fn delete_team(&self) {
        self.delete("/api/v1/namespaces", "team", Default::default()).await;
    }

    async fn define_widgets(&self, versions: &[&str], conversion: Value) {
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let version = |name: &&str| json!({"name": name, "served": true, "storage": *name == "v1", "schema": schema});
        let spec = json!({
            "group": "example.com", "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
            "versions": Value::from_iter(versions.iter().map(version)), "conversion": conversion,
        });
        self.create(CRDS, json!({"metadata": {"name": "widgets.example.com"}, "spec": spec})).await;
        while self.client.list_api_group_resources("example.com/v1").await.is_err() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        let metadata = json!({"name": "w", "finalizers": [HOLD]});
        let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, "spec": {"a": "detail"}});
        self.create(WIDGETS, widget).await;
    }

    fn ask(&self, arguments: &[&str]) -> Outcome {
        self.project.finale(&[arguments, &["--kubeconfig", "conf"]].concat())
    }

    /// Waits for the control plane to get as far as it can.
    #[track_caller]
    fn explains(&self, object: &str, parts: &[&str]) -> Outcome {
        let deadline = Instant::now() + Duration::from_secs(90);
        loop {
            let outcome = self.ask(&["explain", object]);
            if parts.iter().all(|part| outcome.text.contains(part)) || Instant::now() > deadline {
                outcome.is(0, parts).tells_in_order(parts);
                return outcome;
            }
            std::thread::sleep(Duration::from_millis(500));
        }
    }

    /// Returns the scenario, which has passed and left `parts` in its story.
    #[track_caller]
    fn replays(&self, arguments: &[&str], parts: &[&str]) -> Outcome {
        let scenario = self.ask(&[&["capture"], arguments].concat());
        scenario.is(0, &[]).lacks("warning");
        serde_yaml::from_str::<Value>(&scenario.text).unwrap();
        self.project.write("s.yaml", &scenario.text);
        self.project.finale(&["run", "s.yaml", "-v", "--backend", &backend()]).is(0, parts);
        scenario
    }
}

fn owned_by(owner: &Value) -> Value {
    let Value::Object(metadata) = &owner["metadata"] else { panic!("{owner}") };
    json!([{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": metadata["name"],
        "uid": metadata["uid"], "blockOwnerDeletion": true,
    }])
}

fn nowhere() -> Value {
    json!({"service": {"namespace": "acme", "name": "hooks"}})
}

#[tokio::test]
async fn a_namespace_is_traced_through_dependents_and_captured_without_values() {
    let cluster = Cluster::start().await;
    let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": "{\"hunter2\"}", "note": "hunter2"});
    let owner =
        json!({"metadata": {"name": "app", "annotations": annotations}, "data": {"a": "hunter2"}});
    let owner = cluster.create(MAPS, owner).await;
    let metadata = json!({"name": "key", "finalizers": [HOLD], "ownerReferences": owned_by(&owner), "annotations": annotations});
    cluster
        .create(
            "/api/v1/namespaces/team/secrets",
            json!({"metadata": metadata, "stringData": {"a": "hunter2"}}),
        )
        .await;
    cluster.define_widgets(&["v1"], Value::Null).await;
    cluster.delete(MAPS, "app", kube::api::DeleteParams::foreground()).await;
    cluster.explains(
        "cm/team/app",
        &[
            "ConfigMap/team/app has been deleting since",
            "└─ finalizer foregroundDeletion waits for its blocking dependents to go (1 object)",
            "Secret/team/key is deleting",
        ],
    );
    for arguments in [&["cm/team/app"][..], &["cm/team/app", "--full"]] {
        cluster
            .replays(
                arguments,
                &["ConfigMap/team/app is blocked by", "Secret/team/key is blocked by"],
            )
            .lacks("hunter2")
            .lacks("aHVudGVyMg");
    }
    cluster.explains(
        "widget/team/w",
        &["has not been deleted, and would then wait for example.com/hold", "To delete it"],
    );
    cluster.delete_team().await;
    cluster.explains(
        "ns/team",
        &[
            "└─ spec.finalizers kubernetes waits for its content to go (2 objects)",
            "Secret/team/key is deleting",
            "finalizer example.com/hold, set by acme-operator",
            "Widget/team/w is deleting",
            "The safest way out:\n  1. Let the controller that owns example.com/hold",
            "What forcing it would leak:",
            "kubectl --kubeconfig=conf --context=",
            " patch secrets/key --namespace=team --type=json",
            "strands 2 objects",
        ],
    );
    let held = [
        "Namespace/team is blocked by",
        "Secret/team/key is blocked by",
        "Widget/team/w is blocked by",
    ];
    cluster.replays(&["ns/team"], &held).lacks("detail").lacks("private");
    cluster
        .replays(&["ns/team", "--full"], &held)
        .is(0, &["detail", "private"])
        .lacks("hunter2")
        .lacks("aHVudGVyMg");
}

#[tokio::test]
async fn a_terminating_crd_and_a_dead_webhook_are_root_causes() {
    let cluster = Cluster::start().await;
    cluster.define_widgets(&["v1"], Value::Null).await;
    let webhook = |name: &str, resource: &str, tier: &str| {
        let rule = json!({"operations": ["UPDATE"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": [resource]});
        json!({
            "name": name, "clientConfig": nowhere(), "rules": [rule], "sideEffects": "None",
            "admissionReviewVersions": ["v1"], "namespaceSelector": {"matchLabels": {"tier": tier}},
        })
    };
    let webhooks = [
        webhook("guard.acme.io", "widgets", "gold"),
        webhook("pods.acme.io", "pods", "gold"),
        webhook("tin.acme.io", "widgets", "tin"),
    ];
    let path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    cluster.create(path, json!({"metadata": {"name": "acme"}, "webhooks": webhooks})).await;
    cluster.delete(CRDS, "widgets.example.com", Default::default()).await;
    let parts = [
        "waits for every object of the kind to go (1 object)",
        "Widget/team/w is deleting",
        "the webhook guard.acme.io of ValidatingWebhookConfiguration/acme fails any update: its Service acme/hooks does not exist",
        "1. Bring back the server of the webhook",
    ];
    cluster.explains("crd/widgets.example.com", &parts).lacks("pods.acme.io").lacks("tin.acme.io");
    cluster.explains(
        "widget/team/w",
        &["CustomResourceDefinition/widgets.example.com is deleting too"],
    );
    let scenario = cluster.replays(&["crd/widgets.example.com"], &["Widget/team/w is blocked by"]);
    let refused =
        "  - {removeFinalizer: {object: Widget/team/w, name: example.com/hold}, refused: 500}\n";
    cluster
        .project
        .write("s.yaml", &(scenario.text + refused))
        .finale(&["run", "s.yaml"])
        .is(0, &[]);
}

#[tokio::test]
async fn a_shared_dependent_needs_an_update_and_a_conditional_webhook_is_only_a_doubt() {
    let cluster = Cluster::start().await;
    let mut owners = Vec::new();
    for name in ["a", "b"] {
        owners.push(
            owned_by(&cluster.create(MAPS, json!({"metadata": {"name": name}})).await)[0].take(),
        );
    }
    let secrets = "/api/v1/namespaces/team/secrets";
    cluster
        .create(secrets, json!({"metadata": {"name": "shared", "ownerReferences": owners}}))
        .await;
    cluster.create(MAPS, json!({"metadata": {"name": "held", "finalizers": [HOLD]}})).await;
    cluster.delete(MAPS, "held", Default::default()).await;
    let webhook = |name: &str, resource: &str| {
        let rule = json!({"operations": ["UPDATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": [resource]});
        json!({"name": name, "clientConfig": nowhere(), "rules": [rule], "sideEffects": "None", "admissionReviewVersions": ["v1"]})
    };
    let path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    cluster
        .create(
            path,
            json!({"metadata": {"name": "sure"}, "webhooks": [webhook("sure.acme.io", "secrets")]}),
        )
        .await;
    // A real server learns of a webhook a moment later.
    tokio::time::sleep(Duration::from_secs(2)).await;
    cluster.delete(MAPS, "a", kube::api::DeleteParams::foreground()).await;
    cluster.explains(
        "cm/team/a",
        &["Secret/team/shared", "1. Bring back the server of the webhook sure.acme.io"],
    );

    let mut maybe = webhook("maybe.acme.io", "configmaps");
    maybe["matchConditions"] = json!([{"name": "never", "expression": "false"}]);
    cluster.create(path, json!({"metadata": {"name": "maybe"}, "webhooks": [maybe]})).await;
    cluster
        .explains("cm/team/held", &["1. Let the controller", "2. If a write fails"])
        .lacks("delete validating");
    cluster
        .ask(&["capture", "cm/team/held"])
        .is(0, &["maybe.acme.io is left out"])
        .lacks("WebhookConfiguration");
}

#[tokio::test]
async fn a_dead_api_service_is_named_and_does_not_hide_the_rest() {
    let cluster = Cluster::start().await;
    let spec = json!({"group": "metrics.acme.io", "version": "v1", "groupPriorityMinimum": 9, "versionPriority": 9, "service": nowhere()["service"]});
    let service = json!({"metadata": {"name": "v1.metrics.acme.io"}, "spec": spec});
    cluster.create("/apis/apiregistration.k8s.io/v1/apiservices", service).await;
    cluster.create(MAPS, json!({"metadata": {"name": "later"}})).await;
    let spec =
        json!({"nodeName": "node-a", "containers": [{"name": "a", "image": "private/image"}]});
    cluster
        .create("/api/v1/namespaces/team/pods", json!({"metadata": {"name": "p"}, "spec": spec}))
        .await;
    cluster.delete_team().await;
    let parts = [
        "discovery fails for APIService/v1.metrics.acme.io: service/hooks in \"acme\" is not present",
        "the kubelet of the node node-a",
        "delete apiservice v1.metrics.acme.io",
    ];
    cluster.explains("ns/team", &parts).is(0, &["strands at least"]);
    cluster.explains("cm/team/later", &["1. Ask about Namespace/team", "until its Pods have gone"]);
    let scenario = cluster.ask(&["capture", "ns/team"]);
    let (warning, text) =
        scenario.is(0, &["kind: APIService"]).lacks("private").text.split_once('\n').unwrap();
    assert!(
        warning.starts_with("warning: not read, so the scenario may lack it: the kinds of metrics"),
        "{warning}"
    );
    let replay = cluster.project.write("s.yaml", text).finale(&[
        "run",
        "s.yaml",
        "-v",
        "--backend",
        &backend(),
    ]);
    replay.is(0, &["Namespace/team is blocked by", "Pod/team/p is blocked by"]);
}

#[tokio::test]
async fn a_dead_conversion_webhook_is_named() {
    let cluster = Cluster::start().await;
    let webhook = json!({"clientConfig": nowhere(), "conversionReviewVersions": ["v1"]});
    cluster.define_widgets(&["v1", "v2"], json!({"strategy": "Webhook", "webhook": webhook})).await;
    cluster.delete_team().await;
    let parts = [
        "the conversion webhook of CustomResourceDefinition/widgets.example.com fails",
        "Widget/team/w",
        "Turning conversion off",
    ];
    cluster.explains("ns/team", &parts);
    cluster.replays(&["ns/team"], &["NamespaceDeletionContentFailure"]);
}

#[tokio::test]
async fn many_objects_are_paged_and_grouped_and_what_rbac_hides_is_said() {
    let cluster = Cluster::start().await;
    for number in 0..2100 {
        cluster
            .create(
                MAPS,
                json!({"metadata": {"name": format!("m-{number}"), "finalizers": [HOLD]}}),
            )
            .await;
    }
    let rbac = "/apis/rbac.authorization.k8s.io/v1";
    let rules = json!([{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get"]}]);
    cluster
        .create(
            &format!("{rbac}/clusterroles"),
            json!({"metadata": {"name": "peek"}, "rules": rules}),
        )
        .await;
    let binding = json!({
        "metadata": {"name": "peek"}, "roleRef": {"kind": "ClusterRole", "name": "peek"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "peek"}],
    });
    cluster.create(&format!("{rbac}/clusterrolebindings"), binding).await;
    cluster.delete_team().await;
    let outcome =
        cluster.explains("ns/team", &["(2100 objects)", "is deleting (and 2099 more like it)"]);
    assert!(outcome.text.lines().count() < 20, "{}", outcome.text);
    cluster.replays(&["ns/team"], &[]).is(0, &["It had 2080 more"]);

    let mut kubeconfig: Value = serde_yaml::from_str(&cluster.project.read("conf")).unwrap();
    kubeconfig["users"][0]["user"]["as"] = "system:serviceaccount:default:peek".into();
    cluster.project.write("conf", &kubeconfig.to_string());
    cluster.explains(
        "ns/team",
        &[
            "example.com/hold in 2100 resource instances",
            "Not read",
            "RBAC does not allow it",
            "The cause is not among",
        ],
    );
    cluster
        .ask(&["explain", "cm/team/m-1"])
        .is(3, &["cannot read ConfigMap/team/m-1", "is forbidden"]);
}

#[tokio::test]
async fn a_wrong_question_is_bad_input() {
    let cluster = Cluster::start().await;
    for (object, message) in [
        ("ns/taem", "there is no Namespace/taem"),
        ("Secert/a", "did you mean `Secret`?"),
        ("cm/team/*", "is a set"),
        ("team", "is not KIND/NAME"),
    ] {
        cluster.ask(&["explain", object]).is(2, &[message]);
    }
    cluster
        .ask(&["capture", "ns/team", "--context", "other"])
        .is(2, &["cannot load the kubeconfig"]);
}
