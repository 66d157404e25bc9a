//! Shrinks a failure that `finale explore` found, saves it, and says what to do next.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{args::ExploreArgs, invocation::shell_command, progress::Progress};
use crate::{
    error::ErrorKind,
    explore::{self, Finding, Shrunk},
    input::InputError,
    plan::{Plan, registry::Registry},
    report::{plural, results::CaseReport},
};

/// The error kind is `Input` if the scenario could not be saved.
pub(super) fn shrunk(
    finding: &Finding,
    plan: &Plan,
    args: &ExploreArgs,
    registry: &Registry,
) -> (CaseReport, ErrorKind) {
    let stem = plan.source.path.file_stem().unwrap_or_default().to_string_lossy();
    let as_found = |advice: String| CaseReport { advice, ..finding.report(plan).into() };
    if let Some(folder) = &args.save
        && let Err(cause) = fs::create_dir_all(folder)
    {
        return (as_found(InputError::in_file(folder, cause).to_string()), ErrorKind::Input);
    }
    let folder = args.save.as_deref().unwrap_or(plan.source.folder());
    let place = |text: &str| match &args.save {
        Some(_) => path_for(folder, &format!("{stem}-{}", finding.fingerprint()), text),
        None => folder.join(format!("{stem} (shrunk)")),
    };
    let spinner = Progress::new("{spinner} {msg}", 1);
    spinner.show(0, "shrinking");
    let shrunk = explore::shrink(finding, plan, (registry, super::jobs(args.jobs)), folder, place);
    spinner.clear();
    let Shrunk { path, text, mut report, steps, faults, reliability, held_built_in, advice } =
        match shrunk {
            Ok(shrunk) => shrunk,
            Err(InputError { message, .. }) => {
                return (
                    as_found(format!("warning: it could not be shrunk or saved: {message}")),
                    ErrorKind::Check,
                );
            }
        };
    let size = format!("{} and {}", plural(steps as u64, "step"), plural(faults as u64, "fault"));
    let mut parts = Vec::from_iter(advice);
    if reliability.0 < reliability.1 {
        let (fails, of) = reliability;
        parts.push(format!(
            "It fails with only {fails} of {of} timings, so a real backend may not show it."
        ));
    }
    parts.extend(held_built_in.as_ref().map(|name| {
        format!(
            "It depends on the order of the {name}'s own steps, so it plays only on the simulator."
        )
    }));
    let written =
        args.save.as_ref().map(|_| if path.exists() { Ok(()) } else { fs::write(&path, text) });
    parts.push(match &written {
        None => "To save it as a scenario, add --save DIR.".to_owned(),
        Some(Err(cause)) => InputError::in_file(&path, cause).to_string(),
        Some(Ok(())) => {
            let command = shell_command(["run".to_owned(), path.display().to_string()]);
            let real =
                format!("\nTo confirm it on a real API server:\n  {command} --backend local");
            format!(
                "Saved. To play it:\n  {command}{}",
                if held_built_in.is_none() { &real } else { "" }
            )
        }
    });
    let error_kind =
        if matches!(written, Some(Err(_))) { ErrorKind::Input } else { ErrorKind::Check };
    let saved = matches!(written, Some(Ok(()))).then_some(path);
    report.error.place.take_if(|_| saved.is_none());
    (
        CaseReport {
            heading: format!("Shrunk to {size}."),
            report,
            advice: parts.join("\n\n"),
            saved,
        },
        error_kind,
    )
}

/// The file that already holds this scenario, or an unused name. A saved one may have been edited.
fn path_for(folder: &Path, stem: &str, text: &str) -> PathBuf {
    let numbered = (2..).map(|number| format!("{stem}-{number}.yaml"));
    let names = std::iter::once(format!("{stem}.yaml")).chain(numbered);
    let holds_it =
        |path: &Path| fs::read_to_string(path).is_ok_and(|saved| saved.starts_with(text));
    names
        .map(|name| folder.join(name))
        .find(|path| !path.exists() || holds_it(path))
        .unwrap_or_default()
}
