//! Live requests for the objects of one kind.

use futures::{StreamExt, stream};
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, ListParams, ObjectList, Patch, PatchParams,
    PostParams, Preconditions,
};
use kube::{Api, Client};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::discovery;
use crate::error::{Error, found};
use crate::object::{Key, Meta, MetadataOnly, Observed};
use crate::progress::{Action, report_write};

const PAGE_SIZE: u32 = 500;
/// How many requests one pass may have in flight.
const FAN_OUT: usize = 16;

/// The objects of one kind. An empty namespace means all of them, or cluster scope.
#[derive(Clone)]
pub(crate) struct Collection {
    client: Client,
    resource: ApiResource,
}

impl Collection {
    pub(crate) fn new(client: &Client, resource: ApiResource) -> Self {
        Self { client: client.clone(), resource }
    }

    pub(crate) fn resource(&self) -> &ApiResource {
        &self.resource
    }

    pub(crate) fn everywhere<T: Observed>(&self) -> Api<T::Wire> {
        Api::all_with(self.client.clone(), &self.resource)
    }

    /// `None` if the object, or its whole kind, does not exist.
    pub(crate) async fn get<T: Observed>(&self, key: &Key) -> Result<Option<T>, Error> {
        let reply = self.api::<T::Wire>(&key.namespace)?.get(&segment(&key.name)?).await;
        found(reply.map(T::observe).map_err(|error| self.failed("get", key, error)))
    }

    /// Every match, in the order of their keys. A kind that is not served is a 404.
    pub(crate) async fn list<T: Observed>(
        &self,
        namespace: &str,
        labels: Option<&str>,
    ) -> Result<Vec<T>, Error> {
        let mut params = ListParams::default().limit(PAGE_SIZE);
        params.label_selector = labels.map(str::to_owned);
        let mut objects = Vec::new();
        loop {
            let page = self.page::<T>(namespace, &mut params).await?;
            objects.extend(page.items.into_iter().map(T::observe));
            if params.continue_token.is_none() {
                objects.sort_by(|a, b| a.meta().key.cmp(&b.meta().key));
                return Ok(objects);
            }
        }
    }

    /// As [`Self::list`], but a kind that is served at no version has no objects.
    pub(crate) async fn list_existing<T: Observed>(
        &self,
        namespace: &str,
        labels: Option<&str>,
    ) -> Result<Vec<T>, Error> {
        if let Some(objects) = found(self.list(namespace, labels).await)? {
            return Ok(objects);
        }
        let ApiResource { group, plural, api_version: wanted, .. } = &self.resource;
        for served in discovery::api_versions(&self.client).await? {
            if served != *wanted
                && discovery::split(&served).0 == group
                && discovery::kinds(&self.client, &served)
                    .await?
                    .iter()
                    .any(|it| it.resource.plural == *plural)
            {
                return Err(Error::OtherVersion {
                    plural: plural.clone(),
                    wanted: wanted.clone(),
                    served,
                });
            }
        }
        Ok(Vec::new())
    }

    /// The number of objects in all namespaces. One page is enough if it has `remainingItemCount`.
    pub(crate) async fn count(&self) -> Result<usize, Error> {
        let mut params = ListParams::default().limit(PAGE_SIZE);
        let mut count = 0;
        loop {
            let page = self.page::<Meta>("", &mut params).await?;
            let rest = page.metadata.remaining_item_count.and_then(|n| usize::try_from(n).ok());
            count += page.items.len() + rest.unwrap_or(0);
            if params.continue_token.is_none() || rest.is_some_and(|rest| rest > 0) {
                return Ok(count);
            }
        }
    }

    /// Reads one page and points `params` at the next.
    async fn page<T: Observed>(
        &self,
        namespace: &str,
        params: &mut ListParams,
    ) -> Result<ObjectList<T::Wire>, Error> {
        let reply = self.api::<T::Wire>(namespace)?.list(params).await;
        let page = reply.map_err(|error| self.all_failed("list", namespace, error))?;
        params.continue_token = page.metadata.continue_.clone().filter(|token| !token.is_empty());
        Ok(page)
    }

    pub(crate) async fn patch(&self, key: &Key, patch: Patch<Value>) -> Result<(), Error> {
        let api = self.api::<MetadataOnly>(&key.namespace)?;
        let reply = api.patch(&segment(&key.name)?, &PatchParams::default(), &patch).await;
        reply.map(drop).map_err(|error| self.failed("patch", key, error))
    }

