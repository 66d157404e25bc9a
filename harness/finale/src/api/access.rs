//! What a client needs to reach a server that Finale has started.

use base64::{Engine, prelude::BASE64_STANDARD};
use rcgen::{CertifiedKey, KeyPair};
use serde_json::{Value, json};

pub(crate) struct Access {
    pub url: String,
    pub token: String,
    authority: String,
}

impl Access {
    /// Draws a token, and a self-signed certificate for loopback, from real entropy.
    pub fn generate(url: String) -> Result<(Self, CertifiedKey<KeyPair>), rcgen::Error> {
        let key = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        let token = format!("{:032x}", rand::random::<u128>());
        Ok((Self { url, token, authority: BASE64_STANDARD.encode(key.cert.pem()) }, key))
    }

    /// `namespace` is the default one.
    pub fn kubeconfig(&self, namespace: &str) -> Value {
        let cluster = json!({"server": self.url, "certificate-authority-data": self.authority});
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "finale", "cluster": cluster}],
            "users": [{"name": "finale", "user": {"token": self.token}}],
            "contexts": [{"name": "finale", "context": {"cluster": "finale", "user": "finale", "namespace": namespace}}],
            "current-context": "finale",
        })
    }
}
