//! Why an object is not gone, as a tree.

use std::{collections::BTreeSet, rc::Rc, sync::Arc};

use serde_json::Value;

use super::item::Item;
use crate::api::{blockers::Wait, catalog::Kind, object::Condition};

pub(super) struct Diagnosis {
    pub root: Node,
    /// The root's namespace and CRD, as far as it has them and they could be read.
    pub containers: Vec<Arc<Item>>,
    /// What could not be read.
    pub gaps: Vec<String>,
    /// Whether RBAC is the cause of any of those.
    pub was_denied: bool,
    /// The kubeconfig context that was read.
    pub context: Option<String>,
}

pub(super) struct Node {
    pub item: Arc<Item>,
    pub causes: Vec<Cause>,
}

pub(super) enum Cause {
    /// A finalizer that some controller has to remove.
    Finalizer {
        name: String,
        managers: BTreeSet<String>,
    },
    /// The same, in a namespace's `spec.finalizers`.
    SpecFinalizer(String),
    /// The control plane's own finalizer, and what that waits for.
    Wait {
        on: Wait,
        objects: Vec<Node>,
        obstacles: Vec<Cause>,
    },
    /// A Pod's grace period, which the kubelet of this node must end.
    GracePeriod {
        seconds: i64,
        node: Option<String>,
    },
    Webhook(Rc<Webhook>, Operation),
    /// An aggregated API that does not answer.
    Api {
        group: String,
        version: String,
        cause: String,
    },
    /// A kind that the server cannot read, and whether that converts through a webhook.
    Unreadable {
        kind: Arc<Kind>,
        cause: String,
        converts: bool,
    },
    /// What the namespace controller says, where the objects do not show it.
    Reported(Condition),
    /// The object appears higher up in the same branch.
    Cycle,
    /// The object appears in an earlier branch.
    Repeat,
    TooDeep,
}

/// The write that an object needs next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Update,
    Delete,
    Finalize,
}

/// An admission webhook that fails closed, and that is down or may be.
pub(super) struct Webhook {
    pub kind: &'static str,
    pub configuration: String,
    /// Its entry in the configuration.
    pub entry: Value,
    /// Why it cannot answer. `None` if that cannot be told without calling it.
    pub outage: Option<String>,
}

impl Node {
    /// This node and all below it, each before those below it.
    pub fn all(&self) -> Vec<&Self> {
        let (mut all, mut pending) = (Vec::new(), vec![self]);
        while let Some(node) = pending.pop() {
            pending.extend(node.children().rev());
            all.push(node);
        }
        all
    }

    pub fn children(&self) -> impl DoubleEndedIterator<Item = &Self> {
        self.causes.iter().flat_map(|cause| match cause {
            Cause::Wait { objects, .. } => objects.as_slice(),
            _ => &[],
        })
    }

    /// Its blockers, with the obstacles to each wait.
    pub fn all_causes(&self) -> impl Iterator<Item = &Cause> {
        self.causes.iter().flat_map(|cause| {
            let within =
                if let Cause::Wait { obstacles, .. } = cause { &obstacles[..] } else { &[] };
            std::iter::once(cause).chain(within)
        })
    }

    pub fn is_repeat(&self) -> bool {
        matches!(self.causes[..], [Cause::Repeat | Cause::Cycle])
    }

    /// Whether it stays until someone acts, as far as is known.
    pub fn is_stuck(&self) -> bool {
        self.all_causes().any(|cause| match cause {
            Cause::Wait { on, objects, .. } => {
                let is_freed = |object: &Self| object.causes.is_empty();
                objects
                    .iter()
                    .any(|it| if *on == Wait::Orphaning { !is_freed(it) } else { it.is_stuck() })
            }
            Cause::Webhook(webhook, _) => webhook.surely_fails(),
            _ => true,
        })
    }
}

impl Webhook {
    /// Its matchConditions are over the request, which only the server can judge.
    pub fn is_conditional(&self) -> bool {
        self.entry["matchConditions"][0].is_object()
    }

    pub fn surely_fails(&self) -> bool {
        self.outage.is_some() && !self.is_conditional()
    }

    pub fn name(&self) -> &str {
        self.entry["name"].as_str().unwrap_or_default()
    }
}
