use serde_json::json;

use crate::support::*;

/// Every step and watch event of a teardown with generated names.
fn transcript(seed: u64) -> (Vec<String>, Vec<finale_sim::WatchOutput>) {
    let mut cluster = Cluster::seeded(seed);
    cluster.install(gadget_crd());
    cluster.follow(MAPS, "");
    for _ in 0..5 {
        let owner = cluster.post(GADGETS, gadget(json!({"generateName": "g-"}))).ok();
        cluster.add(MAPS, json!({"generateName": "m-", "ownerReferences": [blocking(&owner)]}));
    }
    cluster.delete(GADGET_CRD).ok();
    cluster.delete(TEAM).ok();
    let steps = cluster.settle_shuffled(1);
    (
        steps,
        std::iter::from_fn(|| cluster.plane.next_watch_output())
            .map(|(_, output)| output)
            .collect(),
    )
}

#[test]
fn the_seed_alone_decides_the_bytes() {
    assert_eq!(transcript(1).1.len(), 10);
    assert_eq!(transcript(1), transcript(1));
    assert_ne!(transcript(1), transcript(2));
}

#[test]
fn the_control_plane_can_move_between_threads() {
    let mut cluster = Cluster::with_gadgets();
    assert_eq!(std::thread::spawn(move || cluster.get(GADGETS).code).join().unwrap(), 200);
}
