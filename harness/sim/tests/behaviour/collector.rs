use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::*;

fn map(name: &str) -> String {
    format!("{MAPS}/{name}")
}

fn child(cluster: &mut Cluster, name: &str, owner: &Value, finalizers: &[&str]) -> Value {
    cluster.add(
        MAPS,
        json!({"name": name, "ownerReferences": [blocking(owner)], "finalizers": finalizers}),
    )
}

#[test]
fn a_background_cascade_waits_at_each_finalizer() {
    let mut cluster = Cluster::new();
    let top = cluster.add(MAPS, json!({"name": "top"}));
    let middle = child(&mut cluster, "middle", &top, &[HOLD]);
    child(&mut cluster, "leaf", &middle, &[]);
    assert!(cluster.plane.is_settled());
    cluster.delete(&map("top")).ok();
    assert_eq!(cluster.plane.run_step(cluster.now, 0).controller, "garbage-collector");
    cluster.settle();
    assert_eq!(cluster.names(MAPS), ["leaf", "middle"]);
    cluster.release(&map("middle")).ok();
    cluster.settle();
    assert!(cluster.names(MAPS).is_empty());
}

#[test]
fn a_foreground_cascade_ends_from_the_leaf_up_in_every_order() {
    for seed in 0..20 {
        let mut cluster = Cluster::new();
        let top = cluster.add(MAPS, json!({"name": "top"}));
        let middle = child(&mut cluster, "middle", &top, &[]);
        child(&mut cluster, "leaf", &middle, &[HOLD]);
        cluster.delete_with(&map("top"), "Foreground");
        cluster.settle_shuffled(seed);
        assert_eq!(cluster.metadata(&map("middle"))["finalizers"], json!(["foregroundDeletion"]));
        assert_eq!(cluster.metadata(&map("leaf"))["finalizers"], json!([HOLD]));
        cluster.follow(MAPS, "");
        cluster.release(&map("leaf")).ok();
        cluster.settle_shuffled(seed);
        assert_eq!(cluster.story(), ["DELETED leaf", "DELETED middle", "DELETED top"]);
    }
}

#[test]
fn a_dependent_that_does_not_block_races_with_its_held_owner() {
    let survives = |seed| {
        let mut cluster = Cluster::new();
        let mut reference =
            blocking(&cluster.add(MAPS, json!({"name": "owner", "finalizers": [HOLD]})));
        reference["blockOwnerDeletion"] = false.into();
        cluster.add(MAPS, json!({"name": "child", "ownerReferences": [reference]}));
        cluster.delete_with(&map("owner"), "Foreground");
        cluster.settle_shuffled(seed);
        cluster.get(&map("child")).code == 200
    };
    assert_eq!((0..20).map(survives).collect::<BTreeSet<_>>(), [false, true].into());
}

#[test]
fn a_blocking_cycle_is_collected_in_every_order() {
    for seed in 0..20 {
        let mut cluster = Cluster::new();
        let a = cluster.add(MAPS, json!({"name": "a"}));
        let b = child(&mut cluster, "b", &a, &[]);
        cluster.merge(&map("a"), json!({"metadata": {"ownerReferences": [blocking(&b)]}})).ok();
        cluster.delete_with(&map("a"), "Foreground");
        cluster.settle_shuffled(seed);
        assert!(cluster.names(MAPS).is_empty());
    }
}

#[test]
fn orphaning_frees_every_dependent_before_the_owner_goes() {
    for seed in 0..20 {
        let mut cluster = Cluster::new();
        let owner = cluster.add(MAPS, json!({"name": "owner"}));
        for name in ["x", "y", "z"] {
            child(&mut cluster, name, &owner, &[]);
        }
        cluster.delete_with(&map("owner"), "Orphan");
        cluster.follow(MAPS, "");
        cluster.settle_shuffled(seed);
        assert_eq!(cluster.story()[3..], ["DELETED owner"]);
        assert_eq!(cluster.names(MAPS), ["x", "y", "z"]);
        assert!(cluster.metadata(&map("y"))["ownerReferences"].is_null());
    }
}

#[test]
fn a_dependent_with_another_owner_only_loses_a_reference() {
    let mut cluster = Cluster::new();
    let owners = ["one", "two"].map(|name| blocking(&cluster.add(MAPS, json!({"name": name}))));
    cluster.add(MAPS, json!({"name": "child", "ownerReferences": owners}));
    cluster.delete_with(&map("one"), "Foreground");
    cluster.settle();
    assert_eq!(cluster.names(MAPS), ["child", "two"]);
    assert_eq!(cluster.metadata(&map("child"))["ownerReferences"], json!([owners[1]]));
}

#[test]
fn an_owner_is_absent_if_it_was_recreated_or_lives_elsewhere() {
    let mut cluster = Cluster::new();
    let first = cluster.add(MAPS, json!({"name": "owner"}));
    cluster.delete(&map("owner")).ok();
    cluster.add(MAPS, json!({"name": "owner"}));
    child(&mut cluster, "stale", &first, &[]);
    let foreign = cluster.add("/api/v1/namespaces/default/configmaps", json!({"name": "foreign"}));
    child(&mut cluster, "misplaced", &foreign, &[]);
    cluster.settle();
    assert_eq!(cluster.names(MAPS), ["owner"]);
}

#[test]
fn an_owner_of_an_unknown_kind_protects_until_the_kind_exists() {
    let mut cluster = Cluster::new();
    child(&mut cluster, "child", &gadget(json!({"name": "g", "uid": "1"})), &[]);
    cluster.settle();
    assert_eq!(cluster.names(MAPS), ["child"]);
    cluster.install(gadget_crd());
    assert!(cluster.names(MAPS).is_empty());
}

#[test]
fn a_cluster_scoped_object_is_not_collected_for_a_namespaced_owner() {
    let mut cluster = Cluster::new();
    let owner = cluster.add(MAPS, json!({"name": "owner"}));
    cluster.add("/api/v1/nodes", json!({"name": "n", "ownerReferences": [blocking(&owner)]}));
    cluster.delete(&map("owner")).ok();
    cluster.settle();
    assert_eq!(cluster.names("/api/v1/nodes"), ["n"]);
}

#[test]
fn dependents_are_collected_even_if_the_owners_crd_goes_first() {
    let mut cluster = Cluster::with_gadgets();
    let owner = cluster.post(GADGETS, gadget(json!({"name": "g"}))).ok();
    child(&mut cluster, "child", &owner, &[]);
    cluster.delete(GADGET_CRD).ok();
    // The fourth step is the CRD's last, which overtakes the collector's.
    let mut order = [0, 0, 0, 1, 0].into_iter();
    let steps = cluster.settle_by(|_| order.next().unwrap());
    assert!(steps.last().unwrap().starts_with("ConfigMap/team/child: deleted"), "{steps:?}");
    assert!(cluster.names(MAPS).is_empty());
}

#[test]
fn a_cascade_takes_a_number_of_steps_linear_in_its_size() {
    let mut cluster = Cluster::new();
    let owner = cluster.add(MAPS, json!({"name": "owner"}));
    for index in 0..300 {
        child(&mut cluster, &format!("c{index}"), &owner, &[]);
    }
    cluster.delete_with(&map("owner"), "Foreground");
    assert_eq!(cluster.settle().len(), 301);
    assert!(cluster.names(MAPS).is_empty());
}
