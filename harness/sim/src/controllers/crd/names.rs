//! Accepting a CRD's names, and then establishing it.

use finale_api::json::Json;
use serde_json::Value;

use super::{Item, Outcome, Queue, Work, edit_status};
use crate::catalog::CRDS;
use crate::condition::{self, Condition};
use crate::registry::Server;
use crate::status::{Result, aggregate};
use crate::store::Key;

const ACCEPTED: &str = "the initial names have been accepted";

/// A change to one CRD can free names that another in its group is waiting for.
pub fn observe(server: &Server, queue: &mut Queue<Work>, changed: &Item) {
    let group = changed.key.name().split_once('.').map_or("", |(_, group)| group);
    for (name, definition) in
        server.catalog.definitions().filter(|(_, definition)| definition.group == group)
    {
        let work = match definition.state {
            state if state.names_pending => Work::AcceptNames,
            state if !state.established => Work::Establish,
            _ => continue,
        };
        if let Some(crd) = server.store.get(CRDS, &Key::new("", name)) {
            queue.push(&Item::new(CRDS, crd), work);
        }
    }
}

/// The names in one field, which holds one name or a list of them.
fn names_in(field: &Value) -> impl Iterator<Item = &str> {
    field.as_str().into_iter().chain(field.texts())
}

/// Accepts each name that is free, and says what the last conflict was.
fn negotiate(crd: &mut Value, others: &[Value]) -> Condition {
    const RESOURCES: &[&str] = &["plural", "singular", "shortNames"];
    const KINDS: &[&str] = &["kind", "listKind"];
    let wanted = crd["spec"]["names"].clone();
    let accepted = &mut crd["status"]["acceptedNames"];
    let mut condition = Condition::new("NamesAccepted", true, "NoConflicts", "no conflicts found");
    for (key, rivals, reason) in [
        ("plural", RESOURCES, "PluralConflict"),
        ("singular", RESOURCES, "SingularConflict"),
        ("shortNames", RESOURCES, "ShortNamesConflict"),
        ("kind", KINDS, "KindConflict"),
        ("listKind", KINDS, "ListKindConflict"),
        ("categories", &[], ""),
    ] {
        let is_taken = |name: &&str| {
            names_in(&accepted[key]).all(|held| held != *name)
                && others.iter().any(|other| {
                    rivals.iter().flat_map(|key| names_in(&other[key])).any(|held| held == *name)
                })
        };
        let conflicts: Vec<_> = names_in(&wanted[key])
            .filter(is_taken)
            .map(|name| format!("{name:?} is already in use"))
            .collect();
        if conflicts.is_empty() {
            accepted.copy_from(&wanted, key);
        } else {
            condition = Condition::new("NamesAccepted", false, reason, aggregate(conflicts));
        }
    }
    condition
}

pub fn accept(server: &mut Server, item: &Item) -> Result<Outcome> {
    let name = item.key.name();
    let Some(own) = item.find(server).and(server.catalog.definition_named(name)) else {
        return Ok(Outcome::nothing_to_do());
    };
    let others = server
        .catalog
        .definitions()
        .filter(|(other, definition)| *other != name && definition.group == own.group);
    let others: Vec<_> = others.map(|(_, definition)| definition.accepted_names.clone()).collect();
    let mut outcome = String::new();
    edit_status(server, item, |crd, now| {
        let condition = negotiate(crd, &others);
        condition.set_on(crd, now);
        if !condition::holds(crd, "Established") {
            let (reason, message) = if condition.holds {
                ("Installing", ACCEPTED)
            } else {
                ("NotAccepted", "not all names are accepted")
            };
            Condition::new("Established", false, reason, message).set_on(crd, now);
        }
        outcome = condition.message;
    })?;
    Ok(Outcome::new(format!("checked its names: {outcome}")))
}

pub fn establish(server: &mut Server, item: &Item) -> Result<Outcome> {
    let definition = item.find(server).and(server.catalog.definition_named(item.key.name()));
    if !definition.is_some_and(|definition| definition.state.names_accepted) {
        return Ok(Outcome::nothing_to_do());
    }
    edit_status(server, item, |crd, now| {
        Condition::new("Established", true, "InitialNamesAccepted", ACCEPTED).set_on(crd, now)
    })?;
    Ok(Outcome::new("established"))
}
