//! What each controller asks of the server, which unlike its speed is exact.

use std::time::Duration;

use finale_benches::{Load, Requests, Simulated};
use finale_controllers::Behavior;

#[track_caller]
fn takes(load: Load, expected: &[(&'static str, usize)]) {
    let cluster = Simulated::new().unwrap();
    let (_, workload) = cluster.play(load, 600).unwrap();
    let requests = cluster.take_requests();
    assert_eq!(requests, Requests::from_iter(expected.iter().copied()));
    assert_eq!(
        requests["patch"], workload.finalizer_changes,
        "one write for each finalizer changed"
    );

    cluster.idle(Duration::from_secs(3600));
    assert_eq!(cluster.take_requests(), Requests::new(), "nothing but watches when idle");
}

#[test]
fn app_release_lists_twice_and_reads_once_for_each_cluster() {
    takes(Load::AppRelease, &[("get", 60), ("list", 1 + 2 * 60), ("patch", 600 + 60)]);
}

#[test]
fn constraint_cleanup_makes_three_passes_over_each_cluster() {
    let requests = [
        ("create", 60),
        ("delete", 600),
        ("get", 3 * 60),
        ("list", 1 + 3 * 60),
        ("patch", 600 + 60),
    ];
    takes(Load::ConstraintCleanup, &requests);
}

#[test]
fn finalizer_sweep_only_pages_and_patches() {
    takes(Load::FinalizerSweep, &[("discover", 2), ("list", 2), ("patch", 600)]);
}

#[test]
fn module_removal_reads_each_object_before_and_after_deleting_it() {
    let requests = [
        ("create", 2),
        ("delete", 600),
        ("discover", 2),
        ("get", 2 * 600 + 6),
        ("list", 2),
        ("patch", 1),
        ("replace", 3),
    ];
    takes(Load::ModuleRemoval, &requests);
}

#[test]
fn reference_protection_lists_each_kind_once_beside_its_cache() {
    takes(Load::ReferenceProtection, &[("list", 2 * 4), ("patch", 600 + 60)]);
}

#[test]
fn shoots_that_come_and_go_one_by_one_share_their_lists() {
    let cluster = Simulated::new().unwrap();
    cluster.churn_shoots(600, Behavior::Hardened).unwrap();
    assert_eq!(cluster.take_requests(), Requests::from([("list", 18), ("patch", 2 * (600 + 60))]));
}
