//! One test for each case of keda-manager's own tests, in both behaviours.

use super::*;
use crate::Behavior::{Hardened, Original};
use crate::module_removal::decide::{Step, step};
use crate::module_removal::keda::{Keda, Outcome};
use crate::module_removal::manifest::ModuleObject;
use crate::object::{Key, Observed};

fn deleting(conditions: Value) -> Keda {
    let object = json!({
        "metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z", "finalizers": [FINALIZER]},
        "status": {"served": "True", "conditions": conditions},
    });
    Keda::observe(serde_json::from_value(object).unwrap())
}

async fn removal(strategy: Strategy, left: &[&str]) {
    for behavior in [Original, Hardened] {
        let (server, _) = start(config(behavior, strategy)).await;
        delete_keda(&server).await;
        assert_eq!(remaining(&server).await, left, "{behavior:?}");
        assert_eq!(server.reasons().await, ["Initialized", "Deletion", "Deleted"], "{behavior:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn no_deleted_condition_writes_the_status_and_requeues() {
    for behavior in [Original, Hardened] {
        assert_eq!(step(&deleting(json!([])), behavior), Some(Step::Record(Outcome::Started)));
        let (server, _) = start(config(behavior, Strategy::Safe)).await;
        server.before("LIST scaledobjects", |server| async move {
            let status = &server.get(KEDA).await.unwrap().data["status"];
            assert_eq!(status["state"], "Deleting");
            assert_eq!(status["conditions"][1]["status"], "Unknown");
        });
        delete_keda(&server).await;
        assert_eq!(server.finalizers(&[KEDA]).await, ["gone"]);
    }
}

#[test]
fn condition_present_chooses_the_safe_strategy() {
    let keda = deleting(json!([{"type": "Deleted", "status": "Unknown"}]));
    assert_eq!([Original, Hardened].map(|b| step(&keda, b)), [const { Some(Step::Remove) }; 2]);
    assert_eq!(Config::new(Manifest::parse("").unwrap()).strategy, Strategy::Safe);
}

#[tokio::test(start_paused = true)]
async fn cascade_deletes_deployment_crd_and_service() {
    removal(Strategy::Cascade, &[]).await;
}

#[tokio::test(start_paused = true)]
async fn upstream_strategy_leaves_the_crd() {
    removal(Strategy::Upstream, &[CRD]).await;
}

#[tokio::test(start_paused = true)]
async fn safe_with_no_instances_deletes_everything() {
    removal(Strategy::Safe, &[]).await;
}

#[tokio::test(start_paused = true)]
async fn empty_strategy_name_with_one_instance_is_blocked() {
    // Upstream falls back to the safe strategy. Here only leaving the name out does.
    assert!(serde_json::from_value::<Strategy>(json!("")).is_err());
    for behavior in [Original, Hardened] {
        let (server, _) = start(config(behavior, Strategy::default())).await;
        server.apply(INSTANCE, json!({})).await;
        delete_keda(&server).await;
        assert_eq!(server.count("DELETE"), 0);
        assert_eq!(status(&server, KEDA).await, "Warning Deleted=False DeletionErr");
        assert_eq!(message(&server, KEDA).await, "1 instance of scaledobjects.keda.sh remains");
        let blocked = server.get(KEDA).await;
        settle().await;
        assert_eq!(server.get(KEDA).await, blocked);
        assert_eq!(server.reasons().await, ["Initialized", "Deletion", "DeletionErr"]);
        server.delete(INSTANCE).await;
        settle().await;
        assert_eq!(remaining(&server).await, [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn two_objects_lacking_a_kind_fail_with_both_errors() {
    for behavior in [Original, Hardened] {
        // Parsing refuses such objects, so they are put together here.
        let kindless = |name| ModuleObject { key: Key::new("", name), ..Default::default() };
        let manifest = Manifest { objects: ["a", "b"].map(kindless).into() };
        let (server, _) = start(Config { manifest, ..config(behavior, Strategy::Cascade) }).await;
        delete_keda(&server).await;
        assert_eq!(status(&server, KEDA).await, "Error Deleted=False DeletionErr");
        assert_eq!(
            message(&server, KEDA).await,
            "cannot delete \"a\": it has no kind\ncannot delete \"b\": it has no kind"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn deleted_true_with_an_empty_manifest_removes_the_finalizer() {
    for behavior in [Original, Hardened] {
        let manifest = Manifest::parse("").unwrap();
        let (server, _) = start(Config { manifest, ..config(behavior, Strategy::Safe) }).await;
        let conditions = json!([{"type": "Deleted", "status": "True"}]);
        server.apply(KEDA, json!({"status": {"conditions": conditions}})).await;
        delete_keda(&server).await;
        assert_eq!(remaining(&server).await, [DEPLOYMENT, CRD, SERVICE]);
    }
}

#[tokio::test(start_paused = true)]
async fn served_empty_without_a_served_peer_is_served() {
    for behavior in [Original, Hardened] {
        let (server, _) = start(config(behavior, Strategy::Safe)).await;
        assert_eq!(server.get(KEDA).await.unwrap().data["status"]["served"], "True");
    }
}

#[tokio::test(start_paused = true)]
async fn served_empty_with_a_served_peer_is_a_duplicate() {
    for behavior in [Original, Hardened] {
        let (server, _) = start(config(behavior, Strategy::Safe)).await;
        let second = "kedas/a/second";
        server.apply(second, json!({})).await;
        settle().await;
        assert_eq!(server.get(second).await.unwrap().data["status"]["served"], "False");
        assert_eq!(status(&server, second).await, "Error Installed=False KedaDuplicated");
        assert!(message(&server, second).await.contains("kyma-system/default"));
        assert_eq!(server.finalizers(&[second]).await, [""]);
    }
}
