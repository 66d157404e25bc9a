//! An agentless k3s server in a container.

use std::{collections::HashMap, time::Duration};

use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use testcontainers::{
    ContainerAsync, ContainerRequest, GenericImage, ImageExt,
    bollard::{
        Docker, errors::Error as DockerError, models::PortBinding,
        query_parameters::RemoveContainerOptionsBuilder,
    },
    core::{IntoContainerPort, client::docker_client_instance},
    runners::AsyncRunner,
};

use super::{
    API_SERVER_FLAGS, MANAGER_FLAGS, StartError, canary::Canary, connection::Connection,
    error::chain, wait,
};

const API_PORT: u16 = 6443;
const KUBECONFIG: &str = "/etc/rancher/k3s/k3s.yaml";

/// Every container has this label, with the id of the process that started it.
const LABEL: &str = "finale.process";

/// With no agent there is no node, so the container needs no privilege. The add-ons would never
/// run, and the APIService of metrics-server would then hold every namespace in Terminating.
const SERVER: [&str; 9] = [
    "server",
    "--disable-agent",
    "--disable=coredns,servicelb,traefik,local-storage,metrics-server",
    "--disable-helm-controller",
    "--disable-cloud-controller",
    "--disable-scheduler",
    "--disable-network-policy",
    "--flannel-backend=none",
    "--egress-selector-mode=disabled",
];

pub(super) struct K3s {
    connection: Connection,
    container: Container,
}

impl K3s {
    pub async fn start(image: &str) -> Result<Self, StartError> {
        let docker = wait::interruptible(reach_docker()).await??;
        let mut container = Container {
            name: Some(format!("finale-{:016x}", rand::random::<u64>())),
            started: None,
        };
        let mut request = request(image);
        if docker.inspect_image(&request.descriptor()).await.is_err() {
            request = wait::interruptible(request.pull_image()).await?.map_err(|error| {
                StartError::PullImage { image: image.to_owned(), cause: chain(&error) }
            })?;
        }
        // Not interruptible: Docker would go on to create a container after we had looked for it.
        let name = container.name.clone().unwrap_or_default();
        let started = request.with_container_name(name).start().await.map_err(|error| {
            StartError::StartContainer { image: image.to_owned(), cause: chain(&error) }
        })?;
        let started = &*container.started.insert(started);

        let exited = async || {
            let status = format!("exit status: {}", started.exit_code().await.ok()??);
            let program = format!("the container of {image}");
            Some(StartError::Exited { program, status, log: log(started).await })
        };
        match wait::unless(exited, connect(started)).await? {
            Ok(connection) => Ok(Self { connection, container }),
            Err(error) => Err(error.with_log(log(started).await)),
        }
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    pub fn stop(mut self) -> Vec<String> {
        self.container.remove().into_iter().collect()
    }
}

async fn reach_docker() -> Result<Docker, StartError> {
    let unreachable = |error: &dyn std::error::Error| StartError::ReachDocker(chain(error));
    let docker = docker_client_instance().await.map_err(|error| unreachable(&error))?;
    docker.ping().await.map_err(|error| unreachable(&error))?;
    Ok(docker)
}

fn request(image: &str) -> ContainerRequest<GenericImage> {
    let (name, tag) = name_and_tag(image);
    let api_server = API_SERVER_FLAGS.map(|flag| format!("--kube-apiserver-arg={flag}"));
    let manager = MANAGER_FLAGS.map(|flag| format!("--kube-controller-manager-arg={flag}"));
    GenericImage::new(name, tag)
        .with_exposed_port(API_PORT.tcp())
        .with_cmd(SERVER.map(String::from).into_iter().chain(api_server).chain(manager))
        .with_label(LABEL, std::process::id().to_string())
        .with_startup_timeout(Duration::from_secs(120))
        .with_host_config_modifier(|host| {
            let loopback = PortBinding { host_ip: Some("127.0.0.1".into()), host_port: None };
            host.publish_all_ports = Some(false);
            host.port_bindings =
                Some(HashMap::from([(format!("{API_PORT}/tcp"), Some(vec![loopback]))]));
        })
}

/// Testcontainers joins the two with a colon again, so a digest passes through as a tag.
fn name_and_tag(image: &str) -> (&str, &str) {
    image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, "latest"))
}

