//! Turns steps as written into steps to play.

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use serde_json::Value;

use super::{Action, Edit, Expectation, Named, PatchBody, Refusals, Step, Tolerance};
use crate::{
    scenario::{
        expectation::{Details, EventPattern, Existence, Expected},
        manifest::Manifest,
        reference::Reference,
        shapes::{At, OneOrMany, TextOr},
        source::{Place, Problem, Source},
        step::{self as written, ACTIONS, Manifests},
        template::Scope,
    },
    spelling,
};

const DEFAULT_WITHIN: Duration = Duration::from_secs(30);
const MOST_STEPS: usize = 1_000_000;

/// Its errors have no place until they reach the step that they belong to.
type Result<T> = std::result::Result<T, Problem>;

pub(super) struct Expander<'a> {
    source: &'a Arc<Source>,
    controllers: Vec<&'a str>,
    running: Vec<bool>,
    scope: Scope,
    files: BTreeMap<PathBuf, Vec<Manifest>>,
    expanded: usize,
}

impl<'a> Expander<'a> {
    pub fn new(source: &'a Arc<Source>, controllers: &'a [Named]) -> Self {
        Self {
            source,
            controllers: controllers.iter().map(|named| named.name.as_str()).collect(),
            running: vec![true; controllers.len()],
            scope: Scope::default(),
            files: BTreeMap::new(),
            expanded: 0,
        }
    }

    pub fn top_level(&mut self, steps: &At<Vec<At<written::Step>>>) -> Result<Vec<Step>> {
        if steps.value.is_empty() {
            return Err(self.source.at(steps.line).problem("a scenario needs at least one step"));
        }
        steps.value.iter().map(|step| self.step(&step.value, step.line, true)).collect()
    }

    pub fn manifests(&mut self, manifests: &Manifests) -> Result<Vec<Manifest>> {
        let mut all = Vec::new();
        for (entry, line) in manifests.entries() {
            let place = self.source.at(line);
            all.extend(
                self.manifest_entry(entry, &place).map_err(|problem| problem.or_at(&place))?,
            );
        }
        if all.is_empty() {
            return Err(self.source.at(manifests.line).problem("there is no object here to apply"));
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
        if self.expanded > MOST_STEPS {
            return Err(place.problem(format!("a scenario is limited to {MOST_STEPS} steps")));
        }
        if step.settle == Some(true) && !top_level && step.expect.is_none() {
            return Err(place.problem("only a top-level step can wait for the cluster to settle"));
        }
        let action = self.action(step).map_err(|problem| problem.or_at(&place))?;
        let tolerance = tolerance(step, &action).map_err(|message| place.problem(message))?;
        Ok(Step { place, action, tolerance, settles: step.settle.unwrap_or(true) })
    }

    fn action(&mut self, step: &written::Step) -> Result<Action> {
        if let [first, second, ..] = step.actions()[..] {
            return Err(
                format!("`{first}` and `{second}` are two steps; start each with `- `").into()
            );
        }
        if step.within.is_some() && step.expect.is_none() {
            return Err("`within` belongs beside `expect`".to_owned().into());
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
            let within = step.within.map_or(DEFAULT_WITHIN, |span| span.0);
            Action::Expect { expectations: self.expectations(expect)?, within }
        } else if let Some(span) = step.wait {
            Action::Wait(span.0)
        } else if let Some(name) = &step.stop {
            Action::Stop(self.switch(name, false)?)
        } else if let Some(name) = &step.start {
            Action::Start(self.switch(name, true)?)
        } else if let Some(branches) = &step.parallel {
            self.parallel(branches)?
        } else if let Some(repeat) = &step.repeat {
            self.repeat(repeat)?
        } else {
            return Err(format!("a step needs one of {}", ACTIONS.join(", ")).into());
        })
    }

    fn reference(&mut self, text: &str) -> Result<Reference> {
        Ok(self.scope.text(text)?.parse::<Reference>()?)
    }

    fn patch(&mut self, patch: &written::Patch) -> Result<Action> {
        let body = match (&patch.merge, &patch.json) {
            (Some(merge), None) => PatchBody::Merge(self.scope.object(merge)?),
            (None, Some(json)) => {
                let operations = serde_json::from_value(self.scope.value(&json.clone().into())?);
                PatchBody::Json(operations.map_err(|cause| format!("not a JSON patch: {cause}"))?)
            }
            _ => return Err("a patch takes either `merge` or `json`".to_owned().into()),
        };
        let edit = Edit::Patch { body, subresource: patch.subresource.clone() };
        Ok(Action::Edit { object: self.reference(&patch.object)?, edit })
    }

