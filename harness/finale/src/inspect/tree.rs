//! Draws a diagnosis.

use std::{collections::BTreeMap, time::Duration};

use k8s_openapi::jiff::Timestamp;

use super::{
    diagnosis::{Cause, Diagnosis, Node, Operation},
    item::Item,
};
use crate::{
    api::blockers::Wait,
    report::{
        plural,
        tree::{Style, Tree},
    },
};

/// More objects than this that are blocked in the same way share an entry.
const MAX_ALIKE: usize = 3;
const MAX_SIBLINGS: usize = 15;

/// The tree, and what could not be read.
pub(super) fn draw(diagnosis: &Diagnosis) -> Vec<String> {
    let root = &diagnosis.root;
    let mut top = object(root);
    if let Some(since) = &root.item.meta.deletion_timestamp {
        top.text = format!("{} has been deleting since {since}{}", root.item.label(), age(since));
    }
    let containers = diagnosis.containers.iter().filter(|container| container.meta.deleting());
    top.children.extend(
        containers
            .map(|it| Tree::leaf(format!("{} is deleting too, and waits for it", it.label()))),
    );
    let gaps = Some(&diagnosis.gaps).filter(|gaps| !gaps.is_empty());
    let gaps = gaps.map(|gaps| format!("Not read, so there may be more:\n  {}", gaps.join("\n  ")));
    [top.lines(Style::Connected).join("\n")].into_iter().chain(gaps).collect()
}

fn age(since: &str) -> String {
    let elapsed = since.parse().map(|since| Timestamp::now().duration_since(since).as_mins());
    match elapsed.ok().and_then(|minutes| u64::try_from(minutes).ok()) {
        Some(minutes @ 1..) => {
            format!(" ({})", humantime::format_duration(Duration::from_mins(minutes)))
        }
        _ => String::new(),
    }
}

fn object(node: &Node) -> Tree {
    let Node { item, causes } = node;
    let state = match causes[..] {
        [Cause::Repeat] => return Tree::leaf(format!("{} (shown above)", item.label())),
        [Cause::Cycle] => {
            return Tree::leaf(format!(
                "{}, which is above: they wait for each other",
                item.label()
            ));
        }
        [Cause::TooDeep] => return Tree::leaf(format!("{} (not followed further)", item.label())),
        [] if item.meta.deleting() => "is deleting, and nothing blocks it".to_owned(),
        _ if item.meta.deleting() => "is deleting".to_owned(),
        _ => undeleted(item),
    };
    Tree {
        text: format!("{} {state}", item.label()),
        children: causes.iter().filter_map(cause).collect(),
    }
}

fn undeleted(item: &Item) -> String {
    match &item.meta.finalizers[..] {
        [] => "has not been deleted".to_owned(),
        names => format!("has not been deleted, and would then wait for {}", names.join(", ")),
    }
}