    /// A full PUT, locked by the resource version in `object`.
    pub(crate) async fn replace(&self, object: &DynamicObject) -> Result<DynamicObject, Error> {
        let key = Key::of(&object.metadata);
        let api = self.api::<DynamicObject>(&key.namespace)?;
        let reply = api.replace(&segment(&key.name)?, &PostParams::default(), object).await;
        reply.map_err(|error| self.failed("update", &key, error))
    }

    /// A PUT of the status, locked by the resource version in `object`.
    pub(crate) async fn replace_status(
        &self,
        object: &DynamicObject,
    ) -> Result<DynamicObject, Error> {
        let key = Key::of(&object.metadata);
        let api = self.api::<DynamicObject>(&key.namespace)?;
        let reply = api.replace_status(&segment(&key.name)?, &PostParams::default(), object).await;
        let written = reply.map_err(|error| self.failed("update the status of", &key, error))?;
        report_write(Action::UpdateStatus, &self.resource.kind, &key);
        Ok(written)
    }

    /// Deletes whatever has this name now. It is no error if nothing has.
    pub(crate) async fn delete_by_name(&self, key: &Key) -> Result<(), Error> {
        self.delete_with(key, DeleteParams::default()).await
    }

    /// Deletes with a uid precondition, so that a newer object of the same name is safe.
    pub(crate) async fn delete(&self, object: &Meta) -> Result<(), Error> {
        let same = Preconditions { uid: Some(object.uid.clone()), resource_version: None };
        self.delete_with(&object.key, DeleteParams::default().preconditions(same)).await
    }

    async fn delete_with(&self, key: &Key, params: DeleteParams) -> Result<(), Error> {
        let api = self.api::<DynamicObject>(&key.namespace)?;
        let reply = api.delete(&segment(&key.name)?, &params).await;
        if found(reply.map_err(|error| self.failed("delete", key, error)))?.is_some() {
            report_write(Action::Delete, &self.resource.kind, key);
        }
        Ok(())
    }

    pub(crate) async fn delete_all(&self, namespace: &str) -> Result<(), Error> {
        let api = self.api::<DynamicObject>(namespace)?;
        let reply = api.delete_collection(&DeleteParams::default(), &ListParams::default()).await;
        reply.map(drop).map_err(|error| self.all_failed("delete", namespace, error))
    }

    fn api<K>(&self, namespace: &str) -> Result<Api<K>, Error>
    where
        K: kube::Resource<DynamicType = ApiResource, Scope = kube::core::DynamicResourceScope>,
    {
        Ok(match namespace {
            "" => Api::all_with(self.client.clone(), &self.resource),
            _ => Api::namespaced_with(self.client.clone(), &segment(namespace)?, &self.resource),
        })
    }

    fn failed(&self, verb: &'static str, key: &Key, error: kube::Error) -> Error {
        Error::request(verb, format!("{} {key}", self.resource.kind), error)
    }

    fn all_failed(&self, verb: &'static str, namespace: &str, error: kube::Error) -> Error {
        let target = match namespace {
            "" => self.resource.plural.clone(),
            _ => format!("{} in {namespace}", self.resource.plural),
        };
        Error::request(verb, target, error)
    }
}

/// Escapes a name as one segment of a URL path. kube does not do this.
pub(crate) fn segment(name: &str) -> Result<String, Error> {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');
    if matches!(name, "" | "." | "..") || name.contains(['/', '%']) {
        return Err(Error::Name(name.to_owned()));
    }
    Ok(utf8_percent_encode(name, ESCAPED).to_string())
}

/// Runs all the requests, a few at a time, and returns their results in the order given.
pub(crate) async fn fan_out<F: Future>(requests: Vec<F>) -> Vec<F::Output> {
    let mut numbered = Vec::with_capacity(requests.len());
    for (index, request) in requests.into_iter().enumerate() {
        numbered.push(async move { (index, request.await) });
    }
    let mut results: Vec<_> = stream::iter(numbered).buffer_unordered(FAN_OUT).collect().await;
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Attempts all the requests, then reports the first that failed.
pub(crate) async fn attempt_all<T, F>(requests: Vec<F>) -> Result<(), Error>
where
    F: Future<Output = Result<T, Error>>,
{
    fan_out(requests).await.into_iter().try_for_each(|result| result.map(drop))
}

#[cfg(test)]
mod tests {
    use super::segment;

    #[test]
    fn a_name_stays_one_path_segment() {
        assert_eq!(segment("system:auth-delegator.v1").unwrap(), "system:auth-delegator.v1");
        assert_eq!(segment("a?b#c d").unwrap(), "a%3Fb%23c%20d");
        for name in ["", ".", "..", "a/b", "a%2Fb"] {
            assert!(segment(name).is_err(), "{name}");
        }
    }
}
