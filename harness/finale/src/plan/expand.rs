//! Turns steps as written into steps to play.

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use serde_json::Value;

use super::{Action, Edit, Expectation, ExpectedErrors, Fault, PatchBody, Step, expected_errors};
use crate::{
    input::{InputError, Place, Source},
    scenario::{
        expectation::Expected,
        manifest::Manifest,
        reference::Reference,
        shapes::{At, OneOrMany, TextOr},
        step::{
            ACTIONS, Manifests, {self as written},
        },
        template::Scope,
    },
    util::spelling,
};

const DEFAULT_WITHIN: Duration = Duration::from_secs(30);
const MAX_STEPS: usize = 1_000_000;

/// Its errors have no place until they reach the step that they belong to.
type Result<T> = std::result::Result<T, InputError>;

#[derive(Clone, Debug)]
pub(super) struct Expander {
    source: Arc<Source>,
    /// The names of the controllers, then of the actors.
    participants: Vec<String>,
    /// How many of those are controllers.
    controllers: usize,
    running: Vec<bool>,
    /// The names of the faults that are in force.
    unreleased: Vec<String>,
    /// The actor whose steps these are.
    actor: Option<String>,
    scope: Scope,
    files: BTreeMap<PathBuf, Vec<Manifest>>,
    expanded: usize,
    /// Multiplies the count of each outermost `repeat`.
    pub scale: u32,
    pub has_repeated: bool,
}

impl Expander {
    pub fn new(source: &Arc<Source>, participants: Vec<String>, controllers: usize) -> Self {
        Self {
            source: Arc::clone(source),
            running: vec![true; participants.len()],
            participants,
            controllers,
            unreleased: Vec::new(),
            actor: None,
            scope: Scope::default(),
            files: BTreeMap::new(),
            expanded: 0,
            scale: 1,
            has_repeated: false,
        }
    }

    /// An expander for an actor's steps, which checks their expressions over `variables`.
    pub fn rehearsing(&self, actor: String, variables: &[&str]) -> Self {
        let mut expander = Self::new(&self.source, Vec::new(), 0);
        expander.actor = Some(actor);
        expander.scope.is_dry_run = true;
        expander.scope.variables.extend(variables.iter().map(|&name| (name.into(), Value::Null)));
        expander
    }

    pub fn with_variables(&self, variables: Vec<(String, Value)>) -> Self {
        let mut expander = Self { expanded: 0, ..self.clone() };
        (expander.scope.variables, expander.scope.is_dry_run) = (variables, false);
        expander
    }

    pub fn participants(&self) -> &[String] {
        &self.participants
    }

    pub fn nested(&mut self, steps: &[At<written::Step>]) -> Result<Vec<Step>> {
        steps.iter().map(|step| self.step(&step.value, step.line, false)).collect()
    }

    pub fn expectations(
        &mut self,
        expect: &BTreeMap<String, At<Expected>>,
    ) -> Result<Vec<Expectation>> {
        let mut all = Expectation::read_all(expect, &self.source, &mut self.scope)?;
        all.iter_mut().for_each(|expectation| expectation.scale = self.scale as usize);
        Ok(all)
    }

    pub fn top_level(&mut self, steps: &At<Vec<At<written::Step>>>) -> Result<Vec<Step>> {
        if steps.value.is_empty() {
            return Err(self.source.at(steps.line).error("a scenario needs at least one step"));
        }
        steps.value.iter().map(|step| self.step(&step.value, step.line, true)).collect()
    }

    pub fn manifests(&mut self, manifests: &Manifests) -> Result<Vec<Manifest>> {
        let mut all = Vec::new();
        for (entry, line) in manifests.entries() {
            let place = self.source.at(line);
            all.extend(self.manifest_entry(entry, &place).map_err(|error| error.or_at(&place))?);
        }
        if all.is_empty() {
            return Err(self.source.at(manifests.line).error("there is no object here to apply"));
        }
        Ok(all)
    }

    fn manifest_entry(
        &mut self,
        entry: &TextOr<serde_json::Map<String, Value>>,
        place: &Place,
    ) -> Result<Vec<Manifest>> {
        let path = match entry {
            TextOr::Other(object) => {
                return Manifest::from_value(&self.scope.object(object)?, place);
            }
            TextOr::Text(path) => self.source.folder().join(self.scope.text(path)?),
        };
        Ok(match self.files.entry(path) {
            Entry::Occupied(read) => read.get().clone(),
            Entry::Vacant(unread) => {
                let manifests = Manifest::read(unread.key())?;
                unread.insert(manifests).clone()
            }
        })
    }

