//! The ways to make a draft smaller.
//!
//! None may add a race: a step that keeps two others apart stays for as long as they do.

use serde_json::Value;

use super::draft::{Draft, is_added, is_fault};

/// A longer list is first tried by halves.
const SHORT: usize = 6;

#[derive(Clone, Debug)]
pub(super) enum Cut {
    /// Every top-level step from this one on.
    Tail(usize),
    Step(usize),
    /// Entries of the list at this JSON pointer.
    Entries(String, std::ops::Range<usize>),
    /// A key of the map at this JSON pointer.
    Key(String, String),
    Count(String, u64),
    /// Replaces a list of one entry, or a `parallel` of one step, by what it holds.
    Unwrap(String, &'static str),
}

/// The largest first. Unless `may_change_writes`, only those that change no write to the cluster.
pub(super) fn cuts(draft: &Draft, may_change_writes: bool) -> Vec<Cut> {
    let (document, steps) = (&draft.document, draft.steps());
    let numbered = || steps.iter().enumerate().rev();
    let mut cuts = Vec::from_iter(
        numbered()
            .filter(|(_, step)| is_added(step) && is_fault(step))
            .map(|(at, _)| Cut::Step(at)),
    );
    let after_expect = |at: &usize| may_change_writes || steps[at - 1].get("expect").is_some();
    cuts.extend((1..steps.len()).filter(after_expect).map(Cut::Tail));
    for (at, step) in numbered() {
        let pointer = format!("/steps/{at}");
        if let Some(expected) = step.get("expect").filter(|_| settles(step)) {
            cuts.push(Cut::Step(at));
            cuts.extend(keys(expected).map(|key| Cut::Key(format!("{pointer}/expect"), key)));
        } else if is_added(step) {
            let extras = keys(step).filter(|key| ["until", "when", "code"].contains(&key.as_str()));
            cuts.extend(extras.map(|key| Cut::Key(pointer.clone(), key)));
        } else if may_change_writes && !is_guard(step) {
            cuts.push(Cut::Step(at));
            within_step(step, &pointer, &mut cuts);
        }
    }
    for key in ["knownBug", "endings", "invariants"].map(str::to_owned) {
        cuts.extend(document.get(&key).map(|_| Cut::Key(String::new(), key)));
    }
    let lists =
        if may_change_writes { &["invariants", "actors", "controllers", "setup"][..] } else { &[] };
    for (key, list) in lists.iter().filter_map(|key| Some((key, document.get(key)?))) {
        cuts.push(Cut::Key(String::new(), (*key).to_owned()));
        entries(list, &format!("/{key}"), &mut cuts);
    }
    cuts
}

fn within_step(step: &Value, pointer: &str, cuts: &mut Vec<Cut>) {
    if let Some(objects) = step.get("apply") {
        entries(objects, &format!("{pointer}/apply"), cuts);
    }
    if let Some(count @ 2..) = step["repeat"]["count"].as_u64() {
        let fewer = [1, 2, count / 2].into_iter().filter(|fewer| *fewer < count);
        cuts.extend(fewer.map(|fewer| Cut::Count(format!("{pointer}/repeat/count"), fewer)));
    }
    if step["parallel"][0].is_object() && step["parallel"][1].is_null() && settles(step) {
        cuts.push(Cut::Unwrap(pointer.to_owned(), "/parallel/0"));
    }
    for path in ["", "/parallel", "/repeat/steps"] {
        let Some(list @ Value::Array(steps)) = step.pointer(path) else { continue };
        let pointer = format!("{pointer}{path}");
        // A whole branch can go, but within a sequence a guard stays.
        if path == "/parallel" || !steps.iter().any(is_guard) {
            entries(list, &pointer, cuts);
        } else {
            let free =
                (0..steps.len()).filter(|at| !is_guard(&steps[*at]) || at + 1 == steps.len());
            cuts.extend(free.rev().map(|at| Cut::Entries(pointer.clone(), at..at + 1)));
        }
        for (at, step) in steps.iter().enumerate() {
            within_step(step, &format!("{pointer}/{at}"), cuts);
        }
    }
}

fn entries(list: &Value, pointer: &str, cuts: &mut Vec<Cut>) {
    let length = list.as_array().map_or(0, Vec::len);
    if length == 1 {
        let takes_one =
            pointer.ends_with("/apply") || pointer.ends_with(|c: char| c.is_ascii_digit());
        return cuts.extend(takes_one.then(|| Cut::Unwrap(pointer.to_owned(), "/0")));
    }
    let halves = [length / 2..length, 0..length / 2].into_iter().filter(|_| length > SHORT);
    let ranges = halves.chain((0..length).rev().map(|at| at..at + 1));
    cuts.extend(ranges.map(|range| Cut::Entries(pointer.to_owned(), range)));
}

fn keys(map: &Value) -> impl Iterator<Item = String> {
    map.as_object().into_iter().flat_map(|fields| fields.keys().cloned())
}

fn settles(step: &Value) -> bool {
    crate::scenario::step::settles(step["settle"].as_bool(), is_fault(step))
}

/// Whether the steps after it count on it to wait.
fn is_guard(step: &Value) -> bool {
    step.get("expect").is_some() || step.get("wait").is_some() || step.get("release").is_some()
}

pub(super) fn apply(draft: &Draft, cut: &Cut) -> Option<Draft> {
    let mut draft = draft.clone();
    let document = &mut draft.document;
    match cut {
        Cut::Tail(at) => document["steps"].as_array_mut()?.truncate(*at),
        Cut::Step(at) => remove_step(document["steps"].as_array_mut()?, *at),
        Cut::Entries(list, range) => {
            document.pointer_mut(list)?.as_array_mut()?.drain(range.clone());
        }
        Cut::Key(map, key) => drop(document.pointer_mut(map)?.as_object_mut()?.remove(key)),
        Cut::Count(count, fewer) => *document.pointer_mut(count)? = (*fewer).into(),
        Cut::Unwrap(outer, inner) => {
            let outer = document.pointer_mut(outer)?;
            *outer = outer.pointer_mut(inner)?.take();
        }
    }
    Some(draft)
}

fn remove_step(steps: &mut Vec<Value>, at: usize) {
    let step = steps.remove(at);
    let previous = steps[..at].iter_mut().rfind(|step| !is_fault(step));
    if let Some(Value::Object(previous)) = previous.filter(|_| settles(&step)) {
        previous.remove("settle");
    }
    let is_last = |name: &&Value| steps.iter().all(|other| other.get("name") != Some(name));
    if let Some(name) = step.get("name").filter(is_last) {
        steps.retain(|other| other.get("release") != Some(name));
    }
}
