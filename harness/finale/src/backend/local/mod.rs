//! etcd, kube-apiserver and kube-controller-manager as child processes.

mod credentials;
mod process;

use std::{
    cell::RefCell,
    io,
    net::{Ipv4Addr, TcpListener},
};

use tempfile::TempDir;
use tokio::net::TcpStream;

use self::process::{Process, Program};
use super::{
    API_SERVER_FLAGS, MANAGER_FLAGS, StartError, canary::Canary, connection::Connection, wait,
};

/// A port is free when chosen, but another program can take it before ours listens.
const PORT_ATTEMPTS: usize = 5;

const ETCD_FLAGS: [&str; 13] = [
    "data-dir=etcd",
    "unsafe-no-fsync=true",
    // Even a single etcd member waits for an election timeout before it serves.
    "heartbeat-interval=20",
    "election-timeout=100",
    "enable-grpc-gateway=false",
    "cert-file=tls.crt",
    "key-file=tls.key",
    "trusted-ca-file=tls.crt",
    "client-cert-auth=true",
    "peer-cert-file=tls.crt",
    "peer-key-file=tls.key",
    "peer-trusted-ca-file=tls.crt",
    "peer-client-cert-auth=true",
];

const OWN_API_SERVER_FLAGS: [&str; 15] = [
    "etcd-cafile=tls.crt",
    "etcd-certfile=tls.crt",
    "etcd-keyfile=tls.key",
    "tls-cert-file=tls.crt",
    "tls-private-key-file=tls.key",
    "bind-address=127.0.0.1",
    "advertise-address=127.0.0.1",
    "endpoint-reconciler-type=none",
    "service-account-key-file=accounts.pub",
    "service-account-signing-key-file=accounts.key",
    "service-account-issuer=https://localhost",
    "token-auth-file=tokens.csv",
    "authorization-mode=RBAC",
    "service-cluster-ip-range=10.43.0.0/16",
    "enable-aggregator-routing=true",
];

pub(super) struct Local {
    connection: Connection,
    manager: Program,
    /// In order of starting. They must be dropped before their folder.
    processes: RefCell<Vec<Process>>,
    folder: TempDir,
}

impl Local {
    pub async fn start() -> Result<Self, StartError> {
        let programs = Program::find(["etcd", "kube-apiserver", "kube-controller-manager"])?;
        for _ in 1..PORT_ATTEMPTS {
            match Self::attempt(&programs).await {
                Err(StartError::Exited { log, .. }) if log.contains("address already in use") => {}
                outcome => return outcome,
            }
        }
        Self::attempt(&programs).await
    }

    async fn attempt([etcd, api_server, manager]: &[Program; 3]) -> Result<Self, StartError> {
        let folder = private_folder()?;
        let [etcd_port, peer_port, api_port] = free_ports()?;
        let url = |port| format!("https://127.0.0.1:{port}");
        let connection =
            Connection::open(credentials::write(folder.path(), &url(api_port)).await?)?;
        let local =
            Self { connection, manager: manager.clone(), processes: RefCell::default(), folder };

        let addresses = [
            format!("listen-client-urls={}", url(etcd_port)),
            format!("advertise-client-urls={}", url(etcd_port)),
            format!("listen-peer-urls={}", url(peer_port)),
            format!("initial-advertise-peer-urls={}", url(peer_port)),
            format!("initial-cluster=default={}", url(peer_port)),
        ];
        local.spawn(etcd, addresses.iter().map(String::as_str).chain(ETCD_FLAGS))?;
        // The API server backs off for a second if it finds the port closed.
        let listening = wait::until("etcd to listen", async || {
            let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, etcd_port)).await;
            stream.map(drop)
        });
        local.supervise(listening).await?;

        let addresses =
            [format!("etcd-servers={}", url(etcd_port)), format!("secure-port={api_port}")];
        let flags = addresses.iter().map(String::as_str).chain(OWN_API_SERVER_FLAGS);
        local.spawn(api_server, flags.chain(API_SERVER_FLAGS))?;
        let connection = &local.connection;
        let ready = wait::until("kube-apiserver to be ready", async || connection.ready().await);
        local.supervise(ready).await?;

        // The manager exits if a controller fails to start, and feeds none of them until all have.
        // So this canary covers the namespace controller too, whose own canary would take 5 s.
        local.spawn_manager()?;
        let collected = async { Canary::for_collector(connection).await?.gone(connection).await };
        local.supervise(collected).await?;
        Ok(local)
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    pub fn restart_manager(&self) -> Result<(), StartError> {
        self.processes.borrow_mut().truncate(2);
        self.spawn_manager()
    }

    pub fn stop(self) -> Vec<String> {
        let mut processes = self.processes.into_inner();
        let mut left: Vec<String> = processes.iter_mut().rev().filter_map(Process::kill).collect();
        let path = self.folder.path().to_owned();
        if let Err(error) = self.folder.close() {
            left.push(format!("{} could not be removed: {error}", path.display()));
        }
        left
    }

    fn spawn_manager(&self) -> Result<(), StartError> {
        let flags = ["kubeconfig=kubeconfig", "secure-port=0"].into_iter().chain(MANAGER_FLAGS);
        self.spawn(&self.manager, flags)
    }

    fn spawn<'a>(
        &self,
        program: &Program,
        flags: impl Iterator<Item = &'a str>,
    ) -> Result<(), StartError> {
        self.processes.borrow_mut().push(program.spawn(self.folder.path(), flags)?);
        Ok(())
    }

    /// Awaits the newest process's `progress`, unless any of them ends first.
    async fn supervise(
        &self,
        progress: impl Future<Output = Result<(), StartError>>,
    ) -> Result<(), StartError> {
        let exited = async || self.processes.borrow_mut().iter_mut().find_map(Process::exited);
        wait::unless(exited, progress).await?.map_err(|error| {
            error.with_log(self.processes.borrow().last().map(Process::log).unwrap_or_default())
        })
    }
}

fn private_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("finale-").tempdir()
}

fn free_ports() -> io::Result<[u16; 3]> {
    let listen = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let (first, second, third) = (listen()?, listen()?, listen()?);
    Ok([first.local_addr()?.port(), second.local_addr()?.port(), third.local_addr()?.port()])
}
