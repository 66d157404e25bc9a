//! One test for each case of Gardener's own tests, in both behaviours where it applies to both.

use super::*;
use crate::object::Observed;
use crate::reference_protection::decide::triggers_original;
use crate::reference_protection::shoot::Shoot;

/// Applies `first`, then makes a change, and checks what is left protected.
async fn check(first: &[(&str, Value)], change: impl AsyncFn(&TestServer), expected: &[&str]) {
    for behavior in [Original, Hardened] {
        let server = start(behavior, first).await;
        change(&server).await;
        settle().await;
        assert_eq!(protected(&server).await, expected, "{behavior:?}");
        let requests = server.count("");
        settle().await;
        assert_eq!(server.count(""), requests, "{behavior:?} is not idle");
    }
}

fn full_shoot(id: &str) -> Vec<(&str, Value)> {
    vec![(id, dns(&["s", "t"])), (id, audit(Some("policy")))]
}

#[tokio::test(start_paused = true)]
async fn shoot_absent_succeeds() {
    let come_and_go = async |server: &TestServer| {
        // Both events arrive together, so the Shoot has gone when its pass starts.
        server.lag("shoots");
        server.apply(A, dns(&["s"])).await;
        server.delete(A).await;
        server.heal();
    };
    check(&[], come_and_go, &[]).await;
}

#[tokio::test(start_paused = true)]
async fn shoot_read_fails_is_an_error_and_is_retried() {
    for behavior in [Original, Hardened] {
        let server = cluster().await;
        server.apply(T, held_by(&[FINALIZER])).await;
        server.apply(A, dns(&["s"])).await;
        server.refuse("LIST shoots", 500);
        spawn(&server, behavior);
        settle().await;
        assert_eq!(protected(&server).await, [T]);
        server.heal();
        settle().await;
        assert_eq!(protected(&server).await, [A, S]);
    }
}

#[tokio::test(start_paused = true)]
async fn no_dns_gets_no_finalizers() {
    check(&[(A, json!({}))], async |_| {}, &[]).await;
}

#[tokio::test(start_paused = true)]
async fn no_secret_names_gets_no_finalizers() {
    let providers = json!({"spec": {"dns": {"providers": [{"type": "aws"}, {"secretName": ""}]}}});
    check(&[(A, providers)], async |_| {}, &[]).await;
}

#[tokio::test(start_paused = true)]
async fn no_audit_config_gets_no_finalizers() {
    check(&[(A, json!({"spec": {"kubernetes": {"kubeAPIServer": {}}}}))], async |_| {}, &[]).await;
}

#[tokio::test(start_paused = true)]
async fn two_secrets_are_protected_with_their_shoot() {
    check(&[(A, dns(&["s", "t"]))], async |_| {}, &[A, S, T]).await;
}

#[tokio::test(start_paused = true)]
async fn a_config_map_is_protected_with_its_shoot() {
    check(&[(A, audit(Some("policy")))], async |_| {}, &[A, POLICY]).await;
}

#[tokio::test(start_paused = true)]
async fn finished_sole_holder_releases_both() {
    check(&full_shoot(A), async |server| server.delete(A).await, &[]).await;
}

#[tokio::test(start_paused = true)]
async fn finished_with_another_holder_releases_only_the_shoot() {
    let both = [full_shoot(A), full_shoot(B)].concat();
    check(&both, async |server| server.delete(A).await, &[B, S, T, POLICY]).await;
}

#[tokio::test(start_paused = true)]
async fn one_of_two_unreferenced_releases_only_that_one() {
    check(&full_shoot(A), async |server| server.apply(A, dns(&["t"])).await, &[A, T, POLICY]).await;
    for behavior in [Original, Hardened] {
        let server = start(behavior, &[]).await;
        server.apply("configmaps/ns/old", held_by(&[FINALIZER])).await;
        server.apply(A, audit(Some("policy"))).await;
        settle().await;
        assert_eq!(server.finalizers(&[POLICY, "configmaps/ns/old"]).await, [FINALIZER, ""]);
    }
}

#[tokio::test(start_paused = true)]
async fn all_references_dropped_releases_all_referents() {
    check(&full_shoot(A), async |server| server.apply(A, json!({"spec": null})).await, &[]).await;
}

fn shoot(mut object: Value, deleting_under: Option<&[&str]>) -> Shoot {
    if let Some(finalizers) = deleting_under {
        object["metadata"] =
            json!({"deletionTimestamp": "2026-01-01T00:00:00Z", "finalizers": finalizers});
    }
    Shoot::observe(serde_json::from_value(object).unwrap())
}

fn update_triggers(new: &Shoot) -> bool {
    triggers_original(Some(&shoot(json!({}), None)), Some(new))
}

#[test]
fn create_triggers() {
    assert!(triggers_original(None, Some(&shoot(json!({}), None))));
}

#[test]
fn dns_or_audit_change_triggers() {
    assert!(update_triggers(&shoot(json!({"spec": {"dns": {"domain": "example.com"}}}), None)));
    assert!(update_triggers(&shoot(audit(Some("policy")), None)));
}

#[test]
fn finished_triggers() {
    assert!(update_triggers(&shoot(json!({}), Some(&[FINALIZER]))));
}

#[test]
fn unchanged_does_not_trigger() {
    assert!(!update_triggers(&shoot(json!({"spec": {"region": "eu"}}), None)));
}

#[test]
fn deleting_with_gardener_does_not_trigger() {
    assert!(!update_triggers(&shoot(json!({}), Some(&["gardener"]))));
}

#[test]
fn removal_does_not_trigger() {
    assert!(!triggers_original(Some(&shoot(dns(&["s"]), Some(&[]))), None));
}
