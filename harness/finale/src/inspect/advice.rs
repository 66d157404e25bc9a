//! Says how to unblock a deletion, and what forcing it would cost.

use std::collections::BTreeMap;

use serde_json::json;

use super::{
    Question,
    diagnosis::{Cause, Diagnosis, Node},
    item::Item,
};
use crate::{api::blockers::Wait, report::plural};

/// The finalizers of Kubernetes itself: what each waits for, and what forcing it risks.
const KNOWN: [(&str, &str, &str); 7] = [
    (
        "kubernetes.io/pvc-protection",
        "Delete the Pods that mount the claim",
        "a Pod's volume is deleted under it",
    ),
    (
        "kubernetes.io/pv-protection",
        "Delete the claim that the volume is bound to",
        "the claim loses its volume, and the disk stays",
    ),
    (
        "external-provisioner.volume.kubernetes.io/finalizer",
        "Get the CSI driver's provisioner running",
        "the disk stays at its provider",
    ),
    (
        "kubernetes.io/pv-controller",
        "See why kube-controller-manager cannot delete the disk",
        "the disk stays at its provider",
    ),
    (
        "service.kubernetes.io/load-balancer-cleanup",
        "Get the cloud's load balancer controller running",
        "the load balancer stays at its provider",
    ),
    (
        "batch.kubernetes.io/job-tracking",
        "See that kube-controller-manager's Job controller runs",
        "the Job miscounts its Pods",
    ),
    (
        "resource.kubernetes.io/delete-protection",
        "Delete the Pods that use the claim",
        "the device stays allocated",
    ),
];
const MAX_REMEDIES: usize = 10;

/// In the order in which to try them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Obstacle,
    Finalizer,
    Other,
}

/// What to do about one root cause.
struct Remedy {
    turn: Turn,
    safe: String,
    command: Option<String>,
    /// What forcing costs, and how it is done.
    forced: Option<(String, Option<String>)>,
}

struct Adviser<'a> {
    question: &'a Question<'a>,
    context: Option<&'a str>,
}

pub(super) fn sections(diagnosis: &Diagnosis, question: &Question<'_>) -> Vec<String> {
    let adviser = Adviser { question, context: diagnosis.context.as_deref() };
    let mut causes: BTreeMap<String, (&Node, &Cause, u64)> = BTreeMap::new();
    for node in diagnosis.root.all() {
        for cause in node.all_causes() {
            if let Some(key) = remedy_key(node, cause) {
                causes.entry(key).or_insert((node, cause, 0)).2 += 1;
            }
        }
    }
    let remedies =
        causes.into_values().filter_map(|(node, cause, count)| adviser.remedy(node, cause, count));
    let mut remedies = Vec::from_iter(remedies);
    remedies.sort_by_key(|remedy| remedy.turn);
    let left_out = remedies.len().saturating_sub(MAX_REMEDIES);
    remedies.truncate(MAX_REMEDIES);
    if remedies.is_empty() || !diagnosis.root.item.meta.deleting() {
        remedies.push(adviser.last_word(diagnosis));
    }

    let entry = |mark: String, text: &str, command: &Option<String>| {
        format!(
            "\n  {mark} {text}{}",
            command.as_ref().map(|it| format!("\n       {it}")).unwrap_or_default()
        )
    };
    let safe = remedies
        .iter()
        .zip(1..)
        .map(|(it, number)| entry(format!("{number}."), &it.safe, &it.command));
    let rest = (left_out > 0).then(|| format!("\n  Ask again afterwards, for {left_out} more."));
    let forced = remedies.iter().filter_map(|remedy| remedy.forced.clone());
    let forced = forced.chain(cost_of_forcing(diagnosis).map(|cost| (cost, None)));
    let forced =
        String::from_iter(forced.map(|(text, command)| entry("-".to_owned(), &text, &command)));
    let forced = (!forced.is_empty()).then(|| format!("What forcing it would leak:{forced}"));
    [format!("The safest way out:{}", String::from_iter(safe.chain(rest)))]
        .into_iter()
        .chain(forced)
        .collect()
}

/// Causes with the same key share one remedy.
fn remedy_key(node: &Node, cause: &Cause) -> Option<String> {
    Some(match cause {
        Cause::Finalizer { name, .. } => format!("finalizer {name} {}", node.item.kind.resource),
        Cause::SpecFinalizer(name) => format!("spec {name}"),
        Cause::GracePeriod { .. } => "grace".to_owned(),
        Cause::Webhook(webhook, _) => format!("webhook {} {}", webhook.kind, webhook.configuration),
        Cause::Api { group, version, .. } => format!("api {group} {version}"),
        Cause::Unreadable { kind, .. } => format!("unreadable {}", kind.resource),
        Cause::Cycle => "cycle".to_owned(),
        Cause::TooDeep => "deep".to_owned(),
        Cause::Wait { .. } | Cause::Reported(_) | Cause::Repeat => return None,
    })
}

