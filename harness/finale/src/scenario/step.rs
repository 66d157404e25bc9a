//! A step, as written.

use std::{collections::BTreeMap, num::NonZeroU32};

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    expectation::Expected,
    fault::{Address, Effect, Side},
    shapes::{At, HumanDuration, OneOrMany, TextOr, given},
};

pub(crate) const ACTIONS: [&str; 19] = [
    "apply",
    "delete",
    "patch",
    "removeFinalizer",
    "expect",
    "wait",
    "stop",
    "start",
    "resync",
    "parallel",
    "repeat",
    "hold",
    "lag",
    "fail",
    "crash",
    "drop",
    "expire",
    "replay",
    "release",
];

/// Paths of files or folders, and inline objects.
pub(crate) type Manifests = At<OneOrMany<TextOr<Map<String, Value>>>>;

/// One action, and the keys that qualify it.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(transform = require_one_action)]
pub(crate) struct Step {
    /// Creates or updates a file, a folder, an inline object or a list of these, in order. Fields
    /// and finalizers that it does not mention survive.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub apply: Option<Manifests>,
    /// Deletes an object or a set, and does not wait for it to go.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub delete: Option<TextOr<Delete>>,
    /// Patches an object or a set.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub patch: Option<Patch>,
    /// Removes one finalizer from an object or a set.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub remove_finalizer: Option<RemoveFinalizer>,
    /// What must come true of each object or set, and still be true once the cluster has settled.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub expect: Option<BTreeMap<String, At<Expected>>>,
    /// Lets time pass.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub wait: Option<HumanDuration>,
    /// Kills the controller of this name.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub stop: Option<String>,
    /// Starts the stopped controller of this name again, with no memory.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub start: Option<String>,
    /// Makes the actor of this name look at all of its objects again, as it last saw them.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub resync: Option<String>,
    /// Each entry is a step or a list of steps. The entries race.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub parallel: Option<Vec<At<OneOrMany<Step>>>>,
    /// Plays steps many times.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Repeat>,
    /// Delays a future request, by default until the rest of the cluster has settled.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub hold: Option<Address>,
    /// Makes a watch fall behind from one event on, by default until the rest of the cluster has settled.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub lag: Option<Address>,
    /// Answers a future request with an error.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub fail: Option<Address>,
    /// Kills a controller or an actor at a future request, and starts it again.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub crash: Option<Address>,
    /// Ends a watch in place of one event. Its client can resume it.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub drop: Option<Address>,
    /// Ends a watch with 410 Expired in place of one event, so that its client must list again.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub expire: Option<Address>,
    /// Answers a future list with the objects as they are now, if it accepts any resource version.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub replay: Option<Address>,
    /// Ends the `hold`, `lag` or `fail` of this name.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    /// In an actor or a `repeat`, a CEL expression. If it is false, the step is left out.
    #[serde(
        default,
        deserialize_with = "given",
        rename = "if",
        skip_serializing_if = "Option::is_none"
    )]
    pub condition: Option<String>,
    /// The server must refuse the step, with one of these reasons or HTTP codes.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub refused: Option<At<OneOrMany<TextOr<u16>>>>,
    /// The server may refuse the step with these reasons or HTTP codes.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub allow: Option<At<OneOrMany<TextOr<u16>>>>,
    /// Beside `allow`, steps to play if the server does refuse.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub otherwise: Option<Vec<At<Step>>>,
    /// The time limit of an `expect`. Default: 30s.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub within: Option<HumanDuration>,
    /// If false, the next step starts without waiting for the cluster to settle, and an `expect` is
    /// not checked again.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub settle: Option<bool>,
    /// Whether a `hold`, `fail` or `crash` comes before or after the server handles the request. Default: before.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub when: Option<Side>,
    /// Ends a `hold` or `lag` once this has happened.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub until: Option<Address>,
    /// How long a `hold` or `lag` lasts. For a `crash`, the delay before the restart (default 1s).
    #[serde(
        default,
        deserialize_with = "given",
        rename = "for",
        skip_serializing_if = "Option::is_none"
    )]
    pub span: Option<HumanDuration>,
    /// The HTTP code of a `fail`. Default: 500.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub code: Option<u16>,
    /// How many matches in a row the fault applies to. Default: 1, or with `name` all.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub times: Option<NonZeroU32>,
    /// Makes a `hold`, `lag` or `fail` last across steps, until a `release` of this name.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl Step {
    /// The keys of [`ACTIONS`] that are given.
    pub fn actions(&self) -> Vec<&'static str> {
        let given = [
            self.apply.is_some(),
            self.delete.is_some(),
            self.patch.is_some(),
            self.remove_finalizer.is_some(),
            self.expect.is_some(),
            self.wait.is_some(),
            self.stop.is_some(),
            self.start.is_some(),
            self.resync.is_some(),
            self.parallel.is_some(),
            self.repeat.is_some(),
        ];
        let faults = self.faults().map(|fault| fault.is_some());
        let given = given.into_iter().chain(faults).chain([self.release.is_some()]);
        ACTIONS.into_iter().zip(given).filter_map(|(key, given)| given.then_some(key)).collect()
    }

    /// A step that arms one fault.
    pub fn of_fault(effect: Effect, on: Address) -> Self {
        let [hold, lag, fail, crash, drop, expire, replay] =
            Effect::ALL.map(|each| (each == effect).then(|| on.clone()));
        Self { hold, lag, fail, crash, drop, expire, replay, ..Self::default() }
    }

    pub fn fault(&self) -> Option<(Effect, &Address)> {
        Effect::ALL.into_iter().zip(self.faults()).find_map(|(effect, on)| Some((effect, on?)))
    }

    /// In the order of [`Effect::ALL`].
    fn faults(&self) -> [Option<&Address>; 7] {
        let Self { hold, lag, fail, crash, drop, expire, replay, .. } = self;
        [hold, lag, fail, crash, drop, expire, replay].map(Option::as_ref)
    }

    /// An error message, if the step has a key that its action does not take.
    pub fn misplaced_key(&self, action: &str) -> Option<String> {
        let keys: [(_, _, &[_]); 7] = [
            ("within", self.within.is_some(), &["expect"]),
            ("when", self.when.is_some(), &["hold", "fail", "crash"]),
            ("until", self.until.is_some(), &["hold", "lag"]),
            ("for", self.span.is_some(), &["hold", "lag", "crash"]),
            ("code", self.code.is_some(), &["fail"]),
            ("times", self.times.is_some(), &Effect::ALL.map(Effect::key)),
            ("name", self.name.is_some(), &["hold", "lag", "fail"]),
        ];
        let (key, _, owners) =
            keys.into_iter().find(|(_, given, owners)| *given && !owners.contains(&action))?;
        Some(format!("`{key}` belongs beside `{}`", owners.join("` or `")))
    }
}

