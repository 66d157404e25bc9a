//! What users stored in version 1 of each format still means the same. Never edit those files.

use crate::support::{Project, in_repository, repository_files};

#[test]
fn scenarios_still_end_as_their_snapshots_say() {
    let folder = in_repository("compatibility/v1/scenarios");
    let count = repository_files("compatibility/v1/scenarios", "snap").len();
    assert!(count > 10);
    let report = Project::new().json(&["run", folder.to_str().unwrap()]);
    let summary = &report["summary"];
    assert!(summary["passed"].as_u64().unwrap() >= count as u64, "{report:#}");
    assert_eq!([&summary["failed"], &summary["error"]], [0, 0], "{report:#}");
}

#[test]
fn saved_failures_still_fail_in_their_way() {
    let folder = in_repository("compatibility/v1/failures");
    let report = Project::new().json(&["run", folder.to_str().unwrap()]);
    let checks =
        report["scenarios"].as_array().unwrap().iter().map(|it| &it["failures"][0]["check"]);
    assert_eq!(Vec::from_iter(checks), ["own-finalizers", "expect", "expect"], "{report:#}");
}
