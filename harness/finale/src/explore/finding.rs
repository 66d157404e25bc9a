//! One distinct failure, and its way to a small scenario.

use std::{collections::BTreeSet, path::Path};

use serde_json::{Map, Value, json};

use super::{
    draft::{Draft, is_fault},
    lab::{Lab, TIMINGS},
    pin::pin,
    point::digest,
    trial::{Played, Signature, Trial},
    yaml,
};
use crate::{
    check::{
        failure::{Check, Failure},
        snapshot::Names,
        survivors::{State, Survivors},
    },
    controller::Registry,
    history::Party,
    isolation,
    plan::{Action, Plan},
    report,
    scenario::{fault::Effect, source::Problem},
};

/// With how many seeds a scenario that fails undisturbed is tried for a run that passes.
const HOPES: u64 = 40;

#[derive(Debug)]
pub(crate) struct Finding {
    /// The run that showed it first. The undisturbed one is 0.
    pub run: u64,
    pub occurrences: u64,
    trial: Trial,
    signature: Signature,
    /// For an end state that differs: each object's usual state, then its state here.
    endings: Option<[Map<String, Value>; 2]>,
}

/// A failure as a scenario of its own.
#[derive(Debug)]
pub(crate) struct Shrunk {
    pub text: String,
    pub story: String,
    pub steps: usize,
    pub faults: usize,
    /// With how many of how many timings it fails.
    pub reliability: (usize, usize),
    /// The seed that it needs, if it could not do without.
    pub seed: Option<u64>,
    /// The one of the control plane's own controllers whose steps it orders.
    pub orders: Option<String>,
    pub advice: Option<String>,
}

impl Finding {
    pub(super) fn of_failure(run: u64, trial: Trial, signature: Signature) -> Self {
        Self { run, occurrences: 1, trial, signature, endings: None }
    }

    pub(super) fn of_difference(
        run: u64,
        trial: Trial,
        usual: Survivors,
        these: Survivors,
    ) -> Self {
        let mut objects = BTreeSet::from_iter(usual.keys().chain(these.keys()));
        objects.retain(|object| usual.get(*object) != these.get(*object));
        let endings = [&usual, &these].map(|survivors| {
            let state =
                |object: &&String| ((*object).clone(), expected(object, survivors.get(*object)));
            Map::from_iter(objects.iter().map(state))
        });
        let culprit = objects.first().copied().cloned().unwrap_or_default();
        let symptom = endings[1].get(&culprit).map(Value::to_string).unwrap_or_default();
        let signature = Signature { check: "end state".to_owned(), culprit, symptom };
        Self { endings: Some(endings), ..Self::of_failure(run, trial, signature) }
    }

