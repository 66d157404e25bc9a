//! The JUnit XML report: one test case for each scenario.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Case, CaseReport, CaseStatus, Results};
use crate::report::inert;

pub(crate) fn render(results: &Results) -> String {
    let name = format!("finale {} on {}", results.command, results.backend);
    let mut suite = TestSuite::new(name.as_str());
    suite.set_time(results.took);
    suite.add_test_cases(results.cases.iter().map(|case| test_case(case, results)));
    let mut report = Report::new(name);
    report.set_time(results.took).add_test_suite(suite);
    report.to_string().expect("writing to a string cannot fail")
}

fn test_case(case: &Case, results: &Results) -> TestCase {
    let mut status = match case.status() {
        CaseStatus::Passed => TestCaseStatus::success(),
        CaseStatus::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        CaseStatus::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        CaseStatus::Skipped => TestCaseStatus::skipped(),
    };
    if let all @ [first, ..] = case.failures() {
        let error = &first.report.error;
        status.set_message(inert(error.summary.lines().next().unwrap_or_default()));
        status.set_type(inert(error.check.as_deref().unwrap_or("error")));
        status
            .set_description(inert(&Vec::from_iter(all.iter().map(CaseReport::text)).join("\n\n")));
    }
    let path = inert(&case.path.to_string_lossy());
    let mut test = TestCase::new(path.as_str(), status);
    // CI systems merge cases of one class and name, and a matrix plays a file on several backends.
    test.set_classname(format!("finale.{}.{}", results.command, results.backend));
    test.set_time(case.took).extra.insert("file".into(), path.into());
    let warnings = case.warnings.iter().map(|warning| format!("warning: {warning}"));
    let lines = Vec::from_iter(case.notes.iter().cloned().chain(warnings));
    if !lines.is_empty() {
        test.set_system_out(inert(&lines.join("\n")));
    }
    test
}
