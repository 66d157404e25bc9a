//! The keys and the token of one control plane.

use std::{fs, path::Path};

use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use rcgen::KeyPair;

use crate::{
    api::access::Access,
    backend::{StartError, error::chain},
};

/// Writes the files that the programs' flags name, and returns the administrator's configuration.
///
/// One self-signed certificate serves the API and both ends of etcd. So no other user of the
/// machine can read etcd, and a server that loses its port cannot talk to the winner by mistake.
pub(super) async fn write(folder: &Path, server: &str) -> Result<Config, StartError> {
    let (access, tls) = Access::generate(server.to_owned())?;
    let (accounts, kubeconfig) = (KeyPair::generate()?, access.kubeconfig("default"));
    for (name, text) in [
        ("tls.crt", tls.cert.pem()),
        ("tls.key", tls.signing_key.serialize_pem()),
        ("accounts.pub", accounts.public_key_pem()),
        ("accounts.key", accounts.serialize_pem()),
        ("tokens.csv", format!("{},admin,admin,system:masters\n", access.token)),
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