    fn switch(&mut self, name: &str, running: bool) -> Result<usize> {
        let name = self.scope.text(name)?;
        let position = self.controllers.iter().position(|known| *known == name);
        let index =
            position.ok_or_else(|| spelling::unknown("controller", &name, &self.controllers))?;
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
            sequences.push(Step { place, action, tolerance: Tolerance::None, settles: false });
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
                self.controllers[shared]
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
        if repeat.count as usize > MOST_STEPS {
            return Err(format!("a scenario is limited to {MOST_STEPS} steps").into());
        }
        if self.scope.variables.iter().any(|(outer, _)| outer == name) {
            return Err(format!(
                "an outer `repeat` already counts with `{name}`; choose another with `as`"
            )
            .into());
        }
        let mut steps = Vec::new();
        for index in 0..repeat.count {
            self.scope.variables.push((name.to_owned(), index.into()));
            for step in &repeat.steps {
                steps.push(self.step(&step.value, step.line, false)?);
            }
            self.scope.variables.pop();
        }
        Ok(Action::Sequence(steps))
    }

    fn expectations(
        &mut self,
        expect: &BTreeMap<String, At<Expected>>,
    ) -> Result<Vec<Expectation>> {
        let mut expectations = Vec::new();
        for (object, expected) in expect {
            let place = self.source.at(expected.line);
            let expectation = self.expectation(object, &expected.value, place.clone());
            expectations.push(expectation.map_err(|problem| problem.or_at(&place))?);
        }
        if expectations.is_empty() {
            return Err("`expect` needs at least one object".to_owned().into());
        }
        expectations.sort_by_key(|expectation| expectation.place.line);
        Ok(expectations)
    }

    fn expectation(
        &mut self,
        object: &str,
        expected: &Expected,
        place: Place,
    ) -> Result<Expectation> {
        let bare = Expectation {
            place,
            object: self.reference(object)?,
            existence: None,
            deleting: None,
            finalizers: None,
            matches: None,
            cel: None,
            count: None,
            events: Vec::new(),
            no_events: Vec::new(),
        };
        let Details { deleting, finalizers, matches, cel, count, events, no_events } =
            match expected {
                TextOr::Text(existence) => {
                    return Ok(Expectation { existence: Some(*existence), ..bare });
                }
                TextOr::Other(details) => details,
            };
        let inspects =
            deleting.is_some() || finalizers.is_some() || matches.is_some() || cel.is_some();
        if !inspects && count.is_none() && events.is_empty() && no_events.is_empty() {
            return Err("this expects nothing; write `present` if the object must exist"
                .to_owned()
                .into());
        }
        if inspects && *count == Some(0) {
            return Err("with `count: 0` there is no object to check the rest against"
                .to_owned()
                .into());
        }
        let scope = &mut self.scope;
        let finalizers =
            finalizers.as_ref().map(|names| names.iter().map(|name| scope.text(name)).collect());
        Ok(Expectation {
            existence: inspects.then_some(Existence::Present),
            deleting: *deleting,
            finalizers: Option::<std::result::Result<_, _>>::transpose(finalizers)?,
            matches: matches.as_ref().map(|subset| scope.object(subset)).transpose()?,
            cel: cel
                .as_ref()
                .map(|cel| scope.text(cel).and_then(|cel| scope.compile(&cel)?.about("object")))
                .transpose()?,
            count: *count,
            events: event_patterns(events, scope)?,
            no_events: event_patterns(no_events, scope)?,
            ..bare
        })
    }
}

fn event_patterns(events: &[TextOr<EventPattern>], scope: &mut Scope) -> Result<Vec<EventPattern>> {
    let patterns = events.iter().map(|event| {
        let (reason, severity, message) = match event {
            TextOr::Text(reason) => (reason, None, None),
            TextOr::Other(event) => (&event.reason, event.severity, event.message.as_ref()),
        };
        let message = message.map(|message| scope.text(message)).transpose()?;
        Ok(EventPattern { reason: scope.text(reason)?, severity, message })
    });
    patterns.collect()
}

fn tolerance(step: &written::Step, action: &Action) -> std::result::Result<Tolerance, String> {
    let (given, wrap): (_, fn(_) -> _) = match (&step.refused, &step.allow) {
        (None, None) => return Ok(Tolerance::None),
        (Some(given), None) => (given, Tolerance::Requires),
        (None, Some(given)) => (given, Tolerance::Allows),
        _ => return Err("a step takes either `refused` or `allow`".to_owned()),
    };
    if !matches!(action, Action::Apply(_) | Action::Edit { .. }) {
        return Err("only apply, delete, patch and removeFinalizer can be refused".to_owned());
    }
    let refusals = given.entries().into_iter().map(|(refusal, _)| match refusal {
        TextOr::Other(code @ 400..600) => Ok(code.to_string()),
        TextOr::Other(code) => Err(format!("{code} is not the HTTP code of a refusal")),
        TextOr::Text(text) if matches!(text.parse(), Ok(400..600)) => Ok(text.clone()),
        TextOr::Text(reason) if Refusals::REASONS.contains(&reason.as_str()) => Ok(reason.clone()),
        TextOr::Text(reason) => Err(spelling::unknown("reason", reason, &Refusals::REASONS)),
    });
    Ok(wrap(Refusals(refusals.collect::<std::result::Result<_, _>>()?)))
}
