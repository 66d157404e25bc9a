//! Small helpers that know nothing of Kubernetes or of scenarios.

pub(crate) mod digest;
pub(crate) mod panics;
pub(crate) mod spelling;