fn require_one_action(schema: &mut Schema) {
    schema.insert(
        "oneOf".to_owned(),
        Vec::from(ACTIONS.map(|key| json!({"required": [key]}))).into(),
    );
}

/// A deletion with options.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Delete {
    /// `KIND/NAME` or `KIND/NAMESPACE/NAME`, or a set such as `Pod/dev/* where app=db`.
    pub object: String,
    /// What happens to its dependents.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub propagation: Option<Propagation>,
}

/// What happens to the dependents of a deleted object.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) enum Propagation {
    /// They are collected once it has gone.
    Background,
    /// They are collected first, and it waits for those that block it.
    Foreground,
    /// They stay.
    Orphan,
}

/// A patch. Give one of `merge`, `json` and `apply`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Patch {
    /// `KIND/NAME` or `KIND/NAMESPACE/NAME`, or a set such as `Pod/dev/* where app=db`.
    pub object: String,
    /// A JSON merge patch.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub merge: Option<Map<String, Value>>,
    /// A JSON patch: a list of operations.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub json: Option<Vec<Value>>,
    /// The fields of a server-side apply, which takes them from any other manager. It creates an
    /// object that is absent.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub apply: Option<Map<String, Value>>,
    /// The field manager. Default: the actor's name, or `finale`.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub manager: Option<String>,
    /// Such as `status`, or `finalize` for a namespace's `spec.finalizers`.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub subresource: Option<String>,
}

/// The removal of one finalizer, and no other.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RemoveFinalizer {
    /// `KIND/NAME` or `KIND/NAMESPACE/NAME`, or a set such as `Pod/dev/* where app=db`.
    pub object: String,
    /// The finalizer, which the object must have.
    pub name: String,
}

/// Steps to play many times. In them, `${...}` is a CEL expression over the index.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Repeat {
    /// How many times.
    #[schemars(range(min = 1))]
    pub count: u32,
    /// The name of the index, which counts from 0. Default: i.
    #[serde(rename = "as")]
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub index: Option<String>,
    /// The steps. The cluster does not settle between them.
    pub steps: Vec<At<Step>>,
}

/// Whether the cluster settles after a step with this `settle`. By default only a fault does not wait.
pub(crate) fn settles(settle: Option<bool>, is_fault: bool) -> bool {
    settle.unwrap_or(!is_fault)
}