    fn step(&mut self, step: &written::Step, line: usize, top_level: bool) -> Result<Step> {
        let place = self.source.at(line);
        self.expanded += 1;
        if self.expanded > MAX_STEPS {
            return Err(place.error(format!("a scenario is limited to {MAX_STEPS} steps")));
        }
        if step.settle == Some(true) && !top_level && step.expect.is_none() {
            return Err(place.error("only a top-level step can wait for the cluster to settle"));
        }
        if let Some(condition) = &step.condition
            && !self.scope.allows(condition).map_err(|why| place.error(why))?
        {
            let action = Action::Sequence(Vec::new());
            return Ok(Step {
                place,
                action,
                expected_errors: ExpectedErrors::None,
                settles: false,
            });
        }
        let action = self.action(step).map_err(|error| error.or_at(&place))?;
        let expected_errors =
            expected_errors::read(step, &action).map_err(|message| place.error(message))?;
        let settles = written::settles(step.settle, matches!(action, Action::Arm(_)));
        let (action, expected_errors) = match (&step.otherwise, expected_errors) {
            (None, expected_errors) => (action, expected_errors),
            (Some(fallback), ExpectedErrors::Allowed(ways)) => {
                let first = Step {
                    place: place.clone(),
                    action,
                    expected_errors: ExpectedErrors::None,
                    settles: false,
                };
                let steps = std::iter::once(first).chain(self.nested(fallback)?).collect();
                (Action::Attempt(ways, steps), ExpectedErrors::None)
            }
            _ => return Err(place.error("`otherwise` belongs beside `allow`")),
        };
        Ok(Step { place, action, expected_errors, settles })
    }

    fn action(&mut self, step: &written::Step) -> Result<Action> {
        if let [first, second, ..] = step.actions()[..] {
            return Err(
                format!("`{first}` and `{second}` are two steps; start each with `- `").into()
            );
        }
        if let Some(why) = step.actions().first().and_then(|action| step.misplaced_key(action)) {
            return Err(why.into());
        }
        let directs = step.stop.is_some()
            || step.start.is_some()
            || step.resync.is_some()
            || step.release.is_some();
        if self.actor.is_some() && (directs || step.fault().is_some()) {
            return Err("an actor cannot stop, start or disturb anyone".to_owned().into());
        }
        Ok(if let Some(manifests) = &step.apply {
            Action::Apply(self.manifests(manifests)?)
        } else if let Some(delete) = &step.delete {
            let (object, propagation) = match delete {
                TextOr::Text(object) => (object, None),
                TextOr::Other(delete) => (&delete.object, delete.propagation),
            };
            Action::Edit { object: self.reference(object)?, edit: Edit::Delete(propagation) }
        } else if let Some(patch) = &step.patch {
            self.patch(patch)?
        } else if let Some(written::RemoveFinalizer { object, name }) = &step.remove_finalizer {
            let edit = Edit::RemoveFinalizer(self.scope.text(name)?);
            Action::Edit { object: self.reference(object)?, edit }
        } else if let Some(expect) = &step.expect {
            // An actor does not wait: it tries again later.
            let default = if self.actor.is_some() { Duration::ZERO } else { DEFAULT_WITHIN };
            let within = step.within.map_or(default, |span| span.0) * self.scale;
            Action::Expect { expectations: self.expectations(expect)?, within }
        } else if let Some(span) = step.wait {
            Action::Wait(span.0)
        } else if let Some(name) = &step.stop {
            Action::Stop(self.switch(name, false)?)
        } else if let Some(name) = &step.start {
            Action::Start(self.switch(name, true)?)
        } else if let Some(name) = &step.resync {
            self.resync(name)?
        } else if let Some(branches) = &step.parallel {
            self.parallel(branches)?
        } else if let Some(repeat) = &step.repeat {
            self.repeat(repeat)?
        } else if let Some(fault) = step.fault() {
            let fault = Fault::read(fault, step, &self.participants, &mut self.scope)?;
            self.unreleased.extend(fault.name.clone());
            Action::Arm(Box::new(fault))
        } else if let Some(name) = &step.release {
            self.release(name)?
        } else {
            return Err(format!("a step needs one of {}", ACTIONS.join(", ")).into());
        })
    }

    fn reference(&mut self, text: &str) -> Result<Reference> {
        Ok(self.scope.text(text)?.parse::<Reference>()?)
    }

