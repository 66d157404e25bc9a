//! What a scenario demands of every run, beside its steps.

use std::{collections::BTreeSet, sync::Arc};

use super::{Expectation, actor::bindings, expand::Expander};
use crate::{
    error::Check,
    input::{InputError, Place, Source},
    scenario::{Scenario, cel::Expression, checks as written, reference::Reference},
    util::spelling,
};

#[derive(Debug)]
pub(crate) struct Checks {
    pub invariants: Vec<Invariant>,
    pub waived: BTreeSet<Check>,
    pub endings: Vec<Vec<Expectation>>,
    pub known_bugs: Vec<KnownBug>,
}

#[derive(Debug)]
pub(crate) struct Invariant {
    pub place: Place,
    pub name: String,
    pub object: Reference,
    pub with: Vec<(String, Reference)>,
    pub cel: Expression,
}

#[derive(Debug)]
pub(crate) struct KnownBug {
    pub place: Place,
    pub check: Check,
    pub object: Option<Reference>,
    pub controller: Option<String>,
}

impl Checks {
    pub(super) fn read(
        scenario: &Scenario,
        source: &Arc<Source>,
        expander: &mut Expander,
    ) -> Result<Self, InputError> {
        let mut checks = Vec::from(Check::BUILT_IN);
        let mut invariants = Vec::new();
        for each in &scenario.invariants {
            let (place, name) = (source.at(each.line), &each.value.name);
            if checks.iter().any(|check| check.name() == name) {
                return Err(place.error(format!("another check is called `{name}`")));
            }
            checks.push(Check::Invariant(name.clone()));
            invariants.push(invariant(&each.value, &place).map_err(|error| error.or_at(&place))?);
        }
        let waived = scenario.waive.iter().map(|(name, reason)| {
            let place = source.at(reason.line);
            if reason.value.trim().is_empty() {
                return Err(place.error("say why this invariant does not apply"));
            }
            find_check("built-in invariant", name, &Check::WAIVABLE, &place)
        });
        let waived: BTreeSet<_> = waived.collect::<Result<_, _>>()?;

        let known_bugs = scenario.known_bug.iter().flat_map(|bugs| bugs.entries());
        let known_bugs = known_bugs.map(|(bug, line)| {
            let place = source.at(line);
            let bug = known_bug(bug, &place, &checks, expander.participants())?;
            if waived.contains(&bug.check) {
                Err(place.error("this check is waived"))
            } else {
                Ok(bug)
            }
        });
        let known_bugs: Vec<_> = known_bugs.collect::<Result<_, _>>()?;
        if let Some(bugs) = scenario.known_bug.as_ref().filter(|_| known_bugs.is_empty()) {
            return Err(source.at(bugs.line).error("`knownBug` needs a check and an object"));
        }
        let endings = scenario.endings.iter().map(|ending| {
            let expectations = expander.expectations(&ending.value);
            expectations.map_err(|error| error.or_at(&source.at(ending.line)))
        });
        Ok(Self { invariants, waived, endings: endings.collect::<Result<_, _>>()?, known_bugs })
    }
}

fn invariant(written: &written::Invariant, place: &Place) -> Result<Invariant, InputError> {
    const GIVEN: [&str; 3] = ["object", "oldObject", "by"];
    let with = bindings(&written.with, &GIVEN)?;
    let names = Vec::from_iter(with.iter().map(|(name, _)| name.as_str()).chain(GIVEN));
    Ok(Invariant {
        place: place.clone(),
        name: written.name.clone(),
        object: written.object.parse()?,
        cel: Expression::compile(&written.cel)?.check_variables(&names)?,
        with,
    })
}

fn known_bug(
    written: &written::KnownBug,
    place: &Place,
    checks: &[Check],
    participants: &[String],
) -> Result<KnownBug, InputError> {
    let written::KnownBug { check, object, controller } = written;
    let check = find_check("check", check, checks, place)?;
    match (check == Check::KeepsRunning, object, controller) {
        (true, None, Some(name)) if !participants.contains(name) => {
            return Err(place.error(spelling::unknown("controller", name, participants)));
        }
        (true, None, Some(_)) | (false, Some(_), None) => {}
        (true, ..) => return Err(place.error("this check takes a `controller` and no `object`")),
        (false, ..) => return Err(place.error("this check takes an `object` and no `controller`")),
    }
    let object = object
        .as_ref()
        .map(|object| object.parse())
        .transpose()
        .map_err(|cause| place.error(cause))?;
    Ok(KnownBug { place: place.clone(), check, object, controller: controller.clone() })
}

fn find_check(
    noun: &str,
    name: &str,
    checks: &[Check],
    place: &Place,
) -> Result<Check, InputError> {
    let found = checks.iter().find(|check| check.name() == name).cloned();
    found.ok_or_else(|| {
        place.error(spelling::unknown(noun, name, &Vec::from_iter(checks.iter().map(Check::name))))
    })
}