    /// Whether the two differ at most in which object of a kind they hit.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.sort() == other.sort()
    }

    fn sort(&self) -> (&str, Option<&str>, &str) {
        let Signature { check, culprit, symptom } = &self.signature;
        (check, culprit.split('/').next(), symptom)
    }

    /// Counts another run that failed alike, and keeps the one with fewer faults.
    pub(super) fn recur(&mut self, again: Self) {
        let (run, occurrences) = (self.run, self.occurrences + 1);
        if again.trial.injections.len() < self.trial.injections.len() {
            *self = again;
        }
        (self.run, self.occurrences) = (run, occurrences);
    }

    /// The same for the same failure, in any exploration.
    pub fn fingerprint(&self) -> String {
        format!("{:06x}", digest(self.sort()) >> 40)
    }

    pub fn headline(&self) -> String {
        let Signature { check, culprit, symptom } = &self.signature;
        let parts = [check, culprit, symptom].into_iter().filter(|part| !part.is_empty());
        Vec::from_iter(parts.map(String::as_str)).join(": ")
    }

    /// Tells the run as it was found.
    pub fn story(&self, plan: &Plan) -> String {
        let tell = |played: &Played| match &self.endings {
            None => report::failures(&Vec::from_iter(&played.failures), &played.run),
            Some([usual, these]) => {
                let line =
                    |object| format!("\n  {object}: {}, not {}", these[object], usual[object]);
                let lines: String = usual.keys().map(line).collect();
                let story = report::story(&played.run, BTreeSet::new());
                format!("error: the end state differs from the undisturbed run's{lines}{story}")
            }
        };
        let told = isolation::in_process(|| self.trial.play(plan, tell)).flatten();
        told.unwrap_or_else(|how| format!("error: the run {how}"))
    }

    /// Shrinks it to a scenario that is valid at `path`.
    pub fn shrink(
        &self,
        plan: &Plan,
        registry: &Registry,
        path: &Path,
        jobs: usize,
    ) -> Result<Shrunk, Problem> {
        let mut draft = Draft::of(plan, path.parent().unwrap_or(Path::new("")))?;
        if let Some([usual, _]) = &self.endings {
            draft.edit_steps(|steps| steps.push(json!({"expect": usual, "within": "0s"})));
        }
        if self.trial.has(&[Effect::Fail, Effect::Crash]) {
            draft = draft.owing_no_events();
        }
        let (mut draft, seed) = (draft.with(&self.trial.injections), self.trial.seed);
        let mut lab = Lab {
            registry,
            path: path.to_owned(),
            jobs,
            signature: self.signature.clone(),
            passing_seeds: if self.run == 0 { Vec::from_iter(1..=HOPES) } else { vec![0] },
            spent: 0.into(),
        };
        if lab.reference(&draft, &lab.passing_seeds).is_none() {
            lab.passing_seeds.clear();
        }
        let unplayable = || {
            Problem::in_file(
                &plan.source.path,
                "a copy of it does not fail alike, so its runs may not be repeatable",
            )
        };
        if self.endings.is_some() {
            let copy = lab.load(&draft)?;
            let first = lab.play(&copy, &[seed], |played| played.first_signature(&copy), |_| true);
            lab.signature = { first }.pop().and_then(|(_, it)| it.ok()?).ok_or_else(unplayable)?;
        }
        if !lab.fails(&draft, &[seed]) {
            return Err(unplayable());
        }
        draft = lab.reduce(draft, &[seed]);
        let (draft, misses) = pin(&lab, draft, seed);
        let mut seeds = Vec::from_iter(TIMINGS.filter(|timing| !misses.contains(timing)));
        let reliability = (seeds.len(), TIMINGS.count());
        if seeds.is_empty() {
            seeds.push(seed);
        }
        let draft = lab.reduce(draft, &seeds);
        let copy = lab.load(&draft)?;
        let tell = |played: &Played| {
            let failures = Vec::from_iter(&played.failures);
            (
                report::failures(&failures, &played.run),
                known_bugs(played),
                allowance(&played.failures),
            )
        };
        let told = lab.play(&copy, &seeds[..1], tell, |_| true).pop().ok_or_else(unplayable)?.1;
        let (story, known_bugs, allowance) =
            told.unwrap_or_else(|how| (format!("error: the run {how}"), None, None));
        let faults = draft.steps().iter().filter(|step| is_fault(step)).count();
        Ok(Shrunk {
            text: draft.text()? + &known_bugs.unwrap_or_default(),
            story,
            steps: copy.steps.iter().filter(|step| !step.is_about_faults()).count(),
            faults,
            reliability,
            seed: Some(seeds[0]).filter(|seed| *seed != 0),
            orders: copy.orders_control_plane().map(|(by, _)| copy.name_of(by).to_owned()),
            advice: self.advice(&copy, allowance).filter(|_| !lab.passing_seeds.is_empty()),
        })
    }

    /// How to declare the outcome right, when it may come of nothing but the steps' own race.
    fn advice(&self, shrunk: &Plan, allowance: Option<String>) -> Option<String> {
        let races = shrunk.steps.iter().any(|step| {
            matches!(step.action, Action::Parallel(_) | Action::Sequence(_))
                || !(step.settles || step.is_about_faults())
        });
        if !races || shrunk.faults().any(|(fault, _)| !fault.effect.delays()) {
            return None;
        }
        if let Some(endings) = &self.endings {
            let declaration = yaml::to_string(&json!({"endings": endings})).ok()?;
            let declaration = declaration.trim_end().replace('\n', "\n  ");
            return Some(format!(
                "Steps race here. If both endings are right, declare them:\n  {declaration}"
            ));
        }
        let is_their_order = shrunk.faults().all(|(fault, _)| fault.on.by == Party::Steps);
        let endings = "Steps race here. If this is a right ending too, list both under `endings`.";
        allowance.or_else(|| {
            (is_their_order && self.signature.check == "expect").then(|| endings.to_owned())
        })
    }
}

/// A state as an `expect` writes it.
fn expected(object: &str, states: Option<&Vec<State>>) -> Value {
    let states = states.map_or(&[][..], Vec::as_slice);
    let mut details = match states {
        [] => return "absent".into(),
        [first, rest @ ..] if rest.iter().all(|state| state == first) => json!(first),
        _ => json!({}),
    };
    if object.contains('*') {
        details["count"] = states.len().into();
    }
    details
}

fn allowance(failures: &[Failure]) -> Option<String> {
    let refused = failures.first().filter(|failure| failure.check == Check::Refused)?;
    let reason = &refused.culprits.first()?.symptom;
    reason.starts_with(char::is_uppercase).then(|| {
        format!("Steps race here. If this refusal is right, give the step `allow: [{reason}]`.")
    })
}

/// A comment that says how to keep the scenario as a known bug.
fn known_bugs(played: &Played) -> Option<String> {
    let (run, names) = (&played.run, Names::new(&played.run.history));
    let mut bugs = Vec::new();
    for failure in &played.failures {
        for culprit in &failure.culprits {
            let life = culprit.key.as_ref().and_then(|key| run.history.life(key));
            let label = life.and_then(|life| {
                Some(
                    names
                        .stable_key(&life.last)
                        .label(&run.catalog.spell(&life.last.key.resource)?.0),
                )
            });
            let key = if failure.check == Check::KeepsRunning { "controller" } else { "object" };
            let bug =
                json!({"check": failure.check.name(), key: label.unwrap_or(culprit.label.clone())});
            if !bugs.contains(&bug) {
                bugs.push(bug);
            }
        }
    }
    let marker = yaml::to_string(&json!({"knownBug": bugs})).ok().filter(|_| !bugs.is_empty())?;
    let lines = ["To keep this as a known bug, add:"].into_iter().chain(marker.lines());
    Some(lines.map(|line| format!("# {line}\n")).collect())
}
