//! The HTML report: one page, with no script and nothing to fetch.

mod chart;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Case, CaseReport, CaseStatus, Results};
use crate::report::{Section, inert, seconds};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

pub(crate) fn render(results: &Results) -> String {
    let mut cases = Vec::from_iter(&results.cases);
    cases.sort_by_key(|case| case.status());
    let (title, totals) = (format!("finale {}", results.command), results.totals());
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) ": " (totals) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header {
                    h1 { (totals) }
                    p { (title) " on " (results.backend) ", seed " (results.seed) ", " (seconds(results.took)) }
                }
                (warnings(&results.warnings))
                @for each in &cases { (case(each, cases.len() == 1)) }
            }
        }
    };
    page.into_string()
}

fn case(case: &Case, is_alone: bool) -> Markup {
    let status = case.status();
    html! {
        details class={ "case " (status.name()) } open[is_alone || status < CaseStatus::Skipped] {
            summary {
                b.status { (status.name()) }
                span.path { (inert(&case.path.to_string_lossy())) }
                small { (seconds(case.took)) @for note in &case.notes { ", " (inert(note)) } }
            }
            @if let Some(description) = &case.description { p { (inert(description)) } }
            (warnings(&case.warnings))
            @for each in &case.reports { (case_report(each)) }
            @if let Some(state) = &case.end_state { h3 { "End state" } pre { (inert(state)) } }
        }
    }
}

fn warnings(warnings: &[String]) -> Markup {
    html! { @for warning in warnings { p.warning { "warning: " (inert(warning)) } } }
}

fn case_report(CaseReport { heading, report, advice, .. }: &CaseReport) -> Markup {
    html! {
        section {
            @if !report.error.summary.is_empty() { h2 { (inert(&report.error.summary)) } }
            @if !heading.is_empty() { p.heading { (inert(heading).replace('\n', " · ")) } }
            @if let Some(picture) = &report.picture { (chart::render(picture)) }
            @for Section { title, lines } in &report.notes {
                h3 { (inert(title)) }
                pre { (inert(&lines.join("\n"))) }
            }
            @if !report.error.text.is_empty() { pre.error { (inert(&report.error.text)) } }
            @if !advice.is_empty() { pre { (inert(advice)) } }
        }
    }
}
