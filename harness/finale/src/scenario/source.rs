//! YAML files, places in them, and problems with what they say.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::de::DeserializeOwned;

use crate::spelling;

#[derive(Debug)]
pub(crate) struct Source {
    pub path: PathBuf,
    text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Arc<Self>, Problem> {
        let text = fs::read_to_string(path).map_err(|error| Problem::in_file(path, error))?;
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
        serde_saphyr::from_multiple_with_options(&self.text, options())
            .map_err(|error| self.explain(&error))
    }

    fn explain(self: &Arc<Self>, error: &serde_saphyr::Error) -> Problem {
        use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};
        let message = match error.without_snippet() {
            Error::AliasError { error, .. } => return self.explain(error),
            Error::SerdeUnknownField { field, expected, .. } => {
                spelling::unknown("key", field, expected)
            }
            Error::SerdeUnknownVariant { variant, expected, .. } => {
                spelling::unknown("value", variant, expected)
            }
            other => UserMessageFormatter.format_message(other).into_owned(),
        };
        self.at(error.location().map_or(1, |location| location.line() as usize)).problem(message)
    }
}

/// Reads scalars as kubectl does, and leaves room for CRDs of several megabytes.
fn options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        legacy_octal_numbers: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_events: 10_000_000,
            max_nodes: 5_000_000,
            max_documents: 200_000,
            max_depth: 100,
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
    pub fn problem(&self, message: impl fmt::Display) -> Problem {
        Problem { place: Some(self.clone()), message: message.to_string() }
    }

    /// `message` above this line and its file name, as a compiler prints an error.
    pub fn annotate(&self, message: &str) -> String {
        let text = &self.source.text;
        let line = text.lines().nth(self.line.saturating_sub(1)).unwrap_or_default();
        let line = line.trim_start_matches('\u{feff}').trim_end();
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
        Self { place: self.place.or_else(|| Some(place.clone())), ..self }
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
