//! Draws the chain that holds each object left deleting.

use std::collections::BTreeSet;

use super::seconds;
use crate::{
    api::object::Object,
    check::holds::{CRD_CLEANUP, FOREGROUND, Holds},
    history::{Call, History},
};

/// How many roots, and how many objects below each, are drawn.
const MAX_SIBLINGS: usize = 5;

struct Chain<'a> {
    history: &'a History,
    authors: &'a [Option<&'a Call>],
    holds: Holds<'a>,
    drawn: BTreeSet<&'a str>,
    lines: Vec<String>,
}

pub(super) fn lines(history: &History, authors: &[Option<&Call>]) -> Vec<String> {
    let holds = Holds::new(history);
    let existing = history.tracked().filter_map(|record| record.current());
    let deleting: Vec<&Object> =
        existing.filter(|object| object.meta.deleting()).map(|object| &**object).collect();
    let below = deleting
        .iter()
        .flat_map(|object| [holds.content(object), holds.blocking_dependents(object).to_vec()]);
    let below: BTreeSet<_> = below.flatten().map(|object| &object.meta.uid).collect();
    let roots: Vec<_> =
        deleting.iter().copied().filter(|object| !below.contains(&object.meta.uid)).collect();

    let mut chain = Chain { history, authors, holds, drawn: BTreeSet::new(), lines: Vec::new() };
    // Objects that hold each other in a ring have no root.
    chain.draw_all(if roots.is_empty() { &deleting } else { &roots }, "");
    chain.lines
}

impl<'a> Chain<'a> {
    fn draw_all(&mut self, objects: &[&'a Object], indent: &str) {
        for object in objects.iter().take(MAX_SIBLINGS) {
            self.draw(object, indent);
        }
        if let Some(more @ 1..) = objects.len().checked_sub(MAX_SIBLINGS) {
            self.lines.push(format!("{indent}... and {more} more"));
        }
    }

    fn draw(&mut self, object: &'a Object, indent: &str) {
        if !self.drawn.insert(&object.meta.uid) {
            return self.lines.push(format!("{indent}{} (shown above)", object.label()));
        }
        let state = if object.meta.deleting() { "is held by" } else { "has not been deleted" };
        self.lines.push(format!("{indent}{} {state}", object.label()));
        let (inner, innermost) = (format!("{indent}  "), format!("{indent}    "));
        for name in object.spec_finalizers() {
            let waits = if name == "kubernetes" { ", which waits for its content" } else { "" };
            self.lines.push(format!("{inner}spec.finalizers {name}{waits}"));
            if name == "kubernetes" {
                let failures = object
                    .conditions()
                    .into_iter()
                    .filter(|condition| condition.is_namespace_failure());
                self.lines
                    .extend(failures.map(|failure| {
                        format!("{innermost}{}: {}", failure.name, failure.message)
                    }));
                self.draw_all(&self.holds.content(object), &innermost);
            }
        }
        for name in &object.meta.finalizers {
            self.lines.push(format!(
                "{inner}finalizer {name}{}{}",
                self.origin(object, name),
                self.removers(name)
            ));
            let below = match name.as_str() {
                FOREGROUND => self.holds.blocking_dependents(object).to_vec(),
                CRD_CLEANUP => self.holds.content(object),
                _ => Vec::new(),
            };
            self.draw_all(&below, &innermost);
        }
        if let Some(grace @ 1..) = object.meta.deletion_grace_period_seconds {
            self.lines
                .push(format!("{inner}a grace period of {grace}s, which only a kubelet ends"));
        }
    }

    fn origin(&self, object: &Object, name: &String) -> String {
        let mut changes = self.history.changes.iter().zip(self.authors);
        let added = changes.rfind(|(change, _)| {
            change.object.meta.uid == object.meta.uid && change.finalizers().0.contains(&name)
        });
        added.map_or(", there before the run".to_owned(), |(change, call)| {
            format!(
                ", last added by {} at {}",
                self.history.author_name(change, *call),
                seconds(change.at)
            )
        })
    }

    fn removers(&self, name: &String) -> String {
        let removers = self
            .history
            .participants
            .iter()
            .filter(|controller| controller.finalizers.iter().flatten().any(|own| own == name));
        let clauses = removers.map(|controller| match controller.running {
            true if controller.is_dead => {
                format!("; {} could remove it, but has died", controller.name)
            }
            true => format!("; {} is running and has not removed it", controller.name),
            false => format!("; {} could remove it, but is stopped", controller.name),
        });
        clauses.collect()
    }
}
