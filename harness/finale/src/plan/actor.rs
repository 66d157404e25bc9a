//! An actor, ready to play.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Step, expand::Expander};
use crate::{
    api::account::Account,
    input::{InputError, Place},
    scenario::{actor as written, cel::Expression, reference::Reference, shapes::At, step},
};

#[derive(Debug)]
pub(crate) struct Actor {
    pub place: Place,
    pub watch: Reference,
    pub finalizer: Option<String>,
    pub dies_with: Option<Reference>,
    pub with: Vec<(String, Reference)>,
    pub when: Option<Expression>,
    pub filter: Option<Expression>,
    pub account: Option<Account>,
    pub steps: Vec<At<step::Step>>,
    pub cleanup: Vec<At<step::Step>>,
    /// Its steps with a stand-in for each `${...}`, so that they can be checked before the run.
    pub rehearsal: Vec<Step>,
    /// Has every file read and every expression compiled.
    expander: Expander,
}

impl Actor {
    pub(super) fn read(
        actor: written::Actor,
        place: &Place,
        expander: &Expander,
    ) -> Result<Self, InputError> {
        let written::Actor {
            name,
            watch,
            finalizer,
            dies_with,
            service_account,
            with,
            when,
            filter,
            steps,
            cleanup,
        } = actor;
        if finalizer.is_none() && steps.is_empty() {
            return Err(place.error("an actor needs a `finalizer` or `steps`"));
        }
        if finalizer.is_none() && !cleanup.is_empty() {
            return Err(place.error("`cleanup` needs a `finalizer`"));
        }
        let with = bindings(&with, &["object"])?;
        let names = Vec::from_iter(with.iter().map(|(name, _)| name.as_str()).chain(["object"]));
        let when =
            when.map(|when| Expression::compile(&when)?.check_variables(&names)).transpose()?;
        let filter =
            filter.map(|it| Expression::compile(&it)?.check_variables(&["object", "oldObject"]));
        let mut expander = expander.rehearsing(name, &names);
        let mut rehearsal = expander.nested(&steps)?;
        rehearsal.extend(expander.nested(&cleanup)?);
        Ok(Self {
            place: place.clone(),
            watch: watch.parse()?,
            finalizer,
            dies_with: dies_with.map(|object| object.parse()).transpose()?,
            with,
            when,
            filter: filter.transpose()?,
            account: service_account.map(|account| account.parse()).transpose()?,
            steps,
            cleanup,
            rehearsal,
            expander,
        })
    }

    /// `steps` or `cleanup`, filled in for one object.
    pub fn expand(
        &self,
        steps: &[At<step::Step>],
        variables: Vec<(String, Value)>,
    ) -> Result<Vec<Step>, InputError> {
        self.expander.with_variables(variables).nested(steps)
    }
}

/// Reads a `with`, whose names may not be any of `taken`.
pub(super) fn bindings(
    with: &BTreeMap<String, String>,
    taken: &[&str],
) -> Result<Vec<(String, Reference)>, InputError> {
    let binding = |(name, object): (&String, &String)| {
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_name || taken.contains(&name.as_str()) {
            return Err(InputError::new(format!(
                "`{name}` cannot be the name of a CEL variable here"
            )));
        }
        Ok((name.clone(), object.parse()?))
    };
    with.iter().map(binding).collect()
}
