//! An HTTPS listener on loopback that accepts only requests with its bearer token.

use std::{convert::Infallible, io, net::Ipv4Addr, rc::Rc, sync::Arc, time::Duration};

use http::header;
use http_body_util::{BodyExt, Limited};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tokio_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, crypto::ring, pki_types::PrivateKeyDer},
};

use crate::api::{
    Request,
    access::Access,
    reply::{self, Reply},
    status::Status,
};

/// Above the API server's own limit of 3 MiB, so that a backend's refusal comes through.
const LARGEST_BODY: usize = 16 << 20;

pub(crate) struct Listener {
    pub access: Access,
    socket: TcpListener,
    tls: TlsAcceptor,
}

impl Listener {
    pub async fn bind() -> io::Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (access, key) = Access::generate(format!("https://{}", socket.local_addr()?))
            .map_err(io::Error::other)?;
        let secret = PrivateKeyDer::Pkcs8(key.signing_key.serialize_der().into());
        #[allow(deprecated, reason = "it lacks post-quantum keys, which loopback does not need")]
        let tls = ServerConfig::builder_with_provider(Arc::new(ring::default_provider()))
            .with_safe_default_protocol_versions()
            .and_then(|tls| {
                tls.with_no_client_auth().with_single_cert(vec![key.cert.der().clone()], secret)
            })
            .map_err(io::Error::other)?;
        Ok(Self { access, socket, tls: Arc::new(tls).into() })
    }

    /// Serves each connection on a task of the current `LocalSet`.
    pub async fn accept<F: Future<Output = Reply> + 'static>(
        &self,
        answer: impl Fn(Request) -> F + 'static,
    ) {
        let shared = Rc::new((format!("Bearer {}", self.access.token), answer));
        loop {
            let Ok((stream, _)) = self.socket.accept().await else {
                // Out of file descriptors, until a connection closes.
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            let _ = stream.set_nodelay(true);
            let (tls, shared) = (self.tls.clone(), Rc::clone(&shared));
            let service = service_fn(move |request| {
                let shared = Rc::clone(&shared);
                async move {
                    let (authorization, answer) = &*shared;
                    Ok::<_, Infallible>(match admit(request, authorization).await {
                        Ok(request) => answer(request).await,
                        Err(status) => reply::whole(status.into_response()),
                    })
                }
            });
            tokio::task::spawn_local(async move {
                if let Ok(stream) = tls.accept(stream).await {
                    let _ =
                        http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
                }
            });
        }
    }
}

async fn admit(request: http::Request<Incoming>, authorization: &str) -> Result<Request, Status> {
    let (mut head, body) = request.into_parts();
    let given = head.headers.remove(header::AUTHORIZATION);
    if !given.is_some_and(|given| given.as_bytes().ct_eq(authorization.as_bytes()).into()) {
        return Err(Status::new(401, "Unauthorized", "Unauthorized"));
    }
    // These headers describe this hop, and not the one to the backend.
    for name in [
        header::HOST,
        header::CONNECTION,
        header::TRANSFER_ENCODING,
        header::CONTENT_LENGTH,
        header::EXPECT,
    ] {
        head.headers.remove(name);
    }
    let body = Limited::new(body, LARGEST_BODY).collect().await.map_err(|cause| {
        Status::new(
            413,
            "RequestEntityTooLarge",
            format!("cannot read a body of at most {LARGEST_BODY} bytes: {cause}"),
        )
    })?;
    Ok(Request::from_parts(head, body.to_bytes()))
}
