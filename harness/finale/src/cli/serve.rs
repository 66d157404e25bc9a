//! `finale serve`.

use std::path::Path;

use super::{BackendArgs, BackendName, ClusterArgs, console, fail};
use crate::{check::failure::Fault, interrupt};

pub(super) fn serve(args: &BackendArgs, kubeconfig: &Path) -> Option<Fault> {
    if args.backend == BackendName::Cluster {
        return fail(Fault::Input, "serve offers only a throwaway backend: sim, local or k3s");
    }
    let backend = match args.choose(&ClusterArgs::default()) {
        Ok(backend) => backend,
        Err(message) => return fail(Fault::Input, message),
    };
    if let Err(cause) = interrupt::listen() {
        return fail(Fault::Backend, format!("cannot handle signals: {cause}"));
    }
    let ready = |url: &str| {
        console::print(&format!(
            "serving {url} with the kubeconfig {}; Ctrl-C stops it",
            kubeconfig.display()
        ));
    };
    let failure = crate::serve::serve(&backend, kubeconfig, ready, console::warn).err()?;
    if interrupt::requested() { None } else { fail(failure.fault, &failure.summary) }
}
