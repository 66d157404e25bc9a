//! The controllers of CustomResourceDefinitions, which run inside the API server.

mod cleanup;
mod names;

use std::collections::BTreeMap;

use finale_api::route::Verb;

use super::{Controller, Intent, Item, Outcome, Queue, edit_status};
use crate::catalog::CRDS;
use crate::registry::Server;
use crate::status::Result;
use crate::store::{Change, CollectionId};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    AcceptNames,
    Establish,
    BeginCleanup,
    DeleteInstance,
    EndCleanup,
}

#[derive(Clone, Default)]
pub struct CrdController {
    cleanups: BTreeMap<CollectionId, cleanup::Cleanup>,
}

impl Controller for CrdController {
    type Work = Work;

    fn intent(crd: &Item, work: &Work) -> Intent {
        let registers = matches!(work, Work::AcceptNames | Work::Establish);
        Intent::new(if registers { "crd-registrar" } else { "crd-finalizer" }, Verb::Delete, crd)
    }

    fn observe(&mut self, server: &Server, queue: &mut Queue<Work>, item: &Item, change: &Change) {
        self.observe_cleanups(server, queue, item, change);
        if change.collection == CRDS {
            names::observe(server, queue, item);
        }
    }

    fn run(
        &mut self,
        server: &mut Server,
        queue: &mut Queue<Work>,
        crd: &Item,
        work: &Work,
    ) -> Result<Outcome> {
        match work {
            Work::AcceptNames => names::accept(server, crd),
            Work::Establish => names::establish(server, crd),
            Work::BeginCleanup => cleanup::begin(server, queue, crd),
            Work::DeleteInstance => self.delete_instance(server, queue, crd),
            Work::EndCleanup => self.end_cleanup(server, queue, crd),
        }
    }
}
