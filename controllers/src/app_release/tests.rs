use serde_json::{Value, json};

use super::decide::{ID_LABEL, with_finalizer};
use super::{CHILD_FINALIZER as CHILD, Config, PARENT_FINALIZER as PARENT, run};
use crate::Behavior::{self, Hardened, Original};
use crate::testing::{TestServer, held_by, meta, settle, timers};

const CLUSTER: &str = "clusters/org/c";
const APP: &str = "apps/id/a";

fn labelled(name: &str, value: Option<&str>) -> Value {
    json!({"metadata": {"labels": {name: value}}})
}

async fn start(behavior: Behavior) -> TestServer {
    let config = Config { behavior, timers: timers() };
    let server = TestServer::new(config.crds()).await;
    server.apply(CLUSTER, labelled(ID_LABEL, Some("id"))).await;
    server.apply(APP, held_by(&[CHILD, "other"])).await;
    tokio::spawn(run(server.client(), config));
    settle().await;
    assert_eq!(server.finalizers(&[CLUSTER]).await, [PARENT]);
    server
}

async fn delete_cluster(server: &TestServer) -> Vec<String> {
    server.delete(CLUSTER).await;
    settle().await;
    server.finalizers(&[CLUSTER, APP]).await
}

#[test]
fn apps_are_stripped_whether_or_not_they_are_deleting() {
    let apps =
        [meta("a", false, &[CHILD]), meta("b", true, &["x", CHILD]), meta("c", true, &["x"])];
    assert_eq!(with_finalizer(&apps), [(&apps[0], 0), (&apps[1], 1)]);
}

#[tokio::test(start_paused = true)]
async fn app_operators_own_app_and_other_clusters_apps_are_spared() {
    for behavior in [Original, Hardened] {
        let server = start(behavior).await;
        let spared = ["apps/id/operator", "apps/id-2/a"];
        for id in spared {
            server.apply(id, held_by(&[CHILD])).await;
        }
        server.apply(spared[0], labelled("app.kubernetes.io/name", Some("app-operator"))).await;
        assert_eq!(delete_cluster(&server).await, ["gone", "other"]);
        assert_eq!(server.finalizers(&spared).await, [CHILD, CHILD]);
        assert_eq!((server.count("PATCH"), server.count("DELETE")), (3, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn either_pause_annotation_suspends_everything() {
    for behavior in [Original, Hardened] {
        for name in ["cluster.x-k8s.io/paused", "operatorkit.giantswarm.io/paused"] {
            let server = start(behavior).await;
            let pause = |value| json!({"metadata": {"annotations": {name: value}}});
            server.apply(CLUSTER, pause("true")).await;
            assert_eq!(delete_cluster(&server).await, [PARENT, &format!("{CHILD},other")]);
            server.apply(CLUSTER, pause("false")).await;
            settle().await;
            assert_eq!(server.finalizers(&[CLUSTER, APP]).await, ["gone", "other"]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_strip_holds_the_cluster_until_it_succeeds() {
    for behavior in [Original, Hardened] {
        let server = start(behavior).await;
        server.refuse("PATCH apps", 500);
        assert_eq!(delete_cluster(&server).await[0], PARENT);
        server.heal();
        settle().await;
        assert_eq!(server.finalizers(&[CLUSTER, APP]).await, ["gone", "other"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a1_the_list_shifts_before_the_patch() {
    for (behavior, left) in [(Original, ""), (Hardened, "other")] {
        let server = start(behavior).await;
        server.before("PATCH apps", |server| async move {
            server.apply(APP, held_by(&["other"])).await
        });
        assert_eq!(delete_cluster(&server).await, ["gone", left]);
    }
}

#[tokio::test(start_paused = true)]
async fn a2_a_cluster_without_an_id() {
    let untouched = format!("{CHILD},other");
    let refused = ([PARENT, &untouched], &["MissingClusterID"][..]);
    for (behavior, (left, events)) in
        [(Original, (["gone", "other"], &[][..])), (Hardened, refused)]
    {
        let server = start(behavior).await;
        server.apply(CLUSTER, labelled(ID_LABEL, None)).await;
        assert_eq!(delete_cluster(&server).await, left);
        assert_eq!(server.reasons().await, events);
    }
}

#[tokio::test(start_paused = true)]
async fn a3_the_finalizer_returns_during_the_release() {
    for (behavior, left) in [(Original, CHILD), (Hardened, "")] {
        let server = start(behavior).await;
        server.apply("apps/id/b", held_by(&[CHILD])).await;
        server.before("PATCH apps/id/b", |server| async move {
            server.apply(APP, held_by(&[CHILD])).await
        });
        assert_eq!(delete_cluster(&server).await, ["gone", left]);
    }
}

#[tokio::test(start_paused = true)]
async fn a4_an_app_of_the_operator_that_survives() {
    for (behavior, left) in [(Original, "other"), (Hardened, &format!("{CHILD},other"))] {
        let server = start(behavior).await;
        server.apply(APP, labelled("app-operator.giantswarm.io/version", Some("0.0.0"))).await;
        assert_eq!(delete_cluster(&server).await, ["gone", left]);
    }
}
