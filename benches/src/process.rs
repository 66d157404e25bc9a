//! The programs that a measurement or a proof starts. This needs Linux.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use tempfile::TempDir;

use crate::Result;

/// A program that was built along with this one.
pub fn sibling(name: &str) -> Result<Command> {
    Ok(Command::new(std::env::current_exe()?.with_file_name(name)))
}

/// The most memory that a process has had resident, in bytes.
pub fn peak_memory(process: u32) -> Result<u64> {
    Ok(finale_sys::memory::peak(process).ok_or("the process has ended")?)
}

/// A child that is killed when dropped.
pub struct Process(pub Child);

impl Process {
    /// Starts a client of the loopback server in `kubeconfig`, with its output in `log`.
    pub fn start(command: &mut Command, kubeconfig: &Path, log: &Path) -> Result<Self> {
        let log = fs::File::create(log)?;
        for proxy in ["HTTPS_PROXY", "https_proxy", "KUBERNETES_SERVICE_HOST"] {
            command.env_remove(proxy);
        }
        Ok(Self(
            command.env("KUBECONFIG", kubeconfig).stdout(log.try_clone()?).stderr(log).spawn()?,
        ))
    }

    /// Sends a signal, such as `TERM`, to a process that this program or its children started.
    pub fn signal(process: u32, name: &str) -> Result {
        let status = Command::new("sh")
            .args(["-c", r#"kill -s "$0" "$1""#, name, &process.to_string()])
            .status()?;
        if status.success() {
            Ok(())
        } else {
            Err(format!("cannot signal process {process}").into())
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// A `finale serve`, which is stopped when dropped.
pub struct Served {
    /// Points at the API server itself, and not at the proxy that `serve` puts before a real one.
    pub kubeconfig: PathBuf,
    /// The process of `finale serve`.
    pub process: Process,
    /// A temporary folder for configs and logs.
    pub folder: TempDir,
}

impl Served {
    /// Starts `sim` or `local`, and waits until it is ready.
    pub fn start(backend: &str) -> Result<Self> {
        let folder = TempDir::new()?;
        let relayed = folder.path().join("kubeconfig");
        let mut command = sibling("finale")?;
        command.args(["serve", "--backend", backend, "--kubeconfig"]).arg(&relayed);
        let mut process =
            Process(command.env("TMPDIR", folder.path()).stdout(Stdio::piped()).spawn()?);
        let output = process.0.stdout.as_mut().ok_or("it has no output")?;
        if BufReader::new(output).read_line(&mut String::new())? == 0 {
            return Err(format!("the {backend} backend did not start").into());
        }
        let mut own = fs::read_dir(&folder)?.flatten().map(|entry| entry.path().join("kubeconfig"));
        Ok(Self { kubeconfig: own.find(|path| path.exists()).unwrap_or(relayed), process, folder })
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        if Process::signal(self.process.0.id(), "TERM").is_ok() {
            let _ = self.process.0.wait();
        }
    }
}
