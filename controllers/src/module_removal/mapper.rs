//! Finds the URL of a manifest's object. Like client-go's RESTMapper, it caches discovery.

use std::collections::BTreeMap;
use std::sync::Mutex;

use kube::Client;

use super::manifest::ModuleObject;
use crate::Behavior;
use crate::collection::Collection;
use crate::discovery::{self, Served};
use crate::error::Error;
use crate::object::Key;
use crate::queue::lock;

pub(super) struct Mapper {
    client: Client,
    behavior: Behavior,
    /// By `apiVersion` and kind. A kind is known for as long as the process lives.
    known: Mutex<BTreeMap<(String, String), Served>>,
}

impl Mapper {
    pub(super) fn new(client: &Client, behavior: Behavior) -> Self {
        Self { client: client.clone(), behavior, known: Mutex::default() }
    }

    /// Where the object is. A namespaced one that names no namespace is in the client's default.
    pub(super) async fn locate(&self, object: &ModuleObject) -> Result<(Collection, Key), Error> {
        if object.kind.is_empty() {
            return Err(Error::Kindless(object.key.to_string()));
        }
        let served = self.kind(&object.api_version, &object.kind).await?;
        let namespace = match object.key.namespace.as_str() {
            _ if !served.details.namespaced => "",
            "" => self.client.default_namespace(),
            namespace => namespace,
        };
        let key = Key::new(namespace, &object.key.name);
        Ok((Collection::new(&self.client, served.resource), key))
    }

    /// A kind that was never seen and is not served now is [`Error::NoMatch`], which is not a 404.
    pub(super) async fn kind(&self, api_version: &str, kind: &str) -> Result<Served, Error> {
        if let Some(served) = self.at(api_version, kind).await? {
            return Ok(served);
        }
        // The hardened behaviour treats `NoMatch` as "already deleted", so it must try every version.
        if self.behavior == Behavior::Hardened {
            let group = discovery::split(api_version).0;
            for other in discovery::api_versions(&self.client).await? {
                if other != api_version
                    && discovery::split(&other).0 == group
                    && let Some(served) = self.at(&other, kind).await?
                {
                    return Ok(served);
                }
            }
        }
        Err(Error::NoMatch { api_version: api_version.to_owned(), kind: kind.to_owned() })
    }

    async fn at(&self, api_version: &str, kind: &str) -> Result<Option<Served>, Error> {
        let wanted = (api_version.to_owned(), kind.to_owned());
        if !lock(&self.known).contains_key(&wanted) {
            for served in discovery::kinds(&self.client, api_version).await? {
                let name = (api_version.to_owned(), served.resource.kind.clone());
                lock(&self.known).insert(name, served);
            }
        }
        Ok(lock(&self.known).get(&wanted).cloned())
    }
}
