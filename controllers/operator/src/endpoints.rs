//! Serves /healthz, /readyz and /metrics.

use std::{convert::Infallible, future::ready, net::SocketAddr, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode, header::CONTENT_TYPE};
use http_body_util::Full;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;

use crate::{Error, metrics::Metrics, readiness::Readiness};

const TEXT: &str = "text/plain; charset=utf-8";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The endpoints share the controllers' thread, so a controller that blocks it fails /healthz.
pub(crate) async fn start(
    address: SocketAddr,
    metrics: Arc<Metrics>,
    readiness: Readiness,
) -> Result<(), Error> {
    let listener =
        TcpListener::bind(address).await.map_err(|cause| Error::Listen(address, cause))?;
    tracing::info!(address = %listener.local_addr().unwrap_or(address), "listening");
    let service = service_fn(move |request| {
        ready(Ok::<_, Infallible>(answer(request.uri().path(), &metrics, &readiness)))
    });
    tokio::spawn(async move {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // The process is out of file descriptors. Wait for a connection to close.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let mut http = http1::Builder::new();
            tokio::spawn(
                http.timer(TokioTimer::new())
                    .serve_connection(TokioIo::new(stream), service.clone()),
            );
        }
    });
    Ok(())
}

fn answer(path: &str, metrics: &Metrics, readiness: &Readiness) -> Response<Full<Bytes>> {
    let obstacles = readiness.obstacles();
    let (status, media_type, body) = match path {
        "/readyz" if !obstacles.is_empty() => {
            (StatusCode::SERVICE_UNAVAILABLE, TEXT, obstacles.join("\n") + "\n")
        }
        "/healthz" | "/readyz" => (StatusCode::OK, TEXT, "ok\n".to_owned()),
        "/metrics" => (StatusCode::OK, OPEN_METRICS, metrics.text()),
        _ => (StatusCode::NOT_FOUND, TEXT, "try /healthz, /readyz or /metrics\n".to_owned()),
    };
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}
