//! A scenario made ready to play: files read, repeats expanded, and every name checked.

mod expand;
mod kinds;
mod step;

use std::{path::PathBuf, sync::Arc, time::Duration};

pub(crate) use step::{Action, Edit, Expectation, PatchBody, Refusals, Step, Tolerance};

use self::expand::Expander;
use crate::{
    Controller, Settings,
    api::catalog::Catalog,
    controller::{Entry, Registry},
    scenario::{
        ControllerEntry, Scenario,
        manifest::Manifest,
        reference::Reference,
        shapes::At,
        source::{Place, Problem, Source},
    },
    spelling,
};

/// Whether a scenario may name kinds that neither Kubernetes nor the scenario defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kinds {
    Declared,
    /// An existing cluster can have any.
    Discovered,
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub path: PathBuf,
    pub description: Option<String>,
    pub controllers: Vec<Named>,
    /// The CRDs that the controllers bring.
    pub crds: Vec<Manifest>,
    pub setup: Vec<Manifest>,
    pub steps: Vec<Step>,
    pub quiet: Option<Duration>,
    pub limit: Option<Duration>,
    pub ignore: Vec<(Reference, Place)>,
    pub snapshot: bool,
    pub kinds: Kinds,
    pub catalog: Catalog,
}

#[derive(Debug)]
pub(crate) struct Named {
    pub name: String,
    pub place: Place,
    pub controller: Controller,
}

impl Plan {
    pub fn load(source: &Arc<Source>, registry: &Registry, kinds: Kinds) -> Result<Self, Problem> {
        let scenario = parse(source)?;
        let mut controllers: Vec<Named> = Vec::new();
        for entry in &scenario.controllers {
            let named = configure(entry, source, registry)?;
            if controllers.iter().any(|other| other.name == named.name) {
                let message =
                    format!("two controllers are called `{}`; give one a `name`", named.name);
                return Err(named.place.problem(message));
            }
            controllers.push(named);
        }
        let mut expander = Expander::new(source, &controllers);
        let setup = scenario.setup.as_ref().map(|setup| expander.manifests(setup)).transpose()?;
        let steps = expander.top_level(&scenario.steps)?;
        let ignore = scenario.settle.ignore.iter().map(|entry| {
            let place = source.at(entry.line);
            Ok((entry.value.parse().map_err(|cause| place.problem(cause))?, place))
        });
        let mut plan = Self {
            path: source.path.clone(),
            description: scenario.description,
            crds: brought_crds(&controllers)?,
            setup: setup.unwrap_or_default(),
            steps,
            controllers,
            quiet: scenario.settle.quiet.map(|span| span.0),
            limit: scenario.settle.limit.map(|span| span.0),
            ignore: ignore.collect::<Result<_, Problem>>()?,
            snapshot: scenario.snapshot.unwrap_or(true),
            kinds,
            catalog: Catalog::builtin(),
        };
        plan.catalog = kinds::check(&plan)?;
        Ok(plan)
    }

    pub fn entries(&self) -> Vec<Entry> {
        self.controllers.iter().map(|named| Arc::clone(&named.controller.entry)).collect()
    }

    /// Every step, nested ones included.
    fn all_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().flat_map(Step::with_nested)
    }

    /// Every object that the scenario itself applies.
    pub fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        let applied = self.all_steps().flat_map(|step| match &step.action {
            Action::Apply(manifests) => manifests.as_slice(),
            _ => &[],
        });
        self.setup.iter().chain(applied)
    }
}

fn parse(source: &Arc<Source>) -> Result<Scenario, Problem> {
    let mut documents = source.documents::<At<Scenario>>()?.into_iter();
    let scenario =
        documents.next().ok_or_else(|| Problem::in_file(&source.path, "it is empty"))?.value;
    if let Some(second) = documents.next() {
        return Err(source.at(second.line).problem("a file holds one scenario; move this one out"));
    }
    if scenario.version.value != 1 {
        return Err(source
            .at(scenario.version.line)
            .problem("this release reads only `version: 1`"));
    }
    Ok(scenario)
}

fn configure(
    entry: &At<ControllerEntry>,
    source: &Arc<Source>,
    registry: &Registry,
) -> Result<Named, Problem> {
    let ControllerEntry { registered, name, behavior, options } = &entry.value;
    let (place, registered) = (source.at(registered.line), &registered.value);
    let factory = registry.get(registered).ok_or_else(|| {
        place.problem(spelling::unknown("controller", registered, &Vec::from_iter(registry.keys())))
    })?;
    let settings = Settings::new(*behavior, options, source.folder());
    let controller = factory(&settings)
        .and_then(|controller| settings.unread().map_or(Ok(controller), |why| Err(why.into())))
        .map_err(|cause| place.problem(format!("cannot set up {registered}: {cause}")))?;
    Ok(Named { name: name.as_ref().unwrap_or(registered).clone(), place, controller })
}

fn brought_crds(controllers: &[Named]) -> Result<Vec<Manifest>, Problem> {
    let mut names = std::collections::BTreeSet::new();
    let mut manifests = Vec::new();
    for Named { place, controller, .. } in controllers {
        for crd in controller.crds.iter().filter(|crd| names.insert(crd.metadata.name.clone())) {
            let crd = serde_json::to_value(crd).map_err(|cause| place.problem(cause))?;
            manifests.extend(Manifest::from_value(&crd, place)?);
        }
    }
    Ok(manifests)
}
