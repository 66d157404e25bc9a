//! `finale serve` on the simulator. `ci/kubectl` tries it with the real kubectl.

#![cfg(unix)]

use std::{
    io::{BufRead, BufReader},
    os::unix::fs::PermissionsExt,
    process::{Child, Command, Stdio},
};

use k8s_openapi::api::core::v1::Namespace;
use kube::{
    Api, Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

use crate::support::Project;

struct Serving(Child);

impl Serving {
    fn start(project: &Project) -> Self {
        let mut child = project
            .command(&["serve", "--kubeconfig", "conf"])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        Self(child)
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

async fn namespaces(kubeconfig: &str) -> kube::Result<usize> {
    let kubeconfig = Kubeconfig::from_yaml(kubeconfig).unwrap();
    let mut config =
        Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
    config.proxy_url = None;
    Ok(Api::<Namespace>::all(Client::try_from(config)?)
        .list(&Default::default())
        .await?
        .items
        .len())
}

#[tokio::test]
async fn only_the_owner_of_the_kubeconfig_gets_in() {
    let project = Project::new();
    let _serving = Serving::start(&project);
    assert_eq!(project.path("conf").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let text = project.read("conf");
    let independent: serde_yaml::Value = serde_yaml::from_str(&text).unwrap();
    assert!(
        independent["clusters"][0]["cluster"]["server"]
            .as_str()
            .unwrap()
            .starts_with("https://127.0.0.1:")
    );
    assert_eq!(namespaces(&text).await.unwrap(), 4);

    let guessed = text.replace(independent["users"][0]["user"]["token"].as_str().unwrap(), "guess");
    assert!(
        matches!(namespaces(&guessed).await, Err(kube::Error::Api(status)) if status.code == 401)
    );
}

#[test]
fn the_kubeconfig_goes_with_the_server_and_a_stale_one_is_replaced() {
    let project = Project::new();
    drop(Serving::start(&project));
    let stale = project.read("conf");

    let mut serving = Serving::start(&project);
    assert_ne!(project.read("conf"), stale);
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill {}", serving.0.id())])
            .status()
            .unwrap()
            .success()
    );
    assert!(serving.0.wait().unwrap().success());
    assert!(!project.path("conf").exists());
}

#[test]
fn someone_elses_kubeconfig_is_kept() {
    let project = Project::new();
    project.write("conf", "current-context: prod\n");
    project.finale(&["serve", "--kubeconfig", "conf"]).is(2, &["finale serve did not write it"]);
    assert_eq!(project.read("conf"), "current-context: prod\n");
    project
        .finale(&["serve", "--kubeconfig", "new", "--backend", "cluster"])
        .is(2, &["only a throwaway backend"]);
}