    fn patch(&mut self, patch: &written::Patch) -> Result<Action> {
        let body = match (&patch.merge, &patch.json, &patch.apply) {
            (None, None, Some(fields)) => PatchBody::Apply(self.scope.object(fields)?),
            (Some(merge), None, None) => PatchBody::Merge(self.scope.object(merge)?),
            (None, Some(json), None) => {
                let operations = serde_json::from_value(self.scope.value(&json.clone().into())?);
                PatchBody::Json(operations.map_err(|cause| format!("not a JSON patch: {cause}"))?)
            }
            _ => return Err("a patch takes one of `merge`, `json` and `apply`".to_owned().into()),
        };
        let manager = patch.manager.as_ref().map(|name| self.scope.text(name)).transpose()?;
        let manager = manager.or_else(|| self.actor.clone()).unwrap_or_else(|| "finale".to_owned());
        let edit = Edit::Patch { body, subresource: patch.subresource.clone(), manager };
        Ok(Action::Edit { object: self.reference(&patch.object)?, edit })
    }

    fn release(&mut self, name: &str) -> Result<Action> {
        let name = self.scope.text(name)?;
        if !self.unreleased.contains(&name) {
            return Err(spelling::unknown("fault in force", &name, &self.unreleased).into());
        }
        self.unreleased.retain(|other| *other != name);
        Ok(Action::Release(name))
    }

    fn resync(&mut self, name: &str) -> Result<Action> {
        let (name, actors) = (self.scope.text(name)?, &self.participants[self.controllers..]);
        let position = actors.iter().position(|known| *known == name);
        let position = position.ok_or_else(|| spelling::unknown("actor", &name, actors))?;
        Ok(Action::Resync(self.controllers + position))
    }

    fn switch(&mut self, name: &str, running: bool) -> Result<usize> {
        let name = self.scope.text(name)?;
        let position = self.participants.iter().position(|known| *known == name);
        let index =
            position.ok_or_else(|| spelling::unknown("controller", &name, &self.participants))?;
        if std::mem::replace(&mut self.running[index], running) == running {
            let state = if running { "running" } else { "stopped" };
            return Err(format!("{name} is already {state} here").into());
        }
        Ok(index)
    }

    fn parallel(&mut self, branches: &[At<OneOrMany<written::Step>>]) -> Result<Action> {
        let mut sequences = Vec::new();
        for branch in branches {
            let steps =
                branch.entries().into_iter().map(|(step, line)| self.step(step, line, false));
            let action = Action::Sequence(steps.collect::<Result<_>>()?);
            let place = self.source.at(branch.line);
            sequences.push(Step {
                place,
                action,
                expected_errors: ExpectedErrors::None,
                settles: false,
            });
        }
        let switched = sequences.iter().flat_map(|branch| {
            let switches = branch.with_nested().into_iter().filter_map(|step| match step.action {
                Action::Stop(controller) | Action::Start(controller) => Some(controller),
                _ => None,
            });
            switches.collect::<BTreeSet<_>>()
        });
        let mut seen = BTreeSet::new();
        if let Some(shared) = { switched }.find(|controller| !seen.insert(*controller)) {
            return Err(format!(
                "only one entry of a `parallel` may stop and start {}",
                self.participants[shared]
            )
            .into());
        }
        if sequences.is_empty() {
            return Err("`parallel` needs at least one entry".to_owned().into());
        }
        Ok(Action::Parallel(sequences))
    }

    fn repeat(&mut self, repeat: &written::Repeat) -> Result<Action> {
        let name = repeat.index.as_deref().unwrap_or("i");
        if repeat.count == 0 || repeat.steps.is_empty() {
            return Err("`repeat` needs at least one step and a count of at least 1"
                .to_owned()
                .into());
        }
        let count = repeat.count.saturating_mul(if self.scope.variables.is_empty() {
            self.scale
        } else {
            1
        });
        self.has_repeated = true;
        if count as usize > MAX_STEPS {
            return Err(format!("a scenario is limited to {MAX_STEPS} steps").into());
        }
        if self.scope.variables.iter().any(|(outer, _)| outer == name) {
            return Err(format!(
                "an outer `repeat` already counts with `{name}`; choose another with `as`"
            )
            .into());
        }
        let mut steps = Vec::new();
        for index in 0..count {
            self.scope.variables.push((name.to_owned(), index.into()));
            steps.extend(self.nested(&repeat.steps)?);
            self.scope.variables.pop();
        }
        Ok(Action::Sequence(steps))
    }
}
