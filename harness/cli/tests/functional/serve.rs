//! `finale serve` on the simulator. `ci/kubectl` tries it with the real kubectl.

#![cfg(unix)]

use std::{os::unix::fs::PermissionsExt, process::Command};

use k8s_openapi::api::core::v1::Namespace;
use kube::{
    Api, Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

use crate::{serving::Serving, support::Project};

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
    let _serving = Serving::start(&project, "sim");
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
    let mut killed = Serving::start(&project, "sim");
    killed.0.kill().unwrap();
    killed.0.wait().unwrap();
    let stale = project.read("conf");

    let mut serving = Serving::start(&project, "sim");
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
