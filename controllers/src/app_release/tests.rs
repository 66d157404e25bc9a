use serde_json::{Value, json};

use super::decide::{ID_LABEL, carriers};
use super::{CHILD_FINALIZER as CHILD, Config, PARENT_FINALIZER as PARENT, run};
use crate::Behavior::{self, Hardened, Original};
use crate::testing::{Server, held_by, meta, settle, timers};

const CLUSTER: &str = "clusters/org/c";
const APP: &str = "apps/id/a";

fn labelled(name: &str, value: Option<&str>) -> Value {
    json!({"metadata": {"labels": {name: value}}})
}

async fn start(behavior: Behavior) -> Server {
    let config = Config { behavior, timers: timers() };
    let server = Server::new(config.crds());
    server.apply(CLUSTER, labelled(ID_LABEL, Some("id")));
    server.apply(APP, held_by(&[CHILD, "other"]));
    tokio::spawn(run(server.client(), config));
    settle().await;
    assert_eq!(server.finalizers(CLUSTER), PARENT);
    server
}

async fn delete_cluster(server: &Server) -> [String; 2] {
    server.delete(CLUSTER);
    settle().await;
    [CLUSTER, APP].map(|id| server.finalizers(id))
}

#[test]
fn carriers_are_stripped_whether_or_not_they_are_deleting() {
    let apps =
        [meta("a", false, &[CHILD]), meta("b", true, &["x", CHILD]), meta("c", true, &["x"])];
    assert_eq!(carriers(&apps), [(&apps[0], 0), (&apps[1], 1)]);
}

#[tokio::test(start_paused = true)]
async fn app_operators_own_app_and_other_clusters_apps_are_spared() {
    for behavior in [Original, Hardened] {
        let server = start(behavior).await;
        let spared = ["apps/id/operator", "apps/id-2/a"];
        spared.iter().for_each(|id| server.apply(id, held_by(&[CHILD])));
        server.apply(spared[0], labelled("app.kubernetes.io/name", Some("app-operator")));
        assert_eq!(delete_cluster(&server).await, ["gone", "other"]);
        assert_eq!(spared.map(|id| server.finalizers(id)), [CHILD, CHILD]);
        assert_eq!((server.count("PATCH"), server.count("DELETE")), (3, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn either_pause_annotation_suspends_everything() {
    for behavior in [Original, Hardened] {
        for name in ["cluster.x-k8s.io/paused", "operatorkit.giantswarm.io/paused"] {
            let server = start(behavior).await;
            let pause = |value| json!({"metadata": {"annotations": {name: value}}});
            server.apply(CLUSTER, pause("true"));
            assert_eq!(delete_cluster(&server).await, [PARENT, &format!("{CHILD},other")]);
            server.apply(CLUSTER, pause("false"));
            assert_eq!(delete_cluster(&server).await, ["gone", "other"]);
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
        assert_eq!(delete_cluster(&server).await, ["gone", "other"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a1_the_list_shifts_before_the_patch() {
    for (behavior, left) in [(Original, ""), (Hardened, "other")] {
        let server = start(behavior).await;
        server.before("PATCH apps", |state| state.apply(APP, held_by(&["other"])));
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
        server.apply(CLUSTER, labelled(ID_LABEL, None));
        assert_eq!(delete_cluster(&server).await, left);
        assert_eq!(server.reasons(), events);
    }
}

#[tokio::test(start_paused = true)]
async fn a3_the_finalizer_returns_during_the_release() {
    for (behavior, left) in [(Original, CHILD), (Hardened, "")] {
        let server = start(behavior).await;
        server.apply("apps/id/b", held_by(&[CHILD]));
        server.before("PATCH apps/id/b", |state| state.apply(APP, held_by(&[CHILD])));
        assert_eq!(delete_cluster(&server).await, ["gone", left]);
    }
}

#[tokio::test(start_paused = true)]
async fn a4_an_app_of_the_operator_that_survives() {
    for (behavior, left) in [(Original, "other"), (Hardened, &format!("{CHILD},other"))] {
        let server = start(behavior).await;
        server.apply(APP, labelled("app-operator.giantswarm.io/version", Some("0.0.0")));
        assert_eq!(delete_cluster(&server).await, ["gone", left]);
    }
}
