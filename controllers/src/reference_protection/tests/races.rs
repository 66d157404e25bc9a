//! Each race in both behaviours, and the hardened behaviour's other decisions.

use std::time::Duration;

use super::*;

/// The original leaks the Secret, and the hardened behaviour does not.
const LEAK: [(Behavior, &[&str]); 2] = [(Original, &[S]), (Hardened, &[])];

fn role() -> Value {
    json!({"metadata": {"labels": {"gardener.cloud/role": ""}}})
}

#[tokio::test(start_paused = true)]
async fn g1_two_holders_finish_together() {
    for (behavior, left) in LEAK {
        let server = start(behavior, &[(A, dns(&["s"])), (B, dns(&["s"]))]).await;
        server.delete(A).await;
        server.delete(B).await;
        settle().await;
        assert_eq!(protected(&server).await, left);
    }
}

#[tokio::test(start_paused = true)]
async fn g2_the_shoot_goes_before_it_is_protected() {
    for (behavior, left) in LEAK {
        let server = start(behavior, &[]).await;
        server.before("PATCH shoots", |server| async move { server.delete(A).await });
        server.apply(A, dns(&["s"])).await;
        settle().await;
        assert_eq!(protected(&server).await, left);
        assert_eq!(server.count("PATCH secrets"), left.len());
    }
}

#[tokio::test(start_paused = true)]
async fn g3_a_new_reference_races_a_release() {
    for (behavior, left) in [(Original, &[B][..]), (Hardened, &[B, S])] {
        let server = start(behavior, &[(A, dns(&["s"]))]).await;
        server.lag("secrets");
        server.before("PATCH secrets", |server| async move { server.apply(B, dns(&["s"])).await });
        server.delete(A).await;
        settle().await;
        assert_eq!(protected(&server).await, left);
    }
}

#[tokio::test(start_paused = true)]
async fn g4_a_finalizer_that_the_cache_has_not_seen() {
    for (behavior, left) in LEAK {
        let server = start(behavior, &[]).await;
        server.lag("secrets");
        server.apply(A, dns(&["s"])).await;
        settle().await;
        server.delete(A).await;
        settle().await;
        assert_eq!(protected(&server).await, left);
    }
}

#[tokio::test(start_paused = true)]
async fn g5_a_protected_secret_becomes_exempt() {
    for (behavior, left) in LEAK {
        let server = start(behavior, &[(A, dns(&["s"]))]).await;
        server.apply(S, role()).await;
        settle().await;
        server.delete(A).await;
        settle().await;
        assert_eq!(protected(&server).await, left);
    }
}

#[tokio::test(start_paused = true)]
async fn g6_a_referent_that_is_already_deleting() {
    for (behavior, left, events) in
        [(Original, &[S][..], &[][..]), (Hardened, &[A, S], &["UnprotectableReference"])]
    {
        let server = start(behavior, &[(T, held_by(&["example.com/other"]))]).await;
        server.delete(T).await;
        server.apply(A, dns(&["s", "t"])).await;
        settle().await;
        assert_eq!(protected(&server).await, left);
        assert_eq!(server.reasons().await, events);
    }
}

#[tokio::test(start_paused = true)]
async fn a_role_exempts_secrets_only() {
    for behavior in [Original, Hardened] {
        let changes = [(S, role()), (POLICY, role()), (A, dns(&["s"])), (B, audit(Some("policy")))];
        assert_eq!(protected(&start(behavior, &changes).await).await, [B, POLICY]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_shoot_holds_its_referents_until_its_teardown_ends() {
    for behavior in [Original, Hardened] {
        let server = start(behavior, &[(A, held_by(&["gardener"])), (A, dns(&["s"]))]).await;
        server.delete(S).await;
        server.delete(A).await;
        settle().await;
        assert_eq!(protected(&server).await, [A, S]);
        server.apply(A, held_by(&[FINALIZER])).await;
        settle().await;
        assert_eq!(server.finalizers(&[A, S]).await, ["gone", "gone"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_missing_referent_is_protected_once_it_exists() {
    for behavior in [Original, Hardened] {
        let server = start(behavior, &[(A, dns(&["late"]))]).await;
        assert_eq!(protected(&server).await, NOTHING);
        server.apply("secrets/ns/late", json!({})).await;
        settle().await;
        assert_eq!(server.finalizers(&[A, "secrets/ns/late"]).await, [FINALIZER; 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn only_hardened_follows_resource_references() {
    let resources = [("v1", "Secret", "s"), ("v1", "ConfigMap", "policy"), ("x/v1", "Secret", "t")]
        .map(
            |(v, kind, name)| json!({"resourceRef": {"apiVersion": v, "kind": kind, "name": name}}),
        );
    let changes = [(A, json!({"spec": {"resources": resources, "dns": "malformed"}}))];
    assert_eq!(protected(&start(Original, &changes).await).await, NOTHING);
    assert_eq!(protected(&start(Hardened, &changes).await).await, [A, S, POLICY]);
}

#[tokio::test(start_paused = true)]
async fn hardened_heals_a_leak_in_a_namespace_without_shoots() {
    for (behavior, left) in LEAK {
        assert_eq!(protected(&start(behavior, &[(S, held_by(&[FINALIZER]))]).await).await, left);
    }
}

#[tokio::test(start_paused = true)]
async fn hardened_keeps_a_finished_shoot_until_its_referents_are_released() {
    let server = start(Hardened, &[(A, dns(&["s"]))]).await;
    server.refuse("PATCH secrets", 500);
    server.delete(A).await;
    settle().await;
    assert_eq!(protected(&server).await, [A, S]);
    server.heal();
    settle().await;
    assert_eq!(protected(&server).await, NOTHING);
}

#[tokio::test(start_paused = true)]
async fn hardened_takes_a_trickle_of_shoots_in_few_passes_and_one_write_each() {
    let server = start(Hardened, &[]).await;
    let secrets: Vec<_> = (0..100).map(|index| format!("dns-{index}")).collect();
    for name in &secrets {
        server.apply(&format!("secrets/ns/{name}"), json!({})).await;
    }
    for index in 0..1000 {
        server.apply(&format!("shoots/ns/{index}"), dns(&[&secrets[index % 100]])).await;
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    settle().await;
    for index in 0..1000 {
        server.delete(&format!("shoots/ns/{index}")).await;
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    settle().await;
    assert_eq!(server.count("PATCH"), 2 * 1100);
    let passes = server.count("LIST secrets/ns/");
    assert!(passes <= 8, "{passes} passes");
}
