//! Which writes an admission webhook or an admission policy applies to.

use serde_json::Value;

use crate::json::Json;
use crate::kinds::{ADMISSION, CORE, EVENTS};
use crate::selector::LabelSelector;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Create,
    Update,
    Delete,
}

impl Operation {
    /// As a rule and an AdmissionReview spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
        }
    }
}

/// What rules look at in a write.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub operation: Operation,
    pub group: &'a str,
    pub version: &'a str,
    /// The other versions of the same resource.
    pub equivalent_versions: &'a [&'a str],
    pub plural: &'a str,
    /// Empty for the object itself.
    pub subresource: &'a str,
    pub namespaced: bool,
}

/// How rules cover a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Match {
    Exact,
    /// They name the resource at another version or in another group, so the API server converts
    /// the object before it calls the webhook.
    Equivalent,
}

/// The rules and selectors of a webhook or a policy. It applies to a write if all of them match.
#[derive(Clone, Copy)]
pub struct Matcher<'a> {
    spec: &'a Value,
    rules: &'a [Value],
}

impl<'a> Matcher<'a> {
    /// For one entry of a configuration's `webhooks`.
    pub fn webhook(webhook: &'a Value) -> Self {
        Self { spec: webhook, rules: webhook["rules"].items() }
    }

    /// For a ValidatingAdmissionPolicy.
    pub fn policy(policy: &'a Value) -> Self {
        let spec = &policy["spec"]["matchConstraints"];
        Self { spec, rules: spec["resourceRules"].items() }
    }

    pub fn match_rules(&self, write: &Write) -> Option<Match> {
        let covers = |groups: &[&str], versions: &[&str]| {
            self.rules.iter().any(|rule| rule_covers(rule, write, groups, versions))
        };
        // Admission cannot lock out the objects that configure it.
        if write.group == ADMISSION {
            return None;
        }
        if covers(&[write.group], &[write.version]) {
            return Some(Match::Exact);
        }
        let is_event = write.plural == "events" && [CORE, EVENTS].contains(&write.group);
        let groups: &[&str] = if is_event { &[CORE, EVENTS] } else { &[write.group] };
        let is_equivalent =
            covers(groups, &[write.version]) || covers(groups, write.equivalent_versions);
        (is_equivalent && self.spec["matchPolicy"] != "Exact").then_some(Match::Equivalent)
    }

    /// For the labels of the object's namespace, or a Namespace's own. Any other cluster-scoped
    /// object always matches.
    pub fn namespace_selector(&self) -> LabelSelector {
        LabelSelector::from_json(&self.spec["namespaceSelector"])
    }

    /// For the object's labels. It is enough that the old or the new object matches.
    pub fn object_selector(&self) -> LabelSelector {
        LabelSelector::from_json(&self.spec["objectSelector"])
    }
}

fn rule_covers(rule: &Value, write: &Write, groups: &[&str], versions: &[&str]) -> bool {
    let lists = |field: &str, wanted: &[&str]| {
        rule[field].texts().any(|entry| entry == "*" || wanted.contains(&entry))
    };
    let names_resource = |entry: &str| {
        let (plural, subresource) = entry.split_once('/').unwrap_or((entry, ""));
        ["*", write.plural].contains(&plural) && ["*", write.subresource].contains(&subresource)
    };
    lists("operations", &[write.operation.as_str()])
        && lists("apiGroups", groups)
        && lists("apiVersions", versions)
        && rule["resources"].texts().any(names_resource)
        && rule["scope"] != if write.namespaced { "Cluster" } else { "Namespaced" }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const WRITE: Write = Write {
        operation: Operation::Update,
        group: "a.io",
        version: "v1",
        equivalent_versions: &["v2"],
        plural: "widgets",
        subresource: "",
        namespaced: true,
    };

    /// Matches a rule that covers everything, with one field replaced.
    fn matched(field: &str, value: Value, policy: &str, write: Write) -> Option<Match> {
        let mut rule = json!({"operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"]});
        rule[field] = value;
        Matcher::webhook(&json!({"rules": [rule], "matchPolicy": policy})).match_rules(&write)
    }

    #[test]
    fn every_field_of_a_rule_must_match() {
        for (field, covering, other) in [
            ("operations", json!(["CREATE", "UPDATE"]), json!(["DELETE"])),
            ("apiGroups", json!(["a.io"]), json!([""])),
            ("apiVersions", json!(["v1"]), json!(["v3"])),
            ("resources", json!(["widgets/*"]), json!(["widgets/status"])),
            ("scope", json!("Namespaced"), json!("Cluster")),
        ] {
            assert_eq!(matched(field, covering, "", WRITE), Some(Match::Exact), "{field}");
            assert_eq!(matched(field, other, "", WRITE), None, "{field}");
        }
    }

    #[test]
    fn a_wildcard_covers_neither_subresources_nor_admission_itself() {
        for write in [Write { subresource: "status", ..WRITE }, Write { group: ADMISSION, ..WRITE }]
        {
            assert_eq!(matched("resources", json!(["*"]), "", write), None);
        }
    }

    #[test]
    fn another_version_or_group_matches_unless_the_policy_is_exact() {
        let event = Write { group: CORE, plural: "events", ..WRITE };
        for (field, name, write) in [("apiVersions", "v2", WRITE), ("apiGroups", EVENTS, event)] {
            assert_eq!(matched(field, json!([name]), "", write), Some(Match::Equivalent));
            assert_eq!(matched(field, json!([name]), "Exact", write), None);
        }
    }
}
