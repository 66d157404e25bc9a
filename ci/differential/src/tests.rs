//! The comparison itself, with a second simulator in place of the real control plane.

use std::collections::BTreeSet;

use http::Method;
use serde_json::{Value, json};

use crate::call::{Call, Request};
use crate::kind::{CONFIG_MAP, CRD, Kind, NAMESPACE};
use crate::model::{Model, Order, Outcome};
use crate::play::{Disagreement, Subject, Verdict, play};
use crate::shrink::shrink;
use crate::{Error, generate};

type Tamper = fn(&Call, &mut Outcome);

struct Double {
    model: Model,
    order: Order,
    tamper: Tamper,
    events: Vec<Value>,
}

impl Subject for Double {
    fn namespace(&self) -> &str {
        "test"
    }

    async fn send(&mut self, call: &Call, request: Request) -> Result<Value, Error> {
        let mut outcome = self.model.send(call, request, self.order);
        (self.tamper)(call, &mut outcome);
        self.events.extend(outcome.events.into_values().flatten());
        Ok(outcome.reply)
    }

    fn events(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.events)
    }

    async fn more_events(&self) {
        std::future::pending().await
    }

    async fn catch_up(&mut self, _: BTreeSet<Kind>) -> Result<(), Error> {
        Ok(())
    }
}

async fn against(calls: &[Call], order: Order, tamper: Tamper) -> Result<Verdict, Error> {
    play(calls, &mut Double { model: Model::seeded(99, "test"), order, tamper, events: Vec::new() })
        .await
}

async fn first_disagreement(tamper: Tamper) -> Disagreement {
    for seed in 0..20 {
        if let Err(found) = against(&generate::sequence(seed, 30), 0, tamper).await.unwrap() {
            return found;
        }
    }
    panic!("the tampering went unnoticed");
}

#[test]
fn a_seed_fixes_its_sequence() {
    assert_eq!(generate::sequence(1, 30), generate::sequence(1, 30));
    assert_ne!(generate::sequence(1, 30), generate::sequence(2, 30));
}

#[test]
fn sequences_delete_namespaces_and_definitions() {
    let calls = Vec::from_iter((0..30).flat_map(|seed| generate::sequence(seed, 12)));
    assert_eq!(calls.len(), 360);
    for kind in [NAMESPACE, CRD] {
        assert!(calls.iter().any(|call| call.method == Method::DELETE && call.kind == kind));
    }
}

#[tokio::test(start_paused = true)]
async fn a_simulator_with_other_uids_agrees() {
    for seed in 0..5 {
        let verdict = against(&generate::sequence(seed, 30), 0, |_, _| {}).await.unwrap();
        assert!(verdict.unwrap_or_else(|found| panic!("seed {seed}:\n{found}")).events > 0);
    }
}

#[tokio::test(start_paused = true)]
async fn either_outcome_of_a_race_agrees() {
    let [mut owner, mut dependent] = ["a", "b"].map(|name| CONFIG_MAP.object(name));
    owner["metadata"]["finalizers"] = json!(["finale.test/a"]);
    dependent["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "a", "uid": "$uid(ConfigMap/a)"}]);
    let calls = [
        Call::create(NAMESPACE, NAMESPACE.object("$NS")),
        Call::create(CONFIG_MAP, owner),
        Call::create(CONFIG_MAP, dependent),
        Call::on(Method::DELETE, CONFIG_MAP, "a").query("propagationPolicy=Foreground"),
    ];
    let mut reordered = BTreeSet::new();
    for order in 0..6 {
        reordered.insert(against(&calls, order, |_, _| {}).await.unwrap().unwrap().reordered);
    }
    assert_eq!(reordered, BTreeSet::from([0, 1]));
}

#[tokio::test(start_paused = true)]
async fn a_tampered_reply_is_found_and_shrunk() {
    let tamper: Tamper = |call, outcome| {
        if call.method == Method::DELETE
            && outcome.reply["body"]["metadata"]["finalizers"].is_array()
        {
            outcome.reply["code"] = 299.into();
        }
    };
    let found = first_disagreement(tamper).await;
    assert!(found.calls.len() > 3, "{found}");
    let shrunk =
        shrink(found, async |calls: &[Call]| against(calls, 0, tamper).await).await.unwrap();
    let methods = Vec::from_iter(shrunk.calls.iter().map(|call| call.method.as_str()));
    assert_eq!(methods, ["POST", "POST", "DELETE"], "{shrunk}");
    assert!(
        shrunk.to_string().contains("/reply/code\n    simulated: 200\n    real:      299"),
        "{shrunk}"
    );
}

#[tokio::test(start_paused = true)]
async fn an_event_that_never_comes_is_a_disagreement() {
    let found = first_disagreement(|_, outcome| {
        outcome.events.values_mut().for_each(|events| events.retain(|it| it["type"] != "DELETED"));
    });
    assert_eq!(found.await.difference.path, "/events/count at timeout");
}

#[tokio::test(start_paused = true)]
async fn an_event_too_many_is_a_disagreement() {
    let found = first_disagreement(|_, outcome| {
        outcome.events.values_mut().for_each(|events| events.extend(events.last().cloned()));
    });
    let found = found.await;
    assert!(
        found.difference.path.starts_with("/events/") && found.difference.simulated.is_null(),
        "{found}"
    );
}
