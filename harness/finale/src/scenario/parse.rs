//! Parses the YAML of a scenario or a manifest, within limits.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::scalars;
use crate::{
    input::{InputError, MAX_BYTES, Source},
    util::spelling,
};

const MAX_DEPTH: usize = 100;
const MAX_NODES: usize = 5_000_000;
const MAX_DOCUMENTS: usize = 200_000;
const MAX_ALIASES: usize = 50_000;
/// How many values all aliases together may stand for.
const MAX_EXPANSION: usize = 1_000_000;

const JARGON: [(&str, &str); 5] = [
    ("sequence start", "a list"),
    ("mapping start", "a map"),
    ("string scalar", "text"),
    ("invalid u32", "expected a whole number"),
    ("invalid u64", "expected a whole number"),
];

/// Every document but the empty ones.
pub(crate) fn documents<T: DeserializeOwned>(source: &Arc<Source>) -> Result<Vec<T>, InputError> {
    serde_saphyr::from_multiple_with_options(&scalars::respell(&source.text), options())
        .map_err(|error| explain(source, &error))
}

fn explain(source: &Arc<Source>, error: &serde_saphyr::Error) -> InputError {
    use serde_saphyr::{
        Error, MessageFormatter, UserMessageFormatter, budget::BudgetBreach as Breach,
    };
    let past = |limit: usize, what: &str| format!("this is past the limit of {limit} {what}");
    let message = match error.without_snippet() {
        Error::AliasError { error, .. } => return explain(source, error),
        Error::SerdeUnknownField { field, expected, .. } => {
            spelling::unknown("key", field, expected)
        }
        Error::SerdeUnknownVariant { variant, expected, .. } => {
            spelling::unknown("value", variant, expected)
        }
        Error::Budget { breach: Breach::Depth { .. }, .. } => past(MAX_DEPTH, "levels of nesting"),
        Error::Budget { breach: Breach::Documents { .. }, .. } => {
            past(MAX_DOCUMENTS, "documents in a file")
        }
        Error::Budget { breach: Breach::Nodes { .. } | Breach::Events { .. }, .. } => {
            past(MAX_NODES, "values in a file")
        }
        Error::Budget {
            breach: Breach::Aliases { .. } | Breach::Anchors { .. } | Breach::MergeKeys { .. },
            ..
        } => past(MAX_ALIASES, "anchors, aliases or merge keys"),
        Error::Budget { breach: Breach::ScalarBytes { .. }, .. } => {
            past(MAX_BYTES as usize, "bytes of text, with aliases expanded")
        }
        Error::Budget { breach: Breach::RecordedAnchorEvents { .. }, .. }
        | Error::AliasReplayLimitExceeded { .. } => {
            past(MAX_EXPANSION, "values that aliases expand to")
        }
        other => {
            let message = UserMessageFormatter.format_message(other).into_owned();
            JARGON.iter().fold(message, |message, (term, plain)| message.replace(term, plain))
        }
    };
    source.at(error.location().map_or(1, |location| location.line() as usize)).error(message)
}

/// Reads scalars as kubectl does, and leaves room for CRDs of several megabytes.
fn options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        legacy_octal_numbers: true,
        with_snippet: false,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_EXPANSION },
        budget: serde_saphyr::budget! {
            max_events: 2 * MAX_NODES,
            max_nodes: MAX_NODES,
            max_documents: MAX_DOCUMENTS,
            max_depth: MAX_DEPTH,
            max_aliases: MAX_ALIASES,
            max_anchors: MAX_ALIASES,
            max_merge_keys: MAX_ALIASES,
            max_recorded_anchor_events: MAX_EXPANSION,
            max_total_scalar_bytes: MAX_BYTES as usize,
            enforce_alias_anchor_ratio: false,
        },
    }
}
