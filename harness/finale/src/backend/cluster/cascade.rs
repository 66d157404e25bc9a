//! Whether a write would reach, through a cascade, an object that the run did not create.

use finale_api::json::Json;
use serde_json::Value;

use super::{item::Item, ledger::Ledger};
use crate::api::{blockers::Blockers, route::Resource};

/// The nearest foreign object that deleting `root` would delete or change.
pub(super) fn foreign_reach<'a>(
    objects: &Blockers<&'a Item>,
    root: &Item,
    ledger: &Ledger,
) -> Option<&'a Item> {
    objects.cascade(root).find(|item| !ledger.owns(item))
}

/// Whether an edit can remove the object, or remove or change its dependents.
pub(super) fn set_off_by_edit(resource: &Resource, before: &Value, after: &Value) -> bool {
    let changed = |pointer: &str| before.pointer(pointer) != after.pointer(pointer);
    // Any finalizer counts as the last, since the others can go at the same moment.
    let released = |part: &str| {
        let kept = after[part]["finalizers"].items();
        before[part]["finalizers"].items().iter().any(|finalizer| !kept.contains(finalizer))
    };
    let deleting = before["metadata"]["deletionTimestamp"].is_string();
    // A CRD's schema prunes its instances, and a workload replaces its Pods.
    let spec_governs = resource.is_crds()
        || matches!(&*resource.group, "apps" | "batch")
        || resource.is("", "replicationcontrollers");
    changed("/metadata/ownerReferences")
        || deleting && (released("metadata") || resource.is_namespaces() && released("spec"))
        || spec_governs && changed("/spec")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const CRD: &str = "customresourcedefinitions.apiextensions.k8s.io/widgets.example.com";

    /// What deleting the first of `ours` would reach.
    fn reach(ours: &[Item], foreign: &[Item]) -> Option<String> {
        let items = [ours, foreign].concat();
        foreign_reach(&Blockers::new(&items), &ours[0], &Ledger::of(ours)).map(Item::to_string)
    }

    #[test]
    fn a_namespace_takes_its_content_and_a_crd_its_instances() {
        let foreign = [Item::named("secrets/a/s"), Item::named("widgets.example.com/b/w")];
        assert_eq!(reach(&[Item::named("namespaces/a")], &foreign).unwrap(), "secrets/a/s");
        assert_eq!(reach(&[Item::named(CRD)], &foreign).unwrap(), "widgets.example.com/b/w");
        assert_eq!(reach(&[Item::named("namespaces/c")], &foreign), None);
        assert_eq!(reach(&[Item::named("configmaps/b/a")], &foreign), None);
    }

    #[test]
    fn the_three_kinds_of_cascade_chain() {
        let ours = [
            Item::named("clusterroles.rbac/root"),
            Item::named(CRD).owned_by("root"),
            Item::named("widgets.example.com/w"),
            Item::named("namespaces/a").owned_by("w"),
            Item::named("secrets/a/s"),
        ];
        assert_eq!(reach(&ours, &[]), None);
        assert_eq!(reach(&ours, &[Item::named("pods/a/p")]).unwrap(), "pods/a/p");
    }

    #[test]
    fn a_cycle_of_owners_ends() {
        let ours = [Item::named("pods/a/x").owned_by("y"), Item::named("pods/a/y").owned_by("x")];
        assert_eq!(reach(&ours, &[]), None);
        assert_eq!(reach(&ours, &[Item::named("pods/a/z").owned_by("y")]).unwrap(), "pods/a/z");
    }

    #[test]
    fn an_edit_sets_off_a_cascade_only_if_it_can_end_something() {
        let secrets = Resource::new("", "secrets");
        let live = |finalizers: &[&str]| json!({"metadata": {"finalizers": finalizers}});
        let dying = |part: &str, finalizers: &[&str]| {
            let mut object = json!({"metadata": {"deletionTimestamp": "now"}});
            object[part]["finalizers"] = json!(finalizers);
            object
        };
        assert!(!set_off_by_edit(&secrets, &live(&["a"]), &live(&[])));
        assert!(set_off_by_edit(&secrets, &dying("metadata", &["a"]), &dying("metadata", &[])));
        assert!(!set_off_by_edit(&secrets, &dying("metadata", &["a"]), &dying("metadata", &["a"])));
        let (held, released) = (dying("spec", &["kubernetes"]), dying("spec", &[]));
        assert!(set_off_by_edit(&Resource::namespaces(), &held, &released));

        let owned = json!({"metadata": {"ownerReferences": [{"uid": "gone"}]}});
        assert!(set_off_by_edit(&secrets, &live(&[]), &owned));

        let (old, new) = (json!({"spec": 1}), json!({"spec": 2}));
        assert!(set_off_by_edit(&Resource::crds(), &old, &new));
        assert!(!set_off_by_edit(&Resource::new("example.com", "widgets"), &old, &new));
    }
}
