//! Runs a program, behind a loopback listener that leads to the gate.

use std::{
    collections::BTreeMap,
    env,
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    net::{Ipv4Addr, TcpListener},
    path::Path,
    process::{Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use finale_sys::reaper::Reaper;
use futures::channel::oneshot;

use super::link::Link;
use crate::{api::request, backend::Listener, plan::Program};

const POLL: Duration = Duration::from_millis(20);
const KEPT_OUTPUT: u64 = 64 << 10;
/// With these, a client would prefer the cluster that Finale itself runs in.
const OTHER_CLUSTER: [&str; 3] =
    ["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "KUBERNETES_MASTER"];

/// Starts one program's processes in one run. They share its ports and its output file.
pub(super) struct Launcher {
    program: Arc<Program>,
    ports: BTreeMap<String, u16>,
    output: File,
    /// In bytes, or 0 if unknown.
    peak_memory: AtomicU64,
}

impl Launcher {
    pub fn new(program: Arc<Program>) -> io::Result<Self> {
        // Every socket stays open until the last port is chosen, so that the ports differ.
        let (mut ports, mut held) = (BTreeMap::new(), Vec::new());
        for name in program.ports() {
            let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            ports.insert(name.clone(), socket.local_addr()?.port());
            held.push(socket);
        }
        Ok(Self {
            program,
            ports,
            output: tempfile::tempfile()?,
            peak_memory: AtomicU64::default(),
        })
    }

    /// Runs the program until it exits or `killed` resolves.
    pub async fn run(&self, link: Link, killed: oneshot::Receiver<()>) -> io::Result<()> {
        let listener = Listener::bind().await?;
        let mut kubeconfig = tempfile::Builder::new().prefix("finale-kubeconfig-").tempfile()?;
        write!(kubeconfig, "{:#}", listener.access.kubeconfig(&self.program.namespace))?;
        let mut process = Reaper::spawn(self.command(kubeconfig.path())?, kubeconfig.path())
            .map_err(|cause| self.explain(&cause))?;
        let gate = link.clone();
        let answer = move |mut request| {
            request::accept_only_json(&mut request);
            gate.exchange(request)
        };
        let end = async {
            loop {
                match process.try_wait()? {
                    Some(status) => return io::Result::Ok(status),
                    None => tokio::time::sleep(POLL).await,
                }
            }
        };
        tokio::select! {
            _ = killed => {}
            () = listener.accept(answer) => {}
            status = end => link.report_exit(match status?.code() {
                Some(code) => format!("exited with status {code}"),
                None => "was killed".to_owned(),
            }),
        }
        self.peak_memory.fetch_max(process.peak_memory().unwrap_or(0), Ordering::Relaxed);
        Ok(())
    }

    pub fn peak_memory(&self) -> Option<u64> {
        Some(self.peak_memory.load(Ordering::Relaxed)).filter(|bytes| *bytes > 0)
    }

    fn command(&self, kubeconfig: &Path) -> io::Result<Command> {
        let Program { path, arguments, env: variables, folder, .. } = &*self.program;
        let mut command = Command::new(path);
        command.args(arguments.iter().map(|word| word.fill(&self.ports, kubeconfig)));
        for name in OTHER_CLUSTER {
            command.env_remove(name);
        }
        for name in ["NO_PROXY", "no_proxy"] {
            let mut hosts = env::var_os("NO_PROXY").or(env::var_os("no_proxy")).unwrap_or_default();
            hosts.push(if hosts.is_empty() { "127.0.0.1" } else { ",127.0.0.1" });
            command.env(name, hosts);
        }
        command
            .envs(variables.iter().map(|(name, word)| (name, word.fill(&self.ports, kubeconfig))));
        command.env("KUBECONFIG", kubeconfig).current_dir(folder).stdin(Stdio::null());
        command.stdout(self.output.try_clone()?).stderr(self.output.try_clone()?);
        Ok(command)
    }

    /// The system's error does not say what was not found.
    fn explain(&self, cause: &io::Error) -> io::Error {
        let Program { path, folder, .. } = &*self.program;
        let subject = if folder.is_dir() { path } else { folder };
        let hint = match subject.to_string_lossy() {
            name if !subject.is_absolute() && name.contains(' ') => {
                "; there is no shell, so give each argument as an entry of its own"
            }
            _ if !subject.is_absolute() => "; a name with no `/` is looked for on PATH",
            _ => "",
        };
        io::Error::other(format!("{}: {cause}{hint}", subject.display()))
    }

    /// Call it once the program has gone, since the two share the file's position.
    pub fn output(&self) -> io::Result<String> {
        let (mut file, mut end) = (&self.output, Vec::new());
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(KEPT_OUTPUT)))?;
        file.read_to_end(&mut end)?;
        Ok(anstream::adapter::strip_str(&String::from_utf8_lossy(&end)).to_string())
    }
}
