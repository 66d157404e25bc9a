//! One running `finale-operator`, as seen through its log.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use finale_benches::{Process, Result, sibling};
use serde_json::Value;

use crate::{ensure, eventually};

pub(crate) struct Replica {
    pub process: Process,
    log: PathBuf,
}

impl Replica {
    pub fn start(config: &Path, kubeconfig: &Path, name: &str, flags: &[&str]) -> Result<Self> {
        let (mut command, log) =
            (sibling("finale-operator")?, config.with_file_name(format!("{name}.log")));
        command
            .arg("--config")
            .arg(config)
            .arg("--listen=127.0.0.1:0")
            .args(flags)
            .env("HOSTNAME", name);
        Ok(Self { process: Process::start(&mut command, kubeconfig, &log)?, log })
    }

    /// The timestamps of the log lines that contain `text`. They sort correctly as strings.
    pub fn times_of(&self, text: &str) -> Result<Vec<String>> {
        let log = fs::read_to_string(&self.log)?;
        let lines =
            log.split_inclusive('\n').filter(|line| line.ends_with('\n') && line.contains(text));
        lines
            .map(|line| Ok(serde_json::from_str::<Value>(line)?["timestamp"].to_string()))
            .collect()
    }

    /// When it made each of its writes.
    pub fn writes(&self) -> Result<Vec<String>> {
        self.times_of(r#""action":"#)
    }

    pub async fn wait_for_log(&self, text: &str, times: usize) -> Result {
        let has_logged = async || {
            ensure(self.times_of(text)?.len() >= times, format!("the operator did not log {text}"))
        };
        eventually(Duration::from_millis(10), has_logged)
            .await
            .map_err(|cause| self.error_with_log(&cause))
    }

    /// Stops it as a kubelet would, and fails unless it exits with 0.
    pub fn stop(&mut self) -> Result {
        Process::signal(self.process.0.id(), "TERM")?;
        let status = self.process.0.wait()?;
        ensure(status.success(), self.error_with_log(&status))
    }

    /// An error with the end of its log.
    pub fn error_with_log(&self, cause: &dyn std::fmt::Display) -> finale::Error {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let lines = Vec::from_iter(log.lines());
        format!("{cause}\n{}", lines[lines.len().saturating_sub(5)..].join("\n")).into()
    }
}