/// Of the control plane's own finalizer on the root.
fn cost_of_forcing(diagnosis: &Diagnosis) -> Option<String> {
    let (on, objects) = diagnosis.root.causes.iter().find_map(|cause| match cause {
        Cause::Wait { on, objects, .. } => Some((*on, objects.len() as u64)),
        _ => None,
    })?;
    let left = if objects == 0 {
        "whatever could not be listed".to_owned()
    } else if diagnosis.gaps.is_empty() {
        plural(objects, "object")
    } else {
        format!("at least {}", plural(objects, "object"))
    };
    Some(match on {
        Wait::Content => format!(
            "Clearing the namespace's spec.finalizers strands {left} in storage, with whatever they \
             stand for outside the cluster. They return if the namespace is created again."
        ),
        Wait::Instances => format!(
            "Removing the CRD's finalizer hides {left} in storage, with no cleanup. They return if \
             the CRD is installed again."
        ),
        Wait::Dependents => format!(
            "Removing foregroundDeletion lets the owner go first, and leaves {left} as stuck as now."
        ),
        Wait::Orphaning => {
            format!("Removing orphan has the garbage collector delete {left} that should stay.")
        }
    })
}

impl Adviser<'_> {
    fn remedy(&self, node: &Node, cause: &Cause, count: u64) -> Option<Remedy> {
        let item = &*node.item;
        let which = match count - 1 {
            0 => item.label(),
            more => format!("{} and {more} more", item.label()),
        };
        let plain = |turn, safe: String| Remedy { turn, safe, command: None, forced: None };
        Some(match cause {
            Cause::Finalizer { name, managers } => {
                let managers = Vec::from_iter(managers.iter().cloned()).join(" or ");
                self.finalizer(item, name, &managers, &which)
            }
            Cause::SpecFinalizer(name) => Remedy {
                forced: Some((
                    format!("Removing {name} from {which} skips the cleanup that it stands for."),
                    None,
                )),
                ..plain(
                    Turn::Finalizer,
                    format!("Get the controller that owns {name} to finalize {which}."),
                )
            },
            Cause::GracePeriod { .. } => Remedy {
                forced: Some((
                    format!(
                        "Deleting {which} with no grace period can leave containers running, with their volumes mounted."
                    ),
                    Some(self.on(item, "delete", &["--grace-period=0", "--force"])),
                )),
                command: Some(self.on(item, "get", &["--output=wide"])),
                ..plain(
                    Turn::Other,
                    format!(
                        "Wait out the grace period of {which}. If it is over, bring the node's kubelet back, \
                     or delete the Node once the machine is off."
                    ),
                )
            },
            Cause::Webhook(webhook, _) => {
                let (name, kind) = (webhook.name(), webhook.kind.to_lowercase());
                match webhook.outage {
                    Some(_) if webhook.is_conditional() => plain(
                        Turn::Other,
                        format!(
                            "If a write fails on the webhook {name}, bring back its server. Its matchConditions may spare {which}."
                        ),
                    ),
                    Some(_) => Remedy {
                        command: Some(self.kubectl(&["delete", &kind, &webhook.configuration])),
                        ..plain(
                            Turn::Obstacle,
                            format!(
                                "Bring back the server of the webhook {name}. If it has been uninstalled for \
                             good, delete its configuration. That disables all of its webhooks, for every object:"
                            ),
                        )
                    },
                    None => plain(Turn::Other, format!("See that the webhook {name} answers.")),
                }
            }
            Cause::Api { group, version, .. } => Remedy {
                command: Some(self.kubectl(&[
                    "delete",
                    "apiservice",
                    &format!("{version}.{group}"),
                ])),
                ..plain(
                    Turn::Obstacle,
                    format!(
                        "Bring back the server of {group}/{version}, since no namespace can go without it. If \
                     it has been uninstalled for good, delete its APIService:"
                    ),
                )
            },
            Cause::Unreadable { kind, converts: true, .. } => {
                let patch = json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}});
                let (name, patch) = (kind.resource.to_string(), format!("--patch={patch}"));
                Remedy {
                    forced: Some((
                        format!(
                            "Turning conversion off shows every {} of the cluster unconverted, and a write then drops the fields that do not fit.",
                            kind.name
                        ),
                        Some(self.kubectl(&["patch", "crd", &name, "--type=merge", &patch])),
                    )),
                    ..plain(Turn::Obstacle, format!("Bring back the conversion webhook of {name}."))
                }
            }
            Cause::Unreadable { kind, .. } => plain(
                Turn::Obstacle,
                format!("Fix what keeps {} from being listed.", kind.resource),
            ),
            Cause::Cycle => plain(
                Turn::Other,
                format!(
                    "Break the cycle: remove the owner reference of {}, or set its blockOwnerDeletion to false. That leaks nothing.",
                    item.label()
                ),
            ),
            Cause::TooDeep => plain(Turn::Other, format!("Ask again about {}.", item.label())),
            Cause::Wait { .. } | Cause::Reported(_) | Cause::Repeat => return None,
        })
    }

    fn finalizer(&self, item: &Item, name: &str, managers: &str, which: &str) -> Remedy {
        let (safe, leak) = match KNOWN.iter().find(|(known, ..)| *known == name) {
            Some((_, safe, leak)) => (format!("{safe}, so that {name} leaves {which}."), *leak),
            None => {
                let hint = match managers {
                    "" => String::new(),
                    _ if managers.starts_with("kubectl") => {
                        " kubectl added it, so go by its name to find that controller.".to_owned()
                    }
                    _ => format!(" It was set by {managers}."),
                };
                let safe = format!(
                    "Let the controller that owns {name} finish with {which}.{hint} Read that controller's log, and if it \
                     has been uninstalled, reinstall it until the object has gone."
                );
                (safe, "whatever that controller made for it stays, in the cluster or outside")
            }
        };
        let position = item.meta.finalizers.iter().position(|it| it == name).unwrap_or(0);
        let path = format!("/metadata/finalizers/{position}");
        // The patch's `test` operations keep it from removing another finalizer, or one of a recreated object.
        let patch = json!([
            {"op": "test", "path": "/metadata/uid", "value": item.meta.uid},
            {"op": "test", "path": path, "value": name},
            {"op": "remove", "path": path},
        ]);
        Remedy {
            turn: Turn::Finalizer,
            safe,
            command: Some(self.on(item, "describe", &[]))
                .filter(|_| name.contains("kubernetes.io/")),
            forced: Some((
                format!("Removing {name} from {which} skips its cleanup: {leak}."),
                Some(self.on(item, "patch", &["--type=json", &format!("--patch={patch}")])),
            )),
        }
    }

    /// The advice for when no root cause was found.
    fn last_word(&self, diagnosis: &Diagnosis) -> Remedy {
        let item = &*diagnosis.root.item;
        let awaiting = diagnosis.containers.iter().find(|container| container.meta.deleting());
        let is_failure =
            |cause: &Cause| matches!(cause, Cause::Reported(it) if it.is_namespace_failure());
        if let Some(container) = awaiting.filter(|_| !item.meta.deleting()) {
            let order = if container.kind.resource.is_namespaces() {
                ", and deletes nothing else until its Pods have gone"
            } else {
                ""
            };
            let safe =
                format!("Ask about {}. It has not come to this object{order}.", container.label());
            return Remedy { turn: Turn::Other, safe, command: None, forced: None };
        }
        let (safe, command) = if !item.meta.deleting() {
            ("Nothing has asked for it to go. To delete it:", Some(self.on(item, "delete", &[])))
        } else if diagnosis.root.all_causes().any(is_failure) {
            (
                "The namespace controller fails as its condition says. Fix what that names, and it tries again.",
                None,
            )
        } else if diagnosis.was_denied {
            (
                "The cause is not among what could be read. Ask again with the right to list the rest.",
                None,
            )
        } else {
            (
                "Nothing that was read blocks it, so it should go within a minute. If it stays, an admission \
                 rule refuses a write, or kube-controller-manager is not at work: its log says which.",
                None,
            )
        };
        Remedy { turn: Turn::Other, safe: safe.to_owned(), command, forced: None }
    }

    fn on(&self, item: &Item, verb: &str, flags: &[&str]) -> String {
        let object = format!("{}/{}", item.kind.resource, item.meta.name);
        let namespace = item.meta.namespace.as_ref().map(|name| format!("--namespace={name}"));
        let words =
            [verb, &object].into_iter().chain(namespace.as_deref()).chain(flags.iter().copied());
        self.kubectl(&Vec::from_iter(words))
    }

    /// For a POSIX shell, and for the cluster that was read.
    fn kubectl(&self, words: &[&str]) -> String {
        let (kubeconfig, context) = (self.question.kubeconfig, self.context);
        let kubeconfig = kubeconfig.map(|path| format!("--kubeconfig={}", path.display()));
        let cluster = kubeconfig.into_iter().chain(context.map(|name| format!("--context={name}")));
        let words = cluster.chain(words.iter().map(|&word| word.to_owned()));
        words.fold("kubectl".to_owned(), |line, word| format!("{line} {}", quoted(&word)))
    }
}

/// Only a flag's value is quoted, which reads better.
fn quoted(word: &str) -> String {
    let split = word.split_once('=').filter(|_| word.starts_with("--"));
    let (flag, value) =
        split.map_or((String::new(), word), |(flag, value)| (format!("{flag}="), value));
    flag + &shlex::try_quote(value).unwrap_or_default()
}
