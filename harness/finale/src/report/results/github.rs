//! Workflow commands, which GitHub Actions shows at the failing line.

use std::path::Path;

use super::Results;
use crate::report::inert;

/// `locate` gives a file's path from the root of the repository.
pub(crate) fn render(results: &Results, locate: impl Fn(&Path) -> String) -> Vec<String> {
    let mut commands = Vec::new();
    for case in &results.cases {
        let title = property(&format!("finale {} {}", results.command, case.path.display()));
        let command = |level: &str, file: &Path, line: usize, text: &str| {
            let file = property(&locate(file));
            format!("::{level} file={file},line={line},title={title}::{}", message(text))
        };
        for report in case.failures() {
            // A saved scenario is not in the repository yet.
            let place = report.report.error.place.as_ref().filter(|_| report.saved.is_none());
            let (file, line) =
                place.map_or((&*case.path, 1), |(file, line)| (file.as_ref(), *line));
            let text = format!("{}\n\n{}", report.report.error.summary, report.text());
            commands.push(command("error", file, line, &text));
        }
        commands.extend(case.warnings.iter().map(|text| command("warning", &case.path, 1, text)));
    }
    commands.extend(results.warnings.iter().map(|text| format!("::warning::{}", message(text))));
    commands
}

fn message(text: &str) -> String {
    inert(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    message(text).replace(':', "%3A").replace(',', "%2C")
}
