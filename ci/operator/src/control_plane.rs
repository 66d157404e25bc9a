//! A real control plane whose API server can be killed, and started again with an audit log.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use finale_benches::{Cluster, Process, Result, Served};
use serde_json::{Value, json};

use crate::{ensure, eventually};

pub(crate) struct ControlPlane {
    pub cluster: Cluster,
    /// The API server's process after a restart. `finale serve` owns the first one.
    restarted: Option<Process>,
    pub served: Served,
}

impl ControlPlane {
    pub async fn start() -> Result<Self> {
        let served = Served::start("local")?;
        Ok(Self { cluster: Cluster::connect(&served.kubeconfig).await?, restarted: None, served })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.served.folder.path().join(name)
    }

    /// Kills the API server, leaves it down for a while, and waits until it is back.
    pub async fn restart_api_server(&mut self, downtime: Duration) -> Result {
        let (process, words) = self.api_server()?;
        let folder = fs::read_link(format!("/proc/{process}/cwd"))?;
        Process::signal(process, "KILL")?;
        tokio::time::sleep(downtime).await;
        let rules = json!([{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}]);
        let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": rules});
        fs::write(self.path("policy"), policy.to_string())?;
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(folder);
        command
            .arg("--audit-policy-file")
            .arg(self.path("policy"))
            .arg("--audit-log-path")
            .arg(self.path("audit"));
        self.restarted = Some(Process::start(
            &mut command,
            &self.served.kubeconfig,
            &self.path("api-server.log"),
        )?);
        eventually(Duration::from_millis(200), async || {
            self.kubectl(&["get", "--raw", "/readyz"]).map(drop)
        })
        .await
    }

    /// The id and the command line of the API server that `finale serve` started.
    fn api_server(&self) -> Result<(u32, Vec<String>)> {
        let serve = self.served.process.0.id();
        for child in
            fs::read_to_string(format!("/proc/{serve}/task/{serve}/children"))?.split_whitespace()
        {
            let line = fs::read_to_string(format!("/proc/{child}/cmdline"))?;
            let words = Vec::from_iter(line.split_terminator('\0').map(str::to_owned));
            if words.first().is_some_and(|program| program.ends_with("kube-apiserver")) {
                return Ok((child.parse()?, words));
            }
        }
        Err("finale serve has no API server".into())
    }

    /// The requests of ServiceAccounts since the restart.
    pub fn audit(&self) -> Result<Vec<Value>> {
        fs::read_to_string(self.path("audit"))?
            .lines()
            .map(|line| Ok(serde_json::from_str(line)?))
            .collect()
    }

    pub fn kubectl(&self, arguments: &[&str]) -> Result<String> {
        let assets = std::env::var_os("KUBEBUILDER_ASSETS").unwrap_or_default();
        let mut command = Command::new(Path::new(&assets).join("kubectl"));
        command.args(arguments).current_dir(self.path("")).env("KUBECACHEDIR", self.path("cache"));
        let output = command.env("KUBECONFIG", &self.served.kubeconfig).output()?;
        // A warning is a failure too, such as one about the namespace's Pod Security level.
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure(
            output.status.success() && stderr.is_empty(),
            format!("kubectl {arguments:?}: {stderr}"),
        )?;
        Ok(String::from_utf8(output.stdout)?)
    }
}
