//! Removes what the run created.

use std::{collections::HashSet, time::Duration};

use finale_api::json::Json;
use futures::{StreamExt, stream};
use http::{Method, StatusCode};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{
    cascade,
    item::Item,
    ledger::{Ledger, Origin},
    survey,
};
use crate::{
    api::blockers::{Blockers, Wait},
    backend::{
        connection::{CallError, Connection},
        reading::AT_ONCE,
    },
};

/// How long to wait while no object disappears: twice a Pod's default grace period.
const PATIENCE: Duration = Duration::from_secs(60);
const PAUSE: Duration = Duration::from_millis(300);
const SURVEY_ATTEMPTS: usize = 10;

/// The control plane removes these itself, once it has released the resources behind them.
const KEPT_FINALIZERS: [&str; 4] = [
    Wait::Instances.finalizer(),
    "kubernetes.io/pv-protection",
    "kubernetes.io/pvc-protection",
    "service.kubernetes.io/load-balancer-cleanup",
];

#[derive(Debug)]
enum Step<'a> {
    Delete,
    /// It is being deleted: strip its finalizers and wait.
    Release,
    /// Removing it would reach this foreign object.
    Leave(&'a Item),
}

/// Returns a line for each object that remains.
pub(super) async fn sweep(connection: &Connection, mut ledger: Ledger) -> Vec<String> {
    let mut left: Vec<String> =
        (ledger.created()).map(|item| format!("{item} may be left")).collect();
    let mut unconfirmed = ledger.unconfirmed().to_vec();
    let (mut fewest, mut progressed, mut failures) = (usize::MAX, Instant::now(), 0);
    while !left.is_empty() || fewest == usize::MAX && !unconfirmed.is_empty() {
        let items = match survey::objects(connection, None).await {
            Ok(items) => items,
            Err(error) if failures == SURVEY_ATTEMPTS || progressed.elapsed() > PATIENCE => {
                left.insert(0, format!("the clean-up was cut short: {error}"));
                break;
            }
            Err(_) => {
                failures += 1;
                sleep(PAUSE).await;
                continue;
            }
        };
        failures = 0;
        ledger.adopt(&items);
        unconfirmed.retain(|label| {
            let prefix = label.strip_suffix('*');
            let names = items.iter().filter(|item| !ledger.owns(item)).map(Item::to_string);
            { names }.any(|name| prefix.map_or(name == *label, |prefix| name.starts_with(prefix)))
        });
        let steps = plan(&items, &ledger);
        if steps.len() < fewest {
            (fewest, progressed) = (steps.len(), Instant::now());
        }
        let finished = steps.iter().all(|(_, step)| matches!(step, Step::Leave(_)));
        // A namespace that has stood empty this long has no working controller.
        let overdue = progressed.elapsed() > PATIENCE / 2;
        let taken = stream::iter(&steps).map(async |(item, step)| {
            let empty = || {
                !items.iter().any(|other| other.meta.namespace.as_ref() == Some(&item.meta.name))
            };
            let outcome = match step {
                Step::Delete => delete(connection, item).await,
                Step::Release => release(connection, item, overdue && empty()).await,
                Step::Leave(foreign) => {
                    return format!(
                        "{item} is left: removing it would reach {foreign}, which was not created \
                         by this run"
                    );
                }
            };
            match outcome {
                Err(error) if !error.is(StatusCode::NOT_FOUND) => {
                    format!("{item} is left: {error}")
                }
                _ => format!("{item} is left: it is still being deleted"),
            }
        });
        left = taken.buffered(AT_ONCE).collect().await;
        if finished || progressed.elapsed() > PATIENCE {
            break;
        }
        sleep(PAUSE).await;
    }
    let doubt = "may be left: the request to create it got no clear answer";
    left.extend(unconfirmed.iter().map(|label| format!("{label} {doubt}")));
    left
}

