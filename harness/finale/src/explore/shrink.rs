//! Turns a finding into a small scenario that fails whatever the timing.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use serde_json::json;

use super::{
    advice,
    draft::{Draft, is_fault},
    finding::Finding,
    shrinker::Shrinker,
    signature::Signature,
    stabilise::stabilise,
    trial::Trial,
};
use crate::{
    backend::Backend,
    check::judge::Judgement,
    driver::Clock,
    input::InputError,
    plan::{Plan, registry::Registry},
    report::RunReport,
    scenario::fault::Effect,
};

/// How many seeds are tried to find a passing run of a scenario that fails undisturbed.
const PASSING_ATTEMPTS: u64 = 24;

/// A failure as a scenario of its own.
#[derive(Debug)]
pub(crate) struct Shrunk {
    pub path: PathBuf,
    pub text: String,
    pub report: RunReport,
    pub steps: usize,
    pub faults: usize,
    /// With how many of how many timings it fails.
    pub reliability: (usize, usize),
    /// The one of the control plane's own controllers whose steps it orders.
    pub held_built_in: Option<String>,
    pub advice: Option<String>,
}

/// The result is valid in `folder`. `place` is given its text, and says which path it will have.
pub(crate) fn shrink(
    finding: &Finding,
    plan: &Plan,
    (registry, jobs): (&Registry, usize),
    folder: &Path,
    place: impl Fn(&str) -> PathBuf,
) -> Result<Shrunk, InputError> {
    let undisturbed = Trial::default();
    let blames_undisturbed = finding.difference.as_ref().is_some_and(|it| it.blames_undisturbed);
    let trial = if blames_undisturbed { &undisturbed } else { &finding.trial };
    let (draft, seed) = (first_draft(finding, trial, plan, folder)?, trial.seed);
    let fails_undisturbed = finding.run == 0 || blames_undisturbed;
    let began = (!Clock::choose(&Backend::Sim, plan).is_virtual()).then(Instant::now);
    let attempts = if began.is_some() { 1 } else { PASSING_ATTEMPTS };
    let mut shrinker = Shrinker {
        registry,
        path: folder.join("shrunk.yaml"),
        jobs,
        signature: finding.signature.clone(),
        passing_seeds: if fails_undisturbed { Vec::from_iter(1..=attempts) } else { vec![0] },
        spent: 0.into(),
        began,
    };
    let not_reproducible = || {
        let why = "the failure did not recur when the run was played again, so the controller may not be deterministic";
        InputError::in_file(&plan.source.path, why)
    };
    if fails_undisturbed && shrinker.baseline(&draft).is_none() {
        shrinker.passing_seeds.clear();
    }
    if finding.difference.is_some() {
        let copy = shrinker.load(&draft)?;
        let first = shrinker.play(&copy, &[seed], Signature::first, |_| true);
        shrinker.signature =
            { first }.pop().and_then(|(_, it)| it.ok()?).ok_or_else(not_reproducible)?;
    }
    if !shrinker.fails(&draft, &[seed]) {
        return Err(not_reproducible());
    }

    let draft = shrinker.reduce(draft, &[seed]);
    // A real backend cannot order its own steps, so first see whether other holds will do.
    let portable =
        draft.without_control_plane_faults().map(|draft| stabilise(&shrinker, draft, seed));
    let portable = portable.filter(|(_, misses)| misses.is_empty());
    let (draft, misses) = portable.unwrap_or_else(|| stabilise(&shrinker, draft, seed));
    let mut seeds = Vec::from_iter(shrinker.timings().filter(|timing| !misses.contains(timing)));
    let reliability = (seeds.len(), shrinker.timings().count());
    if seeds.is_empty() {
        seeds.push(seed);
    }
    let mut draft = shrinker.reduce(draft, &seeds);
    if seeds[0] != 0 {
        draft.document["seed"] = seeds[0].into();
    }

    let text = draft.text()?;
    shrinker.path = place(&text);
    let copy = shrinker.load(&draft)?;
    let describe = |judgement: &Judgement<'_>| {
        let report = RunReport::of_failures(judgement);
        (report, advice::known_bugs(judgement), advice::right_ending(finding, judgement))
    };
    let (_, described) =
        shrinker.play(&copy, &seeds[..1], describe, |_| true).pop().ok_or_else(not_reproducible)?;
    let (report, known_bugs, advice) =
        described.unwrap_or_else(|error| (RunReport::of_lost_run(&error.to_string()), None, None));
    Ok(Shrunk {
        text: text + &known_bugs.unwrap_or_default(),
        report,
        steps: copy.steps.iter().filter(|step| !step.is_about_faults()).count(),
        faults: draft.steps().iter().filter(|step| is_fault(step)).count(),
        reliability,
        held_built_in: copy.fault_on_control_plane().map(|(by, _)| copy.name_of(by).to_owned()),
        advice: advice.filter(|_| finding.run > 0 || !shrinker.passing_seeds.is_empty()),
        path: shrinker.path,
    })
}

/// The scenario with the trial's faults, and for an end state that differs, an `expect` of the other.
fn first_draft(
    finding: &Finding,
    trial: &Trial,
    plan: &Plan,
    folder: &Path,
) -> Result<Draft, InputError> {
    let mut draft = Draft::of(plan, folder)?.with(&trial.injections);
    if trial.has(&[Effect::Fail, Effect::Crash]) {
        draft = draft.without_event_expectations();
    }
    let Some(difference) = &finding.difference else { return Ok(draft) };
    let right = &difference.endings[usize::from(difference.blames_undisturbed)];
    let (is_known, settles) =
        (plan.ends_in_known_bug(), plan.steps.last().is_some_and(|it| it.settles));
    draft.edit_steps(|steps| {
        // No step is played after one that fails.
        let known = if is_known { steps.pop() } else { None };
        steps.extend((!settles).then(|| json!({"wait": "0s"})));
        steps.push(json!({"expect": right, "within": "0s"}));
        steps.extend(known);
    });
    Ok(draft)
}
