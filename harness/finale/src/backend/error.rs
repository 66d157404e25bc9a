//! Why a backend could not start, or will not play a scenario.

use std::{error::Error, io, path::PathBuf, time::Duration};

const INSTALL_KUBERNETES: &str = "\
    micromamba create -y -p ~/.cache/finale/kubernetes -c conda-forge kubernetes-server=1.34.3 etcd\n  \
    export KUBEBUILDER_ASSETS=~/.cache/finale/kubernetes/bin";

const LOG_LINES: usize = 15;

#[derive(Debug, thiserror::Error)]
pub(crate) enum StartError {
    #[error("interrupted while the control plane was starting")]
    Interrupted,
    #[error(
        "cannot find {} in KUBEBUILDER_ASSETS or on PATH. To install:\n  {INSTALL_KUBERNETES}",
        .0.join(", ")
    )]
    FindPrograms(Vec<&'static str>),
    #[error("cannot prepare the control plane's files and ports: {0}")]
    Prepare(#[from] io::Error),
    #[error("cannot make the control plane's keys: {0}")]
    MakeKeys(#[from] rcgen::Error),
    #[error("cannot run {}: {source}. To install it afresh:\n  {INSTALL_KUBERNETES}", program.display())]
    Spawn { program: PathBuf, source: io::Error },
    #[error("{program} ended while starting ({status}){}", tail(log))]
    Exited { program: String, status: String, log: String },
    #[error("waited {} s for {awaited}: {obstacle}{}", limit.as_secs(), tail(log))]
    TimedOut { awaited: &'static str, limit: Duration, obstacle: String, log: String },
    #[error(
        "cannot reach Docker: {0}\nStart it, or point DOCKER_HOST at it:\n  \
         sudo systemctl start docker\nOr do without it, with `--backend local`."
    )]
    ReachDocker(String),
    #[error(
        "cannot get the image {image}: {cause}\nFetch it, or name another with `--image`:\n  \
         docker pull {image}"
    )]
    PullImage { image: String, cause: String },
    #[error("cannot start a container of {image}: {cause}")]
    StartContainer { image: String, cause: String },
    #[error(
        "cannot load the context {context:?}: {cause}\nTo list the contexts:\n  \
         kubectl config get-contexts"
    )]
    LoadContext { context: String, cause: String },
    #[error("cannot use the API server at {server}: {cause}")]
    Connect { server: String, cause: String },
    #[error("cannot test that the control plane deletes things: {0}")]
    PlantCanary(String),
}

impl StartError {
    /// Adds a log to a time-out, which cannot know whose log explains it.
    pub(super) fn with_log(mut self, text: String) -> Self {
        if let Self::TimedOut { log, .. } = &mut self {
            *log = text;
        }
        self
    }
}

/// Every reason not to play a scenario on someone's cluster.
#[derive(Debug, thiserror::Error)]
#[error("the scenario is not safe to play on this cluster:\n  {}", causes.join("\n  "))]
pub(crate) struct UnsafeScenario {
    pub(super) causes: Vec<String>,
}

fn tail(log: &str) -> String {
    let lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    match &lines[lines.len().saturating_sub(LOG_LINES)..] {
        [] => String::new(),
        last => format!("\nThe log ends:\n  {}", last.join("\n  ")),
    }
}

/// An error with its causes, since the outermost often says no more than "client error".
pub(crate) fn chain(error: &dyn Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_end_of_a_log_is_shown() {
        let log: String = (0..100).map(|number| format!("line {number}\n")).collect();
        let shown = tail(&log);
        assert!(shown.starts_with("\nThe log ends:\n  line 85\n"), "{shown}");
        assert!(shown.ends_with("line 99"));
        assert_eq!(tail("\n"), "");
    }
}
