//! Requests to the real API server.

use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use http::Method;
use http_body_util::BodyExt;
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use serde_json::Value;

use crate::Error;
use crate::call::{self, Call, Request, Seen};
use crate::kind::Kind;

/// Longer than the minute after which the server gives up on a request itself.
const REPLY_LIMIT: Duration = Duration::from_secs(70);

#[derive(Clone)]
pub struct Connection(Client);

impl Connection {
    pub async fn open(kubeconfig: &Path) -> Result<Self, Error> {
        let file = Kubeconfig::read_from(kubeconfig)?;
        let mut config =
            Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?;
        let host = config.cluster_url.host().unwrap_or_default().trim_matches(['[', ']']);
        if !host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
            return Err(Error::NotLoopback(config.cluster_url.to_string()));
        }
        config.proxy_url = None;
        config.default_retry = false;
        config.read_timeout = None;
        Ok(Self(Client::try_from(config)?))
    }

    /// The reply, whatever its code.
    pub async fn exchange(&self, request: Request) -> Result<Value, Error> {
        let whole = async {
            let (head, body) = self.0.send(request.map(Body::from)).await?.into_parts();
            Ok(call::reply(&http::Response::from_parts(head, body.collect_bytes().await?)))
        };
        tokio::time::timeout(REPLY_LIMIT, whole).await.map_err(|_| Error::Wait("a reply".into()))?
    }

    /// The body of a reply that is a success, or has one of the `tolerated` codes.
    pub async fn expect(
        &self,
        call: &Call,
        namespace: &str,
        tolerated: &[u64],
    ) -> Result<Value, Error> {
        let mut reply = self.exchange(call.request(namespace, &Seen::default())).await?;
        match reply["code"].as_u64() {
            Some(code) if code < 300 || tolerated.contains(&code) => Ok(reply["body"].take()),
            _ => Err(Error::Refused { call: format!("{} {}", call.method, call.path), reply }),
        }
    }

    /// Passes on every event after `version`, until the kind is no longer served.
    pub async fn watch(
        &self,
        kind: Kind,
        namespace: &str,
        mut version: String,
        deliver: impl Fn(Value),
    ) -> Result<(), Error> {
        loop {
            let call = Call::new(Method::GET, kind, kind.everywhere())
                .query(&format!("watch=1&resourceVersion={version}"));
            let request = call.request(namespace, &Seen::default());
            let (head, mut body) = self.0.send(request.map(Body::from)).await?.into_parts();
            let refused = |reply| Error::Refused { call: call.to_string(), reply };
            match head.status.as_u16() {
                200 => {}
                404 => return Ok(()),
                // The kind's cache is still starting.
                429 => {
                    tokio::time::sleep(Duration::from_millis(200)).await;
                    continue;
                }
                code => return Err(refused(code.into())),
            }
            let mut pending = Vec::new();
            while let Some(frame) = body.frame().await {
                pending.extend(frame?.into_data().unwrap_or_default());
                while let Some(end) = pending.iter().position(|byte| *byte == b'\n') {
                    let event: Value = serde_json::from_slice(&pending[..end])?;
                    pending.drain(..=end);
                    match event["object"]["metadata"]["resourceVersion"].as_str() {
                        Some(latest) => version = latest.into(),
                        None => return Err(refused(event)),
                    }
                    deliver(event);
                }
            }
        }
    }
}
