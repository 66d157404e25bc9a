//! `finale serve`.

use std::path::Path;

use finale_sys::interrupt;

use super::{BackendArgs, BackendName, ClusterArgs, console, fail};
use crate::error::ErrorKind;

pub(super) fn serve(args: &BackendArgs, kubeconfig: &Path) -> Option<ErrorKind> {
    if args.backend == BackendName::Cluster {
        return fail(ErrorKind::Input, "serve offers only a throwaway backend: sim, local or k3s");
    }
    let backend = match args.choose(&ClusterArgs::default()) {
        Ok(backend) => backend,
        Err(message) => return fail(ErrorKind::Input, message),
    };
    if let Err(cause) = interrupt::listen() {
        return fail(ErrorKind::Backend, format!("cannot handle signals: {cause}"));
    }
    let ready = |url: &str| {
        console::print(&format!(
            "serving {url} with the kubeconfig {}; Ctrl-C stops it",
            kubeconfig.display()
        ));
    };
    let failure = super::server::serve(&backend, kubeconfig, ready, console::warn).err()?;
    if interrupt::requested() { None } else { fail(failure.error_kind, &failure.summary) }
}
