//! A set of paths into an object: the `fieldsV1` of a `managedFields` entry.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::schema::node::Node;

/// A tree of steps. A step is `f:NAME` for a field, and `v:JSON` or `k:JSON` for a list item.
/// No branch is ever empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct FieldSet {
    /// Whether the path that leads here is itself in the set.
    pub member: bool,
    children: BTreeMap<String, FieldSet>,
}

pub(super) fn field_step(name: &str) -> String {
    ["f:", name].concat()
}

impl FieldSet {
    pub const LEAF: Self = Self { member: true, children: BTreeMap::new() };

    pub fn is_empty(&self) -> bool {
        !self.member && self.children.is_empty()
    }

    pub fn child(&self, step: &str) -> Option<&Self> {
        self.children.get(step)
    }

    /// Adds the paths of `child`, each after `step`.
    pub fn attach(&mut self, step: impl FnOnce() -> String, child: Self) {
        if !child.is_empty() {
            self.children.entry(step()).or_default().add(child);
        }
    }

    pub fn add(&mut self, other: Self) {
        if self.is_empty() {
            return *self = other;
        }
        self.member |= other.member;
        for (step, child) in other.children {
            self.children.entry(step).or_default().add(child);
        }
    }

    pub fn subtract(&mut self, other: &Self) {
        self.member &= !other.member;
        self.children.retain(|step, child| {
            if let Some(other) = other.child(step) {
                child.subtract(other);
            }
            !child.is_empty()
        });
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let mut both = Self { member: self.member && other.member, ..Self::default() };
        for (step, child) in &self.children {
            if let Some(other) = other.child(step) {
                both.attach(|| step.clone(), child.intersection(other));
            }
        }
        both
    }

    /// Removes a path and everything below it.
    pub fn remove_tree(&mut self, path: &[&str]) {
        self.edit(path, |set| *set = Self::default());
    }

    /// Removes a path and keeps what is below it.
    pub fn remove_member(&mut self, path: &[&str]) {
        self.edit(path, |set| set.member = false);
    }

    fn edit(&mut self, path: &[&str], change: fn(&mut Self)) {
        let Some((step, rest)) = path.split_first() else { return change(self) };
        if let Some(child) = self.children.get_mut(*step) {
            child.edit(rest, change);
            if child.is_empty() {
                self.children.remove(*step);
            }
        }
    }

    /// Adds each declared field that has a member below it: a struct goes with its last field.
    pub fn with_declared_parents(mut self, node: &Node) -> Self {
        self.for_each_typed(node, &|set, _, declared| set.member |= declared);
        self
    }

    /// Whoever owned part of a value that a changed CRD has made atomic now owns the whole.
    pub fn collapse_atomic(&mut self, node: &Node) {
        self.for_each_typed(node, &|set, node, _| {
            let is_container = matches!(node, Node::List(_) | Node::Object(_));
            if is_container && node.granular_object().is_none() && node.granular_list().is_none() {
                *set = Self::LEAF;
            }
        });
    }

    fn for_each_typed(&mut self, node: &Node, visit: &impl Fn(&mut Self, &Node, bool)) {
        for (step, child) in &mut self.children {
            let (child_node, declared) = match (step.strip_prefix("f:"), node.object(), node) {
                (Some(name), Some(object), _) => (object.child(name), object.field(name).is_some()),
                (None, _, Node::List(list)) => (Some(&list.item), false),
                _ => continue,
            };
            if let Some(child_node) = child_node {
                visit(child, child_node, declared);
                child.for_each_typed(child_node, visit);
            }
        }
    }

    /// Every path as the server prints it, such as `.spec.ports[name="web"].port`, in its order.
    pub fn paths(&self) -> Vec<String> {
        let members = self.children.iter().filter(|(_, child)| child.member);
        let mut paths: Vec<_> = members.map(|(step, _)| print_step(step)).collect();
        for (step, child) in &self.children {
            paths.extend(child.paths().into_iter().map(|rest| print_step(step) + &rest));
        }
        paths
    }

    /// Reads a `fieldsV1`, or gives `None` if it is malformed.
    pub fn from_json(value: &Value) -> Option<Self> {
        let mut set = Self::default();
        for (step, below) in value.as_object()? {
            if step == "." {
                set.member = true;
                continue;
            }
            let mut child = Self::from_json(below)?;
            child.member |= child.children.is_empty();
            if matches!(step.split_once(':')?.0, "f" | "k" | "v" | "i") {
                set.children.insert(step.clone(), child);
            }
        }
        Some(set)
    }

    pub fn into_json(self) -> Value {
        let mut entries = Map::new();
        if self.member && !self.children.is_empty() {
            entries.insert(".".to_owned(), Map::new().into());
        }
        entries.extend(self.children.into_iter().map(|(step, child)| (step, child.into_json())));
        entries.into()
    }
}

pub(super) fn print_step(step: &str) -> String {
    match step.split_once(':').unwrap_or(("f", step)) {
        ("f", name) => format!(".{name}"),
        ("v", value) => format!("[={value}]"),
        ("k", keys) => {
            let keys: Map<String, Value> = serde_json::from_str(keys).unwrap_or_default();
            let pairs: Vec<_> = keys.iter().map(|(key, value)| format!("{key}={value}")).collect();
            format!("[{}]", pairs.join(","))
        }
        (_, index) => format!("[{index}]"),
    }
}
