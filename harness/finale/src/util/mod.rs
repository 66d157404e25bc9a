//! Small helpers that know nothing of Kubernetes or of scenarios.

pub(crate) mod digest;
pub(crate) mod panics;
pub(crate) mod runtime;
pub(crate) mod spelling;

/// The error message for something that this build leaves out.
macro_rules! needs_feature {
    ($what:literal, $feature:literal) => {
        concat!($what, " needs finale's `", $feature, "` feature: enable it in your Cargo.toml")
    };
}
pub(crate) use needs_feature;
