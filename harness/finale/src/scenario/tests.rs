//! A scenario that is read can be written again.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Scenario, find, parse::documents, yaml};
use crate::input::Source;

fn rewritten(text: &str) -> Value {
    json!(documents::<Scenario>(&Source::new(Path::new("a.yaml"), text)).unwrap()[0])
}

#[test]
fn only_the_keys_that_were_given_are_written() {
    let scenario = json!({
        "version": 1,
        "settle": {"quiet": "1m30s"},
        "knownBug": {"check": "expect", "object": "Pod/a/b"},
        "steps": [
            {"hold": {"by": "steps", "object": "Pod/a/b"}, "for": "2s", "when": "after"},
            {"parallel": [{"delete": "Pod/a/b", "allow": [404, "Conflict"]}, [{"wait": "1s"}]]},
            {"patch": {"object": "Pod/a/b", "merge": {"spec": null}}},
            {"expect": {"Pod/a/b": "gone", "Pod/a/c": {"finalizers": []}}, "settle": false},
        ],
    });
    assert_eq!(rewritten(&scenario.to_string()), scenario);
}

#[test]
fn every_bundled_scenario_reads_back_the_same() {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../scenarios");
    let scenarios = find::scenarios(&[folder]);
    assert!(scenarios.len() > 100);
    for (path, source) in scenarios {
        let first = rewritten(&source.unwrap().text);
        assert_eq!(rewritten(&yaml::to_string(&first).unwrap()), first, "{}", path.display());
    }
}
