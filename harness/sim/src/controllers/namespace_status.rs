//! What one pass over a terminating namespace found, and the conditions that say so.

use std::collections::BTreeMap;

use crate::condition::Condition;

#[derive(Clone, Default)]
pub struct Findings {
    /// The group versions that discovery could not reach.
    pub unreachable: Vec<String>,
    pub errors: Vec<String>,
    /// How many objects remain, by `plural.group`.
    pub remaining: BTreeMap<String, usize>,
    /// How many of them have each finalizer.
    pub finalizers: BTreeMap<String, usize>,
    /// The controller's guess at how long the rest will take to go.
    pub estimate_seconds: u64,
}

fn sorted(parts: impl Iterator<Item = String>) -> String {
    let mut parts: Vec<_> = parts.collect();
    parts.sort();
    parts.join(", ")
}

/// A condition that is true, with the problem's reason and message, if there is a problem.
fn condition(
    kind: &'static str,
    fine: (&'static str, &str),
    problem: Option<(&'static str, String)>,
) -> Condition {
    match problem {
        Some((reason, message)) => Condition::new(kind, true, reason, message),
        None => Condition::new(kind, false, fine.0, fine.1),
    }
}

impl Findings {
    pub fn failed(&self) -> bool {
        !self.unreachable.is_empty() || !self.errors.is_empty()
    }

    pub fn conditions(&self) -> [Condition; 5] {
        let discovery = (!self.unreachable.is_empty()).then(|| {
            let each = sorted(
                self.unreachable
                    .iter()
                    .map(|name| format!("{name}: stale GroupVersion discovery: {name}")),
            );
            let count = self.unreachable.len();
            let summary = "unable to retrieve the complete list of server APIs";
            (
                "DiscoveryFailed",
                format!("Discovery failed for some groups, {count} failing: {summary}: {each}"),
            )
        });
        let deletion = (!self.errors.is_empty()).then(|| {
            let (count, each) = (self.errors.len(), sorted(self.errors.iter().cloned()));
            (
                "ContentDeletionFailed",
                format!("Failed to delete all resource types, {count} remaining: {each}"),
            )
        });
        let content = (!self.remaining.is_empty()).then(|| {
            let each = sorted(
                self.remaining
                    .iter()
                    .map(|(name, count)| format!("{name} has {count} resource instances")),
            );
            ("SomeResourcesRemain", format!("Some resources are remaining: {each}"))
        });
        let finalizers = (!self.finalizers.is_empty()).then(|| {
            let each = sorted(
                self.finalizers
                    .iter()
                    .map(|(name, count)| format!("{name} in {count} resource instances")),
            );
            (
                "SomeFinalizersRemain",
                format!("Some content in the namespace has finalizers remaining: {each}"),
            )
        });
        [
            condition(
                "NamespaceDeletionDiscoveryFailure",
                ("ResourcesDiscovered", "All resources successfully discovered"),
                discovery,
            ),
            condition(
                "NamespaceDeletionGroupVersionParsingFailure",
                ("ParsedGroupVersions", "All legacy kube types successfully parsed"),
                None,
            ),
            condition(
                "NamespaceDeletionContentFailure",
                (
                    "ContentDeleted",
                    "All content successfully deleted, may be waiting on finalization",
                ),
                deletion,
            ),
            condition(
                "NamespaceContentRemaining",
                ("ContentRemoved", "All content successfully removed"),
                content,
            ),
            condition(
                "NamespaceFinalizersRemaining",
                ("ContentHasNoFinalizers", "All content-preserving finalizers finished"),
                finalizers,
            ),
        ]
    }
}
