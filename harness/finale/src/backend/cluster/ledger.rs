//! Which objects are the run's own.

use std::collections::{BTreeMap, BTreeSet};

use super::item::{Author, Item};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// By a request of this run.
    Created,
    /// By a built-in controller, as a dependent of one of ours: a ReplicaSet, a Pod.
    Generated,
    /// Maintained by the control plane for one of ours, with no owner reference to say so.
    Furnished,
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    by_uid: BTreeMap<String, (Item, Origin)>,
    /// The labels of objects whose creation was asked for and not answered.
    unconfirmed: Vec<String>,
}

impl Ledger {
    pub fn origin(&self, uid: &str) -> Option<Origin> {
        self.by_uid.get(uid).map(|(_, origin)| *origin)
    }

    pub fn owns(&self, item: &Item) -> bool {
        self.by_uid.contains_key(&item.meta.uid)
    }

    pub fn created(&self) -> impl Iterator<Item = &Item> {
        self.by_uid.values().filter(|(_, origin)| *origin == Origin::Created).map(|(item, _)| item)
    }

    pub fn record(&mut self, item: Item) {
        self.by_uid.insert(item.meta.uid.clone(), (item, Origin::Created));
    }

    pub fn asked_to_create(&mut self, label: &str) {
        self.unconfirmed.push(label.to_owned());
    }

    pub fn was_answered(&mut self, label: &str) {
        if let Some(index) = self.unconfirmed.iter().position(|other| other == label) {
            self.unconfirmed.remove(index);
        }
    }

    pub fn unconfirmed(&self) -> &[String] {
        &self.unconfirmed
    }

    /// Records what the control plane derived from our objects. It stays ours if it is orphaned.
    pub fn adopt(&mut self, items: &[Item]) {
        let ours = || items.iter().filter(|item| self.owns(item));
        let services: BTreeSet<_> = (ours().filter(|item| item.resource.is("", "services")))
            .map(|item| (&item.meta.namespace, &item.meta.name))
            .collect();
        let namespaces: BTreeSet<_> = ours()
            .filter(|item| item.resource.is_namespaces())
            .map(|item| &item.meta.name)
            .collect();
        for item in items {
            let housed = item.meta.namespace.as_ref().is_some_and(|name| namespaces.contains(name));
            let furnished = match (&*item.resource.group, &*item.resource.plural, &*item.meta.name)
            {
                _ if item.resource.is_events() => housed,
                _ if item.author == Author::Other => false,
                ("", "serviceaccounts", "default") | ("", "configmaps", "kube-root-ca.crt") => {
                    housed
                }
                ("", "endpoints", _) => services.contains(&(&item.meta.namespace, &item.meta.name)),
                _ => false,
            };
            if furnished && !self.owns(item) {
                self.by_uid.insert(item.meta.uid.clone(), (item.clone(), Origin::Furnished));
            }
        }
        // Each pass finds one more generation of dependents.
        loop {
            let generation: Vec<&Item> = items.iter().filter(|item| self.generated(item)).collect();
            if generation.is_empty() {
                return;
            }
            for item in generation {
                self.by_uid.insert(item.meta.uid.clone(), (item.clone(), Origin::Generated));
            }
        }
    }

    /// An object older than its controller was adopted by it, not made for it.
    fn generated(&self, item: &Item) -> bool {
        let controller = item.controller.as_ref().and_then(|uid| self.by_uid.get(uid));
        !self.owns(item)
            && item.author == Author::ControlPlane
            && controller.is_some_and(|(controller, _)| controller.created <= item.created)
    }
}

#[cfg(test)]
impl Ledger {
    pub fn of(items: &[Item]) -> Self {
        let mut ledger = Self::default();
        items.iter().cloned().for_each(|item| ledger.record(item));
        ledger
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn adopted(ours: &[Item], others: &[Item]) -> Vec<String> {
        let mut ledger = Ledger::of(ours);
        ledger.adopt(&[others, ours].concat());
        others.iter().filter(|item| ledger.owns(item)).map(Item::to_string).collect()
    }

    #[test]
    fn a_namesake_is_not_ours() {
        let ledger = Ledger::of(&[Item::named("secrets/a/x")]);
        assert!(ledger.owns(&Item::named("secrets/a/x")));
        assert!(!ledger.owns(&Item::named("secrets/a/x").with_uid("later")));
    }

    #[test]
    fn only_our_namespace_comes_furnished() {
        let others = [
            Item::named("serviceaccounts/a/default"),
            Item::named("configmaps/a/kube-root-ca.crt"),
            Item::named("events/a/pulled"),
            Item::named("configmaps/a/theirs"),
            Item::named("events/b/scaled"),
            Item::named("serviceaccounts/b/default").with_uid("other"),
        ];
        assert_eq!(
            adopted(&[Item::named("namespaces/a")], &others),
            ["serviceaccounts/a/default", "configmaps/a/kube-root-ca.crt", "events/a/pulled"]
        );
        let written = Item { author: Author::Other, ..others[1].clone() };
        assert!(adopted(&[Item::named("namespaces/a")], &[written]).is_empty());
    }

    #[test]
    fn the_endpoints_of_our_service_are_ours_even_when_empty() {
        let service = Item::named("services/a/web").with_uid("service");
        let others = [Item::named("endpoints/a/web"), Item::named("endpoints/a/db")];
        assert_eq!(adopted(&[service], &others), ["endpoints/a/web"]);
    }

    #[test]
    fn what_the_control_plane_generates_is_ours_at_any_depth() {
        let others = [
            Item::named("pods/a/pod").generated_for("set"),
            Item::named("replicasets.apps/a/set").generated_for("web"),
            Item::named("pods/a/unrelated").generated_for("their-set"),
            Item { author: Author::Other, ..Item::named("pods/a/theirs").generated_for("set") },
        ];
        assert_eq!(
            adopted(&[Item::named("deployments.apps/a/web")], &others),
            ["pods/a/pod", "replicasets.apps/a/set"]
        );
    }

    #[test]
    fn an_orphan_that_our_controller_picked_up_is_not_ours() {
        let at = |time: &str, item| Item { created: time.into(), ..item };
        let ours = at("2026-01-02T00:00:00Z", Item::named("replicasets.apps/a/set"));
        let older = at("2026-01-01T00:00:00Z", Item::named("pods/a/pod").generated_for("set"));
        assert!(adopted(&[ours], &[older]).is_empty());
    }
}
