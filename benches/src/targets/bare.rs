//! The least that a client can do to release objects: send the patches, and nothing else.

use std::{cell::RefCell, path::Path, sync::Arc, time::Instant};

use finale_benches::{BINDINGS, Cluster, Result};
use futures::future::try_join_all;
use http::header::{AUTHORIZATION, CONTENT_TYPE, HOST};
use http_body_util::BodyExt;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use kube::client::ConfigExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

const CONNECTIONS: usize = 16;
const PATCH: &str = r#"{"metadata":{"finalizers":null}}"#;

/// Releases every binding, and returns how many a second. Only the patches are timed.
pub(crate) async fn release(cluster: &Cluster, kubeconfig: &Path) -> Result<f64> {
    let config = Cluster::config(kubeconfig).await?;
    let address = config.cluster_url.authority().ok_or("the server has no address")?.to_string();
    let token = serde_json::to_value(&config.auth_info)?["token"].take();
    let authorization = format!("Bearer {}", token.as_str().ok_or("the user has no token")?);
    let tls = TlsConnector::from(Arc::new(config.rustls_client_config()?));
    let mut senders = Vec::new();
    for _ in 0..CONNECTIONS {
        let socket = TcpStream::connect(&address).await?;
        socket.set_nodelay(true)?;
        let stream = tls.connect(socket.peer_addr()?.ip().into(), socket).await?;
        let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        senders.push(sender);
    }
    let list = cluster.get(BINDINGS).await?;
    let names = list["items"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|item| item["metadata"]["name"].as_str());
    let patch = |name| {
        let request = http::Request::patch(format!("{BINDINGS}/{name}")).header(HOST, &address);
        request
            .header(AUTHORIZATION, &authorization)
            .header(CONTENT_TYPE, "application/merge-patch+json")
            .body(PATCH.to_owned())
    };
    let patches: Vec<_> = names.map(patch).collect::<http::Result<_>>()?;
    let (count, patches, began) =
        (patches.len(), RefCell::new(patches.into_iter()), Instant::now());
    let next = || patches.borrow_mut().next();
    let send_all = async |mut sender: http1::SendRequest<String>| -> Result {
        while let Some(patch) = next() {
            sender.ready().await?;
            sender.send_request(patch).await?.into_body().collect().await?;
        }
        Ok(())
    };
    try_join_all(senders.into_iter().map(send_all)).await?;
    Ok(count as f64 / began.elapsed().as_secs_f64())
}
