//! Why a pass failed.

/// A failed step of a pass. Messages end up in conditions, so they do not vary between attempts.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("cannot {verb} {target}: {}", cause(source))]
    Request { verb: &'static str, target: String, source: Box<kube::Error> },
    #[error("{0:?} cannot be the name of an object or namespace")]
    Name(String),
    #[error("no match for kind {kind:?} in version {api_version:?}")]
    NoMatch { api_version: String, kind: String },
    #[error("cannot count the instances of {0}: it serves no version")]
    Unserved(String),
    #[error("cannot list {plural}: they are served as {served}, and not as {wanted}")]
    OtherVersion { plural: String, wanted: String, served: String },
    #[error("cannot delete {0:?}: it has no kind")]
    Kindless(String),
    #[error("{kind} {name} does not exist")]
    Missing { kind: String, name: String },
}

fn cause(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => format!("{} (HTTP {})", status.message, status.code),
        other => other.to_string(),
    }
}

impl Error {
    pub(crate) fn request(verb: &'static str, target: String, source: kube::Error) -> Self {
        Self::Request { verb, target, source: Box::new(source) }
    }

    /// The HTTP status, if the server answered.
    pub(crate) fn code(&self) -> Option<u16> {
        match self {
            Self::Request { source, .. } => status_code(source),
            _ => None,
        }
    }

    /// Whether the API error's details name a Namespace.
    pub(crate) fn is_about_namespace(&self) -> bool {
        let Self::Request { source, .. } = self else { return false };
        let kube::Error::Api(status) = &**source else { return false };
        status.details.as_ref().is_some_and(|details| details.kind == "namespaces")
    }

    /// Whether the same request might succeed if it were sent again.
    pub(crate) fn is_transient(&self) -> bool {
        matches!(self, Self::Request { .. }) && matches!(self.code(), None | Some(429 | 500..))
    }
}

pub(crate) fn status_code(error: &kube::Error) -> Option<u16> {
    match error {
        kube::Error::Api(status) => Some(status.code),
        _ => None,
    }
}

/// Turns a 404 into `None`.
pub(crate) fn found<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if error.code() == Some(404) => Ok(None),
        other => other.map(Some),
    }
}
