//! Runs the webhooks and admission policies that match a write.

use std::sync::Arc;
use std::time::Duration;

use finale_api::json::Json;
use finale_api::webhook::{Match, Matcher, Write};
use serde_json::Value;

use super::Attempt;
use super::review::{self, CallError, Decision};
use crate::callout::{Endpoint, Question};
use crate::catalog::{
    MUTATING_WEBHOOKS, NAMESPACES, POLICIES, POLICY_BINDINGS, VALIDATING_WEBHOOKS,
};
use crate::registry::Server;
use crate::status::{Result, Status};
use crate::store::{CollectionId, Key, Span, Store, check_depth};

/// The configured webhooks, in the order that they are called.
#[derive(Clone, Default)]
pub struct Webhooks {
    mutating: Arc<[Value]>,
    validating: Arc<[Value]>,
    /// The ValidatingAdmissionPolicies that have a binding.
    policies: Vec<Value>,
}

impl Webhooks {
    pub fn is_empty(&self) -> bool {
        self.mutating.is_empty() && self.validating.is_empty() && self.policies.is_empty()
    }

    /// Reloads the webhooks or policies after a write to `collection`.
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

/// One entry of a configuration's `webhooks`.
struct Webhook<'a> {
    entry: &'a Value,
    name: &'a str,
    endpoint: Endpoint,
    timeout: Duration,
}

impl<'a> Webhook<'a> {
    fn new(entry: &'a Value) -> Self {
        Self {
            entry,
            name: entry["name"].text(),
            endpoint: Endpoint::of(&entry["clientConfig"]),
            timeout: Duration::from_secs(entry["timeoutSeconds"].as_u64().unwrap_or(10)),
        }
    }

    fn unmodelled(&self, what: &str) -> Status {
        Status::unmodelled(format_args!("{what} the admission webhook {}", self.entry["name"]))
    }

    fn apply_failure_policy(&self, error: CallError) -> Result<()> {
        if self.entry["failurePolicy"] == "Ignore" {
            return Ok(());
        }
        Err(Status::internal(&format!("failed calling webhook {:?}: {error}", self.name)))
    }

    /// Whether the simulator can build the review that a real server would send.
    fn can_review(&self, attempt: &Attempt, matched: Match) -> bool {
        let mut versions = self.entry["admissionReviewVersions"].texts();
        let mut objects = attempt.new.into_iter().chain(attempt.old);
        matched == Match::Exact
            && self.entry["matchConditions"].is_null()
            && attempt.call.subresource != Some("scale")
            && versions.find(|version| ["v1", "v1beta1"].contains(version)) == Some("v1")
            && objects.all(|object| check_depth(object, 0).is_ok())
    }
}

impl Server {
    pub fn run_mutating(&self, attempt: &Attempt) -> Result<()> {
        let webhooks = self.webhooks.mutating.iter();
        webhooks
            .filter(|entry| self.matches(Matcher::webhook(entry), attempt).is_some())
            .try_for_each(|entry| self.decide_without_calling(&Webhook::new(entry)))
    }

    pub fn run_validating(&mut self, attempt: &Attempt) -> Result<()> {
        let applies = |policy: &&Value| self.matches(Matcher::policy(policy), attempt).is_some();
        if let Some(policy) = self.webhooks.policies.iter().find(applies) {
            return Err(Status::unmodelled(format_args!(
                "the ValidatingAdmissionPolicy {}",
                policy["metadata"]["name"]
            )));
        }
        for entry in self.webhooks.validating.clone().iter() {
            let Some(matched) = self.matches(Matcher::webhook(entry), attempt) else { continue };
            let webhook = Webhook::new(entry);
            if webhook.can_review(attempt, matched) {
                self.call_validating(&webhook, attempt)?;
            } else {
                self.decide_without_calling(&webhook)?;
            }
        }
        Ok(())
    }

    fn call_validating(&mut self, webhook: &Webhook, attempt: &Attempt) -> Result<()> {
        let question = Question {
            webhook: webhook.name.into(),
            endpoint: webhook.endpoint.clone(),
            timeout: webhook.timeout,
            review: review::request(attempt).to_string().into(),
        };
        let unreachable = self.unreachable(&webhook.endpoint);
        let exchange = self.progress.call(question, unreachable, webhook.unmodelled("calls to"))?;
        match Decision::read(exchange) {
            Ok(decision) => {
                decision.warnings.iter().flatten().for_each(|warning| self.warn(warning.clone()));
                decision.require_allowed(webhook.name)
            }
            Err(error) => webhook.apply_failure_policy(error),
        }
    }

    /// For a webhook that the simulator cannot call. The outcome is known only if the call would fail.
    fn decide_without_calling(&self, webhook: &Webhook) -> Result<()> {
        let failed = self.unreachable(&webhook.endpoint).map(|why| {
            let error = CallError::Send(webhook.endpoint.post_error(webhook.timeout, &why));
            webhook.apply_failure_policy(error)
        });
        match failed {
            Some(Ok(())) => Ok(()),
            _ if !webhook.entry["matchConditions"].is_null() => {
                Err(webhook.unmodelled("the matchConditions of"))
            }
            Some(error) => error,
            None => Err(webhook.unmodelled("calls to")),
        }
    }

    fn matches(&self, matcher: Matcher, attempt: &Attempt) -> Option<Match> {
        let (call, resource) = (attempt.call, attempt.call.resource);
        let definition = self.catalog.definition(resource.collection);
        let versions = definition.into_iter().flat_map(|definition| &definition.versions);
        let matched = matcher.match_rules(&Write {
            operation: attempt.operation,
            group: &resource.group,
            version: &resource.version,
            equivalent_versions: &Vec::from_iter(versions.map(|other| &*other.version)),
            plural: &resource.plural,
            subresource: call.subresource.unwrap_or_default(),
            namespaced: resource.namespaced,
        })?;
        let mut labels =
            attempt.new.into_iter().chain(attempt.old).map(|object| &object["metadata"]["labels"]);
        let (namespaces, objects) = (matcher.namespace_selector(), matcher.object_selector());
        let in_scope = if resource.collection == NAMESPACES {
            labels.clone().next().is_some_and(|labels| namespaces.matches_json(labels))
        } else {
            let namespace = self.store.get(NAMESPACES, &Key::new("", call.namespace));
            namespace.is_none_or(|namespace| namespaces.matches(|key| namespace.label(key)))
        };
        (in_scope && labels.any(|labels| objects.matches_json(labels))).then_some(matched)
    }
}
