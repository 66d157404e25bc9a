//! Each race in both behaviours, and the hardened behaviour's other decisions.

use std::time::Duration;

use super::*;
use crate::Behavior::{Hardened, Original};
use crate::module_removal::decide::outlives;
use crate::object::Key;
use crate::testing::held_by;

#[tokio::test(start_paused = true)]
async fn k1_an_instance_created_after_the_check_is_lost_in_both_behaviours() {
    for behavior in [Original, Hardened] {
        let (server, _) = start(config(behavior, Strategy::Safe)).await;
        server.before(&format!("DELETE {CRD}"), |server| async move {
            server.apply(INSTANCE, json!({})).await
        });
        delete_keda(&server).await;
        assert_eq!(remaining(&server).await, [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn k2_a_late_instance_needs_its_operator() {
    for (behavior, operator) in [(Original, "gone"), (Hardened, "")] {
        let (server, _) = start(config(behavior, Strategy::Safe)).await;
        let held = held_by(&["finalizer.keda.sh"]);
        server.before(&format!("DELETE {CRD}"), |server| async move {
            server.apply(INSTANCE, held).await
        });
        delete_keda(&server).await;
        assert_eq!(status(&server, KEDA).await, "Warning Deleted=False DeletionErr");
        assert_eq!(server.finalizers(&[DEPLOYMENT]).await, [operator]);
        server.apply(INSTANCE, held_by(&[])).await;
        // The API server looks for the remaining instances of a deleted CRD every 5 s.
        tokio::time::sleep(Duration::from_secs(5)).await;
        settle().await;
        assert_eq!(remaining(&server).await, [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn k3_a_restart_after_the_crds_have_gone() {
    for (behavior, keda) in [(Original, FINALIZER), (Hardened, "gone")] {
        let (server, controller) = start(config(behavior, Strategy::Safe)).await;
        server.before(&format!("DELETE {SERVICE}"), |_| async move { controller.abort() });
        delete_keda(&server).await;
        tokio::spawn(run(server.client(), config(behavior, Strategy::Safe)));
        settle().await;
        assert_eq!(server.finalizers(&[KEDA]).await, [keda]);
        if behavior == Original {
            let no_match = r#"no match for kind "ScaledObject" in version "keda.sh/v1alpha1""#;
            assert_eq!(message(&server, KEDA).await, no_match);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn k4_the_managers_own_lease() {
    for (behavior, own) in [(Original, "gone"), (Hardened, "")] {
        let (server, _) = start(config(behavior, Strategy::Safe)).await;
        let leases = [
            "leases/kyma-system/4123c01c.operator.kyma-project.io",
            "leases/kyma-system/operator.keda.sh",
        ];
        for id in leases {
            server.apply(id, json!({})).await;
        }
        delete_keda(&server).await;
        assert_eq!(server.finalizers(&leases).await, [own, "gone"]);
    }
}

#[tokio::test(start_paused = true)]
async fn k5_a_module_object_held_by_a_finalizer() {
    for (behavior, left) in [(Original, &[SERVICE][..]), (Hardened, &[KEDA, SERVICE])] {
        let (server, _) = start(config(behavior, Strategy::Safe)).await;
        server.apply(SERVICE, held_by(&["example.com/other"])).await;
        delete_keda(&server).await;
        assert_eq!(remaining(&server).await, left);
        if behavior == Hardened {
            assert_eq!(status(&server, KEDA).await, "Deleting Deleted=Unknown Deletion");
            assert_eq!(
                message(&server, KEDA).await,
                "waiting for Service kyma-system/operator to go"
            );
        }
        server.apply(SERVICE, held_by(&[])).await;
        settle().await;
        assert_eq!(remaining(&server).await, [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn k6_two_kedas_and_a_stale_cache() {
    for (behavior, second) in [(Original, "True"), (Hardened, "False")] {
        let config = config(behavior, Strategy::Safe);
        let server = TestServer::new(config.crds()).await;
        let kedas = ["kedas/ns/a", "kedas/ns/b"];
        for id in kedas {
            server.apply(id, json!({})).await;
        }
        server.lag("kedas");
        tokio::spawn(run(server.client(), config));
        settle().await;
        for (id, served) in kedas.into_iter().zip(["True", second]) {
            assert_eq!(server.get(id).await.unwrap().data["status"]["served"], served);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_original_checks_and_deletes_twice_and_hardened_deletes_once() {
    for (behavior, deletes) in [(Original, 2), (Hardened, 1)] {
        let (server, _) = start(config(behavior, Strategy::Safe)).await;
        delete_keda(&server).await;
        assert_eq!(server.count(&format!("DELETE {SERVICE}")), deletes);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_check_blocks_removal() {
    for behavior in [Original, Hardened] {
        let (server, _) = start(config(behavior, Strategy::Safe)).await;
        server.refuse("LIST scaledobjects", 403);
        delete_keda(&server).await;
        assert_eq!(status(&server, KEDA).await, "Warning Deleted=False DeletionErr");
        assert_eq!(message(&server, KEDA).await, "cannot list scaledobjects: refused (HTTP 403)");
        assert_eq!(server.count("DELETE"), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn hardened_counts_instances_of_a_crd_installed_at_another_version() {
    let (server, _) = start(config(Hardened, Strategy::Safe)).await;
    server.delete(CRD).await;
    settle().await;
    server.install(&crd("v2")).await;
    for index in 0..501 {
        server.apply(&format!("{INSTANCE}-{index}"), json!({})).await;
    }
    delete_keda(&server).await;
    assert_eq!(message(&server, KEDA).await, "501 instances of scaledobjects.keda.sh remain");
}

#[tokio::test(start_paused = true)]
async fn hardened_lists_kedas_once_for_any_number_of_duplicates() {
    let (server, _) = start(config(Hardened, Strategy::Safe)).await;
    let lists = server.count("LIST kedas");
    for index in 0..50 {
        server.apply(&format!("kedas/ns/{index}"), json!({})).await;
    }
    settle().await;
    assert_eq!(
        server.reasons().await.iter().filter(|reason| *reason == "KedaDuplicated").count(),
        50
    );
    assert_eq!(server.count("LIST kedas"), lists);
}

#[test]
fn hardened_does_not_wait_for_the_namespace_that_holds_the_keda() {
    let manifest = Manifest::parse("{apiVersion: v1, kind: Namespace, metadata: {name: a}}");
    let namespace = &manifest.unwrap().objects[0];
    assert!(outlives(namespace, &Key::new("a", "keda")));
    assert!(!outlives(namespace, &Key::new("b", "keda")));
}
