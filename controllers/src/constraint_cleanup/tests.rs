use serde_json::json;

use super::decide::{Step, Sweep, step, sweep};
use super::{CHILD_FINALIZER as CHILD, Cluster, Config, PARENT_FINALIZER as PARENT, run};
use crate::Behavior::{self, Hardened, Original};
use crate::testing::{TestServer, held_by, meta, settle, timers};

const CLUSTER: &str = "clusters//c";
const X: &str = "constraints/ns/x";

async fn start(behavior: Behavior) -> TestServer {
    let config = Config { behavior, timers: timers() };
    let server = TestServer::new(config.crds()).await;
    server.apply(CLUSTER, json!({"status": {"namespaceName": "ns"}})).await;
    tokio::spawn(run(server.client(), config));
    settle().await;
    assert_eq!(server.finalizers(&[CLUSTER]).await, [PARENT]);
    server
}

#[test]
fn a_cluster_is_held_while_alive_and_cleaned_up_only_if_held() {
    let step = |paused, deleting, finalizers| {
        step(&Cluster { meta: meta("c", deleting, finalizers), paused, namespace: None })
    };
    assert_eq!(step(false, false, &[]), Some(Step::AddFinalizer));
    assert_eq!(step(false, false, &[PARENT]), None);
    assert_eq!(step(false, true, &[PARENT]), Some(Step::CleanUp));
    assert_eq!(step(false, true, &["other"]), None);
    assert_eq!(step(true, false, &[]), None);
    assert_eq!(step(true, true, &[PARENT]), None);
}

#[test]
fn hardened_deletes_before_it_strips_and_releases_only_on_an_empty_list() {
    let all = [meta("a", false, &[CHILD]), meta("b", true, &[CHILD]), meta("c", true, &["other"])];
    assert_eq!(sweep(&all), Sweep::Write { delete: vec![&all[0]], strip: vec![&all[1]] });
    assert_eq!(sweep(&all[2..]), Sweep::Wait);
    assert_eq!(sweep(&[]), Sweep::Release);
}

#[tokio::test(start_paused = true)]
async fn constraints_go_with_their_cluster_and_others_stay() {
    for behavior in [Original, Hardened] {
        let server = start(behavior).await;
        server.apply(X, held_by(&[CHILD])).await;
        server.apply("constraints/ns-2/x", held_by(&[CHILD])).await;
        settle().await;
        server.delete(CLUSTER).await;
        settle().await;
        let left = server.finalizers(&[CLUSTER, X, "constraints/ns-2/x"]).await;
        assert_eq!(left, ["gone", "gone", CHILD], "{behavior:?}");
        assert_eq!(server.reasons().await, ["ConstraintCleanup"]);
    }
}

#[tokio::test(start_paused = true)]
async fn c1_a_constraint_created_during_the_sweep() {
    for (behavior, left) in [(Original, CHILD), (Hardened, "gone")] {
        let server = start(behavior).await;
        server.apply(X, held_by(&[CHILD])).await;
        settle().await;
        server.before("PATCH constraints", |server| async move {
            server.apply("constraints/ns/late", held_by(&[CHILD])).await
        });
        server.delete(CLUSTER).await;
        settle().await;
        assert_eq!(server.finalizers(&[CLUSTER, "constraints/ns/late"]).await, ["gone", left]);
    }
}

#[tokio::test(start_paused = true)]
async fn c2_a_finalizer_that_the_cache_has_not_seen() {
    for (behavior, left) in [(Original, CHILD), (Hardened, "gone")] {
        let server = start(behavior).await;
        server.lag("constraints");
        server.apply(X, held_by(&[CHILD])).await;
        server.delete(CLUSTER).await;
        settle().await;
        assert_eq!(server.finalizers(&[CLUSTER, X]).await, ["gone", left]);
    }
}

#[tokio::test(start_paused = true)]
async fn c3_hardened_gives_the_syncer_time_to_see_the_deletion() {
    for (behavior, left) in [(Original, "gone"), (Hardened, CHILD)] {
        let server = start(behavior).await;
        server.apply(X, held_by(&[CHILD])).await;
        settle().await;
        server.delete(CLUSTER).await;
        tokio::time::sleep(timers().grace / 2).await;
        assert_eq!(server.finalizers(&[X]).await, [left]);
    }
}

#[tokio::test(start_paused = true)]
async fn c4_a_constraint_held_by_another_finalizer() {
    for (behavior, cluster, events) in [(Original, "gone", 1), (Hardened, PARENT, 0)] {
        let server = start(behavior).await;
        server.apply(X, held_by(&[CHILD, "other"])).await;
        settle().await;
        server.delete(CLUSTER).await;
        settle().await;
        assert_eq!(server.finalizers(&[CLUSTER, X]).await, [cluster, "other"]);
        assert_eq!(server.reasons().await.len(), events);
        server.apply(X, held_by(&[])).await;
        settle().await;
        assert_eq!(server.finalizers(&[CLUSTER]).await, ["gone"]);
    }
}

#[tokio::test(start_paused = true)]
async fn c5_a_name_reused_before_the_strip() {
    for (behavior, left) in [(Original, ""), (Hardened, "gone")] {
        let server = start(behavior).await;
        server.apply(X, held_by(&[CHILD])).await;
        settle().await;
        server.before("PATCH constraints", |server| async move {
            server.apply(X, held_by(&[])).await;
            server.apply(X, held_by(&[CHILD])).await;
        });
        server.delete(CLUSTER).await;
        settle().await;
        assert_eq!(server.finalizers(&[X]).await, [left]);
    }
}

#[tokio::test(start_paused = true)]
async fn hardened_spares_the_constraints_of_a_successor_cluster() {
    let server = start(Hardened).await;
    server.before("LIST constraints", |server| async move {
        server.apply(CLUSTER, held_by(&[])).await;
        server.apply(CLUSTER, json!({"status": {"namespaceName": "ns"}})).await;
        server.apply(X, held_by(&[CHILD])).await;
    });
    server.delete(CLUSTER).await;
    settle().await;
    assert_eq!(server.finalizers(&[CLUSTER, X]).await, [PARENT, CHILD]);
    assert_eq!(server.count("DELETE"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_namespace_name_that_is_a_path_is_reported_and_never_sent() {
    for behavior in [Original, Hardened] {
        let server = start(behavior).await;
        server.apply(CLUSTER, json!({"status": {"namespaceName": "../ns"}})).await;
        server.delete(CLUSTER).await;
        settle().await;
        assert_eq!(server.finalizers(&[CLUSTER]).await, [PARENT]);
        assert_eq!(server.reasons().await, ["ReconcilingError"]);
        assert_eq!(server.count("DELETE"), 0);
    }
}
