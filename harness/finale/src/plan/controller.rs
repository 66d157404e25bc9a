//! The controllers under test, ready to start.

use std::{path::PathBuf, sync::Arc};

use super::{
    Program, fault,
    registry::{Controller, Settings},
};
use crate::{
    api::account::Account,
    input::{InputError, Place, Source},
    plan::{
        BUILT_INS,
        registry::{EntryPoint, Registry},
    },
    scenario::{Scenario, controller::ControllerEntry, manifest::Manifest, shapes::At},
    util::spelling,
};

#[derive(Debug)]
pub(crate) struct NamedController {
    pub name: String,
    pub place: Place,
    pub controller: Controller,
    pub account: Option<Account>,
    /// The options that it read as paths.
    pub paths: Vec<PathBuf>,
}

impl NamedController {
    pub(super) fn read(
        entry: &At<ControllerEntry>,
        source: &Arc<Source>,
        registry: &Registry,
    ) -> Result<Self, InputError> {
        let (place, entry) = (source.at(entry.line), &entry.value);
        if let Some(why) = entry.misplaced_key() {
            return Err(place.error(why));
        }
        let account = entry.service_account.as_deref().map(str::parse).transpose();
        let account: Option<Account> = account.map_err(|why| place.error(why))?;
        let mut named = match (&entry.registered, &entry.command) {
            (Some(name), None) => registered(name, entry, source, registry)?,
            (None, Some(command)) => program(command, entry, source, account.as_ref())?,
            _ => return Err(place.error("a controller takes either `use` or `command`")),
        };
        named.name = entry.name.clone().unwrap_or(named.name);
        Ok(Self { account, ..named })
    }

    pub fn is_program(&self) -> bool {
        matches!(self.controller.entry_point, EntryPoint::Program(_))
    }
}

fn registered(
    name: &At<String>,
    entry: &ControllerEntry,
    source: &Arc<Source>,
    registry: &Registry,
) -> Result<NamedController, InputError> {
    let (place, name) = (source.at(name.line), name.value.clone());
    let factory = registry.get(&name).ok_or_else(|| {
        place.error(spelling::unknown("controller", &name, &Vec::from_iter(registry.keys())))
    })?;
    let settings = Settings::new(entry.behavior, &entry.options, source.folder());
    let controller = factory(&settings)
        .and_then(|controller| settings.unread().map_or(Ok(controller), |why| Err(why.into())))
        .map_err(|cause| place.error(format!("cannot set up {name}: {cause}")))?;
    Ok(NamedController { name, place, controller, account: None, paths: settings.into_paths() })
}

fn program(
    command: &At<Vec<String>>,
    entry: &ControllerEntry,
    source: &Arc<Source>,
    account: Option<&Account>,
) -> Result<NamedController, InputError> {
    let place = source.at(command.line);
    let namespace = account.map_or("default", |account| &account.namespace);
    let program = Program::read(&command.value, entry, source.folder(), namespace)
        .map_err(|why| place.error(why))?;
    let name = program.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let controller = Controller {
        entry_point: EntryPoint::Program(Arc::new(program)),
        crds: Vec::new(),
        finalizers: entry.finalizers.clone(),
        quiet: None,
    };
    Ok(NamedController { name, place, controller, account: None, paths: Vec::new() })
}

/// The names of the controllers, then of the actors.
pub(super) fn names(
    controllers: &[NamedController],
    scenario: &Scenario,
    source: &Arc<Source>,
) -> Result<Vec<String>, InputError> {
    let controllers = controllers.iter().map(|named| (&named.name, named.place.clone()));
    let actors = scenario.actors.iter().map(|actor| (&actor.value.name, source.at(actor.line)));
    let mut names = Vec::new();
    for (name, place) in controllers.chain(actors) {
        if names.contains(name) {
            return Err(place
                .error(format!("two controllers are called `{name}`; give one another `name`")));
        }
        if name == fault::STEPS || BUILT_INS.contains(&name.as_str()) {
            return Err(place.error(format!("faults use the name `{name}`; choose another")));
        }
        names.push(name.clone());
    }
    Ok(names)
}

pub(super) fn brought_crds(controllers: &[NamedController]) -> Result<Vec<Manifest>, InputError> {
    let mut names = std::collections::BTreeSet::new();
    let mut manifests = Vec::new();
    for NamedController { place, controller, .. } in controllers {
        for crd in controller.crds.iter().filter(|crd| names.insert(crd.metadata.name.clone())) {
            let crd = serde_json::to_value(crd).map_err(|cause| place.error(cause))?;
            manifests.extend(Manifest::from_value(&crd, place)?);
        }
    }
    Ok(manifests)
}
