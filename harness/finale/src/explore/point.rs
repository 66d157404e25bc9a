//! The places in a run where a fault could be injected.

use std::{collections::BTreeMap, num::NonZeroU32};

use serde::{Deserialize, Serialize};

use crate::{
    api::{
        object::{Head, Key, WatchEvent},
        route::{Route, Verb},
    },
    check::snapshot::Names,
    history::{Message, Run},
    plan::{Party, Plan},
    scenario::fault::Address,
    util::digest::digest,
};

/// Later repeats of a read or a refused write are a controller's polling, and all alike.
const MAX_REPEATS: u32 = 4;

/// One message, named so that the same one can be found in another run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Point {
    pub phase: usize,
    pub by: Party,
    pub verb: Verb,
    pub object: String,
    pub nth: u32,
    /// The same for the same message of any run.
    pub id: u64,
    pub code: u16,
    /// An event that shows a new object, or a change to its finalizers or deletion.
    pub is_notable: bool,
}

impl Point {
    pub fn address(&self, plan: &Plan) -> Address {
        Address {
            by: plan.name_of(self.by).to_owned(),
            verb: Some(self.verb).filter(|_| !matches!(self.by, Party::BuiltIn(_))),
            object: self.object.clone(),
            subresource: None,
            nth: NonZeroU32::new(self.nth).filter(|nth| nth.get() > 1),
        }
    }

    /// Whether the two could have come in the other order, with any effect.
    pub fn could_race(&self, other: &Self) -> bool {
        self.phase == other.phase
            && (self.by != other.by || self.object != other.object || self.verb != other.verb)
            && (self.verb.writes() || other.verb.writes() || self.by == other.by)
    }
}

pub(super) fn of(run: &Run) -> Vec<Point> {
    let names = Names::new(&run.history);
    let (mut counts, mut addresses, mut shown) =
        (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    let mut point = |message: &Message| {
        let (phase, by, route) = (message.phase?, message.party()?, &message.route);
        if route.resource.is_events() || (by == Party::Steps && !route.verb.writes()) {
            return None;
        }
        let place = (route.resource.clone(), route.namespace.clone(), route.name.clone());
        let object = addresses.entry(place).or_insert_with(|| address(route, run, &names));
        let object = object.clone()?;
        let count = counts.entry(digest((phase, by, route.verb, &object))).or_insert(0);
        *count += 1;
        let (verb, nth, code) = (route.verb, *count, message.code);
        let is_change = verb == Verb::See || (verb.writes() && code < 400);
        let is_notable = verb == Verb::See && {
            let state = deletion_state(&message.body);
            shown.insert(digest((by, &object)), state) != Some(state)
        };
        let id = digest((phase, by, verb, &object, nth));
        (is_change || nth <= MAX_REPEATS).then_some(Point {
            phase,
            by,
            verb,
            object,
            nth,
            id,
            code,
            is_notable,
        })
    };
    run.history.messages().iter().filter_map(&mut point).collect()
}

/// With `*` for a generated suffix, which differs from run to run.
fn address(route: &Route, run: &Run, names: &Names<'_>) -> Option<String> {
    let record = route.name.clone().and_then(|name| {
        let (resource, namespace) = (route.resource.clone(), route.namespace.clone());
        run.history.record(&Key { resource, namespace, name })
    });
    let name =
        record.map(|record| names.stable_key(&record.last).name).or_else(|| route.name.clone());
    let namespace = route.namespace.as_deref().map(|name| names.stable_namespace(name));
    let address = run.catalog.address(&Route { name, namespace, ..route.clone() })?;
    address.parse::<crate::scenario::reference::Reference>().is_ok().then_some(address)
}

fn deletion_state(event: &[u8]) -> Option<u64> {
    let WatchEvent::<Head> { change, object } = serde_json::from_slice(event).ok()?;
    let meta = &object.metadata;
    Some(digest((change == "DELETED", &meta.uid, meta.deleting(), &meta.finalizers)))
}
