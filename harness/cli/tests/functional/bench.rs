//! `finale bench`: its counts are exact, and its times are only there.

use serde_json::json;

use crate::support::{HELD, Project, in_repository, with_scenario};

#[test]
fn a_scaled_run_counts_objects_and_requests() {
    let sweep = in_repository("benches/scenarios/sweep.yaml");
    let report = Project::new().json(&["bench", sweep.to_str().unwrap(), "--scale", "3"]);
    let figures = &report["scenarios"][0]["figures"];
    assert_eq!(json!([report["version"], report["scale"], figures["objects"]]), json!([1, 3, 300]));
    let load = &figures["controllers"][0];
    assert_eq!(
        json!([load["requests"]["patch"], load["requestsPerObject"]["patch"], load["conflicts"]]),
        json!([300, 1.0, 0])
    );
    for figure in [
        &figures["objectsPerSecond"],
        &figures["deletionLatency"]["p99"],
        &load["requestLatency"]["p50"],
    ] {
        assert!(figure.as_f64().unwrap() > 0.0, "{figures}");
    }
}

#[test]
fn only_the_outermost_repeat_grows() {
    let project = with_scenario(
        "steps:
  - apply: [MAP(fixed)]
  - repeat: {count: 2, steps: [{repeat: {count: 3, as: j, steps: [{apply: MAP(\"m-${i}-${j}\")}]}}]}
  - expect: {cm/default/m-*: {count: 6}, cm/default/fix*: {count: 1}}",
    );
    project
        .finale(&["bench", "s.yaml", "--scale", "5"])
        .is(0, &["31 objects", "was met without being multiplied by --scale"]);
}

#[test]
fn a_run_that_fails_or_cannot_grow_has_no_figures() {
    let project = with_scenario("steps: [{apply: MAP(a)}, {expect: {cm/a: gone}}]");
    project.finale(&["bench", "s.yaml"]).is(1, &["expected: gone"]).lacks("per second");
    assert!(project.json(&["bench", "s.yaml"])["scenarios"][0]["figures"].is_null());
    project.finale(&["bench", "s.yaml", "--scale", "2"]).is(2, &["no `repeat` here to scale"]);
}

#[test]
fn what_never_went_is_counted() {
    let project = with_scenario(&format!("steps: [{{apply: {HELD}}}, {{delete: cm/held}}]"));
    project.finale(&["bench", "s.yaml"]).is(0, &["left deleting        1 object"]);
}
