//! YAML files, places in them, and problems with what they say.

use std::{
    fmt,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::de::DeserializeOwned;

use super::{excerpt, scalars};
use crate::spelling;

const MOST_BYTES: u64 = 64 << 20;
const MOST_DEPTH: usize = 100;
const MOST_NODES: usize = 5_000_000;
const MOST_DOCUMENTS: usize = 200_000;
const MOST_ALIASES: usize = 50_000;
/// How many values all aliases together may stand for.
const MOST_EXPANSION: usize = 1_000_000;

const JARGON: [(&str, &str); 5] = [
    ("sequence start", "a list"),
    ("mapping start", "a map"),
    ("string scalar", "text"),
    ("invalid u32", "expected a whole number"),
    ("invalid u64", "expected a whole number"),
];

/// A file's text: UTF-8, or UTF-16 with a byte-order mark, as PowerShell writes it.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES {
        return Err(io::Error::other(format!(
            "it is larger than the limit of {} MiB",
            MOST_BYTES >> 20
        )));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, encoding, true) => {
            Err(io::Error::other(format!("it is not valid {}", encoding.name())))
        }
    }
}

#[derive(Debug)]
pub(crate) struct Source {
    pub path: PathBuf,
    pub(super) text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Arc<Self>, Problem> {
        let text = read_text(path).map_err(|error| Problem::in_file(path, error))?;
        Ok(Self::new(path, &text))
    }

    pub fn new(path: &Path, text: &str) -> Arc<Self> {
        Arc::new(Self { path: path.to_owned(), text: text.to_owned() })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub fn at(self: &Arc<Self>, line: usize) -> Place {
        Place { source: Arc::clone(self), line }
    }

    /// Every document but the empty ones.
    pub fn documents<T: DeserializeOwned>(self: &Arc<Self>) -> Result<Vec<T>, Problem> {
        serde_saphyr::from_multiple_with_options(&scalars::respell(&self.text), options())
            .map_err(|error| self.explain(&error))
    }

    fn explain(self: &Arc<Self>, error: &serde_saphyr::Error) -> Problem {
        use serde_saphyr::{
            Error, MessageFormatter, UserMessageFormatter, budget::BudgetBreach as Breach,
        };
        let past = |limit: usize, what: &str| format!("this is past the limit of {limit} {what}");
        let message = match error.without_snippet() {
            Error::AliasError { error, .. } => return self.explain(error),
            Error::SerdeUnknownField { field, expected, .. } => {
                spelling::unknown("key", field, expected)
            }
            Error::SerdeUnknownVariant { variant, expected, .. } => {
                spelling::unknown("value", variant, expected)
            }
            Error::Budget { breach: Breach::Depth { .. }, .. } => {
                past(MOST_DEPTH, "levels of nesting")
            }
            Error::Budget { breach: Breach::Documents { .. }, .. } => {
                past(MOST_DOCUMENTS, "documents in a file")
            }
            Error::Budget { breach: Breach::Nodes { .. } | Breach::Events { .. }, .. } => {
                past(MOST_NODES, "values in a file")
            }
            Error::Budget {
                breach: Breach::Aliases { .. } | Breach::Anchors { .. } | Breach::MergeKeys { .. },
                ..
            } => past(MOST_ALIASES, "anchors, aliases or merge keys"),
            Error::Budget { breach: Breach::ScalarBytes { .. }, .. } => {
                past(MOST_BYTES as usize, "bytes of text, with aliases expanded")
            }
            Error::Budget { breach: Breach::RecordedAnchorEvents { .. }, .. }
            | Error::AliasReplayLimitExceeded { .. } => {
                past(MOST_EXPANSION, "values that aliases expand to")
            }
            other => {
                let message = UserMessageFormatter.format_message(other).into_owned();
                JARGON.iter().fold(message, |message, (term, plain)| message.replace(term, plain))
            }
        };
        self.at(error.location().map_or(1, |location| location.line() as usize)).problem(message)
    }
}

/// Reads scalars as kubectl does, and leaves room for CRDs of several megabytes.
fn options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        legacy_octal_numbers: true,
        with_snippet: false,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MOST_EXPANSION },
        budget: serde_saphyr::budget! {
            max_events: 2 * MOST_NODES,
            max_nodes: MOST_NODES,
            max_documents: MOST_DOCUMENTS,
            max_depth: MOST_DEPTH,
            max_aliases: MOST_ALIASES,
            max_anchors: MOST_ALIASES,
            max_merge_keys: MOST_ALIASES,
            max_recorded_anchor_events: MOST_EXPANSION,
            max_total_scalar_bytes: MOST_BYTES as usize,
            enforce_alias_anchor_ratio: false,
        },
    }
}

#[derive(Clone)]
pub(crate) struct Place {
    source: Arc<Source>,
    pub line: usize,
}

impl Place {
    pub fn path(&self) -> &Path {
        &self.source.path
    }

    pub fn problem(&self, message: impl fmt::Display) -> Problem {
        Problem::from(message.to_string()).or_at(self)
    }

    /// `message` above this line and its file name, as a compiler prints an error.
    pub fn annotate(&self, message: &str) -> String {
        let line = &excerpt::line(&self.source.text, self.line);
        let marked = line.len() - line.trim_start().len()..line.len();
        let snippet = Snippet::source(line)
            .line_start(self.line)
            .path(self.source.path.to_string_lossy())
            .annotation(AnnotationKind::Primary.span(marked));
        Renderer::plain().render(&[Level::ERROR.primary_title(message).element(snippet)])
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source.path.display(), self.line)
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Something wrong with the input.
#[derive(Debug)]
pub(crate) struct Problem {
    pub place: Option<Place>,
    pub message: String,
}

impl Problem {
    pub fn in_file(path: &Path, message: impl fmt::Display) -> Self {
        Self { place: None, message: format!("{}: {message}", path.display()) }
    }

    /// Gives the problem a place, unless it has a more exact one.
    pub fn or_at(self, place: &Place) -> Self {
        if self.place.is_some() {
            return self;
        }
        let message = excerpt::message(&place.source.text, place.line, self.message);
        Self { place: Some(place.clone()), message }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => f.write_str(&place.annotate(&self.message)),
            None => write!(f, "error: {}", self.message),
        }
    }
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Self { place: None, message }
    }
}
