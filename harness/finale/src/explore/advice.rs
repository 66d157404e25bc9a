//! What a user could write to accept a failure.

use serde_json::json;

use super::finding::Finding;
use crate::{
    check::{judge::Judgement, snapshot::Names},
    error::Check,
    plan::{Action, Party},
    scenario::yaml,
};

/// How to accept the outcome, if it may only be the other side of a legitimate race.
pub(super) fn right_ending(finding: &Finding, judgement: &Judgement<'_>) -> Option<String> {
    let shrunk = judgement.plan;
    if shrunk.faults().any(|(fault, _)| !fault.effect.delays()) {
        return None;
    }
    if let Some(difference) = &finding.difference {
        let declaration = yaml::to_string(&json!({"endings": difference.endings})).ok()?;
        let declaration = declaration.trim_end().replace('\n', "\n  ");
        let guess = if difference.blames_undisturbed {
            "This expects the one that leaves less stuck, so the undisturbed run is the one that fails."
        } else {
            "This expects the undisturbed one."
        };
        return Some(format!(
            "Order alone gives two endings, and either may be the wrong one. {guess}\n\
             If both are right, declare them:\n  {declaration}"
        ));
    }
    let races = shrunk.steps.iter().any(|step| {
        matches!(step.action, Action::Parallel(_) | Action::Sequence(_))
            || !(step.settles || step.is_about_faults())
    });
    let failure = judgement.failures.first().filter(|_| races)?;
    let reason = &failure.culprits.first()?.symptom;
    let is_their_order = shrunk.faults().all(|(fault, _)| fault.on.by == Party::Steps);
    match failure.check {
        Check::Refused if reason.starts_with(char::is_uppercase) => Some(format!(
            "Steps race here. If this refusal is right, give the step `allow: [{reason}]`."
        )),
        Check::Expect if is_their_order => Some(
            "Steps race here. If this is a right ending too, list both under `endings`.".to_owned(),
        ),
        _ => None,
    }
}

/// A comment that says how to keep the scenario as a known bug.
pub(super) fn known_bugs(judgement: &Judgement<'_>) -> Option<String> {
    let (run, names) = (judgement.run, Names::new(&judgement.run.history));
    let mut bugs = Vec::new();
    for failure in &judgement.failures {
        for culprit in &failure.culprits {
            let record = culprit.key.as_ref().and_then(|key| run.history.record(key));
            let label = record.and_then(|record| {
                let (kind, _) = run.catalog.spell(&record.last.key.resource)?;
                Some(names.stable_key(&record.last).label(&kind))
            });
            let key = if failure.check == Check::KeepsRunning { "controller" } else { "object" };
            let label = label.unwrap_or(culprit.label.clone());
            let bug = json!({"check": failure.check.name(), key: label});
            if !bugs.contains(&bug) {
                bugs.push(bug);
            }
        }
    }
    let marker = yaml::to_string(&json!({"knownBug": bugs})).ok().filter(|_| !bugs.is_empty())?;
    let lines = ["To keep this as a known bug, add:"].into_iter().chain(marker.lines());
    Some(lines.map(|line| format!("# {line}\n")).collect())
}
