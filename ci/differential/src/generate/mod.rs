//! Seeded random sequences, weighted toward deletion.
//!
//! Each call is played on a simulator as it is generated, so later calls can target objects that exist.

mod deletes;
mod metadata;
mod reads;
mod writes;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::call::Call;
use crate::kind::{CONFIG_MAP, CONTAINERS, CRD, Kind, NAMESPACE, PRIVATE, SHARED, WIDGET};
use crate::model::Model;

/// Stands in for the namespace while a sequence is made.
const DRAFT: &str = "draft";
const NAMES: [&str; 7] = ["a", "b", "c", "d", "e", "f", "g"];
/// How many calls are left for the deletion of a namespace or a CRD, each of which may wait 8 s.
const ENDING_CALLS: usize = 8;

/// An object that a call is about.
#[derive(Clone)]
struct Target {
    kind: Kind,
    name: String,
    /// Null if it does not exist.
    metadata: Value,
}

impl Target {
    fn id(&self) -> String {
        format!("{}/{}", self.kind.name, self.name)
    }

    /// A placeholder, such as `$uid(Pod/a)`.
    fn its(&self, what: &str) -> String {
        format!("${what}({})", self.id())
    }

    fn is_deleting(&self) -> bool {
        self.metadata["deletionTimestamp"].is_string()
    }

    fn list(&self, key: &str) -> &[Value] {
        self.metadata[key].as_array().map_or(&[], Vec::as_slice)
    }
}

struct Generator {
    random: StdRng,
    model: Model,
    kinds: Vec<Kind>,
    /// What the sequence deletes toward its end: its namespace or its CRD.
    doomed: Option<(Kind, String)>,
    ending: bool,
}

pub fn sequence(seed: u64, length: usize) -> Vec<Call> {
    let mut generator = Generator {
        random: StdRng::seed_from_u64(seed),
        model: Model::new(DRAFT),
        kinds: Vec::new(),
        doomed: None,
        ending: false,
    };
    let mut opening = generator.opening().into_iter();
    let next = |index| {
        let call = opening.next().unwrap_or_else(|| generator.next(index, length));
        generator.model.play(&call, 0);
        call
    };
    (0..length).map(next).collect()
}

impl Generator {
    fn chance(&mut self, percent: u32) -> bool {
        self.random.random_ratio(percent, 100)
    }

    fn roll(&mut self) -> u32 {
        self.random.random_range(0..100)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.random).expect("there is a choice").clone()
    }

    fn opening(&mut self) -> Vec<Call> {
        self.kinds = vec![self.pick(&[CONFIG_MAP, WIDGET]), self.pick(&SHARED), self.pick(&SHARED)];
        let mut calls = vec![Call::create(NAMESPACE, NAMESPACE.object("$NS"))];
        match self.roll() {
            0..15 => self.doomed = Some((NAMESPACE, "$NS".into())),
            15..21 => {
                let kind = self.pick(&PRIVATE);
                self.kinds.extend([kind, kind]);
                self.doomed = Some((CRD, kind.definition_name()));
                calls.insert(0, Call::create(CRD, kind.definition()));
            }
            _ => {}
        }
        calls
    }

    fn next(&mut self, index: usize, length: usize) -> Call {
        if let Some((kind, name)) = self.doomed.clone().filter(|_| index + ENDING_CALLS >= length) {
            let container = self.target_named(kind, name);
            if !std::mem::replace(&mut self.ending, true) {
                return self.delete_container(&container);
            }
            match self.roll() {
                0..25 => return self.touch_container(&container),
                25..60 => return self.release(),
                _ => {}
            }
        }
        let few = self.live().len() < 4 && !self.ending;
        if self.chance(if few { 60 } else { 10 }) {
            return self.create();
        }
        match self.roll() {
            0..30 => self.delete(),
            30..35 => self.delete_collection(),
            35..47 => self.release(),
            47..57 => self.merge_patch(),
            57..64 => self.json_patch(),
            64..71 => self.strategic_patch(),
            71..82 => self.apply(),
            82..91 => self.put(),
            91..94 => self.get(),
            _ => self.list(),
        }
    }

    fn existing(&self) -> impl Iterator<Item = Target> {
        self.model.seen.live().filter_map(|object| {
            let name = object["metadata"]["name"].as_str()?.replace(DRAFT, "$NS");
            Some(Target { kind: Kind::of(object)?, name, metadata: object["metadata"].clone() })
        })
    }

    fn live(&self) -> Vec<Target> {
        self.existing().filter(|target| !CONTAINERS.contains(&target.kind)).collect()
    }

    fn target_named(&self, kind: Kind, name: String) -> Target {
        let found = self.existing().find(|target| target.kind == kind && target.name == name);
        found.unwrap_or(Target { kind, name, metadata: Value::Null })
    }

    fn kind(&mut self) -> Kind {
        self.pick(&self.kinds.clone())
    }

    /// A name that may be free, in use, or that of an object that has gone.
    fn any_target(&mut self) -> Target {
        let (kind, name) = (self.kind(), self.pick(&NAMES));
        self.target_named(kind, if kind.namespaced { name.into() } else { format!("{name}.$NS") })
    }

    /// Mostly an object that exists, and mostly one that is `preferred`.
    fn target_where(&mut self, preferred: impl Fn(&Target) -> bool) -> Target {
        let live = self.live();
        let best = Vec::from_iter(live.iter().filter(|target| preferred(target)).cloned());
        match self.roll() {
            0..65 if !best.is_empty() => self.pick(&best),
            0..94 if !live.is_empty() => self.pick(&live),
            _ => self.any_target(),
        }
    }

    fn target(&mut self) -> Target {
        let deleting = self.chance(50);
        self.target_where(|target| target.is_deleting() == deleting)
    }
}
