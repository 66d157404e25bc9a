//! YAML files, places in them, and problems with what they say.

use std::{
    fmt,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::secrets::excerpt;

pub(crate) const MAX_BYTES: u64 = 64 << 20;
/// A file's text: UTF-8, or UTF-16 with a byte-order mark, as PowerShell writes it.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(io::Error::other(format!(
            "it is larger than the limit of {} MiB",
            MAX_BYTES >> 20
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
    pub text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Arc<Self>, InputError> {
        let text = read_text(path).map_err(|error| InputError::in_file(path, error))?;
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

    pub fn error(&self, message: impl fmt::Display) -> InputError {
        InputError::new(message).or_at(self)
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
pub(crate) struct InputError {
    pub place: Option<Place>,
    pub message: String,
}

impl InputError {
    /// An error with no place yet. The caller adds one with [`Self::or_at`].
    pub fn new(message: impl fmt::Display) -> Self {
        Self { place: None, message: message.to_string() }
    }

    pub fn in_file(path: &Path, message: impl fmt::Display) -> Self {
        Self::new(format!("{}: {message}", path.display()))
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

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => f.write_str(&place.annotate(&self.message)),
            None => write!(f, "error: {}", self.message),
        }
    }
}

/// Marks an error as a mistake in a scenario, so that `?` turns it into an [`InputError`].
pub(crate) trait InvalidInput: std::error::Error {}

impl InvalidInput for crate::api::account::InvalidAccount {}

impl<E: InvalidInput> From<E> for InputError {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

impl From<String> for InputError {
    fn from(message: String) -> Self {
        Self { place: None, message }
    }
}