fn cause(cause: &Cause) -> Option<Tree> {
    Some(Tree::leaf(match cause {
        Cause::Wait { on, objects, obstacles } => return Some(wait(*on, objects, obstacles)),
        Cause::Finalizer { name, managers } if managers.is_empty() => {
            format!("finalizer {name}, with no field manager on record")
        }
        Cause::Finalizer { name, managers } => {
            format!(
                "finalizer {name}, set by {}",
                Vec::from_iter(managers.iter().cloned()).join(" and ")
            )
        }
        Cause::SpecFinalizer(name) => format!("spec.finalizers {name}"),
        Cause::GracePeriod { seconds, node } => {
            let node =
                node.as_ref().map_or("its node".to_owned(), |name| format!("the node {name}"));
            format!("a grace period of {seconds}s, which the kubelet of {node} has to end")
        }
        Cause::Webhook(webhook, operation) => {
            let write = match operation {
                Operation::Update | Operation::Finalize => "any update",
                Operation::Delete => "its deletion",
            };

            let scope =
                if webhook.is_conditional() { " that meets its matchConditions" } else { "" };
            let subject = format!(
                "the webhook {} of {}/{}",
                webhook.name(),
                webhook.kind,
                webhook.configuration
            );
            match &webhook.outage {
                Some(fault) => format!("{subject} fails {write}{scope}: {fault}"),
                None => {
                    format!("{subject} must allow {write}{scope}; whether it answers is not known")
                }
            }
        }
        Cause::Api { group, version, cause, .. } => {
            format!("discovery fails for APIService/{version}.{group}: {cause}")
        }
        Cause::Unreadable { kind, cause, converts: true } => {
            format!(
                "the conversion webhook of CustomResourceDefinition/{} fails: {cause}",
                kind.resource
            )
        }
        Cause::Unreadable { kind, cause, converts: false } => {
            format!("{} cannot be listed: {cause}", kind.resource)
        }
        Cause::Reported(condition) => {
            format!("its condition {} says: {}", condition.name, condition.message)
        }
        Cause::Cycle | Cause::Repeat | Cause::TooDeep => return None,
    }))
}

fn wait(on: Wait, objects: &[Node], obstacles: &[Cause]) -> Tree {
    let (list, awaited) = match on {
        Wait::Content => ("spec.finalizers", "its content to go"),
        Wait::Instances => ("finalizer", "every object of the kind to go"),
        Wait::Dependents => ("finalizer", "its blocking dependents to go"),
        Wait::Orphaning => ("finalizer", "its dependents to be released"),
    };
    let mut children = Vec::from_iter(obstacles.iter().filter_map(cause));
    let shown = objects
        .iter()
        .filter(|it| on == Wait::Dependents || !matches!(it.causes[..], [Cause::Repeat]));
    let draw = |node: &Node| match on {
        Wait::Orphaning => {
            Tree { text: format!("{} still refers to it", node.item.label()), ..object(node) }
        }
        _ => object(node),
    };
    children.extend(siblings(shown, draw));
    let count = match objects.len() {
        0 => "none found".to_owned(),
        count => plural(count as u64, "object"),
    };
    Tree { text: format!("{list} {} waits for {awaited} ({count})", on.finalizer()), children }
}

fn siblings<'a>(nodes: impl Iterator<Item = &'a Node>, draw: impl Fn(&Node) -> Tree) -> Vec<Tree> {
    let (mut trees, mut left_out) = (Vec::new(), 0);
    for group in alike(nodes) {
        if trees.len() >= MAX_SIBLINGS {
            left_out += group.len();
        } else if group.len() <= MAX_ALIKE {
            trees.extend(group.into_iter().map(&draw));
        } else {
            let mut first = draw(group[0]);
            first.text += &format!(" (and {} more like it)", group.len() - 1);
            trees.push(first);
        }
    }
    trees.extend((left_out > 0).then(|| Tree::leaf(format!("and {left_out} more"))));
    trees
}

/// Groups the objects that are blocked in the same way. Stuck ones come first.
pub(super) fn alike<'a>(nodes: impl Iterator<Item = &'a Node>) -> Vec<Vec<&'a Node>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for node in nodes {
        groups.entry((!node.is_stuck(), likeness(node))).or_default().push(node);
    }
    groups.into_values().collect()
}

fn likeness(node: &Node) -> String {
    let Item { kind, meta, managers, .. } = &*node.item;
    let causes = node.all_causes().map(|cause| match cause {
        Cause::Webhook(webhook, _) => webhook.name().to_owned(),
        Cause::Wait { objects, .. } => {
            String::from_iter(std::collections::BTreeSet::from_iter(objects.iter().map(likeness)))
        }
        other => format!("{:?}", std::mem::discriminant(other)),
    });
    format!(
        "{} {} {:?} {managers:?} [{}]",
        kind.qualified(),
        meta.deleting(),
        meta.finalizers,
        String::from_iter(causes)
    )
}
