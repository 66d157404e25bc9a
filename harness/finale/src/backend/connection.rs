//! A connection to an API server, with no retries.

use std::{net::IpAddr, time::Duration};

use http::{Method, StatusCode};
use kube::{Client, Config, client::Body};
use serde_json::Value;

use super::{StartError, error::chain};
use crate::api::{
    Request, Response,
    request::{self, JSON, MERGE_PATCH},
};

/// Longer than the minute after which the server gives up on a request itself.
const REPLY_LIMIT: Duration = Duration::from_secs(70);

#[derive(Clone)]
pub(crate) struct Connection(Client);

/// Why a request brought no object.
#[derive(Debug, thiserror::Error)]
pub(crate) enum CallError {
    #[error("{}", chain(.0))]
    Send(#[from] kube::Error),
    #[error("{} ({})", message(.0), .0.status())]
    Rejected(Box<Response>),
}

impl CallError {
    pub fn is(&self, status: StatusCode) -> bool {
        matches!(self, Self::Rejected(reply) if reply.status() == status)
    }
}

impl Connection {
    pub fn open(mut config: Config) -> Result<Self, StartError> {
        config.default_retry = false;
        config.read_timeout = None;
        if config.cluster_url.host().is_some_and(is_loopback) {
            config.proxy_url = None;
        }
        let server = config.cluster_url.to_string();
        Client::try_from(config)
            .map(Self)
            .map_err(|error| StartError::Connect { server, cause: chain(&error) })
    }

    pub async fn stream(&self, request: Request) -> Result<http::Response<Body>, kube::Error> {
        self.0.send(request.map(Body::from)).await
    }

    /// The whole reply, whatever its status.
    pub async fn exchange(&self, request: Request) -> Result<Response, kube::Error> {
        let whole = async {
            let (head, body) = self.stream(request).await?.into_parts();
            Ok(Response::from_parts(head, body.collect_bytes().await?))
        };
        tokio::time::timeout(REPLY_LIMIT, whole)
            .await
            .map_err(|elapsed| kube::Error::Service(elapsed.into()))?
    }

    /// The body of a successful reply.
    pub async fn call(&self, request: Request) -> Result<Value, CallError> {
        let reply = self.exchange(request).await?;
        if !reply.status().is_success() {
            return Err(CallError::Rejected(Box::new(reply)));
        }
        Ok(serde_json::from_slice(reply.body()).map_err(kube::Error::SerdeError)?)
    }

    pub async fn get(&self, path: &str) -> Result<Value, CallError> {
        self.call(request::get(path)).await
    }

    pub async fn find(&self, path: &str) -> Result<Option<Value>, CallError> {
        match self.get(path).await {
            Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(None),
            other => other.map(Some),
        }
    }

    /// Sends JSON, which for `PATCH` is a merge patch.
    pub async fn write(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<Value, CallError> {
        let media_type = if method == Method::PATCH { MERGE_PATCH } else { JSON };
        self.call(request::write(method, path, media_type, body)).await
    }

    /// Succeeds once the server is ready and has made its built-in namespaces.
    pub async fn ready(&self) -> Result<(), CallError> {
        let reply = self.exchange(request::get_as("/readyz", "*/*")).await?;
        if !reply.status().is_success() {
            return Err(CallError::Rejected(Box::new(reply)));
        }
        for name in ["default", "kube-node-lease", "kube-public", "kube-system"] {
            self.get(&format!("/api/v1/namespaces/{name}")).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
impl From<Client> for Connection {
    fn from(client: Client) -> Self {
        Self(client)
    }
}

fn message(reply: &Response) -> String {
    let status: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    if let Some(message) = status["message"].as_str() {
        return message.to_owned();
    }
    // A health check lists what has passed as well.
    let text = String::from_utf8_lossy(reply.body());
    text.lines().filter(|line| !line.starts_with("[+]")).collect::<Vec<_>>().join("; ")
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_is_known_by_name_or_address() {
        assert!(["localhost", "127.0.0.1", "127.1.2.3", "[::1]"].into_iter().all(is_loopback));
        assert!(!["localhost.example", "192.0.2.1"].into_iter().any(is_loopback));
    }
}
