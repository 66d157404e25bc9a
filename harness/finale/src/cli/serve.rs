//! `finale serve`: a throwaway control plane for any Kubernetes client.

use std::{path::Path, pin::pin, rc::Rc, sync::Arc, time::Duration};

use finale_sys::interrupt;
use futures::future::select;
use http_body_util::BodyExt;
use tokio::task::{LocalSet, spawn_local};

use super::{
    BackendArgs, BackendName, ClusterArgs, CommandResult, console, kubeconfig_file::KubeconfigFile,
};
use crate::{
    api::{
        Request,
        reply::{self, Reply},
        status::Status,
    },
    backend::{Backend, Listener, Real, Server, sim::LiveSim},
    error::Failure,
    util::runtime::block_on,
};

/// Serves until a signal arrives.
pub(super) fn serve(args: &BackendArgs, kubeconfig: &Path) -> CommandResult {
    if args.backend == BackendName::Cluster {
        return Err(Failure::input("serve offers only a throwaway backend: sim, local or k3s"));
    }
    let backend = args.choose(&ClusterArgs::default()).map_err(Failure::input)?;
    super::catch_signals()?;
    match block_on(listen(&backend, kubeconfig)).map_err(Failure::backend)? {
        Err(failure) if !interrupt::requested() => Err(failure),
        _ => Ok(None),
    }
}

async fn listen(backend: &Backend, kubeconfig: &Path) -> Result<(), Failure> {
    let file = KubeconfigFile::claim(kubeconfig)?;
    let listener = Listener::bind().await.map_err(Failure::backend)?;
    let announce = || {
        let (url, path) = (&listener.access.url, kubeconfig.display());
        let ready = format!("serving {url} with the kubeconfig {path}; Ctrl-C stops it");
        file.publish(&listener.access).map(|()| console::print(&ready))
    };
    match backend {
        Backend::Sim => {
            let sim = Arc::new(LiveSim::new(console::warn));
            spawn_local(Arc::clone(&sim).keep_time());
            announce()?;
            let answer = move |request| std::future::ready(sim.handle(request));
            until_interrupted(listener.accept(answer)).await;
        }
        Backend::Real(real) => {
            serve_real(real, &listener, announce).await?.iter().for_each(|it| console::warn(it));
        }
    }
    Ok(())
}

async fn serve_real(
    real: &Real,
    listener: &Listener,
    announce: impl FnOnce() -> Result<(), Failure>,
) -> Result<Vec<String>, Failure> {
    let server = Rc::new(Server::start(real).await.map_err(Failure::backend)?);
    announce()?;
    let shared = Rc::clone(&server);
    let answer = move |request| relay(Rc::clone(&shared), request);
    // The connections end with their task set, which leaves this the only holder of the server.
    LocalSet::new().run_until(until_interrupted(listener.accept(answer))).await;
    Ok(match Rc::into_inner(server) {
        Some(server) => server.stop().await,
        None => Vec::new(),
    })
}

async fn relay(server: Rc<Server>, request: Request) -> Reply {
    match server.send(request).await {
        Ok(response) => response.map(BodyExt::boxed_unsync),
        Err(cause) => reply::whole(Status::unreachable(&cause).into_response()),
    }
}

async fn until_interrupted(work: impl Future) {
    let interrupted = async {
        while !interrupt::requested() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    select(pin!(work), pin!(interrupted)).await;
}