/// No log line says that an agentless k3s is ready, so this asks the server itself.
async fn connect(container: &ContainerAsync<GenericImage>) -> Result<Connection, StartError> {
    // The kubeconfig is read anew each time, since a half-written one can still parse.
    let connection = wait::until("k3s to be ready", async || {
        let opened = async { Ok(Connection::open(configuration(container).await?)?) };
        let connection = opened.await.map_err(|error: Box<dyn std::error::Error>| chain(&*error));
        let ready =
            async { connection.as_ref()?.ready().await.map_err(|error| error.to_string()) }.await;
        if ready.is_err() {
            // Poll slowly, since copying a file out of a container is expensive for Docker.
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
        ready.and(connection)
    })
    .await?;
    let lease = Canary::for_collector(&connection).await?;
    let namespace = Canary::for_namespaces(&connection).await?;
    namespace.delete(&connection).await?;
    lease.gone(&connection).await?;
    namespace.gone(&connection).await?;
    Ok(connection)
}

async fn configuration(
    container: &ContainerAsync<GenericImage>,
) -> Result<Config, Box<dyn std::error::Error>> {
    let text = String::from_utf8(container.copy_file_from(KUBECONFIG, Vec::new()).await?)?;
    let kubeconfig = Kubeconfig::from_yaml(&text)?;
    let mut config =
        Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    let port = container.get_host_port_ipv4(API_PORT).await?;
    config.cluster_url = format!("https://127.0.0.1:{port}").parse()?;
    Ok(config)
}

async fn log(container: &ContainerAsync<GenericImage>) -> String {
    let output = [container.stdout_to_vec().await, container.stderr_to_vec().await];
    String::from_utf8_lossy(&output.map(Result::unwrap_or_default).concat()).into_owned()
}

/// Removed by name, because testcontainers forgets a container that it created but could not start.
struct Container {
    /// Until it is removed.
    name: Option<String>,
    started: Option<ContainerAsync<GenericImage>>,
}

impl Container {
    /// Returns a warning if the container is still there.
    fn remove(&mut self) -> Option<String> {
        let (name, started) = (self.name.take()?, self.started.take());
        let removed = wait::block_on_new_thread(async || {
            if let Some(started) = started {
                return started.rm().await.map_err(|error| chain(&error));
            }
            let docker = docker_client_instance().await.map_err(|error| chain(&error))?;
            let options = RemoveContainerOptionsBuilder::new().force(true).v(true).build();
            match docker.remove_container(&name, Some(options)).await {
                Err(DockerError::DockerResponseServerError { status_code: 404, .. }) => Ok(()),
                outcome => outcome.map_err(|error| chain(&error)),
            }
        });
        let cause = removed.unwrap_or_else(|error| Err(error.to_string())).err()?;
        Some(format!("a container could not be removed ({cause}): run `docker rm -fv {name}`"))
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        if let Some(complaint) = self.remove() {
            eprintln!("{complaint}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_reference_reaches_docker_whole() {
        for (given, sent) in [
            ("rancher/k3s:v1.34.9-k3s1", "rancher/k3s:v1.34.9-k3s1"),
            ("k3s", "k3s:latest"),
            ("localhost:5000/k3s", "localhost:5000/k3s:latest"),
            ("localhost:5000/k3s:v1", "localhost:5000/k3s:v1"),
            ("k3s@sha256:abc", "k3s@sha256:abc"),
        ] {
            assert_eq!(request(given).descriptor(), sent);
        }
    }
}
