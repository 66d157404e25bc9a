//! Shows what blocks each object that a run left deleting.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    seconds,
    tree::{Style, Tree},
};
use crate::{
    api::{
        blockers::{Blocker, Blockers, Wait, Walk},
        object::{Condition, Object},
    },
    history::{Call, Run},
};

/// How many roots, and how many objects below each, are shown.
const MAX_SIBLINGS: usize = 5;

struct TreeBuilder<'a> {
    run: &'a Run,
    authors: &'a [Option<&'a Call>],
    blockers: Blockers<&'a Object>,
    walk: Walk,
}

pub(super) fn lines(run: &Run, authors: &[Option<&Call>]) -> Vec<String> {
    let history = &run.history;
    let blockers = Blockers::new(history.existing().map(Arc::as_ref));
    let existing = history.tracked().filter_map(|record| record.current()).map(Arc::as_ref);
    let deleting = Vec::from_iter(existing.filter(|object| object.meta.deleting()));
    let awaited = deleting.iter().flat_map(|object| {
        [Wait::Content, Wait::Instances, Wait::Dependents]
            .map(|wait| blockers.pending(object, wait))
    });
    let awaited = BTreeSet::from_iter(awaited.flatten().map(|object| &object.meta.uid));
    let mut roots = deleting.clone();
    roots.retain(|object| !awaited.contains(&object.meta.uid));

    let mut builder = TreeBuilder { run, authors, blockers, walk: Walk::default() };
    // Objects that block each other in a cycle have no root.
    let trees = builder.siblings(if roots.is_empty() { &deleting } else { &roots });
    trees.iter().flat_map(|tree| tree.lines(Style::Indented)).collect()
}

impl TreeBuilder<'_> {
    fn siblings(&mut self, objects: &[&Object]) -> Vec<Tree> {
        let shown = objects.iter().take(MAX_SIBLINGS);
        let mut trees = Vec::from_iter(shown.map(|object| self.object(object)));
        if let Some(more @ 1..) = objects.len().checked_sub(MAX_SIBLINGS) {
            trees.push(Tree::leaf(format!("... and {more} more")));
        }
        trees
    }

    fn object(&mut self, object: &Object) -> Tree {
        if self.walk.enter(object).is_err() {
            return Tree::leaf(format!("{} (shown above)", object.label()));
        }
        let spec_finalizers = object.spec_finalizers();
        let blockers = Blocker::all(object, &spec_finalizers).into_iter();
        let children = blockers.map(|blocker| self.blocker(object, blocker)).collect();
        self.walk.leave();
        let state = if object.meta.deleting() { "is blocked by" } else { "has not been deleted" };
        Tree { text: format!("{} {state}", object.label()), children }
    }

    fn blocker(&mut self, object: &Object, blocker: Blocker<'_>) -> Tree {
        let finalizer =
            |name| format!("finalizer {name}{}{}", self.origin(object, name), self.removers(name));
        let mut tree = Tree::leaf(match blocker {
            Blocker::Wait(wait @ Wait::Content) => {
                format!("spec.finalizers {}, which waits for its content", wait.finalizer())
            }
            Blocker::SpecFinalizer(name) => format!("spec.finalizers {name}"),
            Blocker::Wait(wait) => finalizer(wait.finalizer()),
            Blocker::Finalizer(name) => finalizer(name),
            Blocker::GracePeriod(seconds) => {
                format!("a grace period of {seconds}s, which only a kubelet ends")
            }
        });
        if blocker == Blocker::Wait(Wait::Content) {
            let failures = object.conditions().into_iter().filter(Condition::is_namespace_failure);
            let failures = failures.map(|failure| format!("{}: {}", failure.name, failure.message));
            tree.children.extend(failures.map(Tree::leaf));
        }
        // Dependents that are being orphaned stay, so their own blockers are beside the point.
        if let Blocker::Wait(wait) = blocker
            && wait != Wait::Orphaning
        {
            tree.children.extend(self.siblings(&self.blockers.awaited(object, wait)));
        }
        tree
    }

    fn origin(&self, object: &Object, name: &str) -> String {
        let mut changes = self.run.history.changes().iter().zip(self.authors);
        let added = changes.rfind(|(change, _)| {
            change.object.meta.uid == object.meta.uid
                && change.finalizers().0.iter().any(|added| *added == name)
        });
        added.map_or(", there before the run".to_owned(), |(change, call)| {
            format!(
                ", last added by {} at {}",
                self.run.history.author_name(change, *call),
                seconds(change.at)
            )
        })
    }

    fn removers(&self, name: &str) -> String {
        let participants = self.run.history.participants().iter().enumerate();
        let owners =
            participants.filter(|(_, it)| it.finalizers.iter().flatten().any(|own| own == name));
        let clauses = owners.map(|(index, owner)| {
            let state = match self.run.actors.get(&index) {
                _ if !self.run.running[index] => "could remove it, but is stopped",
                Some(actor) if actor.is_dead => "could remove it, but has died",
                _ => "is running and has not removed it",
            };
            format!("; {} {state}", owner.name)
        });
        clauses.collect()
    }
}
