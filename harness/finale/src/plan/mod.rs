//! A scenario made ready to play: files read, repeats expanded, and every name checked.

mod actor;
mod checks;
mod controller;
mod expand;
mod expectation;
mod expected_errors;
mod fault;
mod kinds;
mod party;
mod program;
pub(crate) mod registry;
mod step;

use std::{sync::Arc, time::Duration};

use self::expand::Expander;
pub(crate) use self::{
    actor::Actor,
    checks::{Checks, Invariant, KnownBug},
    controller::NamedController,
    expectation::Expectation,
    expected_errors::ExpectedErrors,
    fault::Fault,
    party::{BUILT_INS, Party},
    program::Program,
    step::{Action, Edit, PatchBody, Step},
};
use crate::{
    api::catalog::Catalog,
    error::Check,
    input::{InputError, Place, Source},
    plan::registry::{EntryPoint, Registry},
    scenario::{Scenario, manifest::Manifest, reference::Reference, shapes::At},
};

/// Whether a scenario may name kinds that neither Kubernetes nor the scenario defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum KindSource {
    Declared,
    /// An existing cluster can have any.
    Discovered,
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub source: Arc<Source>,
    pub description: Option<String>,
    pub controllers: Vec<NamedController>,
    pub actors: Vec<Actor>,
    /// The names of the controllers, then of the actors.
    pub participants: Vec<String>,
    /// The CRDs that the controllers bring.
    pub crds: Vec<Manifest>,
    pub setup: Vec<Manifest>,
    pub steps: Vec<Step>,
    pub checks: Checks,
    pub quiet: Option<Duration>,
    pub limit: Option<Duration>,
    /// 1, except in a benchmark.
    pub scale: u32,
    pub ignore: Vec<(Reference, Place)>,
    pub snapshot: bool,
    pub seed: u64,
    pub kinds: KindSource,
    pub catalog: Catalog,
}

impl Plan {
    pub fn load(
        source: &Arc<Source>,
        registry: &Registry,
        kinds: KindSource,
    ) -> Result<Self, InputError> {
        Self::scaled(source, registry, kinds, 1)
    }

    /// With `scale` times the count of each outermost `repeat`, and `scale` times each time limit.
    pub fn scaled(
        source: &Arc<Source>,
        registry: &Registry,
        kinds: KindSource,
        scale: u32,
    ) -> Result<Self, InputError> {
        let scenario = parse(source)?;
        let controllers =
            scenario.controllers.iter().map(|each| NamedController::read(each, source, registry));
        let controllers: Vec<_> = controllers.collect::<Result<_, _>>()?;
        let participants = controller::names(&controllers, &scenario, source)?;
        let mut expander = Expander::new(source, participants.clone(), controllers.len());
        expander.scale = scale;
        let setup = scenario.setup.as_ref().map(|setup| expander.manifests(setup)).transpose()?;
        let steps = expander.top_level(&scenario.steps)?;
        if scale > 1 && !expander.has_repeated {
            return Err(source.at(scenario.steps.line).error("there is no `repeat` here to scale"));
        }
        let checks = Checks::read(&scenario, source, &mut expander)?;
        let actors = scenario.actors.into_iter().map(|At { value, line }| {
            let place = source.at(line);
            Actor::read(value, &place, &expander).map_err(|error| error.or_at(&place))
        });
        let actors = actors.collect::<Result<_, _>>()?;
        let ignore = scenario.settle.ignore.iter().map(|entry| {
            let place = source.at(entry.line);
            Ok((entry.value.parse().map_err(|cause| place.error(cause))?, place))
        });
        let mut plan = Self {
            source: Arc::clone(source),
            description: scenario.description,
            crds: controller::brought_crds(&controllers)?,
            setup: setup.unwrap_or_default(),
            steps,
            controllers,
            actors,
            participants,
            checks,
            quiet: scenario.settle.quiet.map(|span| span.0),
            limit: scenario.settle.limit.map(|span| span.0 * scale),
            scale,
            ignore: ignore.collect::<Result<_, InputError>>()?,
            snapshot: scenario.snapshot.unwrap_or(true),
            seed: scenario.seed,
            kinds,
            catalog: Catalog::builtin(),
        };
        plan.catalog = kinds::check(&plan)?;
        Ok(plan)
    }

    /// Whether its last step is an `expect` on a settled cluster, and is known to fail.
    pub fn ends_in_known_bug(&self) -> bool {
        let is_known = self.checks.known_bugs.iter().any(|bug| bug.check == Check::Expect);
        let mut steps = self.steps.iter().rev();
        is_known
            && steps.next().is_some_and(|last| matches!(last.action, Action::Expect { .. }))
            && steps.next().is_none_or(|previous| previous.settles)
    }

    pub fn entry_points(&self) -> Vec<EntryPoint> {
        self.controllers.iter().map(|named| named.controller.entry_point.clone()).collect()
    }

    /// The first controller that is a program. With one, a run is in real time on any backend.
    pub fn program(&self) -> Option<&NamedController> {
        self.controllers.iter().find(|named| named.is_program())
    }

    /// Every step, nested ones included.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        let rehearsed = self.actors.iter().flat_map(|actor| &actor.rehearsal);
        self.steps.iter().chain(rehearsed).flat_map(Step::with_nested)
    }

    pub fn faults(&self) -> impl Iterator<Item = (&Fault, &Place)> {
        self.all_steps().filter_map(|step| match &step.action {
            Action::Arm(fault) => Some((&**fault, &step.place)),
            _ => None,
        })
    }

    /// The first of the control plane's own controllers that a fault names.
    pub fn fault_on_control_plane(&self) -> Option<(Party, &Place)> {
        self.faults().find_map(|(fault, place)| {
            let pattern = fault.patterns().find(|each| matches!(each.by, Party::BuiltIn(_)))?;
            Some((pattern.by, place))
        })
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

fn parse(source: &Arc<Source>) -> Result<Scenario, InputError> {
    let mut documents = crate::scenario::parse::documents::<At<Scenario>>(source)?.into_iter();
    let scenario =
        documents.next().ok_or_else(|| InputError::in_file(&source.path, "it is empty"))?.value;
    if let Some(second) = documents.next() {
        return Err(source.at(second.line).error("a file holds one scenario; move this one out"));
    }
    if scenario.version.value != 1 {
        return Err(source.at(scenario.version.line).error("this release reads only `version: 1`"));
    }
    Ok(scenario)
}
