use std::collections::BTreeSet;

use serde_json::json;

use crate::support::*;

const HELD: &str = "/api/v1/namespaces/team/configmaps/held";

fn stuck() -> Cluster {
    let mut cluster = Cluster::new();
    cluster.add(MAPS, json!({"name": "held", "finalizers": [HOLD, "orphan"]}));
    cluster.add(SECRETS, json!({"name": "plain"}));
    cluster.delete(TEAM).ok();
    cluster.settle();
    cluster
}

#[test]
fn content_is_untouched_for_five_seconds_but_nothing_can_be_added() {
    let mut cluster = Cluster::new();
    cluster.add(MAPS, json!({"name": "a"}));
    assert_eq!(cluster.delete(TEAM).ok()["status"]["phase"], "Terminating");
    cluster.wait(4);
    assert_eq!((cluster.plane.ready_steps(), cluster.plane.is_settled()), (0, false));
    let refused = cluster.post(MAPS, json!({"metadata": {"name": "a"}}));
    assert_eq!(
        (refused.code, strings(&refused.body["details"]["causes"], "/reason")),
        (403, vec!["NamespaceTerminating"])
    );
    cluster.settle();
    assert_eq!((cluster.now.as_secs(), cluster.get(TEAM).code), (5, 404));
    assert!(cluster.names(MAPS).is_empty());
}

#[test]
fn a_stuck_namespace_says_what_holds_it_and_then_costs_nothing() {
    let mut cluster = stuck();
    let namespace = cluster.get(TEAM).ok();
    assert_eq!(
        condition(&namespace, "NamespaceContentRemaining")["message"],
        "Some resources are remaining: configmaps. has 1 resource instances"
    );
    assert_eq!(
        condition(&namespace, "NamespaceFinalizersRemaining")["message"],
        "Some content in the namespace has finalizers remaining: example.com/hold in 1 resource instances"
    );
    assert!(cluster.names(SECRETS).is_empty());
    cluster.merge(HELD, json!({"data": {"heartbeat": "1"}})).ok();
    assert_eq!(cluster.plane.next_timer(), None);
}

#[test]
fn a_released_namespace_goes_at_the_controllers_next_retry() {
    // The first pass is at 5 s, its status write brings one at 10 s, and the rest are 8 s apart.
    for (wait, gone_at) in [(1, 10), (6, 18), (3600, 3610)] {
        let mut cluster = stuck();
        cluster.wait(wait);
        cluster.release(HELD).ok();
        cluster.settle();
        assert_eq!((cluster.now.as_secs(), cluster.get(TEAM).code), (gone_at, 404));
    }
}

#[test]
fn a_release_in_the_middle_of_a_pass_is_not_missed() {
    for steps_before in 0..6 {
        let mut cluster = Cluster::new();
        cluster.add(MAPS, json!({"name": "held", "finalizers": [HOLD]}));
        cluster.add(SECRETS, json!({"name": "plain"}));
        cluster.delete(TEAM).ok();
        cluster.wait(5);
        for _ in 0..steps_before {
            cluster.plane.run_step(cluster.now, 0);
        }
        cluster.release(HELD).ok();
        cluster.settle();
        assert_eq!(cluster.get(TEAM).code, 404, "released after {steps_before} steps");
    }
}

#[test]
fn kinds_are_deleted_whole_and_in_any_order() {
    let order = |seed| {
        let mut cluster = Cluster::new();
        for (collection, names) in [(MAPS, ["m1", "m2"]), (SECRETS, ["s1", "s2"])] {
            for name in names {
                cluster.add(collection, json!({"name": name}));
            }
            cluster.follow(collection, "");
        }
        cluster.delete(TEAM).ok();
        cluster.settle_shuffled(seed);
        cluster.story().join(" ").replace("DELETED ", "")
    };
    assert_eq!(
        (0..20).map(order).collect::<BTreeSet<_>>(),
        ["m1 m2 s1 s2".into(), "s1 s2 m1 m2".into()].into()
    );
}

#[test]
fn nothing_else_is_deleted_while_a_pod_remains() {
    let mut cluster = Cluster::new();
    cluster.post(PODS, pod("p", "node")).ok();
    cluster.add(SECRETS, json!({"name": "needed"}));
    cluster.delete(TEAM).ok();
    cluster.settle();
    assert_eq!(cluster.names(SECRETS), ["needed"]);
    let failure = condition(&cluster.get(TEAM).ok(), "NamespaceDeletionContentFailure")["message"]
        .to_string();
    assert!(failure.contains("unexpected items still remain in namespace: team"), "{failure}");
    cluster.delete(&format!("{PODS}/p?gracePeriodSeconds=0")).ok();
    cluster.settle();
    assert_eq!(cluster.get(TEAM).code, 404);
}

#[test]
fn both_lists_of_finalizers_must_be_empty() {
    let mut cluster = Cluster::new();
    let path = format!("{NAMESPACES}/both");
    cluster.post(NAMESPACES, json!({"metadata": {"name": "both", "finalizers": [HOLD]}, "spec": {"finalizers": [HOLD]}})).ok();
    cluster.delete(&path).ok();
    cluster.settle();
    let mut namespace = cluster.merge(&path, json!({"spec": {"finalizers": null}})).ok();
    assert_eq!(namespace["spec"]["finalizers"], json!([HOLD]));
    namespace["spec"] = json!({});
    cluster.call("PUT", &format!("{path}/finalize"), namespace).ok();
    assert_eq!(cluster.get(&path).code, 200);
    cluster.release(&path).ok();
    assert_eq!(cluster.get(&path).code, 404);
}

#[test]
fn a_forced_finalize_strands_content_until_the_namespace_returns() {
    let mut cluster = stuck();
    let mut namespace = cluster.get(TEAM).ok();
    namespace["spec"] = json!({});
    cluster.call("PUT", &format!("{TEAM}/finalize"), namespace).ok();
    cluster.settle();
    assert_eq!(cluster.names(MAPS), ["held"]);
    assert_eq!(cluster.release(HELD).message(), r#"namespaces "team" not found"#);
    cluster.add(NAMESPACES, json!({"name": "team"}));
    cluster.release(HELD).ok();
    assert!(cluster.names(MAPS).is_empty());
}

#[test]
fn three_system_namespaces_cannot_be_deleted() {
    let mut cluster = Cluster::new();
    let codes = ["default", "kube-system", "kube-public", "kube-node-lease"]
        .map(|name| cluster.delete(&format!("{NAMESPACES}/{name}")).code);
    assert_eq!(codes, [403, 403, 403, 200]);
}
