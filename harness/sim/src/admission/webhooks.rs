//! Matching a write against webhook configurations and admission policies.

use serde_json::Value;

use super::{Attempt, Backend, Operation};
use crate::builtin::{ADMISSION, CORE, EVENTS};
use crate::catalog::{
    CORE_EVENTS, MUTATING_WEBHOOKS, NAMESPACES, POLICIES, POLICY_BINDINGS, VALIDATING_WEBHOOKS,
};
use crate::json::Json;
use crate::registry::Server;
use crate::selector::LabelSelector;
use crate::status::{Failure, Result};
use crate::store::{CollectionId, Key, Span, Store};

/// The configured hooks, in the order of calling.
#[derive(Clone, Default)]
pub struct Webhooks {
    mutating: Vec<Value>,
    validating: Vec<Value>,
    /// The ValidatingAdmissionPolicies that have a binding.
    policies: Vec<Value>,
}

impl Webhooks {
    pub fn is_empty(&self) -> bool {
        self.mutating.is_empty() && self.validating.is_empty() && self.policies.is_empty()
    }

    /// Follows a write to `collection`.
    pub fn observe(&mut self, collection: CollectionId, store: &Store) {
        let all = |collection| store.scan(collection, Span::default()).map(|object| object.value());
        let hooks = || {
            all(collection)
                .flat_map(|configuration| configuration["webhooks"].items().to_vec())
                .collect()
        };
        match collection {
            MUTATING_WEBHOOKS => self.mutating = hooks(),
            VALIDATING_WEBHOOKS => self.validating = hooks(),
            POLICIES | POLICY_BINDINGS => {
                let bound: Vec<_> = all(POLICY_BINDINGS)
                    .map(|binding| binding["spec"]["policyName"].clone())
                    .collect();
                self.policies = all(POLICIES)
                    .filter(|policy| bound.contains(&policy["metadata"]["name"]))
                    .collect();
            }
            _ => {}
        }
    }
}

impl Server {
    pub fn run_mutating(&self, attempt: &Attempt) -> Result<()> {
        self.run_hooks(&self.webhooks.mutating, attempt)
    }

    pub fn run_validating(&self, attempt: &Attempt) -> Result<()> {
        let applies = |policy: &&Value| {
            self.applies(&policy["spec"]["matchConstraints"], "resourceRules", attempt)
        };
        if let Some(policy) = self.webhooks.policies.iter().find(applies) {
            return Err(Failure::unmodelled(format_args!(
                "the ValidatingAdmissionPolicy {}",
                policy["metadata"]["name"]
            )));
        }
        self.run_hooks(&self.webhooks.validating, attempt)
    }

    fn run_hooks(&self, hooks: &[Value], attempt: &Attempt) -> Result<()> {
        for hook in hooks.iter().filter(|hook| self.applies(hook, "rules", attempt)) {
            let name = &hook["name"];
            match self
                .call_webhook(&hook["clientConfig"], hook["timeoutSeconds"].as_i64().unwrap_or(10))
            {
                Backend::Missing(_) if hook["failurePolicy"] == "Ignore" => {}
                _ if !hook["matchConditions"].is_null() => {
                    return Err(Failure::unmodelled(format_args!(
                        "the matchConditions of the admission webhook {name}"
                    )));
                }
                Backend::Missing(why) => {
                    return Err(Failure::internal(&format!(
                        "failed calling webhook {name}: failed to call webhook: {why}"
                    )));
                }
                Backend::Present => {
                    return Err(Failure::unmodelled(format_args!(
                        "calls to the admission webhook {name}"
                    )));
                }
            }
        }
        Ok(())
    }

    fn applies(&self, hook: &Value, rules: &str, attempt: &Attempt) -> bool {
        let resource = attempt.call.resource;
        let equivalent = hook["matchPolicy"] != "Exact";
        // Admission cannot lock out the objects that configure it.
        if resource.group == ADMISSION
            || !hook[rules].items().iter().any(|rule| self.rule_covers(rule, equivalent, attempt))
        {
            return false;
        }
        let mut states =
            attempt.new.into_iter().chain(attempt.old).map(|object| &object["metadata"]["labels"]);
        let namespaces = LabelSelector::from_object(&hook["namespaceSelector"]);
        let in_scope = if resource.collection == NAMESPACES {
            states.clone().next().is_some_and(|labels| namespaces.matches_map(labels))
        } else {
            let namespace = self.store.get(NAMESPACES, &Key::new("", attempt.call.namespace));
            namespace.is_none_or(|namespace| namespaces.matches(|key| namespace.label(key)))
        };
        let objects = LabelSelector::from_object(&hook["objectSelector"]);
        in_scope && states.any(|labels| objects.matches_map(labels))
    }

    fn rule_covers(&self, rule: &Value, equivalent: bool, attempt: &Attempt) -> bool {
        let (resource, subresource) =
            (attempt.call.resource, attempt.call.subresource.unwrap_or_default());
        let lists = |key: &str, wanted: &str| {
            rule[key].texts().any(|entry| entry == "*" || entry == wanted)
        };
        let operation = match attempt.operation {
            Operation::Create => "CREATE",
            Operation::Update => "UPDATE",
            Operation::Delete => "DELETE",
        };
        let names_resource = |entry: &str| {
            let (plural, sub) = entry.split_once('/').unwrap_or((entry, ""));
            (plural == "*" || plural == resource.plural) && (sub == "*" || sub == subresource)
        };
        let other_versions = self.catalog.definition(resource.collection).filter(|_| equivalent);
        let mut other_versions =
            other_versions.into_iter().flat_map(|definition| &definition.versions);
        let either_events = equivalent && resource.collection == CORE_EVENTS;
        lists("operations", operation)
            && (lists("apiGroups", &resource.group)
                || (either_events && (lists("apiGroups", CORE) || lists("apiGroups", EVENTS))))
            && (lists("apiVersions", &resource.version)
                || other_versions.any(|other| lists("apiVersions", &other.version)))
            && rule["resources"].texts().any(names_resource)
            && rule["scope"] != if resource.namespaced { "Cluster" } else { "Namespaced" }
    }
}