/// The next step for each of our objects that needs one.
fn plan<'a>(items: &'a [Item], ledger: &Ledger) -> Vec<(&'a Item, Step<'a>)> {
    let objects = Blockers::new(items);
    let present: HashSet<&str> = items.iter().map(|item| &*item.meta.uid).collect();
    let step = |item: &'a Item| {
        // An object that the control plane maintains goes with its source. Deleted sooner, it is recreated.
        let kept_up = match ledger.origin(&item.meta.uid)? {
            Origin::Created => false,
            Origin::Generated => {
                item.meta.owner_references.iter().any(|owner| present.contains(&*owner.uid))
            }
            Origin::Furnished => true,
        };
        if kept_up && !item.meta.deleting() {
            return None;
        }
        let own = if item.meta.deleting() { Step::Release } else { Step::Delete };
        Some((item, cascade::foreign_reach(&objects, item, ledger).map_or(own, Step::Leave)))
    };
    items.iter().filter_map(step).collect()
}

async fn delete(connection: &Connection, item: &Item) -> Result<(), CallError> {
    let options =
        json!({"preconditions": {"uid": item.meta.uid}, "propagationPolicy": "Background"});
    connection.write(Method::DELETE, &item.path(), &options).await.map(drop)
}

/// With `force`, a namespace goes without waiting for its controller.
async fn release(connection: &Connection, item: &Item, force: bool) -> Result<(), CallError> {
    let kept: Vec<_> = item
        .meta
        .finalizers
        .iter()
        .filter(|name| KEPT_FINALIZERS.contains(&name.as_str()))
        .collect();
    if kept.len() < item.meta.finalizers.len() {
        let patch = json!({"metadata": {"uid": item.meta.uid, "finalizers": kept}});
        connection.write(Method::PATCH, &item.path(), &patch).await?;
    }
    if item.resource.is_namespaces() {
        let mut namespace = connection.get(&item.path()).await?;
        let finalizers = namespace["spec"]["finalizers"].items();
        let kept: Vec<_> =
            finalizers.iter().filter(|name| !force && *name == Wait::Content.finalizer()).collect();
        if namespace["metadata"]["uid"] == *item.meta.uid && kept.len() < finalizers.len() {
            namespace["spec"] = json!({"finalizers": kept});
            connection.write(Method::PUT, &format!("{}/finalize", item.path()), &namespace).await?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(ours: &[Item], others: &[Item]) -> Vec<String> {
        let (items, mut ledger) = ([ours, others].concat(), Ledger::of(ours));
        ledger.adopt(&items);
        let describe = |(item, step): (&Item, Step)| match step {
            Step::Leave(foreign) => format!("leave {item} for {foreign}"),
            step => format!("{step:?} {item}").to_lowercase(),
        };
        plan(&items, &ledger).into_iter().map(describe).collect()
    }

    #[test]
    fn a_namespace_with_a_guest_stays_furnished_and_loses_what_we_put_in_it() {
        let ours = [
            Item::named("namespaces/a"),
            Item::named("secrets/a/live"),
            Item::named("secrets/a/held").deleting(),
        ];
        let guest = Item::named("secrets/a/guest").deleting();
        assert_eq!(
            steps(&ours, &[guest, Item::named("serviceaccounts/a/default")]),
            [
                "leave namespaces/a for secrets/a/guest",
                "delete secrets/a/live",
                "release secrets/a/held"
            ]
        );
    }

    #[test]
    fn a_generated_object_is_deleted_only_once_it_has_no_owner() {
        let set = Item::named("replicasets.apps/a/set");
        let pod = [Item::named("pods/a/pod").generated_for("set")];
        let mut ledger = Ledger::of(std::slice::from_ref(&set));
        ledger.adopt(&pod);
        assert!(matches!(plan(&pod, &ledger)[..], [(_, Step::Delete)]));
        assert_eq!(steps(&[set], &pod), ["delete replicasets.apps/a/set"]);
    }
}
