use serde_json::json;

use crate::support::*;

const A: &str = "/api/v1/namespaces/team/configmaps/a";

#[test]
fn a_watch_starts_with_the_state_or_replays_from_a_version() {
    let mut cluster = Cluster::new();
    let first = cluster.add(MAPS, json!({"name": "a"}));
    cluster.add(MAPS, json!({"name": "b"}));
    cluster.delete(A).ok();
    cluster.watch(&format!("{MAPS}?watch=true"));
    assert_eq!(cluster.story(), ["ADDED b"]);
    cluster.watch(&format!("{MAPS}?watch=true&resourceVersion={}", version(&first)));
    assert_eq!(cluster.story(), ["ADDED b", "DELETED a"]);
}

#[test]
fn leaving_a_selector_looks_like_a_deletion_of_the_last_matching_state() {
    let mut cluster = Cluster::new();
    cluster.add(MAPS, json!({"name": "a", "labels": {"k": "in"}}));
    cluster.follow(MAPS, "labelSelector=k%3Din");
    let left = cluster.merge(A, json!({"metadata": {"labels": {"k": "out"}}})).ok();
    let event = &cluster.events()[0];
    assert_eq!(
        json!([event["type"], event["object"]["metadata"]["labels"]["k"]]),
        json!(["DELETED", "in"])
    );
    assert_eq!(version(&event["object"]), version(&left));
    cluster.merge(A, json!({"metadata": {"labels": {"k": "in"}}})).ok();
    assert_eq!(cluster.story(), ["ADDED a"]);
}

#[test]
fn bookmarks_come_each_minute_and_before_the_timeout() {
    let mut cluster = Cluster::new();
    cluster.follow(MAPS, "timeoutSeconds=100&allowWatchBookmarks=true");
    let latest = cluster.add(SECRETS, json!({"name": "other"}));
    assert!(cluster.plane.is_settled());
    cluster.wait(60);
    assert_eq!(version(&cluster.events()[0]["object"]), version(&latest));
    cluster.wait(40);
    assert_eq!(cluster.story(), ["BOOKMARK", "END"]);
    assert_eq!(cluster.plane.next_timer(), None);
}

#[test]
fn initial_events_end_with_a_marked_bookmark() {
    let mut cluster = Cluster::new();
    cluster.add(MAPS, json!({"name": "a"}));
    let options = "watch=true&sendInitialEvents=true&allowWatchBookmarks=true";
    assert_eq!(
        cluster.get(&format!("{MAPS}?{options}")).invalid_fields(),
        ["resourceVersionMatch"]
    );
    cluster.watch(&format!("{MAPS}?{options}&resourceVersionMatch=NotOlderThan"));
    let [added, bookmark] = &cluster.events()[..] else { panic!("expected two events") };
    assert_eq!(added["type"], "ADDED");
    assert_eq!(bookmark["object"]["metadata"]["annotations"]["k8s.io/initial-events-end"], "true");
}

#[test]
fn a_closed_watch_falls_silent_and_others_go_on() {
    let mut cluster = Cluster::new();
    let (closed, open) = (cluster.follow(MAPS, ""), cluster.follow(MAPS, ""));
    cluster.add(MAPS, json!({"name": "a"}));
    cluster.plane.close_watch(closed);
    cluster.delete(A).ok();
    let heard: Vec<_> =
        std::iter::from_fn(|| cluster.plane.next_watch_output()).map(|(watch, _)| watch).collect();
    assert_eq!(heard, [open, open]);
}

#[test]
fn the_history_is_bounded_and_a_version_before_it_has_expired() {
    let mut cluster = Cluster::new();
    let first = cluster
        .post(MAPS, json!({"metadata": {"name": "a"}, "data": {"bulk": "x".repeat(1_000_000)}}))
        .ok();
    for count in 0..35 {
        cluster.merge(A, json!({"data": {"count": count.to_string()}})).ok();
    }
    cluster.watch(&format!("{MAPS}?watch=true&resourceVersion={}", version(&first)));
    let [error, end] = &cluster.events()[..] else { panic!("expected two events") };
    assert_eq!(
        json!([error["type"], error["object"]["code"], end["type"]]),
        json!(["ERROR", 410, "END"])
    );
    assert_eq!(
        cluster
            .get(&format!("{MAPS}?resourceVersion={}&resourceVersionMatch=Exact", version(&first)))
            .code,
        410
    );
}
