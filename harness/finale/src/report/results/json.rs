//! The JSON report. Within a version, fields are only added.

use serde_json::{Value, json};

use super::{Case, CaseReport, CaseStatus, Results};

pub(crate) fn render(results: &Results) -> Value {
    let counts = CaseStatus::ALL.map(|status| (status.name(), results.count(status)));
    json!({
        "version": 1,
        "command": results.command,
        "backend": results.backend,
        "seed": results.seed,
        "seconds": results.took.as_secs_f64(),
        "summary": Value::from_iter(counts),
        "warnings": results.warnings,
        "scenarios": Vec::from_iter(results.cases.iter().map(scenario)),
    })
}

fn scenario(case: &Case) -> Value {
    json!({
        "path": case.path.to_string_lossy(),
        "description": case.description,
        "status": case.status().name(),
        "seconds": case.took.as_secs_f64(),
        "notes": case.notes,
        "warnings": case.warnings,
        "failures": failures(case),
        "endState": case.end_state,
        "runs": case.runs,
    })
}

pub(crate) fn failures(case: &Case) -> Value {
    case.failures().iter().map(failure).collect()
}

fn failure(report: &CaseReport) -> Value {
    let error = &report.report.error;
    let (file, line) = error.place.clone().unzip();
    json!({
        "message": error.summary,
        "check": error.check,
        "file": file,
        "line": line,
        "details": report.text(),
        "saved": report.saved.as_ref().map(|path| path.to_string_lossy()),
    })
}
