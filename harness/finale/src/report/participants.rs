//! What the participants were denied or are stuck on, and what the programs printed.

use std::collections::BTreeSet;

use crate::{
    history::{History, ProgramRecord, Run, Who},
    secrets::Mask,
};

const MAX_ENTRIES: usize = 10;
const MAX_LINES: usize = 30;
const LONGEST_LINE: usize = 400;

/// Each kind of request that RBAC refused, in the server's words.
pub(super) fn denials(history: &History) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let denials = history.calls().iter().filter_map(|call| {
        let Who::Participant(index) = call.who else { return None };
        let status = call.status().filter(|status| status.is_denial())?;
        let route = &call.route;
        seen.insert((index, &route.resource, &route.subresource, route.verb))
            .then(|| format!("{}: {}", history.name_of(call.who), status.message))
    });
    denials.take(MAX_ENTRIES).collect()
}

/// Why each actor that has not finished with an object keeps trying.
pub(super) fn retries(run: &Run) -> Vec<String> {
    let retries = run.actors.iter().flat_map(|(index, actor)| {
        let name = &run.history.participants()[*index].name;
        actor.errors.iter().chain(&actor.waits).map(move |(key, why)| {
            format!("{name}, for {}: {why}", key.label("").trim_start_matches('/'))
        })
    });
    retries.take(MAX_ENTRIES).collect()
}

/// A title and the last lines, for each program.
pub(super) fn outputs(run: &Run, secrets: &Mask) -> impl Iterator<Item = (String, Vec<String>)> {
    run.teardown.programs.iter().map(|ProgramRecord { controller, output, .. }| {
        // Before lines are cut, which could leave half of a value.
        let output = secrets.apply(output);
        let lines = Vec::from_iter(output.lines().filter(|line| !line.trim().is_empty()));
        let last = lines[lines.len().saturating_sub(MAX_LINES)..].iter().map(|line| {
            let (kept, rest) = line.split_at(line.floor_char_boundary(LONGEST_LINE));
            kept.replace('\t', "  ") + if rest.is_empty() { "" } else { "..." }
        });
        let part = if lines.len() > MAX_LINES { "The end of the output" } else { "The output" };
        (format!("{part} of {}", run.history.participants()[*controller].name), last.collect())
    })
}
