//! The keys and the token of one control plane.

use std::{fs, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use rcgen::KeyPair;
use serde_json::json;

use crate::backend::{StartError, error::chain};

/// Writes the files that the programs' flags name, and returns the administrator's configuration.
///
/// One self-signed certificate serves the API and both ends of etcd. So no other user of the
/// machine can read etcd, and a server that loses its port cannot talk to the winner by mistake.
pub(super) async fn write(folder: &Path, server: &str) -> Result<Config, StartError> {
    let tls = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
    let accounts = KeyPair::generate()?;
    let token = format!("{:032x}", rand::random::<u128>());
    let authority = BASE64_STANDARD.encode(tls.cert.pem());
    let kubeconfig = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [
            {"name": "local", "cluster": {"server": server, "certificate-authority-data": authority}},
        ],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "local", "context": {"cluster": "local", "user": "admin"}}],
        "current-context": "local",
    });
    for (name, text) in [
        ("tls.crt", tls.cert.pem()),
        ("tls.key", tls.signing_key.serialize_pem()),
        ("accounts.pub", accounts.public_key_pem()),
        ("accounts.key", accounts.serialize_pem()),
        ("tokens.csv", format!("{token},admin,admin,system:masters\n")),
        ("kubeconfig", kubeconfig.to_string()),
    ] {
        fs::write(folder.join(name), text)?;
    }
    let load = async {
        let kubeconfig = Kubeconfig::from_yaml(&kubeconfig.to_string())?;
        Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await
    };
    load.await
        .map_err(|error| StartError::Connect { server: server.to_owned(), cause: chain(&error) })
}
